// Compiles the regular expressions that callers write, and stops those that take too long.
import { ToolError } from "../../core/result.ts";

// A regular expression gets a fixed allowance, and more for all that it has read: far more than a sound one needs.
const ALLOWANCE_MS = 2_000;
const CHARACTERS_PER_MS = 5_000;

/** Most other dialects set flags with a leading `(?i)` or `(?-i)`, which JavaScript lacks. */
const LEADING_FLAGS = /^\(\?(?=[ims-])([ims]*)(?:-([ims]+))?\)/;

/** The pattern is for `composed` text. `advice` ends the error for one that is not valid. */
export function compileRegex(written: string, flags: string, advice: string): RegExp {
  const [leading = "", on = "", off = ""] = LEADING_FLAGS.exec(written) ?? [];
  const source = composed(written.slice(leading.length));
  const chosen = [...new Set(flags + on)].filter((flag) => !off.includes(flag)).join("");
  let problem = "";
  // Unicode mode gives `\p{L}` and whole characters, but refuses harmless escapes such as `\-`.
  for (const mode of /\\[pPu]\{/.test(source) ? ["u"] : ["u", ""]) {
    try {
      return new RegExp(source, chosen + mode);
    } catch (error) {
      problem = (error as SyntaxError).message;
    }
  }
  throw new ToolError(`${problem}. ${advice}`, "INVALID_INPUT");
}

/** Runs `work`, which matches against that many characters. It throws `LIMIT` if the search has fallen too far behind. */
export type Paced = <T>(characters: number, work: () => T) => T;

/** `subject` names the expression in the error. */
export async function regexPacer(subject: string): Promise<Paced> {
  // A script's timeout is the one thing that can interrupt a match from within the process.
  const { createContext, Script } = await import("node:vm");
  const script = new Script("work()");
  const context = createContext({ work: () => {} });
  let leftMs = ALLOWANCE_MS;
  return (characters, work) => {
    context.work = () => {
      const began = performance.now();
      const result = work();
      leftMs -= performance.now() - began;
      return result;
    };
    leftMs = Math.min(leftMs, ALLOWANCE_MS) + characters / CHARACTERS_PER_MS;
    try {
      return script.runInContext(context, { timeout: Math.max(1, Math.ceil(leftMs)) });
    } catch {
      const advice = "Avoid nested repeats such as (a+)+ and a leading .*, or search for plain text.";
      throw new ToolError(`${subject} takes too long. ${advice}`, "LIMIT");
    }
  };
}

export function composed(text: string): string {
  // Normalising is slow, and most text has nothing beyond Latin letters and punctuation, which it leaves alone.
  return /[\u0300-\u2001\u20d0-\uffff]/.test(text) ? text.normalize("NFC") : text;
}
