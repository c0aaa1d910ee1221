import {
  type BlockParser,
  type Element,
  type InlineContext,
  type InlineParser,
  type LeafBlock,
  type Line,
  parser,
  Table,
} from "npm:@lezer/markdown@1.8.3";
import { ToolError } from "../../core/result.ts";
import { withPlainLineEnds } from "./lines.ts";
import { leadingTagName } from "./tag_name.ts";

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

/** Takes the whole of a paragraph, heading or cell at its first character. */
const linksAndTags: InlineParser = {
  name: "LinksAndTags",
  before: "Escape",
  parse(cx) {
    if (/[[#]/.test(cx.text)) { for (const element of new Scan(cx).elements()) cx.addElement(element); }
    return cx.end;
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
  const plain = withoutPipesInLinks(withPlainLineEnds(markdown));
  // A footnote's text is prose, which CommonMark would take for a link's destination.
  return obsidian.parse(plain.includes("[^") ? plain.replace(/^([ >]*)\[(?=\^[^\]\s]+\]:)/gm, "$1(") : plain);
}

const LINK_OR_LABEL = /\[\[(?:(?!\[\[|\]\]).){1,9999}\]\]|\[[^[\]\n]*\](?=\()/g;

/** In a table, a pipe that someone forgot to escape would cut its link in two, and a rename would then miss it. */
function withoutPipesInLinks(markdown: string): string {
  const mayHaveTable = /-[ \t:]*\||\|[ \t:]*-/.test(markdown);
  return mayHaveTable ? markdown.replace(LINK_OR_LABEL, (link) => link.replaceAll("|", "/")) : markdown;
}

// The links and tags within a paragraph. Lezer's own inline parsers scan to the paragraph's end for each mark that is
// never closed, which is quadratic. Here every search stops at the next mark of its kind, or remembers that it failed.

/** For brackets in a label, and for parentheses in a destination. */
const DEEPEST_BRACKETS = 32;

const MARK = /[\\`<[\]#$]|!\[/g;
// A group that repeats has a bound, since each round takes stack.
const ESCAPE = /\\[!-/:-@[-`{-~]/y;
const WIKI_LINK = /!?\[\[(?!\[)(?:(?!\[\[|\]\]).){1,9999}\]\]/y;
// A price is not math: no space inside the dollars, and no digit after them.
const MATH = /\$\$[^]+?\$\$|\$(?![\s$])(?:\\.|[^\\$\n`]){1,9999}(?<!\s)\$(?!\d)/y;
const AUTOLINK = /<(?:[a-z][-\w+.]+:[^\s<>]+|[\w.!#$%&'*+/=?^`{|}~-]+@[a-z\d][a-z\d.-]*)>/iy;
const HTML_TAG =
  /<\/[a-z][\w-]*\s*>|<[a-z][\w-]*(?:\s+[a-z:_][\w.:-]*(?:\s*=\s*(?:[^\s"'=<>`]+|'[^']*'|"[^"]*"))?){0,999}\s*\/?>/iy;
const HTML_PAIRS = [[/<!(?=--)/y, "-->"], [/<\?/y, "?>"], [/<![A-Z]/y, ">"], [/<!\[CDATA\[/y, "]]>"]] as const;
const SPACE = /[ \t\n]*/y;
const ANGLED = /<(?:\\[^\n]|[^\\<>\n]){0,9999}>/y;
const TITLE = /"(?:\\[^]|[^\\"]){0,9999}"|'(?:\\[^]|[^\\']){0,9999}'|\((?:\\[^]|[^\\()]){0,9999}\)/y;

interface Opener {
  from: number;
  to: number;
  /** How many elements come before it. */
  index: number;
  /** A link that was closed after it cannot be inside another. */
  spent: boolean;
}

/** Offsets count from the start of `cx.text`. Each method that reads a mark returns where to go on. */
class Scan {
  readonly #cx: InlineContext;
  readonly #text: string;
  readonly #found: Element[] = [];
  readonly #openers: Opener[] = [];
  /** The closing marks that the rest of the text lacks. */
  readonly #missing = new Set<string>();
  /** Where the last run of backticks of each length starts. */
  #lastRuns?: Map<number, number>;

  constructor(cx: InlineContext) {
    this.#cx = cx;
    this.#text = cx.text;
  }

  elements(): Element[] {
    for (let at = 0;;) {
      MARK.lastIndex = at;
      const mark = MARK.exec(this.#text);
      if (!mark) return this.#found;
      at = this.#read(mark.index) ?? mark.index + 1;
    }
  }

  #read(at: number): number | undefined {
    switch (this.#text[at]) {
      case "\\":
        return this.#end(ESCAPE, at);
      case "`":
        return this.#code(at);
      case "<":
        return this.#html(at);
      case "$":
        return this.#end(MATH, at);
      case "#":
        return this.#tag(at);
      case "]":
        return this.#close(at);
      default:
        return this.#open(at);
    }
  }

  /** The end of what the sticky `pattern` matches at `at`. */
  #end(pattern: RegExp, at: number): number | undefined {
    pattern.lastIndex = at;
    return pattern.test(this.#text) ? pattern.lastIndex : undefined;
  }

  #element(name: string, from: number, to: number, children?: Element[]): Element {
    return this.#cx.elt(name, this.#cx.offset + from, this.#cx.offset + to, children);
  }

  #code(at: number): number | undefined {
    const text = this.#text;
    if (text[at - 1] === "`") return;
    const runs = /`+/g;
    const opened = this.#end(runs, at)!;
    if (this.#lastRuns?.get(opened - at) === at) return opened;
    for (let run = runs.exec(text); run; run = runs.exec(text)) {
      if (run[0].length === opened - at) return runs.lastIndex;
    }
    this.#lastRuns = new Map(text.matchAll(runs).map((run) => [run[0].length, run.index]));
    return opened;
  }

  #html(at: number): number | undefined {
    const autolink = this.#end(AUTOLINK, at);
    if (autolink) return autolink;
    for (const [opening, closing] of HTML_PAIRS) {
      const opened = this.#end(opening, at);
      if (!opened || this.#missing.has(closing)) continue;
      const closed = this.#text.indexOf(closing, opened);
      if (closed >= 0) return closed + closing.length;
      this.#missing.add(closing);
    }
    return this.#end(HTML_TAG, at);
  }

  #tag(at: number): number | undefined {
    const name = (at === 0 || /\s/.test(this.#text[at - 1])) && leadingTagName(this.#text.slice(at + 1));
    if (!name) return;
    this.#found.push(this.#element("Tag", at, at + 1 + name.length));
    return at + 1 + name.length;
  }

  #open(from: number): number {
    const wiki = this.#end(WIKI_LINK, from);
    if (wiki) {
      this.#found.push(this.#element("WikiLink", from, wiki));
      return wiki;
    }
    const to = from + (this.#text[from] === "!" ? 2 : 1);
    if (this.#openers.push({ from, to, index: this.#found.length, spent: false }) > DEEPEST_BRACKETS) {
      this.#openers.shift();
    }
    return to;
  }

  #close(at: number): number | undefined {
    const opener = this.#openers.pop();
    // Any `[1]` could be a reference, but few are, and as a link it would hide the real one in `[see [1]](a.md)`.
    if (!opener || opener.spent || this.#text[at + 1] !== "(") return;
    const start = this.#end(SPACE, at + 2)!;
    const end = this.#destinationEnd(start);
    let last = this.#end(SPACE, end)!;
    if (last > end) last = this.#end(SPACE, this.#end(TITLE, last) ?? last)!;
    if (this.#text[last] !== ")") return;
    const isImage = this.#text[opener.from] === "!";
    if (!isImage) { for (const outer of this.#openers) outer.spent = this.#text[outer.from] !== "!"; }
    if (end === start) return last + 1;
    this.#found.push(this.#element(isImage ? "Image" : "Link", opener.from, last + 1, [
      this.#element("LinkMark", opener.from, opener.to),
      ...this.#found.splice(opener.index),
      this.#element("LinkMark", at, at + 1),
      this.#element("URL", start, end),
    ]));
    return last + 1;
  }

  /** It is `start` if there is no destination. */
  #destinationEnd(start: number): number {
    const text = this.#text;
    if (text[start] === "<") return this.#end(ANGLED, start) ?? start;
    let at = start;
    for (let depth = 0; at < text.length && !" \t\n".includes(text[at]); at++) {
      if (text[at] === "\\" && "\\()".includes(text[at + 1])) at++;
      else if (text[at] === "(" && ++depth > DEEPEST_BRACKETS) return start;
      else if (text[at] === ")" && depth-- === 0) break;
    }
    return at;
  }
}
