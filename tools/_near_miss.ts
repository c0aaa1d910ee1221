import { FoldedText } from "./_folded_text.ts";
import { breakOf, linesOf, withoutEnd } from "./_line_ends.ts";
import { occurrences } from "./_occurrences.ts";

const SHOWN_LINES = 8;
const WIDTH = 200;
/** The search holds each line several times over. */
const LONGEST_SEARCHED = 4_000_000;

/** Where `text` comes closest to `wanted`, which it does not hold, in words that help to correct the call. */
export function nearMiss(text: string, wanted: string): string {
  if (text.length > LONGEST_SEARCHED) {
    return `Near lines are not looked for in more than ${LONGEST_SEARCHED} characters. Use search_files.`;
  }
  const lines = linesOf(new FoldedText(text, breakOf(text) === "\r").text).map(withoutEnd);
  if (lines.length === 0) return "The file is empty: use write_file.";
  const show = (indexes: number[]) => indexes.map((i) => `\n${i + 1}: ${quoted(lines[i])}`).join("");
  const squeezed = lines.map(squeeze);
  const joined = squeezed.join("");
  const target = squeeze(wanted);
  const [at] = target === "" ? [] : occurrences(joined, target);
  if (at !== undefined) {
    const found: number[] = [];
    for (let i = 0, end = 0; end < at + target.length && found.length < SHOWN_LINES; i++) {
      if ((end += squeezed[i].length) > at) found.push(i);
    }
    return `Only white space differs here; copy it exactly:${show(found)}`;
  }
  // The first line that the file lacks is the one to correct.
  const parts = linesOf(wanted).map(squeeze).filter(Boolean);
  const lacking = parts.slice(0, 20).find((part) => occurrences(joined, part).next().done) ?? parts[0] ?? "";
  const pairs = pairsOf(lacking);
  const nearest = squeezed
    .map((line, index) => ({ index, score: likeness(pairs, line) }))
    .filter(({ score }) => score >= 0.4)
    .sort((a, b) => b.score - a.score)
    .slice(0, 3);
  return nearest.length === 0
    ? "Nothing in it is near. Read the file again."
    : `The nearest lines:${show(nearest.map(({ index }) => index))}`;
}

function squeeze(text: string): string {
  return text.replace(/[\s\u200b]+/g, "");
}

/** With odd spaces spelt out, since they look like the plain one. */
function quoted(line: string): string {
  const shown = JSON.stringify(line.slice(0, WIDTH))
    .replace(/[^\S ]|\u200b/g, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`);
  return line.length > WIDTH ? `${shown}...` : shown;
}

function pairsOf(text: string): Set<number> {
  const lower = text.slice(0, WIDTH).toLowerCase();
  const pairs = new Set<number>();
  for (let i = 1; i < lower.length; i++) pairs.add((lower.charCodeAt(i - 1) << 14) ^ lower.charCodeAt(i));
  return pairs;
}

/** The share of `wanted` pairs of letters that the line has, less a little for all else that it has. */
function likeness(wanted: Set<number>, line: string): number {
  const pairs = pairsOf(line);
  let common = 0;
  for (const pair of pairs) if (wanted.has(pair)) common++;
  return common / (wanted.size + (pairs.size - common) / 10 || 1);
}
