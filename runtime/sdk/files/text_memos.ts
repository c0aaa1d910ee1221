// What a process remembers of each file that it has searched. A sketch has a bit for each run of three characters, takes
// an eighth of the text's size, and shows without a look at the text that most files cannot hold a query.
import type { Files } from "../context.ts";
import { composed } from "../text/user_regex.ts";

export interface Memo {
  version: string;
  /** The text is in its composed form as it is. */
  isComposed: boolean;
  sketch?: Uint8Array;
  bytes: number;
}

/** A little less than the text that `ctx.files` keeps anyway. Sketches of that much can wait until the search is over. */
const WAITING_CHARACTERS = 28 * 2 ** 20;
const SLICE_MS = 5;
const MOST_BYTES = 96 * 2 ** 20;
/** What a memo takes besides its sketch, which for a small file is most of it. */
const MEMO_BYTES = 300;

const memos = new Map<string, Memo>();
const waiting: { memo: Memo; text: string }[] = [];
const folds = new Uint16Array(2 ** 16);
let bytes = 0;
let waitingCharacters = 0;
let timer: ReturnType<typeof setTimeout> | undefined;

/** It holds only if its version is still the file's. */
export function memoOf(path: string): Memo | undefined {
  return memos.get(path);
}

/** `text` is the whole file as it was just read, composed. A file that has changed since is too new to have a version. */
export async function remember(files: Files, path: string, text: string, isComposed: boolean): Promise<void> {
  bytes -= memos.get(path)?.bytes ?? 0;
  memos.delete(path);
  const version = bytes < MOST_BYTES ? await files.version(path).catch(() => undefined) : undefined;
  if (version === undefined) return;
  const memo = { version, isComposed, sketch: undefined, bytes: MEMO_BYTES + sketchBytesOf(text) };
  memos.set(path, memo);
  bytes += memo.bytes;
  if (waitingCharacters > WAITING_CHARACTERS) return addSketch(memo, text);
  waiting.push({ memo, text });
  waitingCharacters += text.length;
}

/** Makes the sketches that wait, a few at a time, while the process has nothing else to do. */
export function sketchWhenIdle(): void {
  if (timer !== undefined || waiting.length === 0) return;
  timer = setTimeout(() => {
    timer = undefined;
    sketchFor(SLICE_MS);
    sketchWhenIdle();
  });
}

export function sketchFor(ms: number): void {
  for (const endsAt = performance.now() + ms; waiting.length > 0 && performance.now() < endsAt;) {
    const { memo, text } = waiting.pop()!;
    waitingCharacters -= text.length;
    addSketch(memo, text);
  }
}

function addSketch(memo: Memo, text: string): void {
  const bits = new Uint8Array(sketchBytesOf(text));
  const last = bits.length * 8 - 1;
  eachRun(text, (hash) => bits[(hash & last) >> 3] |= 1 << (hash & 7));
  memo.sketch = bits;
}

function sketchBytesOf(text: string): number {
  return 2 ** Math.ceil(Math.log2(Math.max(32, text.length / 8)));
}

/** A test that fails only for a file that cannot hold `query`, in any case. */
export function sketchTest(query: string): (memo: Memo) => boolean {
  const wanted: number[] = [];
  eachRun(composed(query), (hash) => wanted.push(hash));
  return ({ sketch }) => {
    if (!sketch) return true;
    const last = sketch.length * 8 - 1;
    for (const hash of wanted) if (!(sketch[(hash & last) >> 3] & 1 << (hash & 7))) return false;
    return true;
  };
}

function eachRun(text: string, take: (hash: number) => void): void {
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
