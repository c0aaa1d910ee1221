// Prepares a commit: writes all new content to a scratch folder, and lists the renames that will put it in place.
import { lchownSync, lutimesSync } from "node:fs";
import { dirname, join } from "node:path";
import { infoAt, isMissing, occupiedBy, writeAll } from "../core/files/disk.ts";
import { type Change, Draft, SKIP_CLOSED } from "../core/files/draft.ts";
import { absoluteOf, ancestorsOf, childOf, isAbsolute } from "../core/files/relative_path.ts";
import { hashOfBytes } from "../core/files/version.ts";
import { HAS_MODES, IS_WINDOWS } from "../core/platform.ts";
import { ToolError } from "../core/result.ts";
import { digestAt } from "./digest.ts";
import type { Journal, Step } from "./journal.ts";
import { dataRangesOf, makeSpecialFile } from "./linux_calls.ts";
import { attempt, readOnlyFolderMode } from "./renames.ts";

/** One rename, between absolute paths. With `backup`, a file is at `to` already, and is kept there first. */
export interface Rename {
  from: string;
  to: string;
  backup?: string;
  /** The digest of the new content, by which a rollback can tell that nobody has edited it since. */
  digest?: string;
  /** The inode and size of a replacing file, by which a rollback recognises it under either name. */
  inode?: number;
  size?: number;
  /** The mode of a read-only folder, which has to be made writable for its rename. */
  folderMode?: number;
  /** The replacing file keeps its own mode, as a command left it, and does not take that of the old one. */
  keepsMode?: boolean;
  /** Set if this is no rename, but a change of the permissions of the folder `to`. */
  chmod?: { before: number; after: number };
}

/** A commit as renames alone: all new content is already complete, in `scratch`. */
export interface Plan {
  version: number;
  scratch: string;
  renames: Rename[];
}

const WRITES_AT_ONCE = 16;
const PIECE_BYTES = 2 ** 20;

/** A rename cannot cross file systems. If the journal is on another one, the scratch folder goes in the workspace. */
export function scratchFor({ root, changes }: Draft, journal: Journal): string {
  const ancestors = ["", ...ancestorsOf(changes[0].path)].map((path) => absoluteOf(root, path));
  const folders = ancestors.filter((path) => infoAt(path)?.isDirectory);
  const near = folders.at(-1)!;
  if (canRename(journal.pending, near)) return journal.pending;
  return join(folders.find((folder) => canRename(folder, near))!, `.toolcrib-${crypto.randomUUID()}`);
}

/**
 * A rename also fails between two mounts of one device. Linux reports that even for a missing file, so this tries one.
 */
function canRename(from: string, to: string): boolean {
  if (Deno.statSync(from).dev !== Deno.statSync(to).dev) return false;
  const absent = crypto.randomUUID();
  try {
    Deno.renameSync(join(from, absent), join(to, absent));
  } catch (error) {
    return isMissing(error) || (error as { code?: string }).code !== "EXDEV";
  }
  return true;
}

/**
 * Writes all that is new into `scratch`, and touches nothing else. `bytes` is the size of what will be displaced. With
 * `movesSources`, what comes from the state folder is not copied.
 */
export async function prepare(
  { root, changes }: Draft,
  scratch: string,
  { movesSources }: { movesSources: boolean },
): Promise<{ renames: Rename[]; steps: Step[]; bytes: number }> {
  const draft = new Draft(root, SKIP_CLOSED);
  const withOwnChmod = new Set(changes.filter(({ op }) => op === "chmod").map(({ path }) => path));
  const prepared = { renames: [] as Rename[], steps: [] as Step[], bytes: 0 };
  const writes: [path: string, data: Uint8Array][] = [];
  for (const [index, change] of changes.entries()) {
    const { path } = change;
    const to = absoluteOf(root, path);
    const fresh = join(scratch, `new-${index}`);
    const kept = `old-${index}`;
    if (change.op === "chmod") {
      const { before, after } = change;
      prepared.steps.push({ op: "chmod", path, from: before, to: after });
      prepared.renames.push({ from: to, to, chmod: { before, after } });
      continue;
    }
    const present = draft.get(path);
    if (change.op === "mkdir" && present?.kind === "directory") continue;
    if (present && change.op !== "move") prepared.bytes += draft.occupiedAt(path);
    const renamed = draft.get("from" in change ? change.from : path);
    const info = renamed && "info" in renamed ? renamed.info : undefined;
    const folderMode = withOwnChmod.has(path) ? undefined : readOnlyFolderMode(info);
    const add = (step: Step, rename: Rename) => {
      prepared.steps.push(step);
      prepared.renames.push({ ...rename, folderMode });
    };
    if (change.op === "write") {
      const digest = await hashOfBytes(change.data);
      if (present && "info" in present) checkWritable(absoluteOf(root, present.source), present.info, path);
      writes.push([fresh, change.data]);
      if (present) add({ op: "replace", path, digest, kept }, { from: fresh, to, digest, backup: join(scratch, kept) });
      else add({ op: "create", path, digest }, { from: fresh, to, digest });
    } else if (change.op === "remove") add({ op: "remove", path, kept }, { from: to, to: join(scratch, kept) });
    else if (change.op === "move" && draft.isRespelling(change.from, path)) {
      // The new name is taken until the old one has gone, and some disks would do nothing for a direct rename.
      prepared.renames.push({ from: absoluteOf(root, change.from), to: fresh, folderMode });
      add({ op: "move", path, from: change.from }, { from: fresh, to });
    } else if (change.op === "move") {
      add({ op: "move", path, from: change.from }, { from: absoluteOf(root, change.from), to });
    } else if (change.op === "replace") {
      // The original stays where it is until the commit counts, so that a rollback loses nothing of the journal's.
      const isLinked = movesSources && attempt(() => Deno.linkSync(change.from, fresh));
      if (!isLinked) await copyTree(new Draft(root), change.from, fresh, { keepTimes: true });
      const digest = await digestAt(new Draft(root), fresh);
      add({ op: "replace", path, digest, kept }, {
        from: fresh,
        to,
        digest,
        backup: join(scratch, kept),
        keepsMode: true,
      });
    } else {
      const from = await make(draft, change, fresh, movesSources);
      const digest = await digestAt(new Draft(root, SKIP_CLOSED), from);
      add({ op: change.op === "mkdir" ? "mkdir" : "create", path, digest }, { from, to, digest });
    }
    draft.apply(change);
  }
  while (writes.length > 0) {
    const outcomes = await Promise.allSettled(writes.splice(0, WRITES_AT_ONCE).map((write) => writeDurably(...write)));
    for (const outcome of outcomes) if (outcome.status === "rejected") throw outcome.reason;
  }
  for (const rename of prepared.renames.filter(({ backup }) => backup)) {
    const { ino, size } = Deno.lstatSync(rename.from);
    // Some file systems have no inode numbers, and some have ones that a JavaScript number would round.
    if (ino && Number.isSafeInteger(ino)) Object.assign(rename, { inode: ino, size });
  }
  return prepared;
}

/**
 * Makes the new folder or copy, and gives its path. What lies in the state folder is moved and not copied, if it can be.
 */
async function make(draft: Draft, change: Change, fresh: string, movesSources: boolean): Promise<string> {
  if (!("from" in change)) Deno.mkdirSync(fresh);
  else if (!isAbsolute(change.from)) await copyTree(draft, change.from, fresh);
  else if (movesSources && infoAt(dirname(change.from))) return change.from;
  else await copyTree(new Draft(draft.root), change.from, fresh, { keepTimes: true });
  return fresh;
}

/** A rename would replace a read-only file without complaint. */
function checkWritable(file: string, { mode, uid }: Deno.FileInfo, shown: string): void {
  if (mode !== null && mode & 0o200 && uid === Deno.uid()) return;
  try {
    Deno.openSync(file, { write: true }).close();
  } catch {
    throw new ToolError(`${JSON.stringify(shown)} is read-only.`, "NOT_PERMITTED");
  }
}

/**
 * Makes on disk, at `to`, what a draft holds at `path`. Files go from disk to disk; links stay links. `keepTimes` is for
 * what toolcrib holds outside the workspace. It keeps owners too, and copies even what its owner may not read.
 */
export async function copyTree(draft: Draft, path: string, to: string, { keepTimes = false } = {}): Promise<void> {
  const entry = draft.get(path);
  if (!entry) throw new ToolError(`${JSON.stringify(path)} has gone, or has a name that is not UTF-8.`, "CONFLICT");
  if ("data" in entry) return await writeDurably(to, entry.data);
  const info = "info" in entry ? entry.info : undefined;
  // A pipe or a socket has no content to lose, but a commit or an undo counts on its name.
  if (entry.kind === "other" && !(keepTimes && makeSpecialFile(to, entry.info))) return;
  const source = absoluteOf(draft.root, entry.source ?? "");
  using _unlocked = keepTimes && info ? unlock(source, info) : undefined;
  if (entry.kind === "symlink") Deno.symlinkSync(Deno.readLinkSync(source), to);
  else if (entry.kind === "file") {
    await copyFile(source, entry.info, to);
    await flush(to, entry.info);
  } else if (entry.kind === "directory") {
    Deno.mkdirSync(to);
    for (const name of draft.list(path).keys()) {
      await copyTree(draft, childOf(path, name), `${to}/${name}`, { keepTimes });
    }
  }
  if (!info) return;
  if (keepTimes && info.mtime) {
    (info.isSymlink ? lutimesSync : Deno.utimeSync)(to, info.atime ?? info.mtime, info.mtime);
  }
  if (keepTimes && Deno.uid() === 0) attempt(() => lchownSync(to, info.uid!, info.gid!));
  const needsMode = info.isDirectory || (keepTimes && !info.isSymlink);
  if (needsMode && HAS_MODES) Deno.chmodSync(to, info.mode! & 0o7777);
}

/** Windows flushes only through a handle that can write, which the copy of a read-only file does not give. */
async function flush(path: string, { mode }: Deno.FileInfo): Promise<void> {
  if (IS_WINDOWS && !(mode! & 0o200)) return;
  using file = Deno.openSync(path, { read: true, write: IS_WINDOWS });
  await file.syncData();
}

/** Lets the owner read a file or folder, until the result is disposed. */
function unlock(path: string, { mode, isDirectory, isSymlink }: Deno.FileInfo): Disposable | undefined {
  const needed = isDirectory ? 0o500 : 0o400;
  if (!HAS_MODES || isSymlink || (mode! & needed) === needed) return undefined;
  Deno.chmodSync(path, (mode! & 0o7777) | needed);
  return { [Symbol.dispose]: () => Deno.chmodSync(path, mode! & 0o7777) };
}

/** A plain copy would read the holes of a sparse file, and fill the disk with their zeros. */
async function copyFile(source: string, info: Deno.FileInfo, to: string): Promise<void> {
  const ranges = info.size - occupiedBy(info) > PIECE_BYTES ? dataRangesOf(source) : undefined;
  if (!ranges) return await Deno.copyFile(source, to);
  using original = Deno.openSync(source);
  using copy = Deno.openSync(to, { createNew: true, write: true, mode: 0o600 });
  const buffer = new Uint8Array(PIECE_BYTES);
  for (const { start, end } of ranges) {
    for (const file of [original, copy]) file.seekSync(start, Deno.SeekMode.Start);
    for (let left = end - start; left > 0;) {
      const count = await original.read(buffer.subarray(0, left));
      if (count === null) break;
      writeAll(copy, buffer.subarray(0, count));
      left -= count;
    }
  }
  copy.truncateSync(info.size);
  Deno.chmodSync(to, info.mode! & 0o7777);
}

/** Creates a file, and returns once its content would survive a power cut. */
export async function writeDurably(path: string, data: Uint8Array): Promise<void> {
  using file = Deno.openSync(path, { createNew: true, write: true });
  writeAll(file, data);
  await file.syncData();
}
