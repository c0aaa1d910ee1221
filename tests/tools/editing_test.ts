import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { splice, splicesFor } from "../../runtime/sdk/text/mod.ts";
import { seeded } from "../support/random.ts";
import { runtimeIn } from "../support/runtime.ts";
import { scratch } from "../support/scratch.ts";

Deno.test("edit_file", async (t) => {
  await using s = scratch();
  await using crib = await runtimeIn(s, { policy: "yolo" });
  const edit = async (before, after, ...edits) => {
    s.write("a", before);
    const data = await crib.ok("edit_file", { path: "a", edits });
    assert.deepEqual(Buffer.from(Deno.readFileSync(s.at("a"))), Buffer.from(after));
    return data;
  };
  const refused = async (code, before, ...edits) => {
    s.write("a", before);
    const error = await crib.fails(code, "edit_file", { path: "a", edits });
    assert.equal(s.read("a"), before);
    return error;
  };

  await t.step("changes exactly one byte among mixed line ends", async () => {
    assert.deepEqual((await edit("a\r\nb\nc\r\n", "a\r\nb\nd\r\n", { old: "c", new: "d" })).lines, ["3"]);
    await edit("a\r\nb\nc\r\n", "a\r\nb\nd\r\n", { old: "a\nb\nc\n", new: "a\nb\nd\n" });
    await edit("a\r\nb\nc\r\n", "x\r\nb\nz\r\n", { old: "a\nb\nc", new: "x\nb\nz" });
  });

  await t.step("keeps the encoding, and damaged bytes", async () => {
    const forms = [
      (text) => Buffer.from(`\ufeff${text}`, "utf16le"),
      (text) => Buffer.from(`\ufeff${text}\ud800`, "utf16le").swap16(),
      (text) => Buffer.from(text, "utf16le"),
      (text) => Buffer.from(`\ufeff${text}`),
      (text) => Buffer.from(`\ufeff\ufeff${text}`),
      (text) => Buffer.from(`${text}\x81\x80`, "latin1"),
      (text) => Buffer.concat([Buffer.from(text), Buffer.from([0xff])]),
    ];
    for (const form of forms) await edit(form("café noir\r\n"), form("café crème\r\n"), { old: "noir", new: "crème" });
  });

  await t.step("gives new lines the ends of the place where they land", async () => {
    await edit("a\r\nb\nc", "a\r\nx\r\nb\ny\nc", { old: "a", new: "a\nx" }, { old: "b", new: "b\r\ny" });
    await edit("a\r\nb", "a\r\nb\r\nc", { old: "b", new: "b\nc" });
    await edit("a\rb\r", "a\rx\ry\r", { old: "a\nb", new: "a\nx\ny" });
    await edit("a\r\nb\r\n", "a\nb\n", { old: "\r\n", new: "\n", replaceAll: true });
  });

  await t.step("matches across normal forms, but never half a letter", async () => {
    await edit("cafe\u0301 noir", "cafe\u0301 vert", { old: "café noir", new: "café vert" });
    await edit("한글 a".normalize("NFD"), "한글 b".normalize("NFD"), { old: "한글 a", new: "한글 b" });
    await edit("café 😀", "thé 😁", { old: "cafe\u0301 😀", new: "thé 😁" });
    await refused("NOT_FOUND", "cafe\u0301", { old: "cafe", new: "x" });
    await refused("INVALID_INPUT", "😀", { old: "\ud83d", new: "\ud83e" });
  });

  await t.step("takes text literally", () => edit("a.*b", "a$&$1\\nb", { old: ".*", new: "$&$1\\n" }));

  await t.step("refuses an empty or repeated old, with its lines", async () => {
    assert.match(await refused("INVALID_INPUT", "x\ny\nx\n", { old: "x", new: "z" }), /2 times, on lines 1, 3/);
    assert.match(await refused("INVALID_INPUT", "aaa", { old: "aa", new: "z" }), /2 times, on line 1/);
    assert.match(await refused("INVALID_INPUT", "x", { old: "", new: "z" }), /is empty/);
  });

  await t.step("makes all edits or none, and shows what is near a miss", async () => {
    const [text, first] = ["one\n\tlet total = 1;\n", { old: "one", new: "1" }];
    const spaced = await refused("NOT_FOUND", text, first, { old: "  let total = 1;", new: "" });
    assert.match(spaced, /edits\[1\].*Only white space.*\n2: "\\tlet total = 1;"/);
    assert.match(await refused("NOT_FOUND", text, { old: "let totals = 2;", new: "" }), /nearest lines:\n2: /);
  });

  await t.step("reports the lines as they are in the end", async () => {
    const edits = [{ old: "x", new: "y", replaceAll: true }, { old: "a", new: "1\n2" }];
    const { lines, replacements } = await edit("a\nb\nx\nc\nx\n", "1\n2\nb\ny\nc\ny\n", ...edits);
    assert.deepEqual([lines, replacements], [["1-2", "4", "6"], 3]);
    assert.equal((await edit("a", "a", { old: "a", new: "a" })).changed, false);
  });

  await t.step("copes with large, repetitive files", async () => {
    await refused("NOT_FOUND", "a".repeat(4e6), { old: `${"a".repeat(1e5)}b${"a".repeat(1e5)}`, new: "" });
    await refused("LIMIT", "a".repeat(1e5), { old: "a", new: "b".repeat(1e4), replaceAll: true });
    await edit("ab\r\n".repeat(1e5), "a\r\nc\r\n".repeat(1e5), { old: "b", new: "\nc", replaceAll: true });
  });
});

Deno.test("an edit reads as a plain replacement would, whatever the line ends and normal forms", () => {
  const random = seeded();
  const fold = (text) => text.replaceAll("\r\n", "\n").normalize();
  const some = (most) => random.list(most, () => random.pick(["a", "b", "\n", "\r\n", "é", "e\u0301", "😀", "😁"]));
  for (let round = 0; round < 5000; round++) {
    const parts = [...some(12), "a"];
    const start = random.int(0, parts.length - 1);
    const [text, old, now] = [parts.join(""), fold(parts.slice(start, start + 5).join("")), fold(some(5).join(""))];
    const result = splice(text, splicesFor(text, { old, new: now, replaceAll: true }, "old"));
    assert.equal(fold(result), fold(text).replaceAll(old, now), JSON.stringify({ text, old, now }));
  }
});
