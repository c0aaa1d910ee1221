import { ToolError } from "../../core/result.ts";
import type { Files } from "../context.ts";
import type { Pager } from "../lists.ts";
import { eachBlock, excerpt, lineEndsIn, linesOf } from "../text/large_text.ts";
import { compileRegex, composed, regexPacer } from "../text/user_regex.ts";

export interface LineMatch {
  path: string;
  line: number;
  text: string;
  before?: string[];
  after?: string[];
}

export interface LineSearchOptions {
  /** Text to find within a line or, with `regex`, a JavaScript regular expression. */
  query: string;
  regex?: boolean;
  caseSensitive?: boolean;
  /** How many lines to give on each side of a match. */
  context?: number;
}

/**
 * Prepares a search of many files. The function that it gives takes a file's path and its whole text, adds the matching
 * lines to `pager`, and says whether there were any.
 */
export async function createLineSearch(
  files: Files,
  { query, regex = false, caseSensitive = false, context = 0 }: LineSearchOptions,
  pager: Pager<LineMatch>,
): Promise<(path: string, pieces: AsyncIterable<string>) => Promise<boolean>> {
  if (regex) {
    const find = await regexFinder(query, caseSensitive);
    return (path, pieces) => searchText(path, pieces, { find, context, pager });
  }
  const finder = literalFinder(query, caseSensitive);
  const prefilter = new SearchPrefilter(files, query);
  return (path, pieces) => prefilter.search(path, finder, (find) => searchText(path, pieces, { find, context, pager }));
}

interface Search {
  find: LineFinder;
  /** How many lines to give on each side of a match. */
  context: number;
  pager: Pager<LineMatch>;
}

/** Adds the matching lines of one file to the search's page, and says whether there were any. */
export async function searchText(path: string, pieces: AsyncIterable<string>, search: Search): Promise<boolean> {
  const { find, context, pager } = search;
  const recent: string[] = [];
  let wantingMore: LineMatch[] = [];
  let lastMatch = 0, lastLine = 0;
  await eachBlock(pieces, (block) => {
    const found = find(block.text);
    // The parts of an endless line must count once between them.
    if (block.line === lastMatch) found.delete(0);
    const shows = !pager.isFull && (found.size > 0 || (context > 0 && !block.last));
    if (!shows && wantingMore.length === 0) {
      pager.total += found.size;
      for (const index of found.keys()) lastMatch = block.line + index;
      return;
    }
    linesOf(block.text).forEach((text, index) => {
      const line = block.line + index;
      if (context > 0 && line > lastLine) {
        lastLine = line;
        if (recent.push(excerpt(text)) > context + 1) recent.shift();
        wantingMore = wantingMore.filter(({ after }) => after!.push(structuredClone(excerpt(text))) < context);
      }
      if (!found.has(index)) return;
      lastMatch = line;
      const kept = pager.add(() => ({
        path,
        line,
        text: excerpt(text, found.get(index)),
        ...context > 0 && { before: recent.slice(0, -1), after: [] },
      }));
      if (kept?.after) wantingMore.push(kept);
    });
  });
  return lastMatch > 0;
}

const ANY_SPACE = "[ \\xa0\\u1680\\u2000-\\u200a\\u202f\\u205f\\u3000]";

/** Finds the lines of a text that match: for each its index, and the column of its first match. */
type LineFinder = (text: string) => Map<number, number>;

export function literalFinder(query: string, caseSensitive: boolean): LineFinder {
  if (/[\r\n]/.test(query)) {
    throw new ToolError(
      "The search goes line by line, so the query cannot hold a line end. Give one line of it.",
      "INVALID_INPUT",
    );
  }
  const pattern = new RegExp(
    composed(query).split(/\p{Zs}/u).map(RegExp.escape).join(ANY_SPACE),
    caseSensitive ? "g" : /\P{ASCII}/u.test(query) ? "giu" : "gi",
  );
  return (written) => {
    const text = composed(written);
    const found = new Map<number, number>();
    pattern.lastIndex = 0;
    for (let index = 0, from = 0, match; (match = pattern.exec(text)); index++) {
      index += lineEndsIn(text, from, match.index);
      found.set(index, match.index - text.lastIndexOf("\n", match.index) - 1);
      pattern.lastIndex = from = text.indexOf("\n", match.index) + 1 || text.length;
    }
    return found;
  };
}

async function regexFinder(query: string, caseSensitive: boolean): Promise<LineFinder> {
  const pattern = compileRegex(
    query,
    caseSensitive ? "" : "i",
    "Use JavaScript's syntax, or regex: false for plain text.",
  );
  const paced = await regexPacer(`The regular expression ${JSON.stringify(query)}`);
  return (text) => {
    const found = new Map<number, number>();
    if (text === "") return found;
    const lines = linesOf(composed(text));
    paced(text.length, () =>
      lines.forEach((line, index) => {
        const column = line.search(pattern);
        if (column >= 0) found.set(index, column);
      }));
    return found;
  };
}

// A process keeps the text of only so many files. Of the rest this keeps a bit for each run of three characters, which
// is an eighth of their size, and shows without a read that most of them cannot hold a query.

/** A little less than the text that `ctx.files` keeps. */
const UNFILTERED_CHARACTERS = 28 * 2 ** 20;
const MOST_BYTES = 96 * 2 ** 20;
/** What an entry takes besides its bits, which for a small file is most of it. */
const ENTRY_BYTES = 300;

const sketches = new Map<string, { version: string; bits: Uint8Array }>();
const folds = new Uint16Array(2 ** 16);
let bytes = 0;

/** One search for plain text. */
export class SearchPrefilter {
  readonly #wanted: number[] = [];
  #characters = 0;

  constructor(private readonly files: Files, query: string, private readonly unfiltered = UNFILTERED_CHARACTERS) {
    eachRun(query, (hash) => this.#wanted.push(hash));
  }

  /** Whether `search`, which must give all of the file to its finder, found anything. It is left out if it cannot. */
  async search(path: string, find: LineFinder, search: (find: LineFinder) => Promise<boolean>): Promise<boolean> {
    const known = sketches.get(path);
    const version = known || this.#characters > this.unfiltered ? await this.files.version(path) : undefined;
    if (known && known.version === version) {
      const last = known.bits.length * 8 - 1;
      return this.#wanted.every((hash) => known.bits[(hash & last) >> 3] & 1 << (hash & 7)) && await search(find);
    }
    if (known && sketches.delete(path)) bytes -= ENTRY_BYTES + known.bits.length;
    let only: string | undefined, blocks = 0;
    const found = await search((text) => {
      only = blocks++ === 0 ? text : undefined;
      return find(text);
    });
    this.#characters += only?.length ?? 0;
    if (version !== undefined && only !== undefined && bytes < MOST_BYTES) {
      const bits = sketchOf(only);
      sketches.set(path, { version, bits });
      bytes += ENTRY_BYTES + bits.length;
    }
    return found;
  }
}

function sketchOf(text: string): Uint8Array {
  const bits = new Uint8Array(2 ** Math.ceil(Math.log2(Math.max(32, text.length / 8))));
  const last = bits.length * 8 - 1;
  eachRun(text, (hash) => bits[(hash & last) >> 3] |= 1 << (hash & 7));
  return bits;
}

function eachRun(written: string, take: (hash: number) => void): void {
  const text = composed(written);
  for (let at = 0, first = 0, second = 0; at < text.length; at++) {
    const unit = text.charCodeAt(at);
    const third = folds[unit] ||= foldUnit(unit);
    if (at > 1) take(Math.imul((first * 521 + second) * 521 + third, 0x9e3779b1) >>> 10);
    first = second;
    second = third;
  }
}

/** The same for any two UTF-16 units that a search can take for each other. */
export function foldUnit(unit: number): number {
  const character = String.fromCharCode(unit);
  return /[\p{Zs}\p{Cs}]/u.test(character) ? 32 : character.toLowerCase().toUpperCase().toLowerCase().charCodeAt(0);
}
