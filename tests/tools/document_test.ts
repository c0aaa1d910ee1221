import assert from "node:assert/strict";
import { denoCache } from "../../runtime/sandbox/installation.ts";
import { parse } from "../../runtime/sdk/documents/parse.ts";
import { documentTest, TOOL } from "../support/documents.ts";
import { toolSource } from "../support/runtime.ts";
import { scratch } from "../support/scratch.ts";

documentTest("an md is the content under its title, given once", async ({ s, make }) => {
  assert.equal(s.read((await make("md", "*Text*", { title: "A <b>" })).path), "# A \\<b\\>\n\n*Text*\n");
  assert.equal(s.read((await make("md", "# Report\nText\n")).path), "# Report\nText\n");
  assert.equal(s.read((await make("md", "---\na: 1\n---\nText")).path), "---\na: 1\n---\n# Report\n\nText\n");
});

documentTest("a document never overwrites, and its name is safe and fits its format", async ({ s, crib, make }) => {
  const args = { format: "md", title: "Report", content: "" };
  for (const path of ["old.md", "old", "folder"]) await crib.fails("CONFLICT", TOOL, { ...args, path });
  assert.equal(s.read("old.md"), "kept");
  assert.match(await crib.fails("INVALID_INPUT", TOOL, { ...args, path: "new.pdf" }), /End the path in \.md/);
  await crib.fails("INVALID_INPUT", TOOL, { ...args, title: " " });
  await crib.fails("INVALID_INPUT", TOOL, { ...args, content: `${">".repeat(200)} deep` });
  assert.equal((await make("md", "", { path: "new/plan-v1.2" })).path, "new/plan-v1.2.md");
  for (const [title, path] of [["../../.a/b", "a-b.md"], ["???", "document.md"], ["NUL", "NUL-document.md"]]) {
    assert.equal((await make("md", "", { title })).path, path);
  }
}, { files: { "old.md": "kept", "folder/file": "" } });

Deno.test("front matter and comments are left out, and what only looks like them is kept", () => {
  const cases = [
    ["\ufeff---\r\n# note\r\ntags:\r\n- a\r\n---\r\nText", "Text"],
    ["---\n---\nText\n\n---\nMore", "Text|rule|More"],
    ["---\nA slide\n\n---\nText", "rule|A slide|rule|Text"],
    ["a %%b\n\n```\nc\n```\n%% d", "a  d"],
    ["```\n%%a%%\n```\n100%% sure", "%%a%%|100%% sure"],
    ["a\n%% b %%\nc\n\n%%\nnever closed", "a c"],
    ["[[1]](https://example.com) `[[a]]`", "[1] [[a]]"],
    ["a[^1] b[^N] [^a-z]\n[^1]: 注意\n[^n]: Two words", "a[1] b[N] [^a-z]|[1] 注意|[n] Two words"],
    ["==a== b == c ^1f3a9c\n\n- [ ] d ^my-id\n\nx ^2", "a b == c|d|x ^2"],
  ];
  for (const [content, expected] of cases) {
    const texts = parse("Title", content).document.blocks.map((block) =>
      block.spans?.map(({ text }) => text).join("") ?? block.lines?.join() ?? block.kind
    );
    assert.equal(texts.join("|"), expected);
  }
});

Deno.test("a list or a callout has one direction", () => {
  const directions = (title, content) =>
    parse(title, content).document.blocks.map(({ rtl }) => rtl ? "<" : ">").join("");
  const hebrew = "שלום לכל העולם כולו היום\n\n1. תפוח\n2. Docker Compose\n\n> [!note]\n> תפוח\n\nIn English";
  assert.equal(directions("דוח רבעוני", hebrew), "<<<<<>");
  assert.equal(directions("Words", "- The word for peace\n- שלום\n\nשלום"), ">><");
});

Deno.test(
  "permissions.fonts opens the font folders, but none that is a link",
  { ignore: Deno.build.os !== "linux" },
  async () => {
    await using s = scratch();
    const [HOME, fonts] = [s.at("../user"), s.at("../user/.local/share/fonts")];
    for (const folder of [fonts, `${HOME}/private`]) {
      Deno.mkdirSync(folder, { recursive: true });
      Deno.writeTextFileSync(`${folder}/a.ttf`, "font");
    }
    Deno.symlinkSync(`${HOME}/private`, `${HOME}/.fonts`);
    const paths = JSON.stringify([fonts, `${HOME}/.fonts`, `${HOME}/private`]);
    const execute = `() => Promise.all(${paths}.map((path) => Deno.readTextFile(path + "/a.ttf").catch(() => null)))`;
    s.tool("with", toolSource({ permissions: { fonts: true } }, execute));
    s.tool("without", toolSource({}, execute));
    const options = { env: { HOME, DENO_DIR: denoCache() } };
    assert.deepEqual((await s.call("with", {}, [], options)).data, ["font", null, null]);
    assert.deepEqual((await s.call("without", {}, [], options)).data, [null, null, null]);
  },
);
