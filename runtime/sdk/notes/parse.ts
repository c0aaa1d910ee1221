import { frontMatterOf, type Properties } from "./front_matter.ts";
import { checkSize, type SyntaxNode, syntaxTree } from "./grammar.ts";
import type { Heading } from "./headings.ts";
import { lineFinder, lineStart, nextLine } from "./lines.ts";
import { type Link, linkAt, type Source } from "./links.ts";
import { isTagsProperty, linksInProperties, propertiesOf, tagsInProperty } from "./property_marks.ts";
import type { Span } from "./splice.ts";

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
