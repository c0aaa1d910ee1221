import MarkdownIt, { type Token } from "npm:markdown-it@15.0.3";
import { ToolError } from "toolcrib";

/** A stretch of text in one style. A line break is a span of its own, whose text is "\n". */
export interface Span {
  text: string;
  bold?: boolean;
  italic?: boolean;
  strike?: boolean;
  code?: boolean;
  link?: string;
}

/** What stands before a list item: `list` tells one list from another, and a bullet has no `number`. */
export interface Marker {
  list: number;
  number?: number;
}

export type Alignment = "left" | "center" | "right";

export type Content =
  | { kind: "heading"; level: number; spans: Span[] }
  | { kind: "paragraph"; spans: Span[]; marker?: Marker }
  | { kind: "code"; lines: string[] }
  | { kind: "table"; rows: Span[][][]; alignments: Alignment[] }
  | { kind: "rule" };

/** None of the formats nests, so a block only knows how many lists and quotes it is in. */
export type Block = Content & { lists: number; quotes: number };
export type BlockOf<Kind> = Extract<Block, { kind: Kind }>;

export interface Document {
  title: string;
  blocks: Block[];
}

export function textOf(spans: Span[]): string {
  return spans.map(({ text }) => text).join("");
}

const MAX_NESTING = 100;
/** Deeper lists and quotes are indented no further, so that their text keeps its room. */
const MAX_DEPTH = { lists: 8, quotes: 4 };
/** What XML cannot hold, or no font draws. */
const UNPRINTABLE = /(?![\t\n])[\p{Cc}\p{Cs}\uFFFE\uFFFF]/gu;

const markdown = new MarkdownIt({ html: false, linkify: true, maxNesting: MAX_NESTING });
// Every link is parsed, and `liveLink` decides which of them lead anywhere.
markdown.validateLink = () => true;

/** `hasTitle`: the content opens with the title as a heading, which is then left out of the blocks. */
export function parse(title: string, content: string): { document: Document; hasTitle: boolean; warnings: string[] } {
  const warnings = new Set<string>();
  const blocks = blocksOf(markdown.parse(content.replace(/^\uFEFF/, ""), {}), warnings);
  const document = { title: printable(title, warnings), blocks };
  const [first] = blocks;
  const hasTitle = first?.kind === "heading" && first.level === 1 && textOf(first.spans) === document.title;
  if (hasTitle) blocks.shift();
  return { document, hasTitle, warnings: [...warnings] };
}

function blocksOf(tokens: Token[], warnings: Set<string>): Block[] {
  const blocks: Block[] = [];
  const lists: Marker[] = [];
  let quotes = 0;
  let marker: Marker | undefined;
  let table: Extract<Content, { kind: "table" }> | undefined;
  const add = (content: Content) => {
    // An item that opens with code or another list still needs a line for its marker.
    if (marker && content.kind !== "paragraph") add({ kind: "paragraph", spans: [] });
    const depth = { lists: Math.min(lists.length, MAX_DEPTH.lists), quotes: Math.min(quotes, MAX_DEPTH.quotes) };
    blocks.push({ ...content, ...depth, ...marker && { marker } });
    marker = undefined;
  };
  for (const [index, token] of tokens.entries()) {
    // The parser drops what lies deeper without a word.
    if (token.level >= MAX_NESTING - 1) {
      throw new ToolError("The content nests lists or quotes too deeply to read. Flatten them.", "INVALID_INPUT");
    }
    const spans = () => spansOf(tokens[index + 1].children ?? [], warnings);
    switch (token.type) {
      case "heading_open":
        add({ kind: "heading", level: Number(token.tag[1]), spans: spans() });
        break;
      case "paragraph_open":
        add({ kind: "paragraph", spans: spans() });
        break;
      case "fence":
      case "code_block":
        add({ kind: "code", lines: printable(token.content, warnings).replace(/\n$/, "").split("\n") });
        break;
      case "hr":
        add({ kind: "rule" });
        break;
      case "blockquote_open":
      case "blockquote_close":
        quotes += token.nesting;
        break;
      case "bullet_list_open":
      case "ordered_list_open":
        if (marker) add({ kind: "paragraph", spans: [] });
        lists.push({ list: index, number: token.tag === "ol" ? Number(token.attrGet("start") ?? 1) : undefined });
        break;
      case "bullet_list_close":
      case "ordered_list_close":
        lists.pop();
        break;
      case "list_item_open": {
        const list = lists[lists.length - 1];
        marker = { ...list };
        if (list.number !== undefined) list.number++;
        break;
      }
      case "list_item_close":
        if (marker) add({ kind: "paragraph", spans: [] });
        break;
      case "table_open":
        add(table = { kind: "table", rows: [], alignments: [] });
        break;
      case "tr_open":
        table?.rows.push([]);
        break;
      case "th_open":
        table?.alignments.push((String(token.attrGet("style")).split(":")[1] ?? "left") as Alignment);
        table?.rows[0].push(spans().map((span) => ({ ...span, bold: true })));
        break;
      case "td_open":
        table?.rows.at(-1)?.push(spans());
    }
  }
  return blocks;
}

function spansOf(tokens: Token[], warnings: Set<string>): Span[] {
  const spans: Span[] = [];
  const open: Record<string, number> = { strong: 0, em: 0, s: 0 };
  let link: string | undefined;
  const add = (text: string, more?: Partial<Span>) => {
    const style = { bold: open.strong > 0, italic: open.em > 0, strike: open.s > 0, link, ...more };
    if (text !== "") spans.push({ text: printable(text, warnings).replaceAll("\n", " "), ...style });
  };
  for (const token of tokens) {
    if (token.tag in open) open[token.tag] += token.nesting;
    else if (token.type === "link_open") link = liveLink(String(token.attrGet("href")), warnings);
    else if (token.type === "link_close") link = undefined;
    else if (token.type === "hardbreak") spans.push({ text: "\n" });
    else if (token.type === "softbreak") add(" ");
    else if (token.type === "image") {
      warnings.add("Images are not embedded: each is shown as its description.");
      const source = String(token.attrGet("src"));
      add(`[${token.content || "image"}]`, { italic: true, link: link ?? liveLink(source, new Set()) });
    } else add(token.content, { code: token.type === "code_inline" });
  }
  return spans;
}

function liveLink(target: string, warnings: Set<string>): string | undefined {
  if (/^(https?:\/\/|mailto:|tel:)/i.test(target)) return target;
  warnings.add("Only http, https, mailto and tel links are live: the others are shown as their text.");
}

function printable(text: string, warnings: Set<string>): string {
  return text.normalize("NFC").replaceAll("\t", "    ").replace(UNPRINTABLE, () => {
    warnings.add("Control characters are shown as \uFFFD.");
    return "\uFFFD";
  });
}
