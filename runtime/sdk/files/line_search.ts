import { ToolError } from "../../core/result.ts";
import type { Files } from "../context.ts";
import type { Pager } from "../lists.ts";
import { type Block, eachBlock, excerpt, lineEndsIn, linesOf } from "../text/large_text.ts";
import { compileRegex, composed, regexPacer } from "../text/user_regex.ts";
import { memoOf, remember, sketchTest, sketchWhenIdle } from "./text_memos.ts";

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

/** A search of many files, which adds the matching lines to its pager. */
export interface LineSearch {
  /** Takes a file's path and its whole text. */
  add(path: string, pieces: AsyncIterable<string>): Promise<void>;
  /** Call it before the pager is read. Gives the number of files that have a match. */
  end(): number;
}

/** Each time limit on a regular expression starts a thread, so this much text is searched under one limit. */
const BATCH_CHARACTERS = 2 ** 20;

export async function createLineSearch(
  files: Files,
  { query, regex = false, caseSensitive = false, context = 0 }: LineSearchOptions,
  pager: Pager<LineMatch>,
): Promise<LineSearch> {
  const find = (regex ? regexFinder : literalFinder)(query, caseSensitive);
  const paced = regex ? await regexPacer(`The regular expression ${JSON.stringify(query)}`) : undefined;
  const mayMatch = regex ? () => true : sketchTest(query);
  const search = { find, context, pager, matchingFiles: 0 };
  const batch = { steps: [] as (() => void)[], characters: 0 };
  const runBatch = () => {
    paced?.(batch.characters, () => batch.steps.splice(0).forEach((step) => step()));
    batch.characters = 0;
  };
  return {
    async add(path, pieces) {
      const known = memoOf(path);
      const memo = known && known.version === await files.version(path) ? known : undefined;
      if (memo && !mayMatch(memo)) return;
      const searchBlock = blockSearcher(path, search);
      let whole: { text: string; isComposed: boolean } | undefined;
      let blocks = 0;
      await eachBlock(pieces, (block) => {
        const text = memo?.isComposed ? block.text : composed(block.text);
        if (blocks++ === 0 && block.last && !memo) whole = { text, isComposed: text === block.text };
        if (!paced) return searchBlock(block, text);
        batch.steps.push(() => searchBlock(block, text));
        if ((batch.characters += text.length + 1) >= BATCH_CHARACTERS) runBatch();
      });
      if (whole) await remember(files, path, whole.text, whole.isComposed);
    },
    end() {
      runBatch();
      sketchWhenIdle();
      return search.matchingFiles;
    },
  };
}

interface Search {
  find: LineFinder;
  /** How many lines to give on each side of a match. */
  context: number;
  pager: Pager<LineMatch>;
  matchingFiles: number;
}

/** Gives the function that takes one file's blocks in turn, each with its composed text. */
function blockSearcher(path: string, search: Search): (block: Block, composedText: string) => void {
  const { find, context, pager } = search;
  const recent: string[] = [];
  let wantingMore: LineMatch[] = [];
  let lastMatch = 0, lastLine = 0;
  return (block, composedText) => {
    const found = find(composedText);
    if (lastMatch === 0 && found.size > 0) search.matchingFiles++;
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
  };
}

const ANY_SPACE = "[ \\xa0\\u1680\\u2000-\\u200a\\u202f\\u205f\\u3000]";

/** Finds the lines of a composed text that match: for each its index, and the column of its first match. */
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
  return (text) => {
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

function regexFinder(query: string, caseSensitive: boolean): LineFinder {
  const advice = "Use JavaScript's syntax, or regex: false for plain text.";
  const pattern = compileRegex(query, caseSensitive ? "" : "i", advice);
  const inAnyLine = forWholeText(pattern);
  return (text) => {
    const found = new Map<number, number>();
    if (text === "" || inAnyLine?.test(text) === false) return found;
    linesOf(text).forEach((line, index) => {
      const column = line.search(pattern);
      if (column >= 0) found.set(index, column);
    });
    return found;
  };
}

const TOKENS = /\\.|\[(?:\\.|[^\\\]])*\]|\(\?<?.|./gs;
/** Lookarounds, inline flags, back references, and escapes that may stand for a line feed. */
const UNFIT_TOKEN = /^(\(\?(?!:|<\w)|\\[\dcknpPux\n]|\n)/;
const SET_TOKEN = /^(\[.*\]|\\[sDW])$/s;

/**
 * A pattern that matches a whole text whenever `pattern` matches one of its lines, and never across a line end. With it,
 * the many texts that have no match need not be split. Gives nothing if `pattern` cannot safely be rewritten.
 */
export function forWholeText({ source, flags }: RegExp): RegExp | undefined {
  const tokens = source.match(TOKENS)!;
  if (flags.includes("s") || tokens.some((token) => UNFIT_TOKEN.test(token))) return undefined;
  const takesLineFeed = (token: string) => SET_TOKEN.test(token) && new RegExp(token, flags).test("\n");
  const parts = tokens.map((token) => takesLineFeed(token) ? `(?:(?!\\n)${token})` : token);
  return new RegExp(parts.join(""), flags.includes("m") ? flags : `${flags}m`);
}
