import library from "npm:pptxgenjs@4.0.1";
import { bulletOf, COLOR, columnWidths, estimate, fitted, type Rendered, tableFontSize, wrap } from "./layout.ts";
import type { Block, BlockOf, Document, Script, Span } from "./blocks.ts";
import { repack } from "./repack.ts";
import { UNSPACED } from "./scripts.ts";

// The package's types describe a CommonJS module, but its ES module is what loads.
const Presentation = library as unknown as typeof library.default;
type Slide = library.default.Slide;
type Heading = Script & { spans: Span[] };
type Run = library.default.TextProps;

const MONO = "Courier New";
const FRAMES = { cover: { top: 130, height: 260, size: 44 }, content: { top: 24, height: 70, size: 30 } };
const PROPERTIES = /<a:pPr\b[^>]*>.*?<\/a:pPr>/gs;

const inches = (points: number) => points / 72;

export async function write(document: Document): Promise<Rendered> {
  const deck = new Presentation();
  deck.layout = "LAYOUT_WIDE";
  deck.theme = { headFontFace: "Arial", bodyFontFace: "Arial" };
  Object.assign(deck, { title: document.title, subject: "", author: "toolcrib", company: "" });
  for (const [title, { top, height }] of Object.entries(FRAMES)) {
    const look = { align: title === "cover" ? "center" : "left", valign: "middle", margin: 0 } as const;
    deck.defineSlideMaster({
      title,
      objects: [{
        placeholder: { options: { name: "title", type: "title", ...frame(0, top, height), ...look }, text: "" },
      }],
    });
  }
  const addSlide = (masterName: keyof typeof FRAMES, heading: Heading) => {
    const spans = heading.spans.map((span) => ({ ...span, bold: true }));
    let { size: fontSize, height } = FRAMES[masterName];
    while (fontSize > 6 && wrap(spans, BODY.width, estimate(fontSize)).length * fontSize * LEADING > height) {
      fontSize -= 2;
    }
    return deck.addSlide({ masterName }).addText(
      runsOf(spans, { fontSize, color: COLOR.heading, ...scriptOf(heading, spans) }),
      {
        placeholder: "title",
      },
    );
  };
  addSlide("cover", titleOf(document));
  const slides = slidesOf(document);
  for (const { heading, placed } of slides) {
    const slide = addSlide("content", heading);
    for (const group of grouped(placed)) draw(slide, group);
  }
  const zip = await deck.write({ outputType: "uint8array" }) as Uint8Array;
  return { bytes: repack(zip, withoutRepeatedProperties), pages: slides.length + 1 };
}

/** The library writes a paragraph's properties before each of its runs, where the format allows them once. */
function withoutRepeatedProperties(xml: string): string {
  return xml.replace(/<a:p>.*?<\/a:p>/gs, (paragraph) => {
    let seen = 0;
    return paragraph.replace(PROPERTIES, (properties) => seen++ === 0 ? aligned(properties) : "");
  });
}

/** A right-to-left paragraph starts at the right. The library would give a title its placeholder's alignment. */
function aligned(properties: string): string {
  if (!properties.includes('rtl="1"')) return properties;
  if (!properties.includes(" algn=")) return properties.replace('rtl="1"', 'rtl="1" algn="r"');
  return properties.replace(/ algn="([lr])"/, (_, side) => ` algn="${side === "l" ? "r" : "l"}"`);
}

function scriptOf({ rtl, language }: Script, spans: Span[]): Run["options"] {
  const isEastAsian = spans.some(({ text }) => UNSPACED.test(text) || /\p{sc=Hangul}/u.test(text));
  if (!rtl) return isEastAsian ? { lang: language } : {};
  return { rtlMode: true, lang: spans.some(({ text }) => /\p{sc=Hebrew}/u.test(text)) ? "he-IL" : "ar-SA" };
}

function titleOf({ title, titleScript }: Document): Heading {
  return { spans: [{ text: title }], ...titleScript };
}

/** Neighbouring paragraphs share a text box, so that they reflow together when edited. */
function grouped(placed: Placed[]): Placed[][] {
  const groups: Placed[][] = [];
  for (const [index, one] of placed.entries()) {
    const before = placed[index - 1]?.block;
    const joins = one.block.kind === "paragraph" && before?.kind === "paragraph" &&
      before.quotes === one.block.quotes && before.accent === one.block.accent;
    if (joins) groups[groups.length - 1].push(one);
    else groups.push([one]);
  }
  return groups;
}

function frame(indent: number, top: number, height: number, rtl = false, width = BODY.width - indent) {
  const left = rtl ? BODY.width - indent - width : indent;
  return { x: inches(BODY.left + left), y: inches(top), w: inches(width), h: inches(height) };
}

function draw(slide: Slide, group: Placed[]): void {
  const [{ block, top, table }] = group;
  const height = group.reduce((sum, one) => sum + one.height + GAP, -GAP);
  const place = frame(indentOf(block), top, height, block.rtl);
  for (let bar = 0; bar < block.quotes; bar++) {
    const color = bar === block.quotes - 1 && block.accent || COLOR.line;
    slide.addShape("rect", { ...frame(bar * INDENT.quote, top, height, block.rtl, 4), fill: { color } });
  }
  if (block.kind === "paragraph") {
    const runs = group.flatMap((one) => one.block.kind === "paragraph" ? paragraphOf(one.block) : []);
    slide.addText(runs, { ...frame(block.quotes * INDENT.quote, top, height, block.rtl), margin: 0, valign: "top" });
  } else if (block.kind === "code") {
    const runs = block.lines.map((text) => ({ text, options: { breakLine: true } }));
    const look = { fontFace: MONO, fontSize: SIZE.code, lineSpacing: SIZE.code * LEADING, fill: { color: COLOR.fill } };
    slide.addText(runs, { ...place, ...look, margin: PADDING, valign: "top" });
  } else if (block.kind === "image") {
    const { bytes, type, width, height: tall } = block.picture;
    const data = `image/${type};base64,${bytes.toBase64()}`;
    slide.addImage({
      ...frame(indentOf(block), top, height, block.rtl, width * height / tall),
      data,
      altText: block.description,
    });
  } else if (block.kind === "table" && table) {
    const ordered = <Cell>(cells: Cell[]) => block.rtl ? cells.toReversed() : cells;
    const rows = block.rows.map((row, index) =>
      ordered(row.map((cell, column) => ({
        text: runsOf(cell, { fontSize: table.size, ...scriptOf(block, cell) }),
        options: { align: block.alignments[column], ...index === 0 && { fill: { color: COLOR.fill } } },
      })))
    );
    const sizes = { colW: ordered(table.widths).map(inches), rowH: table.heights.map(inches), fontSize: table.size };
    slide.addTable(rows, { ...place, ...sizes, margin: inches(PADDING), border: { pt: 0.75, color: COLOR.line } });
  } else slide.addShape("rect", { ...place, h: inches(1), fill: { color: COLOR.line } });
}

function paragraphOf(block: BlockOf<"paragraph">): Run[] {
  const { spans, marker, lists, quotes, accent } = block;
  const spacing = { lineSpacing: SIZE.text * LEADING, paraSpaceAfter: GAP };
  const runs = runsOf(spans, {
    fontSize: SIZE.text,
    color: quotes > 0 && !accent ? COLOR.quote : COLOR.text,
    ...spacing,
    ...scriptOf(block, spans),
  });
  if (lists > 0) {
    // The library indents only what has a bullet, so an item's later paragraphs get a blank one.
    const sign = marker ? bulletOf(block) : "\u00A0";
    const bullet = marker?.number
      ? { type: "number" as const, numberStartAt: Math.min(marker.number, 32_767) }
      : { characterCode: sign.charCodeAt(0).toString(16).padStart(4, "0") };
    runs[0].options = { ...runs[0].options, bullet: { ...bullet, indent: INDENT.list }, indentLevel: lists - 1 };
  }
  const last = runs[runs.length - 1];
  last.options = { ...last.options, breakLine: true };
  return runs;
}

function runsOf(spans: Span[], base: Run["options"]): Run[] {
  const runs = spans.flatMap(({ text, bold, italic, strike, highlight, code, link, color }, index): Run[] => {
    if (text === "\n") return [];
    const look = {
      bold,
      italic,
      strike,
      ...color && { color },
      ...highlight && { highlight: COLOR.highlight },
      ...code && { fontFace: MONO },
      ...link && { hyperlink: { url: link }, color: COLOR.link },
    };
    return [{ text, options: { ...base, ...look, softBreakBefore: spans[index - 1]?.text === "\n" } }];
  });
  return runs.length > 0 ? runs : [{ text: " ", options: { ...base } }];
}

/** The part of a 960 by 540 point slide that lies under its heading. */
const BODY = { left: 48, top: 104, width: 864, height: 396 };
const SIZE = { text: 18, code: 13, table: 14 };
const INDENT = { list: 32, quote: 20 };
const LEADING = 1.25;
const GAP = 8;
const PADDING = 4;

/** A block, or the part of it that fits on one slide. */
interface Placed {
  block: Block;
  top: number;
  height: number;
  table?: { size: number; widths: number[]; heights: number[] };
}

interface SlideLayout {
  heading: Heading;
  placed: Placed[];
}

function indentOf({ lists, quotes }: Block): number {
  return lists * INDENT.list + quotes * INDENT.quote;
}

/** Starts a slide at each heading, and continues on another when one is full. */
function slidesOf(document: Document): SlideLayout[] {
  const deck = new Deck(titleOf(document));
  for (const block of document.blocks) {
    const width = BODY.width - indentOf(block);
    if (block.kind === "heading") deck.start(block);
    else if (block.kind === "table") placeTable(deck, block, width);
    else if (block.kind === "image") {
      // A picture shrinks to share a slide with the text before it, unless it would become small.
      deck.need(fitted(block.picture, width, BODY.height / 2).height);
      deck.place(block, fitted(block.picture, width, deck.room).height);
    } else if (block.kind === "rule") {
      if (deck.y > 0 && deck.room > GAP) deck.place(block, GAP);
    } else if (block.kind === "paragraph") {
      const lines = wrap(block.spans, width, estimate(SIZE.text));
      deck.flow(lines, SIZE.text, 0, (part, first) => ({
        ...block,
        spans: part.flat(),
        marker: first ? block.marker : undefined,
      }));
    } else {
      const lines = block.lines.flatMap((text) =>
        wrap([{ text, code: true }], width - 2 * PADDING, estimate(SIZE.code))
      );
      deck.flow(lines, SIZE.code, PADDING, (part) => ({ ...block, lines: part.map((line) => line[0]?.text ?? "") }));
    }
  }
  return deck.slides;
}

class Deck {
  readonly slides: SlideLayout[] = [];
  y = 0;
  #heading: Heading;

  constructor(heading: Heading) {
    this.#heading = heading;
  }

  get room(): number {
    return BODY.height - this.y;
  }

  start(heading: Heading): void {
    this.slides.push({ heading, placed: [] });
    [this.#heading, this.y] = [heading, 0];
  }

  /** Continues on a new slide, unless `height` fits on this one or this one is empty. */
  need(height: number): void {
    if (height <= this.room || this.y === 0) return;
    const spans = [...this.#heading.spans, { text: " (continued)" }];
    this.slides.push({ heading: { ...this.#heading, spans }, placed: [] });
    this.y = 0;
  }

  place(block: Block, height: number, table?: Placed["table"]): void {
    if (this.slides.length === 0) this.start(this.#heading);
    this.slides[this.slides.length - 1].placed.push({ block, top: BODY.top + this.y, height, table });
    this.y += height + GAP;
  }

  flow(lines: Span[][], size: number, padding: number, blockOf: (part: Span[][], first: boolean) => Block): void {
    const step = size * LEADING;
    for (let done = 0; done < lines.length;) {
      this.need(Math.min(lines.length - done, 3) * step + 2 * padding);
      const part = lines.slice(done, done + Math.max(1, Math.floor((this.room - 2 * padding) / step)));
      this.place(blockOf(part, done === 0), part.length * step + 2 * padding);
      done += part.length;
    }
  }
}

function placeTable(deck: Deck, block: BlockOf<"table">, width: number): void {
  const size = tableFontSize(block.alignments.length, width, SIZE.table);
  const [measure, step] = [estimate(size), size * LEADING];
  const widths = columnWidths(block.rows, width, PADDING, measure);
  // A row becomes several if it is taller than this, so that one always fits under the header.
  const mostLines = Math.floor((BODY.height / 2 - 2 * PADDING) / step);
  const [header, ...body] = block.rows.flatMap((row) => {
    const cells = row.map((cell, column) => wrap(cell, widths[column] - 2 * PADDING, measure));
    const lines = Math.max(...cells.map((cell) => cell.length));
    return Array.from({ length: Math.ceil(lines / mostLines) }, (_, part) => ({
      cells: cells.map((cell) => cell.slice(part * mostLines, (part + 1) * mostLines).flat()),
      height: Math.min(mostLines, lines - part * mostLines) * step + 2 * PADDING,
    }));
  });
  let next = 0;
  do {
    const rows = [header, ...body.slice(next, ++next)];
    let height = header.height + (rows[1]?.height ?? 0);
    deck.need(height);
    for (; next < body.length && height + body[next].height <= deck.room; next++) {
      rows.push(body[next]);
      height += body[next].height;
    }
    const heights = rows.map((row) => row.height);
    deck.place({ ...block, rows: rows.map((row) => row.cells) }, height, { size, widths, heights });
  } while (next < body.length);
}
