// Chooses the lines of a note that show why it matched.
import { composed } from "../text/user_regex.ts";
import { type Query, wantedIn, type Within } from "./query.ts";
import { patternOf, tokenizable, wordsOf } from "./words.ts";

const MOST_SNIPPETS = 3;
const WIDTH = 200;
const STEP = WIDTH / 2;

export interface Snippet {
  line: number;
  text: string;
}

/** What shows one term of a query. */
interface Sign {
  pattern: RegExp;
  /** The pattern is for the text as written, and not for its tokenizable form. */
  isRaw?: boolean;
  /** The only lines that count, from 0. */
  lines?: Set<number>;
}

/**
 * The lines that show the most of the query, in their order. A note found by its title alone has none. `linesOf` gives
 * the lines that an operator such as `task:` matched.
 */
export function snippetsOf(text: string, query: Query, linesOf?: (within: Within) => Set<number>): Snippet[] {
  const signs = signsOf(query, linesOf);
  if (signs.length === 0) return [];
  const shown = (at: number, raw: string, tokens = tokenizable(raw)) =>
    signs.filter(({ pattern, isRaw, lines }) =>
      (!lines || lines.has(at)) && pattern.test(isRaw ? composed(raw) : tokens)
    );
  const lines = text.split(/\r\n?|\n/);
  const tokenized = lines.map(tokenizable);
  const candidates = lines.map((line, at) => ({ at, shows: shown(at, line, tokenized[at]) }))
    .filter(({ shows }) => shows.length > 0);
  // A phrase that is wrapped is on no one line, so the line that it starts on stands for it.
  for (const sign of signs.filter((one) => !candidates.some(({ shows }) => shows.includes(one)))) {
    const whole = sign.isRaw ? composed(lines.join("\n")) : tokenized.join("\n");
    const start = whole.search(sign.pattern);
    const at = whole.slice(0, start).split("\n").length - 1;
    if (start >= 0 && (!sign.lines || sign.lines.has(at))) candidates.push({ at, shows: [sign] });
  }
  const chosen = new Set<number>();
  const unseen = new Set(signs);
  const worth = ({ shows }: { shows: Sign[] }) =>
    shows.filter((sign) => unseen.has(sign)).length * signs.length + shows.length;
  while (chosen.size < MOST_SNIPPETS && candidates.length > 0) {
    const [{ at, shows }] = candidates.splice(indexOfBest(candidates.map(worth)), 1);
    chosen.add(at);
    for (const sign of shows) unseen.delete(sign);
  }
  return [...chosen].sort((a, b) => a - b)
    .map((at) => ({ line: at + 1, text: clip(lines[at].trim(), (piece) => shown(at, piece).length) }));
}

function signsOf(query: Query, linesOf?: (within: Within) => Set<number>): Sign[] {
  return wantedIn(query).flatMap((term): Sign[] => {
    switch (term.kind) {
      case "phrase":
        return [term.exactCase ? { pattern: term.exactCase, isRaw: true } : { pattern: term.pattern }];
      case "regex":
        return term.field === "note" || term.field === "content" ? [{ pattern: term.pattern, isRaw: true }] : [];
      case "text": {
        const words = term.field === "tag" || term.field === "property" ? wordsOf(term.key) : [];
        return words.length > 0 ? [{ pattern: patternOf([{ words, prefix: false }]) }] : [];
      }
      case "property":
        return signsOf(term.name);
      case "within": {
        const inner = signsOf(term.part, linesOf);
        const lines = linesOf?.(term);
        if (inner.length === 0) return [{ pattern: /\S/, isRaw: true, lines }];
        return inner.map((sign) => ({ ...sign, lines: sign.lines && lines ? sign.lines.intersection(lines) : lines }));
      }
      default:
        return [];
    }
  });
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
