// A process keeps the text of only so many files. Of the rest this keeps a bit for each run of three characters, which
// is an eighth of their size, and shows without a read that most of them cannot hold a query.
import type { Files } from "toolcrib";
import { composed, type LineFinder } from "./_line_finder.ts";

/** A little less than the text that `ctx.files` keeps. */
const UNSIEVED_CHARACTERS = 28 * 2 ** 20;
const MOST_BYTES = 96 * 2 ** 20;
/** What an entry takes besides its bits, which for a small file is most of it. */
const ENTRY_BYTES = 300;

const sketches = new Map<string, { version: string; bits: Uint8Array }>();
const folds = new Uint16Array(2 ** 16);
let bytes = 0;

/** One search for plain text. */
export class Sieve {
  readonly #wanted: number[] = [];
  #characters = 0;

  constructor(private readonly files: Files, query: string, private readonly unsieved = UNSIEVED_CHARACTERS) {
    eachRun(query, (hash) => this.#wanted.push(hash));
  }

  /** Whether `search`, which must give all of the file to its finder, found anything. It is left out if it cannot. */
  async search(path: string, find: LineFinder, search: (find: LineFinder) => Promise<boolean>): Promise<boolean> {
    const known = sketches.get(path);
    const version = known || this.#characters > this.unsieved ? await this.files.version(path) : undefined;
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
