import type { Heading } from "./headings.ts";
import { leadingCount } from "./leading_count.ts";

/** Gives the form in which names are compared. */
export type Fold = (name: string) => string;

/** A note's headings by name, so that finding those of many links takes no pass over all of them for each. */
export class HeadingIndex {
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
