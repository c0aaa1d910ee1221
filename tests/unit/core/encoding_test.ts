import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { decodeText, detectEncoding } from "../../../runtime/core/files/encoding.ts";
import { encodeOver } from "../../../runtime/core/files/reencode.ts";
import { seeded } from "../../support/random.ts";

const raw = (text) => Buffer.from(text, "latin1");
const read = (bytes) => decodeText(bytes, detectEncoding(bytes));
const edited = (bytes, edit) => Buffer.from(encodeOver(edit(read(bytes)), bytes));
const BOM = "\xef\xbb\xbf";

const FORMS = {
  "UTF-8": {
    encode: (text) => Buffer.from(text),
    start: "\ufeff",
    damage: ["\xff", "\xc3", "\xe2\x82", "\xed\xa0\x80", "\xf0\x9f\x98", "\xc0\xaf", "\xef\xbf\xbd"],
    ends: ["", "\xe2"],
  },
  "UTF-16LE": {
    encode: (text) => Buffer.from(text, "utf16le"),
    start: "\ufeff",
    damage: ["\x00\xd8", "\x01\xdc", "\xfd\xff"],
    ends: ["", "A", "\x00\xd8", "\x00\xd8A"],
  },
  "UTF-16BE": {
    encode: (text) => Buffer.from(text, "utf16le").swap16(),
    start: "\ufeff",
    damage: ["\xd8\x00", "\xdc\x01", "\xff\xfd"],
    ends: ["", "A", "\xd8\x00A"],
  },
  "Windows-1252": { encode: raw, start: "\xe9 ", damage: ["\x81", "\x8d", "\x8f", "\x90", "\x9d"], ends: [""] },
};

for (const [name, { encode, start, damage, ends }] of Object.entries(FORMS)) {
  Deno.test(`edits far apart keep every other byte of damaged ${name}`, () => {
    const random = seeded();
    let refused = 0;
    for (let round = 0; round < 500; round++) {
      const before = [encode(start.repeat(random.int(1, 2)))], after = [...before], edits = [];
      for (let i = random.int(1, 40); i > 0; i--) {
        // Each piece is a word of its own, some with damage inside.
        const [left, right] = [encode(`<${i}é`), encode(`${i}>${random.pick([" ", "\n", "\r\n"])}`)];
        const inner = random.chance(0.3) ? raw(random.pick(damage)) : raw("");
        before.push(left, inner, right);
        const action = random.pick(["keep", "keep", "keep", "change", "remove"]);
        if (action === "keep") after.push(left, inner, right);
        else if (action === "change") {
          after.push(encode(`<new\n${i}é`), inner, right);
          edits.push((text) => text.replace(`<${i}é`, `<new\n${i}é`));
        } else edits.push((text) => text.replace(new RegExp(`<${i}é[^>]*>(\r\n|\\s)`), ""));
      }
      const end = raw(random.pick(ends));
      try {
        const bytes = edited(Buffer.concat([...before, end]), (text) => edits.reduce((now, edit) => edit(now), text));
        assert.deepEqual(bytes, Buffer.concat([...after, end]), `seed ${random.seed}, round ${round}`);
      } catch (error) {
        if (error.code !== "INVALID_INPUT") throw error;
        refused++;
      }
    }
    assert.ok(refused < 25, `${refused} refused`);
  });
}

Deno.test("any bytes that are read as text are written back the same", () => {
  const random = seeded();
  const some = [0x41, 0x0a, 0x80, 0x9f, 0xa0, 0xbd, 0xbf, 0xc2, 0xd8, 0xdc, 0xe0, 0xed, 0xef, 0xf0, 0xf4, 0xfd, 0xff];
  for (let round = 0; round < 5000; round++) {
    const start = raw(random.pick(["", BOM, BOM + BOM, "\xff\xfe", "\xfe\xff", "\xff\xfe\xff\xfe"]));
    const bytes = Buffer.concat([start, Buffer.from(random.list(12, () => random.pick(some)))]);
    assert.deepEqual(edited(bytes, (text) => text), bytes, `seed ${random.seed}: ${bytes.toString("hex")}`);
  }
});

Deno.test("damage follows its line when lines change places", () => {
  const bytes = edited(raw(`${BOM}a\xff\nb\xfe`), (text) => text.split("\n").reverse().join("\n"));
  assert.deepEqual(bytes, raw(`${BOM}b\xfe\na\xff`));
});

Deno.test("what cannot be kept is refused", () => {
  const refused = (bytes, edit, message) => assert.throws(() => edited(raw(bytes), edit), message);
  refused(`${BOM}a\xff\na\xfe\n`, () => "a\ufffd\n", /not clear which of them line 1/);
  refused(`${BOM}\xc3 \xa9`, (text) => text.replace(" ", ""), /run into the text/);
  refused("\xff\xfea\0b", (text) => `${text}more`, /run into the text/);
  refused("caf\xe9", () => "日本", /Windows-1252, which has no "日"/);
  refused("a", () => "\ud83d", /half of a character/);
});

Deno.test("a byte order mark given with the text is not doubled", () => {
  assert.deepEqual(edited(raw(`${BOM}a`), () => "\ufeffb"), raw(`${BOM}b`));
});
