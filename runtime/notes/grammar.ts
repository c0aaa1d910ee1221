import { type BlockParser, type InlineParser, type Line, parser, Table } from "npm:@lezer/markdown@1.8.3";
import { withPlainLineEnds } from "./lines.ts";
import { leadingTagName } from "./tag_name.ts";

export type Tree = ReturnType<typeof parser.parse>;
export type SyntaxNode = Tree["topNode"];

const [BANG, HASH, DOLLAR, BRACKET] = [..."!#$["].map((character) => character.charCodeAt(0));

/** The length of what the sticky `pattern` matches at `at`, or 0. */
function lengthAt(pattern: RegExp, text: string, at: number): number {
  pattern.lastIndex = at;
  return pattern.test(text) ? pattern.lastIndex - at : 0;
}

const WIKI_LINK = /!?\[\[(?!\[)(?:(?!\[\[|\]\]).)+\]\]/y;
const PLAIN_BRACKETS = /\[[^[\]`$#<\\\n]*\](?![([])/y;
// A price is not math: no space inside the dollars, and no digit after them.
const MATH = /\$\$[^]+?\$\$|\$(?![\s$])(?:\\.|[^\\$\n`])+(?<!\s)\$(?!\d)/y;

const wikiLink: InlineParser = {
  name: "WikiLink",
  before: "Link",
  parse(cx, next, at) {
    if (next !== BRACKET && next !== BANG) return -1;
    const length = lengthAt(WIKI_LINK, cx.text, at - cx.offset);
    if (length) return cx.addElement(cx.elt("WikiLink", at, at + length));
    // Lezer takes any `[1]` for a link, and would then not see the real one in `[see [1]](a.md)`.
    const plain = lengthAt(PLAIN_BRACKETS, cx.text, at - cx.offset);
    return plain ? at + plain : -1;
  },
};

const tag: InlineParser = {
  name: "Tag",
  parse(cx, next, at) {
    if (next !== HASH || (at > cx.offset && !/\s/.test(cx.slice(at - 1, at)))) return -1;
    const name = leadingTagName(cx.slice(at + 1, cx.end));
    return name ? cx.addElement(cx.elt("Tag", at, at + 1 + name.length)) : -1;
  },
};

const inlineMath: InlineParser = {
  name: "InlineMath",
  parse(cx, next, at) {
    const length = next === DOLLAR ? lengthAt(MATH, cx.text, at - cx.offset) : 0;
    return length ? cx.addElement(cx.elt("Math", at, at + length)) : -1;
  },
};

function opensMath(line: Line): boolean {
  return line.next === DOLLAR && line.text.startsWith("$$", line.pos) && !line.text.includes("$$", line.pos + 2);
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
  // After an odd number of `$$` in the paragraph, this one closes.
  endLeaf: (_cx, line, leaf) => opensMath(line) && leaf.content.split("$$").length % 2 === 1,
};

const obsidian = parser.configure([Table, {
  defineNodes: ["WikiLink", "Tag", "Math"],
  parseInline: [wikiLink, tag, inlineMath],
  parseBlock: [blockMath],
  // These decide nothing about links, tags or headings, and cost time.
  remove: ["Emphasis", "Entity", "HardBreak"],
}]);

/** The syntax tree of Markdown as Obsidian writes it. */
export function syntaxTree(markdown: string): Tree {
  // A footnote's text is prose, which CommonMark would take for a link's destination.
  return obsidian.parse(withPlainLineEnds(markdown).replace(/^([ >]*)\[(?=\^[^\]\s]+\]:)/gm, "$1("));
}
