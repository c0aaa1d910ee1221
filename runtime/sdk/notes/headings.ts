import { RevealingError } from "../../core/result.ts";
import { didYouMean } from "../../core/wording.ts";
import type { Span } from "../text/splice.ts";
import { leadingCount } from "./lines.ts";

export interface Heading extends Span {
  level: number;
  text: string;
  line: number;
  /** From the start of its line to the next heading of the same or a higher level, or the end of its quote or item. */
  section: Span;
}

type Outline = { headings: Heading[] };

const indexes = new WeakMap<Heading[], Map<Fold, HeadingIndex>>();

/** The first heading that a link's subpath reaches. `A#B` is heading B under A. */
export function findHeading({ headings }: Outline, subpath: string): Heading | undefined {
  const names = subpath.split("#").filter((name) => name.trim() !== "");
  // "C" and "C++" are alike to a link, so what is spelt the same comes first.
  const tries: [string[], Fold][] = [
    [[subpath], asWritten],
    [names, asWritten],
    [names, asLinked],
    [[subpath], asLinked],
  ];
  return tries.values().map(([path, fold]) => indexOf(headings, fold).first(path)).find(Boolean);
}

/** `findHeading`, or a NOT_FOUND error that says what the note does have. */
export function requireHeading(note: Outline, subpath: string, path = "The note"): Heading {
  const found = findHeading(note, subpath);
  if (found) return found;
  throw notFound(note, subpath, path);
}

/** A link takes the first of two like headings, and "C#" for "C++". An edit must not guess. */
export function onlyHeading(note: Outline, given: string, path: string): Heading {
  const [, marks = "", subpath] = /^(?:(#{1,6}) |#)?([^]*)$/.exec(given.trim())!;
  const tries = [asWritten, asTyped].flatMap((fold) =>
    [[given], [subpath], subpath.split("#")].map((names): [string[], Fold] => [names, fold])
  );
  const all = subpath === "" ? [] : firstMatches(note.headings, tries);
  const atLevel = all.filter(({ level }) => level === marks.length);
  const [heading, twin] = atLevel.length > 0 ? atLevel : all;
  if (!heading) throw notFound(note, given, path);
  if (!twin) return heading;
  const way = heading.level === twin.level
    ? `Name the heading above it too, as in "Parent#${heading.text}"`
    : `Give its level too, as in "${"#".repeat(heading.level)} ${heading.text}"`;
  throw new RevealingError(
    `${path} has the heading ${JSON.stringify(given)} on lines ${heading.line} and ${twin.line}. ` +
      `${way}, or use edit_file.`,
    "INVALID_INPUT",
    { path, otherwise: `${path} has the heading ${JSON.stringify(given)} more than once.` },
  );
}

function notFound({ headings }: Outline, subpath: string, path: string): RevealingError {
  const names = headings.map(({ text }) => text);
  const hint = didYouMean(subpath, names) ||
    (names.length > 0 ? ` Its headings start with ${JSON.stringify(names.slice(0, 20))}.` : " It has no headings.");
  const problem = `${path} has no heading ${JSON.stringify(subpath)}.`;
  return new RevealingError(problem + hint, "NOT_FOUND", { path, otherwise: problem });
}

function firstMatches(headings: Heading[], tries: [names: string[], fold: Fold][]): Heading[] {
  for (const [names, fold] of tries) {
    const found = [...indexOf(headings, fold).matches(names)];
    if (found.length > 0) return found;
  }
  return [];
}

function indexOf(headings: Heading[], fold: Fold): HeadingIndex {
  const byFold = indexes.get(headings) ?? new Map<Fold, HeadingIndex>();
  indexes.set(headings, byFold);
  if (byFold.get(fold)?.size !== headings.length) byFold.set(fold, new HeadingIndex(headings, fold));
  return byFold.get(fold)!;
}

function asWritten(name: string): string {
  return name.normalize("NFC").trim();
}

/** Without case, emphasis, and the marks that a link has to leave out. */
function asTyped(name: string): string {
  return name.normalize("NFC").toLowerCase().replace(/[\s:|^[\]\\*`]+/g, " ").trim();
}

/** A link cannot hold all that a heading can, so punctuation counts as a space. */
function asLinked(name: string): string {
  return name.normalize("NFC").toLowerCase().replace(/[\s!"#$%&()*+,.:;<=>?@^`{|}~/[\]\\]+/g, " ").trim();
}

/** Gives the form in which names are compared. */
type Fold = (name: string) => string;

/** A note's headings by name, so that finding those of many links takes no pass over all of them for each. */
class HeadingIndex {
  readonly #names: string[];
  /** For each name, the positions of the headings that have it, in order. */
  readonly #positions: Map<string, number[]>;
  /** For each heading, the position of the one that it lies under, or -1. */
  readonly #parents: number[] = [];
  /** For each heading, the first position after those that lie under it. */
  readonly #ends: number[] = [];
  readonly #firsts = new Map<string, Heading | undefined>();

  constructor(private readonly headings: Heading[], private readonly fold: Fold) {
    this.#names = headings.map(({ text }) => fold(text));
    this.#positions = Map.groupBy(headings.keys(), (at) => this.#names[at]);
    const open: number[] = [];
    for (const [at, { start }] of headings.entries()) {
      while (open.length > 0 && headings[open.at(-1)!].section.end <= start) this.#ends[open.pop()!] = at;
      this.#parents.push(open.at(-1) ?? -1);
      this.#ends.push(headings.length);
      open.push(at);
    }
  }

  /** How many headings there were when it was made. */
  get size(): number {
    return this.#names.length;
  }

  /** The first of `matches`. */
  first(names: string[]): Heading | undefined {
    const key = JSON.stringify(names);
    if (!this.#firsts.has(key)) this.#firsts.set(key, this.matches(names).next().value);
    return this.#firsts.get(key);
  }

  /** The headings that have the last name, and lie under the names before it. */
  *matches(given: string[]): Generator<Heading, undefined> {
    const names = given.map(this.fold);
    const lists = names.map((name) => this.#positions.get(name) ?? []);
    const candidates = lists.at(-1) ?? [];
    // A match is one of the headings with the rarest name, or lies under one.
    const rarest = lists.reduce((best, list) => list.length < best.length ? list : best, candidates);
    let next = 0;
    for (const top of rarest) {
      next = Math.max(next, leadingCount(candidates, (at) => at < top));
      for (; next < candidates.length && candidates[next] < this.#ends[top]; next++) {
        if (this.#liesUnder(candidates[next], names)) yield this.headings[candidates[next]];
      }
    }
  }

  #liesUnder(position: number, names: string[]): boolean {
    let left = names.length - 1;
    for (let at = this.#parents[position]; at >= 0 && left > 0; at = this.#parents[at]) {
      if (this.#names[at] === names[left - 1]) left--;
    }
    return left === 0;
  }
}
