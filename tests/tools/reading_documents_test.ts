import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { globSync } from "node:fs";
import { join } from "node:path";
import { strToU8, zipSync } from "fflate";
import { openDocument } from "../../runtime/sdk/formats/mod.ts";
import { lineOf } from "../../runtime/sdk/formats/right_to_left.ts";
import { runtimeIn } from "../support/runtime.ts";
import { CHECKOUT, scratch } from "../support/scratch.ts";

/** Written by LibreOffice 7.4. */
const sample = (format) => Deno.readFileSync(join(CHECKOUT, `tests/fixtures/libreoffice/sample.${format}`));
const FORMATS = ["pdf", "docx", "pptx", "xlsx"];

/** An Office file with the main part `main`, which refers to each of `parts` by its name. */
function office(main, xml, parts = {}) {
  const [folder, name] = main.split("/");
  const relationships = (pairs) =>
    `<R>${pairs.map(([id, to]) => `<Relationship Id="${id}" Type="x/${id}" Target="${to}"/>`).join("")}</R>`;
  const files = {
    "_rels/.rels": relationships([["officeDocument", main]]),
    [main]: xml,
    [`${folder}/_rels/${name}.rels`]: relationships(Object.keys(parts).map((id) => [id, `${id}.xml`])),
    ...Object.fromEntries(Object.entries(parts).map(([id, text]) => [`${folder}/${id}.xml`, text])),
  };
  return zipSync(Object.fromEntries(Object.entries(files).map(([path, text]) => [path, strToU8(text)])));
}

/** A PDF with a page for each list of lines. */
function pdf(...pages) {
  return pdfIn("/Subtype/Type1/BaseFont/Helvetica", pages);
}

/** `settings` are the font's, and `more` are further objects. */
function pdfIn(settings, pages, ...more) {
  const objects = pages.flatMap((lines, index) => {
    const content = `BT /F 9 Tf 12 TL 9 700 Td ${lines.map((line) => `(${line})'`).join(" ")} ET`;
    const font = `<</Font<</F<</Type/Font${settings}>>>>>>`;
    return [
      `<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Resources${font}/Contents ${4 + 2 * index} 0 R>>`,
      `<</Length ${content.length}>>stream\n${content}\nendstream`,
    ];
  });
  const kids = pages.map((_, index) => `${3 + 2 * index} 0 R`).join(" ");
  const all = [
    "<</Type/Catalog/Pages 2 0 R>>",
    `<</Type/Pages/Kids[${kids}]/Count ${pages.length}>>`,
    ...objects,
    ...more,
  ];
  return `%PDF-1.4\n${all.map((one, index) => `${index + 1} 0 obj\n${one}\nendobj\n`).join("")}trailer<</Root 1 0 R>>`;
}

/** A font that is not embedded, and whose codes are those of GBK. */
const SIMSUN = "/Subtype/Type0/BaseFont/SimSun/Encoding/GBK-EUC-H/DescendantFonts[<</Type/Font/Subtype/CIDFontType2" +
  "/BaseFont/SimSun/CIDSystemInfo<</Registry(Adobe)/Ordering(GB1)/Supplement 2>>/FontDescriptor<</FontName/SimSun>>>>]";

async function textOf(bytes) {
  await using document = await openDocument(bytes, "a");
  let text = "";
  for (let page = 1; page <= (document?.pages ?? 0); page++) {
    for await (const piece of document.text(page)) text += piece;
  }
  return text;
}

Deno.test("read_file gives the text of documents", async (t) => {
  const bomb = office("word/document.xml", `<d>${" ".repeat(9 * 2 ** 20)}</d>`);
  await using s = scratch({
    ...Object.fromEntries(FORMATS.map((format) => [format, sample(format)])),
    ...Object.fromEntries(FORMATS.map((format) => [`cut-${format}`, sample(format).subarray(0, 3000)])),
    paged: pdf(["a", "b", "c"], [], ["d", "e"]),
    chinese: pdfIn(SIMSUN, [["\\314\\354\\306\\370"]]),
    bomb,
    zip: zipSync({ a: new Uint8Array(1) }),
  });
  await using crib = await runtimeIn(s);
  const read = (path, more) => crib.ok("read_file", { path, ...more });

  await t.step("those that LibreOffice wrote, whatever their names", async () => {
    const expected = {
      pdf: [
        "--- Page 1 ---\nLease 契約\n",
        "\nשלום עולם 123\n--- Page 2 ---\n今天的天气很好。한국어 문장. こんにちは\n",
      ],
      docx: [
        "# Lease 契約\n\nPlain bold & [link](https://example.com/x?a=1&b=2) 😀\n\n## Terms\n\n",
        "1. One\n  a. Sub a\n  b. Sub b\n2. Two\n- Dot\n\n| A | B | C |\n| --- | --- | --- |\n| wide\\|x |  | 3 |\n",
        "السلام عليكم ورحمة الله",
      ],
      pptx: ["--- Slide 1 ---\nFirst 标题\nNotes: Say hello\n--- Slide 2 ---\nSecond\nmore\n"],
      xlsx: [
        '| 2 | Zoë, "Z" | 2024-02-01 | 12.5% | 0.3 | 13:45:00 | TRUE |\n| 4 | 日本 | 2024-02-01 08:30:00 |  | #DIV/0! |',
      ],
    };
    for (const [path, parts] of Object.entries(expected)) {
      const { content } = await read(path);
      for (const part of parts) assert.ok(content.includes(part), `${part} is not in ${content}`);
    }
  });

  await t.step("a PDF that relies on Adobe's character maps", async () => {
    assert.equal((await read("chinese")).content, "--- Page 1 ---\n天气\n");
  });

  await t.step("by page, and in parts that add up to the whole", async () => {
    const { data, notice } = await crib.call("read_file", { path: "paged" });
    assert.match(data.content, /c\n--- Page 2 ---\n\(This page has no text\.\)\n--- Page 3 ---\nd/);
    assert.match(notice, /a scan/);
    const last = await read("paged", { page: 3 });
    assert.deepEqual([last.content, last.pages], ["--- Page 3 ---\nd\ne\n", 3]);
    for (const limit of [1, 3, 4]) {
      let joined = "";
      for (let part = { next: {} }; part.next; joined += part.content) {
        part = await read("paged", { ...part.next, limit });
      }
      assert.equal(joined, data.content);
    }
    assert.match(await crib.fails("INVALID_INPUT", "read_file", { path: "paged", page: 4 }), /past the end/);
  });

  await t.step("or says why not", async () => {
    for (const format of FORMATS) {
      assert.match(await crib.fails("INVALID_INPUT", "read_file", { path: `cut-${format}` }), /is damaged/);
    }
    assert.match(await crib.fails("LIMIT", "read_file", { path: "bomb" }), /zip bomb/);
    assert.match(await crib.fails("INVALID_INPUT", "read_file", { path: "zip" }), /binary \(application\/zip/);
  });
});

Deno.test("read_file has no packages until a call needs them", async () => {
  await using s = scratch({ text: "words", pdf: pdf(["inside"]) });
  const fetched = () => {
    const records = globSync("**/packages/*/*.json", { cwd: s.home });
    return records.some((file) => Deno.readTextFileSync(join(s.home, file)).includes("/unpdf/"));
  };
  await using crib = await runtimeIn(s);
  await crib.ok("read_file", { path: "text" });
  assert.equal(fetched(), false);
  const both = await Promise.all([1, 2].map(() => crib.ok("read_file", { path: "pdf" })));
  for (const { content } of both) assert.match(content, /inside/);
  assert.equal(fetched(), true);
});

Deno.test("the Arabic ligature of lam and alef is told from the article", async () => {
  const glyphs = { a: "0627", l: "0644", m: "0645", s: "0633", x: "06440627" };
  const pairs = Object.entries(glyphs).map(([code, letters]) => `<${code.charCodeAt(0).toString(16)}> <${letters}>`);
  const map = `1 begincodespacerange <00> <ff> endcodespacerange 5 beginbfchar ${pairs.join(" ")} endbfchar`;
  const stream = `<</Length ${map.length}>>stream\n${map}\nendstream`;
  const file = pdfIn("/Subtype/Type1/BaseFont/Helvetica/ToUnicode 5 0 R", [["mxsla", "mlasla"]], stream);
  assert.equal(await textOf(strToU8(file)), "--- Page 1 ---\nالسلام\nالسالم\n");
});

Deno.test("punctuation in a right-to-left line follows the word beside which it is drawn", () => {
  const item = (str, dir, x, width) => ({ str, dir, width, height: 10, transform: [10, 0, 0, 10, x, 0] });
  const words = item("שלום עולם השתמשנו", "rtl", 100, 100);
  const line = [item(",", "ltr", 145, 3), words, item("1.0", "ltr", 80, 15), item(".!", "ltr", 74, 6)];
  assert.equal(lineOf(line), "שלום עולם, השתמשנו 1.0!.");
});

Deno.test("bytes after the end of an Office file are ignored", async () => {
  assert.equal(await textOf(Buffer.concat([sample("docx"), strToU8("\r\n")])), await textOf(sample("docx")));
});

Deno.test("a docx gives the data of its charts, and marks a file that is inserted in it", async () => {
  const chart = "<c><ser><tx><v>Sales</v></tx><cat><v>May</v><v>June</v></cat><val><v>3</v><v>4</v></val></ser></c>";
  const text = await textOf(office("word/document.xml", "<d><altChunk/></d>", { chart }));
  assert.match(text, /^\[An inserted file is left out.*\n\nChart:\nSales \| May, June \| 3, 4\n$/);
});

Deno.test("a part that is larger than it claims is not unpacked", async () => {
  const zip = Buffer.from(office("word/document.xml", `<d>${" ".repeat(2 ** 20)}</d>`));
  zip.writeUint32LE(1000, zip.lastIndexOf("word/document.xml") - 22);
  await assert.rejects(textOf(zip), /larger than it claims/);
});

Deno.test("a docx has its changes accepted, its notes and equations, and each text box once", async () => {
  const run = (text) => `<w:r><w:t>${text}</w:t></w:r>`;
  const box = `<w:txbxContent><w:p>${run("box")}</w:p></w:txbxContent>`;
  const body = `<w:d><w:p><w:del>${run("old")}</w:del><w:ins>${run("new &#x1F600; &amp;lt;")}</w:ins>
    <w:footnoteReference w:id="2"/></w:p><w:p>${run("10")}<m:sup>${run("-6")}</m:sup></w:p>
    <w:p><mc:Choice>${box}</mc:Choice><mc:Fallback>${box}</mc:Fallback></w:p></w:d>`;
  const footnotes = `<w:f><w:footnote w:id="2"><w:p>${run("note")}</w:p></w:footnote></w:f>`;
  const text = await textOf(office("word/document.xml", body, { footnotes }));
  assert.deepEqual(text.trim().split(/\n+/), ["new 😀 &lt;[^2]", "10^(-6)", "box", "[^2]: note"]);
});

Deno.test("an xlsx keeps each cell in its column, and its dates whichever year it counts from", async () => {
  const parts = {
    styles: '<s><cellXfs><xf numFmtId="0"/><xf numFmtId="14"/></cellXfs></s>',
    sharedStrings: "<s><si><t>東京</t><rPh><t>トウキョウ</t></rPh></si></s>",
    one: '<s><row r="3"><c r="B3" s="1"><v>1</v></c><c t="s"><v>0</v></c><c><f>A1+1</f></c></row></s>',
  };
  const book = '<w><workbookPr date1904="1"/><sheet name="S" state="hidden" r:id="one"/></w>';
  assert.equal(
    await textOf(office("xl/workbook.xml", book, parts)),
    "--- Sheet 1: S (hidden) ---\n|  | A | B | C | D |\n| 3 |  | 1904-01-02 | 東京 | =A1+1 |\n",
  );
});

Deno.test("an Office file with any one byte changed gives its text, no document or an error that names it", async () => {
  for (const format of ["docx", "xlsx"]) {
    const whole = await textOf(sample(format));
    for (let at = 41; at < 4000; at += 97) {
      const bytes = sample(format);
      bytes[at] ^= 0x55;
      const text = await textOf(bytes).catch((error) => assert.match(error.message, /^"a" (is damaged|cannot be)/));
      if (text) assert.equal(text, whole);
    }
  }
});
