// Git takes a tracked file that it cannot see for deleted or changed, and would commit that. So while a command runs,
// such files have git's skip-worktree bit in the index. The bit comes with a mark, by which any host can take it off.
import { join } from "node:path";
import { infoAt, writeAll } from "../../core/files/disk.ts";
import { renameWhenFree } from "../../core/files/held_files.ts";
import { relativeTo } from "../../core/files/relative_path.ts";
import { glanceAt } from "../../core/files/statx.ts";
import { HAS_MODES } from "../../core/platform.ts";
import { removeIfThere } from "../../state/private_file.ts";
import { readSmallFile } from "../checkpoint/exact_read.ts";
import { gitHash, type GitIndex, type IndexEntry } from "./index_file.ts";
import { areSame, indexAt, indexBytesAt, type Repository } from "./repositories.ts";

/** Git holds the index's lock for moments. An older lock was left by a git that was killed, or waits for an editor. */
const LOCK_MS = 1_000;
const LARGEST_FILE_BYTES = 16 * 2 ** 20;

const decoder = new TextDecoder();

/** What a command cannot reach. The paths are absolute. */
export interface Reach {
  workspace: string;
  hidden: string[];
  readOnly: string[];
}

/** One repository's index, from before a command until after it. */
export class IndexMarks {
  /** Relative to the worktree, like the index's names. `visible` is the workspace's place in it. */
  readonly #visible: string;
  readonly #hidden: string[];
  readonly #readOnly: string[];
  #before?: GitIndex;
  /** The index as `mark` found it and as it wrote it. Most commands leave it so. */
  #marking?: { found: GitIndex; written: Uint8Array };
  #stamp?: string;

  constructor(readonly repository: Repository, { workspace, hidden, readOnly }: Reach) {
    const inWorktree = (paths: string[]) => paths.flatMap((path) => relativeTo(repository.worktree, path) || []);
    this.#visible = relativeTo(repository.worktree, workspace) ?? "";
    this.#hidden = inWorktree(hidden);
    this.#readOnly = inWorktree(readOnly);
  }

  get file(): string {
    return join(this.repository.gitFolder, "index");
  }

  /** Reads the index as it is before the command, and says whether it has entries to mark. */
  begin(): boolean {
    if (this.#visible === "" && this.#hidden.length + this.#readOnly.length === 0) return false;
    const index = indexAt(this.file);
    this.#before = index?.isSplit ? undefined : index;
    return this.#before !== undefined && this.#unseenIn(this.#before).length > 0;
  }

  /** Writes the real index to `to`, with the marks. */
  async mark(to: string): Promise<void> {
    await rewrite(this.file, to, (device) => {
      const found = indexAt(this.file);
      const written = withMarks(found, (index) => this.#marksFor(index, true), device);
      this.#marking = found && written && { found, written };
      return written;
    });
  }

  /** `staysMarked` is for an index that another command still uses. */
  async unmark(file: string, staysMarked = false): Promise<void> {
    await rewrite(file, file, (device) => {
      if (!this.#isAsWritten(file)) return withMarks(indexAt(file), (one) => this.#marksFor(one, staysMarked), device);
      return staysMarked ? undefined : this.#marking!.found.bytes;
    });
  }

  /** Call it just before the command starts. If nothing writes to the marked `file`, it then need not be read again. */
  noteStamp(file: string): void {
    const info = glanceAt(file);
    if (info && !info.isSettling && this.#isPrivate(file)) this.#stamp = info.stamp;
  }

  /** A copy in an overlay's layer, which nobody else can have written since it was marked. */
  #isPrivate(file: string): boolean {
    return this.#marking !== undefined && file !== this.file;
  }

  #isAsWritten(file: string): boolean {
    if (this.#stamp !== undefined && this.#stamp === glanceAt(file)?.stamp) return true;
    return this.#marking !== undefined && areSame(this.#marking.written, indexBytesAt(file));
  }

  /** Whether the index at `file` says all that it did before the command. */
  isUnchanged(file: string): boolean {
    return this.#isAsWritten(file) || areSame(this.#before?.essence(), indexAt(file)?.essence());
  }

  /**
   * The absolute paths for which the index at `file` has a new version that git could not write, as after a switch of
   * branch that half succeeded. The next commit would revert them. `hasMovedHead` tells that from mere unstaging.
   */
  leftBehind(file: string, hasMovedHead: boolean): string[] {
    const before = this.#before;
    const after = before && !this.#isAsWritten(file) && indexAt(file);
    if (!before || !after || after.isSplit || areSame(before.bytes, after.bytes)) return [];
    const compare = (select: (index: GitIndex) => IndexEntry[]) => differences(before, after, select);
    const names = [
      ...compare((index) => this.#outsideIn(index)),
      // A protected file can leave the index, as by `git rm --cached`, and git itself refuses to delete one.
      ...compare((index) => within(index, this.#hidden)).filter(({ now }) => now !== undefined),
      ...hasMovedHead ? compare((index) => within(index, this.#readOnly)).filter((one) => this.#isOld(one)) : [],
    ].map(({ name }) => name);
    return [...new Set(names)].map((name) => join(this.repository.worktree, name));
  }

  /** Whether a file is still as the index had it before. */
  #isOld({ name, old, now }: Difference): boolean {
    const file = join(this.repository.worktree, name);
    if (old === undefined) return !infoAt(file);
    const bytes = readSmallFile(file, file, LARGEST_FILE_BYTES);
    const [oldId, newId] = [old, now].map((content) => content?.split(" ")[1]);
    return bytes !== undefined && oldId !== newId && blobId(bytes, oldId!.length / 2) === oldId;
  }

  #marksFor(index: GitIndex, isWanted: boolean): Map<IndexEntry, boolean> {
    const marks = ourMarksIn(index);
    const before = this.#before!;
    const isUsersOwn = (entry: IndexEntry) =>
      index.skippedBy(entry) === "user" &&
      before.at(decoder.decode(entry.name)).some((old) => before.skippedBy(old) === "user");
    // When git replaces an entry, it keeps the bit and loses the mark.
    for (const entry of this.#unseenIn(index)) {
      if (isWanted && index.skippedBy(entry) === "toolcrib") marks.delete(entry);
      else if ((isWanted || index.skippedBy(entry)) && !isUsersOwn(entry)) marks.set(entry, isWanted);
    }
    return marks;
  }

  #unseenIn(index: GitIndex): IndexEntry[] {
    return this.#outsideIn(index).concat(within(index, this.#hidden));
  }

  #outsideIn(index: GitIndex): IndexEntry[] {
    if (this.#visible === "") return [];
    return index.outside(this.#visible);
  }
}

/** Takes toolcrib's marks off an index that a killed host has left, or that a command has moved or copied. */
export function clearMarks(file: string): Promise<void> {
  return rewrite(file, file, (device) => withMarks(indexAt(file), ourMarksIn, device));
}

/** The id that git gives a file with this content. */
export function blobId(bytes: Uint8Array, hashBytes: number): string {
  return gitHash(hashBytes, `blob ${bytes.length}\0`, bytes).toHex();
}

/** Gives nothing if there is nothing to change. */
function withMarks(
  index: GitIndex | undefined,
  marksFor: (index: GitIndex) => Map<IndexEntry, boolean>,
  device: number,
): Uint8Array | undefined {
  const marks = index && !index.isSplit ? marksFor(index) : undefined;
  return marks?.size ? index!.withMarks(marks, device) : undefined;
}

function ourMarksIn(index: GitIndex): Map<IndexEntry, boolean> {
  return new Map(index.entries.filter((entry) => index.skippedBy(entry) === "toolcrib").map((entry) => [entry, false]));
}

function within(index: GitIndex, paths: string[]): IndexEntry[] {
  return paths.flatMap((path) => index.at(path).concat(index.beneath(path)));
}

/** `old` and `now` are as `contentOf` gives them. */
interface Difference {
  name: string;
  old?: string;
  now?: string;
}

function differences(before: GitIndex, after: GitIndex, select: (index: GitIndex) => IndexEntry[]): Difference[] {
  const [old, now] = [before, after].map((index) =>
    new Map(select(index).map((entry) => [decoder.decode(entry.name), index.contentOf(entry)]))
  );
  const names = [...new Set([...old.keys(), ...now.keys()])].filter((name) => old.get(name) !== now.get(name));
  return names.map((name) => ({ name, old: old.get(name), now: now.get(name) }));
}

/** Writes a new version of the index at `from` to `to`, in one step and under git's own lock, if there is one. */
async function rewrite(
  from: string,
  to: string,
  contentFor: (device: number) => Uint8Array | undefined,
): Promise<void> {
  if (!infoAt(from)?.isFile) return;
  const { path: draft, file } = await lockFor(to);
  let isInPlace = false;
  try {
    const info = infoAt(from);
    const bytes = info && contentFor(info.dev);
    if (!info || !bytes) return;
    writeAll(file, bytes);
    // Git distrusts the entries that are as new as the index, so the index must not get any newer.
    file.utimeSync(info.mtime!, info.mtime!);
    if (HAS_MODES) Deno.chmodSync(draft, info.mode! & 0o777);
    renameWhenFree(draft, to);
    isInPlace = true;
  } finally {
    file.close();
    if (!isInPlace) removeIfThere(draft);
  }
}

/** Git's lock is the file that will become the index. If that stays taken, a file of another name does. */
async function lockFor(index: string): Promise<{ path: string; file: Deno.FsFile }> {
  const open = (path: string) => ({ path, file: Deno.openSync(path, { createNew: true, write: true }) });
  const lock = `${index}.lock`;
  for (const deadline = Date.now() + LOCK_MS;;) {
    try {
      return open(lock);
    } catch (error) {
      if (!(error instanceof Deno.errors.AlreadyExists)) throw error;
    }
    const isStale = Date.now() - Number(infoAt(lock)?.mtime) > LOCK_MS;
    if (isStale || Date.now() > deadline) return open(`${index}.${crypto.randomUUID()}`);
    await new Promise((resolve) => setTimeout(resolve, 10));
  }
}
