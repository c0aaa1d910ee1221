// A digest is text that is the same for the same content: a file's bytes, a link's target, a folder's names and all
// beneath. A very large file is identified by its size and time instead, so that it need not be read. Git's index is
// identified by what it tracks, since `git status` and editors keep rewriting the rest.
import { isMissing } from "../core/files/disk.ts";
import { Draft, SKIP_CLOSED } from "../core/files/draft.ts";
import { absoluteOf, childOf } from "../core/files/relative_path.ts";
import { LIMITS } from "../core/limits.ts";
import { nativeSha256, sha256 } from "../core/sha256.ts";
import { GitIndex } from "./git/index_file.ts";

const PIECE_BYTES = 2 ** 20;
/** For this much in all, hashing in JavaScript is quicker than loading node:crypto. */
const SMALL_BYTES = 256 * 1024;
const OWNER_READ = 0o400;
const LONGEST_STRETCH_MS = 20;

/** Work that yields wherever it can pause, so that it can be run with pauses or without. */
export type Work<T> = Generator<void, T>;

export const EMPTY_FOLDER_DIGEST = `folder ${sha256("[]")}`;

/** Whether a file's digest is `largeDigest`, because it is very large or its owner may not read it. */
export function isLeftUnread(size: number, mode: number | null, largestRead: number = LIMITS.wholeFileBytes): boolean {
  const isUnreadable = !((mode ?? OWNER_READ) & OWNER_READ) && Deno.uid() !== 0;
  return size > largestRead || isUnreadable;
}

/** The digest that `digestAt` gives for a file that holds `bytes`, and the plain hash of those. */
export function digestOfBytes(bytes: Uint8Array): { digest: string; hash: string } {
  const hash = hashOf(bytes);
  const index = GitIndex.parse(bytes);
  return { digest: index ? hashOf(index.essence()) : hash, hash };
}

export function largeDigest(size: number, mtime: number | undefined): string {
  return `large ${size} ${mtime}`;
}

export function digestAt(draft: Draft, path: string): Promise<string> {
  return withPauses(digesting(draft, path, LIMITS.wholeFileBytes));
}

/** Whether two absolute paths hold the same content. */
export async function sameContent(first: string, second: string): Promise<boolean> {
  const digestOf = (path: string) => withPauses(digesting(new Draft(path, SKIP_CLOSED), path, Infinity));
  return await digestOf(first) === await digestOf(second);
}

export function hasDigest(draft: Draft, path: string, digest: string): Promise<boolean> {
  return withPauses(comparing(draft, path, digest));
}

/** `path` is absolute. A file that vanishes while it is read counts as different. */
export function hasDigestSync(path: string, digest: string): boolean {
  const work = comparing(new Draft(path, SKIP_CLOSED), path, digest);
  try {
    for (;;) {
      const step = work.next();
      if (step.done) return step.value;
    }
  } catch (error) {
    if (isMissing(error)) return false;
    throw error;
  }
}

export async function withPauses<T>(work: Work<T>): Promise<T> {
  for (let resumedAt = performance.now();;) {
    const step = work.next();
    if (step.done) return step.value;
    if (performance.now() - resumedAt < LONGEST_STRETCH_MS) continue;
    await new Promise((resolve) => setTimeout(resolve));
    resumedAt = performance.now();
  }
}

/** Staged content and older journals have the plain hash of any file, so that is tried if the first digest differs. */
function* comparing(draft: Draft, path: string, digest: string): Work<boolean> {
  if ((yield* digesting(draft, path, LIMITS.wholeFileBytes)) === digest) return true;
  if (digest.startsWith("large ")) return false;
  if ((yield* digesting(draft, path, LIMITS.wholeFileBytes, true)) === digest) return true;
  const holdsLargeFile = draft.tree(path).some(([inner]) => draft.sizeOf(inner) > LIMITS.wholeFileBytes);
  return holdsLargeFile && (yield* digesting(draft, path, Infinity, true)) === digest;
}

/** With `isPlain`, git's index is hashed like any other file. */
function* digesting(draft: Draft, path: string, largestRead: number, isPlain = false): Work<string> {
  yield;
  const digestOf = (bytes: Uint8Array) => isPlain ? hashOf(bytes) : digestOfBytes(bytes).digest;
  const entry = draft.get(path);
  if (!entry) return "absent";
  if ("data" in entry) return digestOf(entry.data);
  if (entry.kind === "directory") {
    const inner: string[][] = [];
    for (const name of [...draft.list(path).keys()].sort()) {
      inner.push([name, yield* digesting(draft, childOf(path, name), largestRead, isPlain)]);
    }
    return `folder ${sha256(JSON.stringify(inner))}`;
  }
  const source = absoluteOf(draft.root, entry.source);
  if (entry.kind !== "file") return entry.kind === "symlink" ? `link ${Deno.readLinkSync(source)}` : "special";
  const { size, mtime, mode } = entry.info;
  if (isLeftUnread(size, mode, largestRead)) return largeDigest(size, mtime?.getTime());
  if (size <= PIECE_BYTES) return digestOf(Deno.readFileSync(source));
  const hash = nativeSha256();
  using file = Deno.openSync(source);
  const buffer = new Uint8Array(PIECE_BYTES);
  for (let count, isFirst = true; (count = file.readSync(buffer)) !== null; isFirst = false, yield) {
    const mayBeIndex = isFirst && size <= LIMITS.wholeFileBytes && GitIndex.isSignature(buffer);
    if (mayBeIndex) return digestOf(Deno.readFileSync(source));
    hash.update(buffer.subarray(0, count));
  }
  return hash.digest("hex");
}

let hashedBytes = 0;

export function hashOf(bytes: Uint8Array): string {
  hashedBytes += bytes.length;
  return hashedBytes <= SMALL_BYTES ? sha256(bytes) : nativeSha256().update(bytes).digest("hex");
}
