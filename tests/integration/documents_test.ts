import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { existsSync } from "node:fs";
import { documentTest, TOOL } from "../support/documents.ts";
import { png } from "../support/images.ts";
import { IS_CI, needs } from "../support/programs.ts";
import { run } from "../support/scratch.ts";
import { SAMPLE } from "./document_sample.ts";

const PARTS = { docx: "word/document.xml", pptx: "ppt/slides/*.xml" };
const ENTITIES = { lt: "<", gt: ">", amp: "&", quot: '"', apos: "'" };

async function output(program, ...args) {
  const { code, stdout, stderr } = await run(program, args);
  assert.equal(code, 0, stderr);
  return stdout;
}

async function textOf(file, format) {
  if (format === "pdf") return await output("pdftotext", "-layout", file, "-");
  const xml = await output("unzip", "-p", file, PARTS[format]);
  return xml.replace(/<\/[wa]:p>/g, "\n").replace(/<[^>]*>/g, "").replace(/&(\w+);/g, (_, name) => ENTITIES[name]);
}

async function linksOf(file, format) {
  if (format === "pdf") return await output("pdfinfo", "-url", file);
  return (await output("unzip", "-p", file, "*.rels")).replaceAll("&amp;", "&");
}

const test = (name, body) => documentTest(name, body, needs("pdftotext", "pdfinfo", "unzip"));

for (const format of ["pdf", "docx", "pptx"]) {
  test(`a ${format} has the text and the links, and is the same each time`, async ({ s, crib, make }) => {
    const title = "Отчёт <R&D>";
    const made = await make(format, SAMPLE, { title });
    assert.deepEqual([made.path, made.warnings, crib.asked.length], [`Отчёт-R-D.${format}`, undefined, 1]);
    const text = await textOf(s.at(made.path), format);
    const phrases = [
      ...[title, "Opening words", "Zażółć gęślą jaźń", "Καλημέρα κόσμε", "Съешь ещё булок", "<b>&</b>", "inline()"],
      ...["Quoted twice", "Deep two", "Its second paragraph", "if (a < b && c) {", "ENDOFPROSE"],
      ...Array.from({ length: 60 }, (_, n) => `row${n}x`),
    ];
    for (const phrase of phrases) assert.ok(text.includes(phrase), phrase);
    assert.ok(text.replace(/\s/g, "").includes(`${"long_".repeat(50)}ENDOFCODE`));
    const links = await linksOf(s.at(made.path), format);
    for (const url of ["https://example.com/a?b=1&c=2", "https://example.com/cell"]) {
      assert.ok(links.includes(url), url);
    }
    const again = await make(format, SAMPLE, { title });
    assert.equal(again.path, `Отчёт-R-D-2.${format}`);
    assert.ok(Buffer.from(Deno.readFileSync(s.at(again.path))).equals(Deno.readFileSync(s.at(made.path))));
  });

  test(`a ${format} reports control characters, images and links that are not live`, async ({ s, make }) => {
    const { path, warnings } = await make(format, "a\x07b [press](javascript:alert(1)) ![A cat](cat.png)");
    assert.equal(warnings.length, 3);
    assert.match(await textOf(s.at(path), format), /a\uFFFDb press \[A cat\]/);
    assert.doesNotMatch(await linksOf(s.at(path), format), /javascript|cat\.png/);
  });

  test(`a ${format} takes empty parts, and a row taller than a page`, async ({ s, make }) => {
    await make(format, "");
    const { path } = await make(
      format,
      `#\n\n-\n- - x\n\n\`\`\`\n\`\`\`\n\n||\n|-|\n\n|a|b|\n|-|-|\n|c|${"tall ".repeat(3000)}|`,
    );
    assert.equal((await textOf(s.at(path), format)).match(/tall/g).length, 3000);
  });
}

test("no word of a pdf lies in the margins, and a table's header is repeated", async ({ s, make }) => {
  const { path } = await make("pdf", SAMPLE);
  const boxes = await output("pdftotext", "-bbox", s.at(path), "-");
  const words = [...boxes.matchAll(/xMax="([\d.]+)" yMax="([\d.]+)">([^<]*)/g)];
  assert.ok(words.length > 500);
  for (const [, x, y, word] of words) assert.ok(+x < 542 && (+y < 788 || /^\d$/.test(word)), word);
  assert.ok(words.filter((word) => word[3] === "Amount").length > 1);
});

test("a character that no font has is reported and marked", async ({ s, make }) => {
  const { path, missingGlyphs, warnings } = await make("pdf", "before \u{10fffd} after");
  assert.deepEqual(missingGlyphs, ["\u{10fffd}"]);
  assert.match(warnings.join(), /Install the Noto Sans font/);
  assert.match(await textOf(s.at(path), "pdf"), /before \uFFFD after/);
});

const CJK_FONT = "/usr/share/fonts/opentype/noto/NotoSansCJK-Regular.ttc";

documentTest("a pdf shows Chinese, Japanese and Korean in the system's font for each", async ({ s, make }) => {
  const sentences = ["这是天气。", "這是天氣。", "これは天気です。", "이것은 날씨입니다."];
  const long = Array.from({ length: 6 }, (_, n) => `${"天".repeat(44 + n)}（很好），对。`);
  const { path, warnings } = await make("pdf", [...sentences, ...long, "**注意：**天\n气"].join("\n\n"));
  assert.equal(warnings, undefined);
  const text = await textOf(s.at(path), "pdf");
  for (const sentence of [...sentences, "注意：天气"]) assert.ok(text.includes(sentence), sentence);
  assert.doesNotMatch(text, /^ *[），。]|（$/m);
  const fonts = await output("pdffonts", s.at(path));
  for (const face of ["sc-Regular", "tc-Regular", "jp-Regular", "kr-Regular", "sc-Bold"]) {
    assert.ok(fonts.includes(`NotoSansCJK${face}`), face);
  }
}, { ignore: needs("pdftotext").ignore || (!IS_CI && !existsSync(CJK_FONT)) });

test("Arabic and Hebrew run from the right, around Latin words and numbers", async ({ s, crib, make }) => {
  const lines = ["שלום (עולם) one two 123 סוף", "السلام عليكم ١٢٣ مرحبا"];
  const { path, warnings } = await make("pdf", lines.join("\n\n"));
  assert.equal(warnings, undefined);
  const boxes = await output("pdftotext", "-bbox", s.at(path), "-");
  const words = [...boxes.matchAll(/xMin="([\d.]+)" yMin="([\d.]+)"[^>]*>([^<]+)</g)];
  const first = words.filter(([, , y]) => y === words.find((word) => word[3] === "one")[2]).sort((a, b) => a[1] - b[1]);
  // These are the letters as they stand on the page, from the left.
  assert.deepEqual(first.map((word) => word[3]), ["ףוס", "one", "two", "123", "(םלוע)", "םולש"]);
  assert.ok(first.at(-1)[1] > 500);
  assert.match(boxes, />١٢٣</);
  assert.match((await crib.ok("read_file", { path })).content, /שלום \(עולם\) .*\nالسلام عليكم ١٢٣ مرحبا/);

  const xml = await output("unzip", "-p", s.at((await make("docx", lines[0])).path), PARTS.docx);
  const runs = xml.split("<w:bidi/>")[1].split("<w:r>").slice(1);
  assert.deepEqual(runs.map((run) => run.includes("<w:rtl/>")), [true, false, true]);
});

const NOTE = `---
secret: property
---
Shown %%secret%% \`%%code%%\` [[Plan#Goals]] [[secret|alias]]

%%
secret

secret
%%

- [ ] open
- [x] done

> [!warning]- Careful
> Inside

![[Dot.PNG|40]] ![near](../art/dot.png) ![](../denied.png) ![[hidden.png]] ![](../missing.png) ![](../broken.png)
`;

documentTest("a note's own syntax is rendered, with the images that the caller may read", async ({ s, make }) => {
  for (const format of ["pdf", "docx", "pptx"]) {
    const { path, warnings } = await make(format, NOTE, { path: "out/note" });
    const text = await textOf(s.at(path), format);
    assert.match(text, /Shown +%%code%% Plan > Goals alias\s+(☐ )?open\s+(☑ )?done\s+Careful\s+Inside/);
    assert.doesNotMatch(text, /secret/);
    const parts = format === "pdf" ? text : await output("unzip", "-p", s.at(path), "*.xml");
    assert.match(parts, /(☐|&#x2610;)[^]*(☑|&#x2611;)/);
    const images = format === "pdf" ? await output("pdfimages", "-list", s.at(path)) : parts;
    assert.equal(images.match(/ image +\d|<a:blip /g).length, 2);
    const reasons = warnings.map((warning) => /^"(.*)" .* since (\w+ \w+ \w+)/.exec(warning).slice(1).join(": "));
    const closed = ["../denied.png", "hidden.png", "../missing.png"].map((name) => `${name}: there is no`);
    assert.deepEqual(reasons, [...closed, "../broken.png: it is damaged"]);
  }
}, {
  ...needs("pdftotext", "pdfimages", "unzip"),
  files: {
    "art/dot.png": png(3, 2),
    "denied.png": png(4, 4),
    "hidden.png": png(5, 5),
    "broken.png": png(9, 9).subarray(0, 45),
  },
  policy: { protect: ["hidden.png"], rules: [{ tool: "read_file", when: { path: "denied.png" }, permission: "DENY" }] },
});

const CONDENSED = Deno.readFileSync(new URL(import.meta.resolve("dejavu-fonts-ttf/ttf/DejaVuSansCondensed.ttf")));

documentTest("a configured font is preferred, and one that is no font is named", async ({ s, crib, make }) => {
  assert.match(await output("pdffonts", s.at((await make("pdf", "שלום")).path)), /DejaVuSansCondensed/);
  Deno.writeTextFileSync(s.at("own.ttf"), "text");
  const args = { format: "pdf", title: "Report", content: "" };
  assert.match(await crib.fails("INVALID_INPUT", TOOL, args), /font "own.ttf" cannot be used/);
}, { ...needs("pdffonts"), files: { "own.ttf": CONDENSED }, policy: { config: { [TOOL]: { fonts: ["own.ttf"] } } } });

test("a pptx has a title slide, a slide for each heading, and more where one is full", async ({ s, make }) => {
  const { path, pages } = await make("pptx", `# Report\n## One\nshort\n## Two\n${"- a **bold** item\n".repeat(20)}`);
  assert.equal(pages, 4);
  for (const [index, heading] of ["Report", "One", "Two", " (continued)"].entries()) {
    const xml = await output("unzip", "-p", s.at(path), `ppt/slides/slide${index + 1}.xml`);
    assert.ok(xml.includes(`<a:t>${heading}</a:t>`), heading);
    assert.doesNotMatch(xml, /<\/a:r><a:pPr/);
  }
});
