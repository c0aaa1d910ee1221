import { type BlockParser, type LeafBlock, type Line, parser, Table } from "npm:@lezer/markdown@1.8.3";
import { ToolError } from "../../core/result.ts";
import { linksAndTags } from "./inline.ts";
import { withPlainLineEnds } from "./lines.ts";

export type Tree = ReturnType<typeof parser.parse>;
export type SyntaxNode = Tree["topNode"];

/** A quote counts one, and a list with its item two. */
const DEEPEST = 100;
const MOST_DEFINITION_LINES = 20;
/** Each of these can start a node of the tree, which takes several hundred bytes. */
const MARKS = /\r\n?|\[\[?|#+|[\n|>]|[-+*][ \t]|\d[.)][ \t]/g;
const MOST_MARKS = 500_000;

function opensMath(line: Line): boolean {
  return line.text.startsWith("$$", line.pos) && !line.text.includes("$$", line.pos + 2);
}

/** The paragraphs that hold an odd number of `$$` so far. */
const inMath = new WeakSet<LeafBlock>();

function countDollars(leaf: LeafBlock, text: string): false {
  if (text.includes("$$") && text.split("$$").length % 2 === 0 && !inMath.delete(leaf)) inMath.add(leaf);
  return false;
}

const blockMath: BlockParser = {
  name: "BlockMath",
  parse(cx, line) {
    if (!opensMath(line)) return false;
    const start = cx.lineStart + line.pos;
    // Lezer's own fences end with their quote or list item by this count, which its types leave out.
    const isInside = () => (line as Line & { depth: number }).depth >= cx.depth;
    for (let closed = false; cx.nextLine() && !closed && isInside();) closed = line.text.includes("$$");
    cx.addElement(cx.elt("Math", start, cx.prevLineEnd()));
    return true;
  },
  leaf(_cx, leaf) {
    countDollars(leaf, leaf.content);
    return { nextLine: (_cx, line) => countDollars(leaf, line.text), finish: () => false };
  },
  endLeaf: (_cx, line, leaf) => opensMath(line) && !inMath.has(leaf),
};

/** Each level costs time on every line, and stack. What is nested deeper is read as text, so its links still count. */
const shallow: BlockParser = {
  name: "Shallow",
  before: "Blockquote",
  parse(cx, line) {
    if (cx.depth <= DEEPEST) return false;
    const [text, start] = [line.text.slice(line.pos), cx.lineStart + line.pos];
    cx.addElement(cx.elt("Paragraph", start, start + text.length, cx.parser.parseInline(text, start)));
    cx.nextLine();
    return true;
  },
};

/** At each line, Lezer reads a paragraph that starts with `[` again, while it may still become a `[label]: target`. */
const shortDefinitions: BlockParser = {
  name: "ShortDefinitions",
  leaf(_cx, leaf) {
    if (leaf.content[0] !== "[") return null;
    let lines = 0;
    return {
      nextLine() {
        if (++lines === MOST_DEFINITION_LINES) leaf.parsers = leaf.parsers.slice(1);
        return false;
      },
      finish: () => false,
    };
  },
};

const obsidian = parser.configure([Table, {
  defineNodes: ["WikiLink", "Tag", "Math"],
  parseInline: [linksAndTags],
  parseBlock: [blockMath, shallow, shortDefinitions],
}]);

/** Throws if parsing would take more memory than a tool has by default. */
export function checkSize(markdown: string): void {
  if (markdown.length <= MOST_MARKS || markdown.matchAll(MARKS).drop(MOST_MARKS).next().done) return;
  throw new ToolError(
    `The note has more than the limit of ${MOST_MARKS} lines, links, tags, list items and table cells. ` +
      "Use read_file, search_files or edit_file.",
    "LIMIT",
  );
}

/** The blocks of Markdown as Obsidian writes it, and the links and tags in them. */
export function syntaxTree(markdown: string): Tree {
  const plain = withPlainLineEnds(markdown);
  // A footnote's text is prose, which CommonMark would take for a link's destination.
  return obsidian.parse(plain.includes("[^") ? plain.replace(/^([ >]*)\[(?=\^[^\]\s]+\]:)/gm, "$1(") : plain);
}
