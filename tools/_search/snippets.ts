import type { Term } from "./query.ts";
import { tokenizable, wordsOf } from "./words.ts";

const MOST_SNIPPETS = 3;
const WIDTH = 200;
const STEP = WIDTH / 2;

export interface Snippet {
  line: number;
  text: string;
}

/** The lines that show the most of the query, in their order. A note found by its title alone has none. */
export function snippetsOf(text: string, terms: Term[]): Snippet[] {
  const patterns = terms.flatMap(patternOf);
  const shown = (piece: string) => patterns.filter((pattern) => pattern.test(piece));
  const lines = text.split(/\r\n?|\n/);
  const tokenized = lines.map(tokenizable);
  const candidates = tokenized.map((line, at) => ({ at, shows: shown(line) })).filter(({ shows }) => shows.length > 0);
  // A phrase that is wrapped is on no one line, so the line that it starts on stands for it.
  for (const pattern of patterns.filter((one) => !candidates.some(({ shows }) => shows.includes(one)))) {
    const whole = tokenized.join("\n");
    const start = whole.search(pattern);
    if (start >= 0) candidates.push({ at: whole.slice(0, start).split("\n").length - 1, shows: [pattern] });
  }
  const chosen = new Set<number>();
  const unseen = new Set(patterns);
  const worth = ({ shows }: { shows: RegExp[] }) =>
    shows.filter((pattern) => unseen.has(pattern)).length * patterns.length + shows.length;
  while (chosen.size < MOST_SNIPPETS && candidates.length > 0) {
    const [{ at, shows }] = candidates.splice(indexOfBest(candidates.map(worth)), 1);
    chosen.add(at);
    for (const pattern of shows) unseen.delete(pattern);
  }
  return [...chosen].sort((a, b) => a - b)
    .map((at) => ({ line: at + 1, text: clip(lines[at].trim(), (piece) => shown(tokenizable(piece)).length) }));
}

/** What shows a term in tokenizable text. Words hold no punctuation, so they need no escaping. */
function patternOf(term: Term): RegExp[] {
  if (term.excluded || term.kind === "path") return [];
  const words = term.kind === "phrase" ? term.words : wordsOf(term.kind === "property" ? term.name : term.value);
  const inWord = "a-z0-9\\x80-\\uffff";
  const end = term.kind === "phrase" && term.prefix ? "" : `(?![${inWord}])`;
  return words.length > 0 ? [new RegExp(`(?<![${inWord}])${words.join(`[^${inWord}]+`)}${end}`, "i")] : [];
}

/** The best stretch of a long line. Folding moves offsets, so stretches are tried, not worked out. */
function clip(line: string, score: (piece: string) => number): string {
  if (line.length <= WIDTH) return line;
  const scores = Array.from({ length: Math.ceil(line.length / STEP) - 1 }, (_, n) => {
    const piece = line.slice(n * STEP, n * STEP + WIDTH);
    // A match near the middle has its context on both sides.
    return score(piece) + score(piece.slice(n && STEP / 2, -STEP / 2)) / 2;
  });
  const start = indexOfBest(scores) * STEP;
  const piece = line.slice(start, start + WIDTH).replace(/\p{Surrogate}/gu, "");
  return `${start > 0 ? "…" : ""}${piece}${start + WIDTH < line.length ? "…" : ""}`;
}

function indexOfBest(scores: number[]): number {
  return scores.reduce((best, score, at) => score > scores[best] ? at : best, 0);
}
