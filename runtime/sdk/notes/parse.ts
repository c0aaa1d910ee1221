import { isMap, isScalar, isSeq, type Pair, type ParsedNode, type Scalar, visit } from "npm:yaml@2.9.1";
import type { Span } from "../text/splice.ts";
import { type FrontMatter, frontMatterOf, type Properties } from "./front_matter.ts";
import { checkSize, type SyntaxNode, syntaxTree } from "./grammar.ts";
import type { Heading } from "./headings.ts";
import { lineFinder, lineStart, nextLine } from "./lines.ts";
import { isTagName } from "./tag_name.ts";

/** The span includes the `#` where one is written, and the name never does. */
export interface Tag extends Span {
  name: string;
  line: number;
  inProperties: boolean;
}

/** The span is all that the id stands for, up to the end of the `^id`. */
export interface Block extends Span {
  id: string;
  line: number;
}

export interface Note extends Properties {
  links: Link[];
  tags: Tag[];
  headings: Heading[];
  blocks: Block[];
}

/** What a note holds, in order, with offsets into `text`. It throws only `LIMIT`, for one too large to parse. */
export function parseNote(text: string): Note {
  const frontMatter = frontMatterOf(text);
  const { yaml, document: _document, ...properties } = frontMatter;
  checkSize(text);
  const lineAt = lineFinder(text);
  const tags = propertiesOf(frontMatter).filter(isTagsProperty)
    .flatMap((property) => tagsInProperty(property, text, yaml!.start))
    .map((tag) => ({ ...tag, line: lineAt(tag.start), inProperties: true }));
  const note: Note = { ...properties, links: [], tags, headings: [], blocks: [] };
  try {
    note.links = linksInProperties(text, frontMatter, lineAt);
    readBody(note, { text: text.slice(note.bodyStart), offset: note.bodyStart, lineAt });
  } catch (error) {
    // A table rule of many megabytes overflows the stack. One such note must not stop work on a whole vault.
    if (!(error instanceof RangeError)) throw error;
  }
  return note;
}

function readBody(note: Note, source: Source): void {
  const { text, offset, lineAt } = source;
  const open: Heading[] = [];
  const hasIds = text.includes("^");
  const cursor = syntaxTree(text).cursor();
  // The open headings inside each quote or list item, by where that starts.
  const nested = new Map<number, Heading[]>();
  // What looks like a tag in a link's label is not one.
  let labelEnd = 0;
  while (cursor.next()) {
    const { name, from, to } = cursor;
    if (name === "WikiLink" || name === "Link" || name === "Image" || name === "LinkReference") {
      const link = linkAt(cursor.node, source);
      if (link) note.links.push(link);
      if (name !== "WikiLink" && cursor.node.getChild("URL")) labelEnd = Math.max(labelEnd, to);
    } else if (name === "Tag") {
      if (from < labelEnd) continue;
      const [start, end] = [offset + from, offset + to];
      note.tags.push({ start, end, name: text.slice(from + 1, to), line: lineAt(start), inProperties: false });
    } else if (name.includes("Heading")) {
      const heading = headingAt(cursor.node, source);
      const holder = cursor.node.parent!;
      let peers = open;
      // A heading in a callout divides the callout, and not the section that the callout is in.
      if (holder.parent) {
        nested.set(holder.from, peers = nested.get(holder.from) ?? []);
        heading.section.end = offset + nextLine(text, holder.to - 1);
      }
      while (peers.length > 0 && peers.at(-1)!.level >= heading.level) peers.pop()!.section.end = heading.section.start;
      peers.push(heading);
      note.headings.push(heading);
    }
    if (hasIds && (name === "Paragraph" || name === "Table" || name.startsWith("ATX"))) {
      const block = blockAt(cursor.node, source);
      if (block) note.blocks.push(block);
    }
  }
}

function headingAt(node: SyntaxNode, { text, offset, lineAt }: Source): Heading {
  const marks = node.getChildren("HeaderMark");
  const [from, to] = node.name.startsWith("ATX") ? [marks[0].to, marks[1]?.from] : [node.from, marks[0].from];
  return {
    start: offset + node.from,
    end: offset + node.from + text.slice(node.from, node.to).trimEnd().length,
    level: Number(node.name.at(-1)),
    text: text.slice(from, to ?? node.to).trim().replace(/[\r\n]+/g, " "),
    line: lineAt(offset + node.from),
    section: { start: offset + lineStart(text, node.from), end: offset + text.length },
  };
}

function blockAt(node: SyntaxNode, { text, offset, lineAt }: Source): Block | undefined {
  const written = text.slice(node.from, node.to).trimEnd();
  const match = /(?<=^|\s|\]\])\^([A-Za-z\d-]+)$/.exec(written);
  if (!match) return;
  const end = node.from + written.length;
  let owner = match.index === 0 ? node.prevSibling ?? node : node;
  // An id at the very start of a line follows a whole list or quote, though Markdown takes it for more of the last item.
  const standsAlone = lineStart(text, end) === node.from + match.index;
  if (standsAlone) { while (owner.parent?.parent) owner = owner.parent; }
  else if (node.parent?.parent && (node.parent.name === "ListItem" || !node.nextSibling)) owner = node.parent;
  return { id: match[1], start: offset + owner.from, end: offset + end, line: lineAt(offset + owner.from) };
}

/** A link to something in the vault. */
export interface Link extends Span {
  line: number;
  kind: "wiki" | "markdown";
  embed: boolean;
  inProperties: boolean;
  /** Decoded and trimmed, without the subpath. It is "" for this note. */
  path: string;
  /** Decoded: what follows the first `#`. */
  subpath?: string;
  display?: string;
  /** Exactly the written path, so that a splice changes nothing else. */
  pathSpan: Span;
  /** The destination is in `<` and `>`. */
  angled: boolean;
  /** For a link in front matter, the style of its scalar. */
  yamlQuote?: '"' | "'" | "";
}

/** The Markdown that a tree was parsed from, and its place in the note. */
interface Source {
  text: string;
  offset: number;
  lineAt(offset: number): number;
  yamlQuote?: Link["yamlQuote"];
}

const EXTERNAL = /^(?:[a-z][a-z\d+.-]*:|\/\/)/i;

/** The internal link that `node` is, if it is one. */
function linkAt(node: SyntaxNode, source: Source): Link | undefined {
  const { text, offset, yamlQuote } = source;
  const parts = node.name === "WikiLink" ? wikiParts(node, text) : markdownParts(node, text);
  if (!parts) return;
  const { kind, target, at, display, angled } = parts;
  const decode = (written: string) => {
    const plain = unquoted(written, yamlQuote);
    return (kind === "wiki" ? plain : decodeDestination(plain)).trim();
  };
  const hash = target.indexOf("#");
  const written = hash < 0 ? target : target.slice(0, hash);
  if (hash < 0 && written.trim() === "") return;
  const pathStart = offset + at + written.length - written.trimStart().length;
  return {
    start: offset + node.from,
    end: offset + node.to,
    line: source.lineAt(offset + node.from),
    kind,
    embed: text[node.from] === "!",
    inProperties: yamlQuote !== undefined,
    path: decode(written),
    ...hash >= 0 && { subpath: decode(target.slice(hash + 1)) },
    ...display !== undefined && { display: unquoted(display, yamlQuote) },
    pathSpan: { start: pathStart, end: pathStart + written.trim().length },
    angled,
    ...yamlQuote !== undefined && { yamlQuote },
  };
}

type Parts = Pick<Link, "kind" | "display" | "angled"> & { target: string; at: number };

function wikiParts({ from, to }: SyntaxNode, text: string): Parts {
  const at = from + (text[from] === "!" ? 3 : 2);
  const inner = text.slice(at, to - 2);
  const pipe = /\\?\|/.exec(inner);
  const display = pipe ? inner.slice(pipe.index + pipe[0].length).trim() : undefined;
  return { kind: "wiki", target: inner.slice(0, pipe?.index), at, display, angled: false };
}

function markdownParts(node: SyntaxNode, text: string): Parts | undefined {
  const url = node.getChild("URL");
  if (!url) return;
  const angled = text[url.from] === "<";
  const at = url.from + Number(angled);
  const target = text.slice(at, url.to - Number(angled));
  if (EXTERNAL.test(target)) return;
  const [open, close] = node.name === "LinkReference" ? [] : node.getChildren("LinkMark");
  return { kind: "markdown", target, at, display: close && text.slice(open.to, close.from), angled };
}

function decodeDestination(written: string): string {
  return written.replace(/\\([!-/:-@[-`{-~])/g, "$1").replace(/(?:%[\da-f]{2})+/gi, (run) => {
    try {
      return decodeURIComponent(run);
    } catch {
      return run;
    }
  });
}

function unquoted(written: string, quote: Link["yamlQuote"]): string {
  if (quote === "'") return written.replaceAll("''", "'");
  if (quote !== '"') return written;
  return written.replace(/\\(?:x(\p{AHex}{2})|u(\p{AHex}{4})|U(000\p{AHex}{5})|(["\\/ ]))/gu, (_, x, u, long, same) => {
    return same ?? String.fromCodePoint(parseInt(x ?? u ?? long, 16));
  });
}

export type Property = Pair<ParsedNode, ParsedNode | null>;

export function propertiesOf({ document }: FrontMatter): Property[] {
  return isMap(document?.contents) ? document.contents.items : [];
}

/** `tags`, and the `tag` of older notes. */
export function isTagsProperty(property: Property): boolean {
  return /^tags?$/i.test(propertyName(property));
}

/** What is written inside a scalar's quotes, or under its `|` or `>`. */
export function contentOf(scalar: Scalar, text: string, base: number): Span & { quote: '"' | "'" | "" } {
  const [start, end] = scalar.range!.map((at) => base + at);
  const quote = scalar.type === "QUOTE_DOUBLE" ? '"' : scalar.type === "QUOTE_SINGLE" ? "'" : "";
  const header = scalar.type?.startsWith("BLOCK") ? text.slice(start, end).search(/[\r\n]|$/) : 0;
  return { start: start + quote.length + header, end: end - quote.length, quote };
}

function linksInProperties(text: string, { document, yaml }: FrontMatter, lineAt: Source["lineAt"]): Link[] {
  const links: Link[] = [];
  if (!document || !yaml || !/\[\[|\]\(/.test(text.slice(yaml.start, yaml.end))) return links;
  visit(document, {
    Scalar(role, scalar) {
      if (role === "key" || typeof scalar.value !== "string" || !scalar.value.includes("[")) return;
      const { start, end, quote } = contentOf(scalar, text, yaml.start);
      const source = { text: text.slice(start, end), offset: start, lineAt, yamlQuote: quote };
      // As one line that starts with a letter, since YAML's indentation does not make code.
      const line = source.text.replace(/[\r\n]/g, " ").replace(/^\s/, "x");
      syntaxTree(line).iterate({
        enter({ name, node }) {
          const link = ["WikiLink", "Link", "Image"].includes(name) && linkAt(node, source);
          if (link) links.push(link);
        },
      });
    },
  });
  return links;
}

/** The tags in a list, one to an item, or in a string, apart by commas or spaces. */
export function tagsInProperty(property: Property, text: string, base: number): (Span & { name: string })[] {
  const { value } = property;
  return (isSeq(value) ? value.items : [value]).flatMap((item) => {
    if (!isScalar(item) || item.value === null) return [];
    const { start, end } = contentOf(item, text, base);
    return [...text.slice(start, end).matchAll(isSeq(value) ? /\S(?:.*\S)?/gs : /[^\s,]+/g)]
      .map(({ 0: word, index }) => {
        return { start: start + index, end: start + index + word.length, name: word.replace(/^#/, "") };
      })
      .filter(({ name }) => isTagName(name));
  });
}

export function propertyName(property: Property): string {
  const { key } = property;
  return String(isScalar(key) ? key.value : key);
}
