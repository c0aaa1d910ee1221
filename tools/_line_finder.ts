import { ToolError } from "toolcrib";
import { lineEndsIn, linesOf } from "./_line_blocks.ts";

// A regular expression gets a fixed allowance, and more for all that it has read: far more than a sound one needs.
const ALLOWANCE_MS = 2_000;
const CHARACTERS_PER_MS = 5_000;

const ANY_SPACE = "[ \\xa0\\u1680\\u2000-\\u200a\\u202f\\u205f\\u3000]";

/** Finds the lines of a text that match: for each its index, and the column of its first match. */
export type LineFinder = (text: string) => Map<number, number>;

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

export async function regexFinder(query: string, caseSensitive: boolean): Promise<LineFinder> {
  const pattern = compile(composed(query), caseSensitive ? "" : "i");
  // A script's timeout is the one thing that can interrupt a match from within the process.
  const { createContext, Script } = await import("node:vm");
  const script = new Script("work()");
  const context = createContext({ work: () => {} });
  let leftMs = ALLOWANCE_MS;
  return (text) => {
    const found = new Map<number, number>();
    if (text === "") return found;
    const lines = linesOf(composed(text));
    context.work = () => {
      const began = performance.now();
      lines.forEach((line, index) => {
        const column = line.search(pattern);
        if (column >= 0) found.set(index, column);
      });
      leftMs -= performance.now() - began;
    };
    leftMs = Math.min(leftMs, ALLOWANCE_MS) + text.length / CHARACTERS_PER_MS;
    try {
      script.runInContext(context, { timeout: Math.max(1, Math.ceil(leftMs)) });
    } catch {
      throw new ToolError(
        `The regular expression ${JSON.stringify(query)} takes too long. ` +
          "Avoid nested repeats such as (a+)+ and a leading .*, or search for plain text.",
        "LIMIT",
      );
    }
    return found;
  };
}

/** Unicode mode gives `\p{L}` and whole characters, but refuses harmless escapes such as `\-`. */
function compile(source: string, flags: string): RegExp {
  let problem = "";
  for (const mode of /\\[pPu]\{/.test(source) ? ["u"] : ["u", ""]) {
    try {
      return new RegExp(source, flags + mode);
    } catch (error) {
      problem = (error as SyntaxError).message;
    }
  }
  throw new ToolError(`${problem}. Use JavaScript's syntax, or regex: false for plain text.`, "INVALID_INPUT");
}

export function composed(text: string): string {
  // Normalising is slow, and most text has nothing beyond Latin letters and punctuation, which it leaves alone.
  return /[\u0300-\u2001\u20d0-\uffff]/.test(text) ? text.normalize("NFC") : text;
}
