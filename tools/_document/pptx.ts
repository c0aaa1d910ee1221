import library from "npm:pptxgenjs@4.0.1";
import type { BlockOf, Document, Rendered, Span } from "./blocks.ts";
import { BULLETS, COLOR } from "./palette.ts";
import { repack } from "./repack.ts";
import { BODY, GAP, INDENT, indentOf, LEADING, PADDING, type Placed, SIZE, slidesOf } from "./slides.ts";
import { estimate, wrap } from "./wrap.ts";

// The package's types describe a CommonJS module, but its ES module is what loads.
const Presentation = library as unknown as typeof library.default;
type Slide = library.default.Slide;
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
  const addSlide = (masterName: keyof typeof FRAMES, heading: Span[]) => {
    const spans = heading.map((span) => ({ ...span, bold: true }));
    let { size: fontSize, height } = FRAMES[masterName];
    while (fontSize > 6 && wrap(spans, BODY.width, estimate(fontSize)).length * fontSize * LEADING > height) {
      fontSize -= 2;
    }
    return deck.addSlide({ masterName }).addText(runsOf(spans, { fontSize, color: COLOR.heading }), {
      placeholder: "title",
    });
  };
  addSlide("cover", [{ text: document.title }]);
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
    return paragraph.replace(PROPERTIES, (properties) => seen++ === 0 ? properties : "");
  });
}

/** Neighbouring paragraphs share a text box, so that they reflow together when edited. */
function grouped(placed: Placed[]): Placed[][] {
  const groups: Placed[][] = [];
  for (const [index, one] of placed.entries()) {
    const before = placed[index - 1]?.block;
    const joins = one.block.kind === "paragraph" && before?.kind === "paragraph" && before.quotes === one.block.quotes;
    if (joins) groups[groups.length - 1].push(one);
    else groups.push([one]);
  }
  return groups;
}

function frame(indent: number, top: number, height: number) {
  return { x: inches(BODY.left + indent), y: inches(top), w: inches(BODY.width - indent), h: inches(height) };
}

function draw(slide: Slide, group: Placed[]): void {
  const [{ block, top, table }] = group;
  const height = group.reduce((sum, one) => sum + one.height + GAP, -GAP);
  const place = frame(indentOf(block), top, height);
  for (let bar = 0; bar < block.quotes; bar++) {
    slide.addShape("rect", { ...frame(bar * INDENT.quote, top, height), w: inches(4), fill: { color: COLOR.line } });
  }
  if (block.kind === "paragraph") {
    const runs = group.flatMap((one) => one.block.kind === "paragraph" ? paragraphOf(one.block) : []);
    slide.addText(runs, { ...frame(block.quotes * INDENT.quote, top, height), margin: 0, valign: "top" });
  } else if (block.kind === "code") {
    const runs = block.lines.map((text) => ({ text, options: { breakLine: true } }));
    const look = { fontFace: MONO, fontSize: SIZE.code, lineSpacing: SIZE.code * LEADING, fill: { color: COLOR.fill } };
    slide.addText(runs, { ...place, ...look, margin: PADDING, valign: "top" });
  } else if (block.kind === "table" && table) {
    const rows = block.rows.map((row, index) =>
      row.map((cell, column) => ({
        text: runsOf(cell, { fontSize: table.size }),
        options: { align: block.alignments[column], ...index === 0 && { fill: { color: COLOR.fill } } },
      }))
    );
    const sizes = { colW: table.widths.map(inches), rowH: table.heights.map(inches), fontSize: table.size };
    slide.addTable(rows, { ...place, ...sizes, margin: inches(PADDING), border: { pt: 0.75, color: COLOR.line } });
  } else slide.addShape("rect", { ...place, h: inches(1), fill: { color: COLOR.line } });
}

function paragraphOf({ spans, marker, lists, quotes }: BlockOf<"paragraph">): Run[] {
  const spacing = { lineSpacing: SIZE.text * LEADING, paraSpaceAfter: GAP };
  const runs = runsOf(spans, { fontSize: SIZE.text, color: quotes > 0 ? COLOR.quote : COLOR.text, ...spacing });
  if (lists > 0) {
    // The library indents only what has a bullet, so an item's later paragraphs get a blank one.
    const sign = marker ? BULLETS[(lists - 1) % BULLETS.length] : "\u00A0";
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
  const runs = spans.flatMap(({ text, bold, italic, strike, code, link }, index): Run[] => {
    if (text === "\n") return [];
    const look = {
      bold,
      italic,
      strike,
      ...code && { fontFace: MONO },
      ...link && { hyperlink: { url: link }, color: COLOR.link },
    };
    return [{ text, options: { ...base, ...look, softBreakBefore: spans[index - 1]?.text === "\n" } }];
  });
  return runs.length > 0 ? runs : [{ text: " ", options: { ...base } }];
}
