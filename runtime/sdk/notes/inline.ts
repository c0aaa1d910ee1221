// The links and tags within a paragraph. Lezer's own inline parsers scan to the paragraph's end for each mark that is
// never closed, which is quadratic. Here every search stops at the next mark of its kind, or remembers that it failed.
import type { Element, InlineContext, InlineParser } from "npm:@lezer/markdown@1.8.3";
import { leadingTagName } from "./tag_name.ts";

/** For brackets in a label, and for parentheses in a destination. */
const DEEPEST = 32;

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

/** Takes the whole of a paragraph, heading or cell at its first character. */
export const linksAndTags: InlineParser = {
  name: "LinksAndTags",
  before: "Escape",
  parse(cx) {
    if (/[[#]/.test(cx.text)) { for (const element of new Scan(cx).elements()) cx.addElement(element); }
    return cx.end;
  },
};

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
    if (this.#openers.push({ from, to, index: this.#found.length, spent: false }) > DEEPEST) this.#openers.shift();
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
      else if (text[at] === "(" && ++depth > DEEPEST) return start;
      else if (text[at] === ")" && depth-- === 0) break;
    }
    return at;
  }
}
