import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { documentTest } from "../support/documents.ts";
import { needs } from "../support/programs.ts";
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

test("a glyph that the pdf's fonts lack is reported and marked", async ({ s, make }) => {
  const { path, missingGlyphs, warnings } = await make("pdf", "before 漢字 after");
  assert.deepEqual([missingGlyphs, warnings.length], [["漢", "字"], 1]);
  assert.match(await textOf(s.at(path), "pdf"), /before \uFFFD\uFFFD after/);
});

test("a pptx has a title slide, a slide for each heading, and more where one is full", async ({ s, make }) => {
  const { path, pages } = await make("pptx", `# Report\n## One\nshort\n## Two\n${"- a **bold** item\n".repeat(20)}`);
  assert.equal(pages, 4);
  for (const [index, heading] of ["Report", "One", "Two", " (continued)"].entries()) {
    const xml = await output("unzip", "-p", s.at(path), `ppt/slides/slide${index + 1}.xml`);
    assert.ok(xml.includes(`<a:t>${heading}</a:t>`), heading);
    assert.doesNotMatch(xml, /<\/a:r><a:pPr/);
  }
});
