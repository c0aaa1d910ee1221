import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { createHash } from "node:crypto";
import { runtimeIn, toolSource } from "../support/runtime.ts";
import { scratch } from "../support/scratch.ts";

const sha256 = (data) => createHash("sha256").update(data).digest("hex");
const latin1 = (text) => Buffer.from(text, "latin1");
const PNG = latin1("\x89PNG\r\n\x1a\n\0\0\0\rIHDR");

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
    jpeg: latin1("\xff\xd8\xff\xe0\0\x10JFIF\0"),
    gif: latin1("GIF89a\x01\0\x01\0\0\0\0"),
    webp: latin1("RIFF\x1a\0\0\0WEBPVP8L"),
  };
  const padded = (size) => Buffer.concat([PNG], size);
  const others = { "a.pdf": "%PDF-1.7\n", "a.bin": new Uint8Array(9), "text.png": "words" };
  await using s = scratch({ ...images, ...others, largest: padded(2 ** 23 - 1024), huge: padded(2 ** 23) });
  await using crib = await runtimeIn(s);
  for (const [path, bytes] of Object.entries(images)) {
    const { content } = await crib.call("read_file", { path });
    assert.deepEqual(content, [{ type: "image", data: bytes.toString("base64"), mimeType: `image/${path}` }]);
  }
  assert.equal((await crib.ok("read_file", { path: "largest" })).mimeType, "image/png");
  assert.match(await crib.fails("LIMIT", "read_file", { path: "huge" }), /at most/);
  assert.match(await crib.fails("INVALID_INPUT", "read_file", { path: "a.pdf" }), /application\/pdf, 9 bytes/);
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
