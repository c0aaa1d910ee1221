import MarkdownIt, { type Token } from "npm:markdown-it@15.0.3";
import cjkFriendly from "npm:markdown-it-cjk-friendly@3.0.0";
import highlight from "npm:markdown-it-mark@4.0.0";
import { ToolError } from "toolcrib";
import {
  type Alignment,
  type Block,
  type Content,
  type Document,
  type Marker,
  type Script,
  type Span,
  textOf,
} from "./blocks.ts";
import {
  BLOCK_ID,
  calloutOf,
  footnote,
  footnoteMark,
  frontMatterOf,
  wikiLink,
  withoutComments,
} from "./note_syntax.ts";
import { isRightToLeft, languageOf, RIGHT_TO_LEFT, UNSPACED } from "./scripts.ts";

interface Parsed {
  document: Document;
  frontMatter: string;
  /** The content opens with the title as a heading, which is then left out of the blocks. */
  hasTitle: boolean;
  warnings: string[];
}

const MAX_NESTING = 100;
/** Deeper lists and quotes are indented no further, so that their text keeps its room. */
const MAX_DEPTH = { lists: 8, quotes: 4 };
/** What XML cannot hold, or no font draws. */
const UNPRINTABLE = /(?![\t\n])[\p{Cc}\p{Cs}\uFFFE\uFFFF]/gu;

const markdown = new MarkdownIt({ html: false, linkify: true, maxNesting: MAX_NESTING });
// Every link is parsed, and `liveLink` decides which of them lead anywhere.
markdown.validateLink = () => true;
// CommonMark would not take the stars in "**注意：**这里" for emphasis.
markdown.use(cjkFriendly);
markdown.use(highlight);
markdown.inline.ruler.before("link", "wiki_link", wikiLink);
markdown.inline.ruler.before("link", "footnote_mark", footnoteMark);
markdown.block.ruler.before("reference", "footnote", footnote, { alt: ["paragraph", "reference"] });
markdown.core.ruler.before("inline", "block_id", ({ tokens }) => {
  for (const [index, token] of tokens.entries()) {
    if (tokens[index - 1]?.type === "paragraph_open") token.content = token.content.replace(BLOCK_ID, "");
  }
});

const TASK = /^\[([ xX/-])\](?:[ \t]+|$)/;
const BOXES: Record<string, string> = { " ": "☐", "/": "☐", "-": "☒", x: "☑", X: "☑" };

export function parse(title: string, content: string): Parsed {
  const warnings = new Set<string>();
  const mark = content.startsWith("\uFEFF") ? 1 : 0;
  const properties = frontMatterOf(content.slice(mark));
  const frontMatter = properties && content.slice(0, mark + properties.length);
  const body = withoutComments(content.slice(mark + properties.length).replace(/\r\n?/g, "\n"), markdown, warnings);
  const usual = { rtl: isRightToLeft(title + " " + body) ?? false, language: languageOf(title + body) ?? "zh-CN" };
  const blocks = blocksOf(body, usual, warnings);
  const document = { title: printable(title, warnings), titleScript: scriptOf(title, usual), blocks };
  const [first] = blocks;
  const hasTitle = first?.kind === "heading" && first.level === 1 && textOf(first.spans) === document.title;
  if (hasTitle) blocks.shift();
  return { document, frontMatter, hasTitle, warnings: [...warnings] };
}

/** A text that does not show its script, such as a number, takes the `usual` one. */
function scriptOf(text: string, usual: Script): Script {
  return { rtl: isRightToLeft(text) ?? usual.rtl, language: languageOf(text) ?? usual.language };
}

/** The words that show a block's script. */
function proseOf(content: Content): string {
  if (content.kind === "code") return content.lines.join("\n");
  const spans = content.kind === "table" ? content.rows.flat(2) : "spans" in content ? content.spans : [];
  return spans.filter(({ code, image }) => !code && !image).map(({ text }) => text).join(" ");
}

function blocksOf(body: string, usual: Script, warnings: Set<string>): Block[] {
  const references = {};
  const tokens = markdown.parse(body, references);
  const inline = (text: string) => spansOf(markdown.parseInline(text, references)[0]?.children ?? [], warnings);
  /** The blocks of one outermost list or quote are a group, and any other block is a group of its own. */
  const groups: Block[][] = [];
  const lists: Marker[] = [];
  const quotes: (string | undefined)[] = [];
  let marker: Marker | undefined;
  let table: Extract<Content, { kind: "table" }> | undefined;
  const add = (content: Content) => {
    // An item that opens with code or another list still needs a line for its marker.
    if (marker && content.kind !== "paragraph") add({ kind: "paragraph", spans: [] });
    const depth = { lists: Math.min(lists.length, MAX_DEPTH.lists), quotes: Math.min(quotes.length, MAX_DEPTH.quotes) };
    groups[groups.length - 1].push({ ...content, ...depth, ...usual, accent: quotes.at(-1), ...marker && { marker } });
    marker = undefined;
  };
  for (const [index, token] of tokens.entries()) {
    // The parser drops what lies deeper without a word.
    if (token.level >= MAX_NESTING - 1) {
      throw new ToolError("The content nests lists or quotes too deeply to read. Flatten them.", "INVALID_INPUT");
    }
    if (token.level === 0 && token.nesting >= 0) groups.push([]);
    const spans = () => spansOf(tokens[index + 1].children ?? [], warnings);
    switch (token.type) {
      case "heading_open":
        add({ kind: "heading", level: Number(token.tag[1]), spans: spans() });
        break;
      case "paragraph_open": {
        const { content } = tokens[index + 1];
        const callout = tokens[index - 1]?.type === "blockquote_open" && calloutOf(content);
        const task = tokens[index - 1]?.type === "list_item_open" && TASK.exec(content);
        if (callout) {
          const color = quotes[quotes.length - 1] = callout.color;
          add({ kind: "paragraph", spans: inline(callout.title).map((span) => ({ ...span, bold: true, color })) });
          if (callout.body) add({ kind: "paragraph", spans: inline(callout.body) });
        } else if (task && marker) {
          const box = BOXES[task[1]];
          if (marker.number === undefined) marker.box = box;
          add({ kind: "paragraph", spans: inline((marker.box ? "" : `${box} `) + content.slice(task[0].length)) });
        } else add({ kind: "paragraph", spans: spans() });
        break;
      }
      case "fence":
      case "code_block":
        add({ kind: "code", lines: printable(token.content, warnings).replace(/\n$/, "").split("\n") });
        break;
      case "hr":
        add({ kind: "rule" });
        break;
      case "blockquote_open":
        quotes.push(undefined);
        break;
      case "blockquote_close":
        quotes.pop();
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
  return groups.flatMap((group) => withScripts(group, usual));
}

/** The blocks of a group share a direction, so that a list's markers and a quote's bar stay on one side. */
function withScripts(group: Block[], usual: Script): Block[] {
  const prose = group.filter(({ kind }) => kind !== "code").map(proseOf).join(" ");
  // A callout's default title and a list's product names are in English, whatever the document's language.
  const rtl = usual.rtl && group.length > 1 && RIGHT_TO_LEFT.test(prose) || (isRightToLeft(prose) ?? usual.rtl);
  return group.map((block) => ({
    ...block,
    language: languageOf(proseOf(block)) ?? usual.language,
    rtl: rtl && block.kind !== "code",
  }));
}

function spansOf(tokens: Token[], warnings: Set<string>): Span[] {
  const spans: Span[] = [];
  const open: Record<string, number> = { strong: 0, em: 0, s: 0, mark: 0 };
  let link: string | undefined;
  const add = (text: string, more?: Partial<Span>) => {
    const style = { bold: open.strong > 0, italic: open.em > 0, strike: open.s > 0, highlight: open.mark > 0 };
    if (text !== "") spans.push({ text: printable(text, warnings).replaceAll("\n", " "), ...style, link, ...more });
  };
  for (const [index, token] of tokens.entries()) {
    if (token.tag in open) open[token.tag] += token.nesting;
    else if (token.type === "link_open") link = liveLink(String(token.attrGet("href")), warnings);
    else if (token.type === "link_close") link = undefined;
    else if (token.type === "hardbreak") spans.push({ text: "\n" });
    else if (token.type === "softbreak") {
      const sides = [spans.at(-1)?.text.at(-1), tokens[index + 1]?.content[0]];
      if (!sides.every((character) => UNSPACED.test(character ?? ""))) add(" ");
    } else if (token.type === "image") {
      const source = String(token.attrGet("src"));
      const [size = "", width] = /(?:^|\|)(\d{1,5})(?:x\d+)?$/.exec(token.content) ?? [];
      const description = token.content.slice(0, token.content.length - size.length) || "image";
      const image = { source: decoded(source), width: Number(width) || undefined };
      add(`[${description}]`, { image, italic: true, link: link ?? liveLink(source, new Set()) });
    } else add(token.content, { code: token.type === "code_inline" });
  }
  return spans;
}

function decoded(url: string): string {
  try {
    return decodeURIComponent(url);
  } catch {
    return url;
  }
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
