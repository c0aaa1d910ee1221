import assert from "node:assert/strict";
import { wrap } from "../../../../runtime/frontends/terminal/layout.ts";
import { palette } from "../../../../runtime/frontends/terminal/output.ts";
import { renderData, renderJson, renderSuccess } from "../../../../runtime/frontends/terminal/render.ts";

const plain = palette(false);

Deno.test("a string of several lines is shown as text", () => {
  assert.deepEqual(renderData({ path: "a.txt", content: "one\r\ntwo\n" }, plain), [
    "path: a.txt",
    "content:",
    "  one",
    "  two",
  ]);
});

Deno.test("a list of flat objects is a table, aligned also for wide characters", () => {
  assert.deepEqual(renderData([{ name: "日本語", size: 1 }, { name: "a" }, { name: "b", size: 22 }], plain), [
    "name    size",
    "日本語  1",
    "a",
    "b       22",
  ]);
});

Deno.test("other lists are shown item by item", () => {
  assert.deepEqual(renderData(["a", { b: [1], c: {} }], plain), ["- a", "- b:", "    - 1", "  c: {}"]);
});

Deno.test("media is summed up in one line", () => {
  const content = [{ type: "image", mimeType: "image/png", data: btoa("1234") }];
  assert.deepEqual(renderSuccess({ success: true, data: null, content }, plain), ["[image, image/png, 4 bytes]"]);
});

Deno.test("no key or value reaches the terminal with its control characters", () => {
  const nasty = "\x1b[2J\x9b\u202e\r\u{e0041}";
  const data = { [nasty]: nasty, text: `${nasty}\n${nasty}`, rows: [{ [nasty]: nasty }], list: [nasty] };
  for (const shown of [renderData(data, plain).join(""), renderJson(data).replaceAll("\n", "")]) {
    assert.doesNotMatch(shown, /\p{C}/u);
  }
  assert.deepEqual(JSON.parse(renderJson(data)), data);
});

Deno.test("wrapped text fits its columns", () => {
  assert.deepEqual(wrap("one two three abcdefghij", 8), ["one two", "three", "abcdefgh", "ij"]);
});
