import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { createHash } from "node:crypto";
import { png } from "../support/images.ts";
import { runtimeIn, toolSource } from "../support/runtime.ts";
import { scratch } from "../support/scratch.ts";

const sha256 = (data) => createHash("sha256").update(data).digest("hex");
const latin1 = (text) => Buffer.from(text, "latin1");
const PNG = png(2, 2);

Deno.test("a name with U+202F for a space is suggested in a form that can be typed", async () => {
  const name = "Shot 9.41\u202fAM.txt";
  await using s = scratch({ [name]: "x" });
  await using crib = await runtimeIn(s);
  const error = await crib.fails("NOT_FOUND", "read_file", { path: "Shot 9.41 AM.txt" });
  assert.ok(error.includes(name));
  assert.equal(JSON.parse(/write (".*\\u202f.*")\./.exec(error)[1]), name);
  assert.deepEqual((await crib.ok("find_files", { query: "9.41 am" })).paths, [name]);
});

Deno.test("a 12 MB file gives a bounded page that says how to go on, and its hash if asked", async () => {
  const text = "a line of some length\n".repeat(560_000);
  await using s = scratch({ "big.txt": text, "small.txt": "é" });
  await using crib = await runtimeIn(s);
  const { data, notice } = await crib.call("read_file", { path: "big.txt" });
  assert.ok(data.content.length < 50_000 && !("hash" in data));
  assert.match(notice, /"offset":2001/);
  assert.equal((await crib.ok("read_file", { path: "big.txt", hash: true })).hash, sha256(text));
  assert.equal((await crib.ok("read_file", { path: "small.txt", hash: true })).hash, sha256("é"));
});

Deno.test("ctx.files.hash sees a staged write", async () => {
  await using s = scratch({ "a.txt": "old" });
  const execute = "async (_, { files }) => { await files.write('a.txt', 'new'); return files.hash('a.txt') }";
  s.tool("rehash", toolSource({ classification: "WRITE" }, execute));
  await using crib = await runtimeIn(s, { answer: true });
  assert.equal(await crib.ok("rehash", {}), sha256("new"));
});

Deno.test("an image is known by its bytes, and another binary is named", async () => {
  const images = {
    png: PNG,
    jpeg: latin1("\xff\xd8\xff\xc0\0\x11\x08\0\x01\0\x01\x03\0\0\0\0\0\0\0\0\0"),
    gif: latin1("GIF89a\x01\0\x01\0\0\0\0"),
    webp: latin1("RIFF\x1a\0\0\0WEBPVP8L\x0d\0\0\0\x2f\0\0\0\0\0\0\0\0\0\0\0\0"),
  };
  const others = { "cut.png": PNG.subarray(0, 12), "a.bin": new Uint8Array(9), "text.png": "words" };
  await using s = scratch({ ...images, ...others });
  await using crib = await runtimeIn(s);
  for (const [path, bytes] of Object.entries(images)) {
    const { content } = await crib.call("read_file", { path });
    assert.deepEqual(content, [{ type: "image", data: bytes.toString("base64"), mimeType: `image/${path}` }]);
  }
  assert.match(await crib.fails("INVALID_INPUT", "read_file", { path: "cut.png" }), /a damaged image/);
  assert.match(await crib.fails("INVALID_INPUT", "read_file", { path: "a.bin" }), /binary/);
  assert.match(await crib.fails("INVALID_INPUT", "read_file", { path: "." }), /a folder/);
  assert.equal((await crib.ok("read_file", { path: "text.png" })).content, "words");
});

Deno.test("a late byte beyond ASCII settles the encoding, and damage is pointed out", async () => {
  // The first such byte is the last of a piece.
  const ascii = `${"x".repeat(2 * 262_144 - 5)}\n`;
  await using s = scratch({
    legacy: latin1(`${ascii}caf\xe9 \x80`),
    modern: `${ascii}café €`,
    mixed: Buffer.concat([Buffer.from(`éé${ascii}`), latin1("caf\xe9 ")]),
  });
  await using crib = await runtimeIn(s);
  for (const path of ["legacy", "modern"]) {
    assert.equal((await crib.ok("read_file", { path, offset: 2 })).content, "café €");
  }
  assert.match((await crib.call("read_file", { path: "mixed", offset: 2 })).notice, /not valid/);
});

Deno.test("a workspace with a comma and spaces works, also through a link", async () => {
  await using s = scratch({ "d/a.md": "needle" }, { name: "my notes, old" });
  Deno.symlinkSync(s.workspace, `${s.root}/link`);
  for (const workspace of [s.workspace, `${s.root}/link`]) {
    await using crib = await runtimeIn(s, { workspace });
    assert.equal((await crib.ok("read_file", { path: `${workspace}/d/a.md` })).content, "needle");
    assert.deepEqual((await crib.ok("find_files", { query: "*.md" })).paths, ["d/a.md"]);
    assert.equal((await crib.ok("search_files", { query: "needle" })).totalMatches, 1);
  }
});

Deno.test("ask_user passes on the question and the answer, and says when nobody can be asked", async () => {
  await using s = scratch();
  await using crib = await runtimeIn(s);
  const args = { question: "Which?", options: ["a", "b"] };
  assert.deepEqual(await crib.ok("ask_user", args, { ask: ({ options }) => options[1] }), { answer: "b" });
  assert.match(await crib.fails("FAILED", "ask_user", args), /cannot put a question/);
});

Deno.test("an image that a model would refuse is scaled down, or refused with its size", async () => {
  const heavy = Buffer.concat([PNG], 2 ** 23);
  await using s = scratch({ tall: png(100, 12_000), heavy, vast: png(1, 1, { claims: 30_000 }) });
  await using crib = await runtimeIn(s);
  const { content, notice } = await crib.call("read_file", { path: "tall" });
  const scaled = Buffer.from(content[0].data, "base64");
  assert.equal(scaled.readUint32BE(16), 66);
  assert.ok(scaled.readUint32BE(20) > 7900 && scaled.readUint32BE(20) <= 8000);
  assert.match(notice, /100 × 12000 .* shown at 66 × /);
  assert.ok((await crib.call("read_file", { path: "heavy" })).content[0].data.length < 1000);
  assert.match(await crib.fails("LIMIT", "read_file", { path: "vast" }), /30000 × 30000/);
});

/** "今天的天气很好" */
const GBK = Buffer.from("bdf1ccecb5c4ccecc6f8badcbac3", "hex");

Deno.test("a file that is not UTF-8 says how it was read, and `encoding` names another", async () => {
  // The characters of the long file straddle the pieces in which it is read.
  const long = Buffer.concat([latin1("a"), ...Array(20_000).fill(Buffer.concat([GBK, latin1("\r\n")]))]);
  await using s = scratch({ gbk: GBK, long, wide: Buffer.from("\ufeffé", "utf16le"), plain: "é" });
  await using crib = await runtimeIn(s);
  const read = async (path, more) => {
    const { data, notice } = await crib.call("read_file", { path, ...more });
    return [data.content, notice];
  };
  assert.match((await read("gbk")).join(), /^½ñÌìµÄ.*read as Windows-1252.*`encoding`/);
  assert.match((await read("long", { limit: 1 }))[1], /read as Windows-1252/);
  assert.match((await read("wide")).join(), /^é,.*read as UTF-16LE/);
  assert.deepEqual(await read("plain"), ["é", undefined]);
  assert.deepEqual(await read("gbk", { encoding: "GBK" }), ["今天的天气很好", undefined]);
  const { content, next } = await crib.ok("read_file", { path: "long", encoding: "gbk", offset: 16_384, limit: 2 });
  assert.deepEqual([content, next], ["今天的天气很好\r\n".repeat(2), { offset: 16_386, encoding: "gbk" }]);
  assert.match(await crib.fails("INVALID_INPUT", "read_file", { path: "gbk", encoding: "zh" }), /not an encoding/);
});

Deno.test("an edit with `encoding` keeps the file's other bytes, or changes nothing", async () => {
  const damaged = Buffer.concat([GBK, latin1("\x81")]);
  await using s = scratch({ gbk: GBK, damaged, wide: Buffer.from("\ufeff很好", "utf16le") });
  await using crib = await runtimeIn(s, { answer: true });
  const edit = (path, encoding, text) => ["edit_file", { path, encoding, edits: [{ old: "很好", new: text }] }];
  const hexOf = (path) => Deno.readFileSync(s.at(path)).toHex();
  assert.match(await crib.fails("INVALID_INPUT", ...edit("gbk", "gbk", "😀")), /has no "😀"/);
  assert.match(await crib.fails("INVALID_INPUT", ...edit("damaged", "gbk", "好")), /would not survive/);
  assert.match((await crib.call(...edit("gbk", undefined, "好"))).error, /read as Windows-1252/);
  assert.deepEqual([hexOf("gbk"), hexOf("damaged")], [GBK.toString("hex"), damaged.toString("hex")]);
  await crib.ok(...edit("gbk", "gbk", "好"));
  await crib.ok(...edit("wide", "utf-16le", "a"));
  assert.deepEqual([hexOf("gbk"), hexOf("wide")], ["bdf1ccecb5c4ccecc6f8bac3", "fffe6100"]);
});
