import * as word from "npm:docx@9.16.2";
import { BULLETS, COLOR, columnWidths, estimate, fitted, type Rendered, tableFontSize } from "./layout.ts";
import type { Block, BlockOf, Document, Language, Script, Span } from "./blocks.ts";
import { repack } from "./repack.ts";
import { runsBackwards, UNSPACED, withLevels } from "./scripts.ts";

/** Word measures in twentieths of a point, and type in halves. */
const TWIPS = 20;
const TEXT_WIDTH = 9026;
const INDENT = { list: 480, quote: 280 };
/** In points. */
const TEXT_HEIGHT = 680;
const PIXELS_PER_POINT = 4 / 3;
/** What Windows has. Other systems go by the language. */
const EAST_ASIAN: Record<Language, string> = {
  "zh-CN": "Microsoft YaHei",
  "zh-TW": "Microsoft JhengHei",
  "ja-JP": "Yu Gothic",
  "ko-KR": "Malgun Gothic",
};
const MONO = "Courier New";
const LINE = { style: word.BorderStyle.SINGLE, size: 4, color: COLOR.line };
const SHADED = { type: word.ShadingType.CLEAR, fill: COLOR.fill };

const heading = (points: number) => ({
  run: { size: points * 2, bold: true, color: COLOR.heading },
  paragraph: { keepNext: true, spacing: { before: 240, after: 120 } },
});

const STYLES: word.IStylesOptions = {
  default: {
    document: { run: { font: "Arial", size: 21 }, paragraph: { spacing: { after: 120 } } },
    title: heading(24),
    ...Object.fromEntries([18, 15, 13, 12, 11, 11].map((points, index) => [`heading${index + 1}`, heading(points)])),
  },
  paragraphStyles: [
    { id: "Code", name: "Code", run: { font: MONO, size: 18 }, paragraph: { shading: SHADED } },
    {
      id: "Quote",
      name: "Quote",
      run: { color: COLOR.quote },
    },
  ],
};

export async function write({ title, titleScript, blocks }: Document): Promise<Rendered> {
  const top = new word.Paragraph({ heading: "Title", ...textOf([{ text: title }], titleScript) });
  const document = new word.Document({
    title,
    creator: "toolcrib",
    lastModifiedBy: "toolcrib",
    styles: STYLES,
    numbering: { config: numberingOf(blocks) },
    sections: [{ children: [top, ...blocks.flatMap(elementsOf)] }],
  });
  // The library gives links random ids, whose compressed size varies.
  const ids = new Map<string, string>();
  const steady = (id: string) => ids.get(id) ?? ids.set(id, `rIdLink${ids.size}`).get(id)!;
  const zip = new Uint8Array(await word.Packer.toArrayBuffer(document));
  return { bytes: repack(zip, (xml) => xml.replace(/(?<=<[^<>]*\b(?:r:id|Id)=")rId[\w-]{21}(?=")/g, steady)) };
}

/** Each numbered list has a definition of its own, so that it counts from its own start. Bullets share one. */
function referenceOf({ marker }: BlockOf<"paragraph">): string {
  return marker?.number === undefined ? `bullets${marker?.box?.codePointAt(0) ?? ""}` : `list${marker.list}`;
}

function numberingOf(blocks: Block[]): word.INumberingOptions["config"] {
  const definitions = new Map<string, word.ILevelsOptions[]>();
  for (const block of blocks) {
    if (block.kind !== "paragraph" || !block.marker || definitions.has(referenceOf(block))) continue;
    const start = block.marker.number;
    const levels = Array.from({ length: 9 }, (_, level): word.ILevelsOptions => ({
      level,
      ...start === undefined
        ? { format: "bullet", text: block.marker?.box ?? BULLETS[level % BULLETS.length] }
        : { format: "decimal", text: `%${level + 1}.`, start },
    }));
    definitions.set(referenceOf(block), levels);
  }
  return Array.from(definitions, ([reference, levels]) => ({ reference, levels }));
}

function elementsOf(block: Block, index: number): (word.Paragraph | word.Table)[] {
  const left = block.lists * INDENT.list + block.quotes * INDENT.quote;
  const indent = { left };
  const bar = { ...LINE, size: 18, space: 8, color: block.accent ?? COLOR.line };
  const quoted = block.quotes > 0 &&
    { border: { [block.rtl ? "right" : "left"]: bar }, ...!block.accent && { style: "Quote" } };
  switch (block.kind) {
    case "heading":
      return [new word.Paragraph({ style: `Heading${block.level}`, indent, ...textOf(block.spans, block) })];
    case "paragraph":
      return [
        new word.Paragraph({
          ...textOf(block.spans, block),
          indent: block.marker ? { left, hanging: 400 } : indent,
          ...quoted,
          ...block.marker && { numbering: { reference: referenceOf(block), level: block.lists - 1 } },
        }),
      ];
    case "code":
      return block.lines.map((text, index) =>
        new word.Paragraph({
          ...textOf([{ text, code: true }], block),
          style: "Code",
          indent,
          spacing: { after: index + 1 < block.lines.length ? 0 : 160 },
        })
      );
    case "table":
      // Word joins two tables that have no paragraph between them.
      return [tableOf(block, left), new word.Paragraph({ spacing: { after: 0 } })];
    case "image": {
      const { width, height } = fitted(block.picture, (TEXT_WIDTH - left) / TWIPS, TEXT_HEIGHT);
      const image = new word.ImageRun({
        type: block.picture.type === "png" ? "png" : "jpg",
        data: block.picture.bytes,
        transformation: { width: width * PIXELS_PER_POINT, height: height * PIXELS_PER_POINT },
        altText: { id: String(index + 1), name: block.description, description: block.description },
      });
      return [new word.Paragraph({ indent, ...quoted, ...block.rtl && { bidirectional: true }, children: [image] })];
    }
    case "rule":
      return [new word.Paragraph({ indent, border: { bottom: LINE } })];
  }
}

function tableOf(table: BlockOf<"table">, left: number): word.Table {
  const { rows, alignments, rtl } = table;
  const width = (TEXT_WIDTH - left) / TWIPS;
  const size = tableFontSize(alignments.length, width, 10);
  const padding = size * TWIPS / 2;
  const widths = columnWidths(rows, width, padding / TWIPS, estimate(size)).map((points) => Math.floor(points * TWIPS));
  const cellOf = (spans: Span[], column: number, isHeader: boolean) =>
    new word.TableCell({
      width: { size: widths[column], type: "dxa" },
      ...isHeader && { shading: SHADED },
      children: [
        new word.Paragraph({
          alignment: alignments[column] === "left" ? undefined : alignments[column],
          spacing: { after: 0 },
          ...textOf(spans, table, size * 2),
        }),
      ],
    });
  return new word.Table({
    layout: "fixed",
    ...rtl && { visuallyRightToLeft: true },
    width: { size: TEXT_WIDTH - left, type: "dxa" },
    indent: { size: left, type: "dxa" },
    columnWidths: widths,
    margins: { left: padding, right: padding, top: 50, bottom: 50 },
    borders: { top: LINE, bottom: LINE, left: LINE, right: LINE, insideHorizontal: LINE, insideVertical: LINE },
    rows: rows.map((row, index) =>
      new word.TableRow({
        ...index === 0 && { tableHeader: true },
        children: row.map((cell, column) => cellOf(cell, column, index === 0)),
      })
    ),
  });
}

/** A paragraph's runs and its direction. In a right-to-left one, Word takes a left indent or alignment for the right. */
function textOf(spans: Span[], { rtl, language }: Script, size?: number): word.IParagraphOptions {
  return { children: runsOf(withLevels(spans, rtl), language, size), ...rtl && { bidirectional: true } };
}

/** Word does not work out a run's direction or language from its letters. */
function scriptOf(span: Span, language: Language): word.IRunOptions {
  if (runsBackwards(span)) {
    return { rightToLeft: true, language: { bidirectional: /\p{sc=Hebrew}/u.test(span.text) ? "he-IL" : "ar-SA" } };
  }
  if (!UNSPACED.test(span.text) && !/\p{sc=Hangul}/u.test(span.text)) return {};
  return {
    language: { eastAsia: language },
    font: { eastAsia: EAST_ASIAN[language], ...span.code && { ascii: MONO, hAnsi: MONO } },
  };
}

function runsOf(spans: Span[], language: Language, size?: number): word.ParagraphChild[] {
  return spans.map((span) => {
    const { text, bold, italic, strike, highlight, code, link, color } = span;
    if (text === "\n") return new word.TextRun({ break: 1 });
    // An explicit `false` would undo the bold of a heading.
    const emphasis = { ...bold && { bold }, ...italic && { italics: true }, ...strike && { strike } };
    const run = new word.TextRun({
      text,
      size,
      color,
      ...emphasis,
      ...highlight && { shading: { ...SHADED, fill: COLOR.highlight } },
      ...code && { font: MONO },
      ...scriptOf(span, language),
      style: link && "Hyperlink",
    });
    return link ? new word.ExternalHyperlink({ link, children: [run] }) : run;
  });
}
