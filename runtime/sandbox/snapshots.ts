// Where a wall cannot keep a program away from the policy, the tools and the startup files, they are copied before it
// starts. While that snapshot is in the state folder, no host loads a file that differs from it. When the call ends, each
// such file is set aside and the original is put back. If the host is killed first, the next host does that.
import { basename, dirname, join } from "node:path";
import { canonicalPath } from "../core/files/canonical_path.ts";
import { infoAt, isMissing, isRealPath, stampOf } from "../core/files/disk.ts";
import { renameWhenFree } from "../core/files/held_files.ts";
import { isObject } from "../core/json.ts";
import { LIMITS } from "../core/limits.ts";
import { HAS_MODES, isAtOrBeneath, nativePath } from "../core/platform.ts";
import { messageOf, ToolError } from "../core/result.ts";
import { ContentLock, openToLock, removeWithLock } from "../state/content_lock.ts";
import { makePrivateFolder, readCached } from "../state/private_file.ts";

const VERSION = 1;

/** `data` is a file's content in base64, or a link's target. */
interface Entry {
  kind: "file" | "link" | "other";
  stamp: string;
  mode: number;
  hardLinks: number;
  data: string;
}

/** A copy of all the files and links beneath a root, by absolute path. It is empty if the root does not exist. */
type Tree = Record<string, Entry>;

/** A project's `tools` folder often holds its build scripts too. Only files that toolcrib could load are copied. */
const LOADABLE = /\.([cm]?[tj]s|[tj]sx|json|wasm|ya?ml)$/i;

/** The trees by their roots. */
type Snapshot = Record<string, Tree>;

export class Snapshots {
  readonly #folder: string;

  constructor(state: string) {
    this.#folder = join(state, "snapshots");
  }

  /**
   * Copies `roots`, which must have no link above them. Returns a function to call once the program has ended, which
   * restores them and returns a sentence for each repair.
   */
  take(roots: string[]): () => string[] {
    using _lock = this.#lock();
    // Another call's program may have changed a file already, so that call's copy is reused.
    const earlier: Snapshot = Object.assign({}, ...this.#files().map(readSnapshot));
    const trees = Object.fromEntries(roots.map(nativePath).map((root) => [root, earlier[root] ?? readTree(root)]));
    const file = join(this.#folder, `${crypto.randomUUID()}.json`);
    Deno.writeTextFileSync(file, JSON.stringify({ version: VERSION, trees }), { mode: 0o600 });
    // The lock is released if this host dies, which tells other hosts that the snapshot is abandoned.
    const held = openToLock(file);
    const heldLock = new ContentLock(file, held).take("exclusive");
    return () => {
      using _lock = this.#lock();
      heldLock[Symbol.dispose]();
      held.close();
      return [...restore(file, trees), ...this.#restoreAbandoned()];
    };
  }

  /** Restores the snapshots of hosts that were killed while a program ran. Returns a sentence for each repair. */
  recover(): string[] {
    if (this.#files().length === 0) return [];
    using _lock = this.#lock();
    return this.#restoreAbandoned();
  }

  /** The first of `paths` that a program may have written to during a call whose snapshot is not restored yet. */
  firstTampered(paths: string[]): string | undefined {
    const trees = this.#files().flatMap((file) => Object.entries(readSnapshot(file)));
    if (trees.length === 0) return undefined;
    const isTampered = (path: string) =>
      trees.some(([root, tree]) => {
        if (isAtOrBeneath(path, root)) return wasTouched(path, tree);
        return isAtOrBeneath(root, path) && wasTouched(root, tree);
      });
    return paths.find((path) => isTampered(nativePath(path)) || isTampered(canonicalPath(path)));
  }

  /** Throws if code is about to be loaded from a file that a program has written to. */
  refuseIfTampered(paths: string[]): void {
    const path = this.firstTampered(paths);
    if (path !== undefined) throw new ToolError([tamperedMessage(path), ...this.recover()].join(" "), "CONFLICT");
  }

  #restoreAbandoned(): string[] {
    return this.#files().filter(isAbandoned).flatMap((file) => restore(file, readSnapshot(file)));
  }

  #files(): string[] {
    try {
      const names = Array.from(Deno.readDirSync(this.#folder), ({ name }) => name);
      return names.filter((name) => name.endsWith(".json")).map((name) => join(this.#folder, name));
    } catch (error) {
      if (isMissing(error)) return [];
      throw error;
    }
  }

  #lock(): Disposable {
    makePrivateFolder(this.#folder);
    const file = Deno.openSync(join(this.#folder, "lock"), { create: true, write: true, mode: 0o600 });
    file.lockSync(true);
    return file;
  }
}

export function tamperedMessage(path: string): string {
  return `${path} was written to while a tool's program ran, so it is not loaded. Try again once that has ended.`;
}

/** A file that cannot be parsed counts as empty: it was never finished, so its program never started. */
function readSnapshot(file: string): Snapshot {
  const stored = readCached(file);
  return isObject(stored) && stored.version === VERSION ? stored.trees as Snapshot : {};
}

function isAbandoned(file: string): boolean {
  using handle = openToLock(file);
  using lock = new ContentLock(file, handle);
  return lock.tryToTake();
}

/** The snapshot is kept until all of it is restored, so that no host loads a file that could not be put back. */
function restore(file: string, trees: Snapshot): string[] {
  let isDone = true;
  const repairs = Object.entries(trees).flatMap(([root, tree]) => {
    try {
      return restoreTree(root, tree);
    } catch (error) {
      isDone = false;
      return [`${root} is protected and could not be put back, so it is not used: ${messageOf(error)}`];
    }
  });
  if (isDone) removeWithLock(file);
  return repairs;
}

/** Throws `LIMIT` if there is too much to keep. */
function readTree(root: string): Tree {
  const tree: Tree = {};
  const isToolFolder = basename(root) === "tools";
  const pending = [root];
  let files = 0;
  let bytes = 0;
  while (pending.length > 0) {
    const path = pending.pop()!;
    const info = infoAt(path);
    if (!info) continue;
    if (info.isDirectory) {
      for (const { name } of Deno.readDirSync(path)) if (name !== ".git") pending.push(join(path, name));
      continue;
    }
    if (isToolFolder && info.isFile && path !== root && !LOADABLE.test(path)) continue;
    // toolcrib refuses to load a larger file, so its content does not matter.
    const isKept = info.size <= LIMITS.toolFileBytes;
    if (isKept) bytes += info.size;
    if (++files > LIMITS.snapshotFiles || bytes > LIMITS.snapshotBytes) throw tooLarge(root);
    if (isKept) tree[path] = entryAt(path, info);
  }
  return tree;
}

/** Whether anything at or beneath `path` has been written since `before` was read, even if only to be put back. */
function wasTouched(path: string, before: Tree): boolean {
  try {
    const now = readTree(path);
    const known = Object.keys(before).filter((one) => isAtOrBeneath(one, path));
    return [...known, ...Object.keys(now)].some((one) =>
      before[one]?.stamp !== now[one]?.stamp || !isSame(before[one], now[one])
    );
  } catch {
    return true;
  }
}

/** Puts `root` back as it was, and returns a sentence for each thing that had changed. */
function restoreTree(root: string, before: Tree): string[] {
  const repairs: string[] = [];
  let now: Tree;
  try {
    now = readTree(root);
  } catch {
    repairs.push(setAside(root));
    now = {};
  }
  const changed = [...new Set([...Object.keys(now), ...Object.keys(before)])]
    .filter((path) => !isSame(before[path], now[path])).sort();
  const swapped = swappedFolderAbove(root);
  // Nothing is written through a link that a program has made, since it could lead anywhere.
  if (swapped && changed.length > 0) return [setAside(swapped), ...restoreTree(root, before)];
  if (changed.length > 0 && Object.keys(before).length === 0) return [setAside(root)];
  for (const path of changed) {
    const obstacle = swappedFolderAbove(path);
    if (obstacle) repairs.push(setAside(obstacle));
    if (infoAt(path)) repairs.push(setAside(path));
    else if (before[path]) repairs.push(`${path} is protected, so it has been put back.`);
    if (before[path]) putBack(path, before[path]);
  }
  return repairs;
}

function entryAt(path: string, info: Deno.FileInfo): Entry {
  const metadata = { stamp: stampOf(info), mode: (info.mode ?? 0o644) & 0o777, hardLinks: info.nlink ?? 1 };
  if (info.isSymlink) return { ...metadata, kind: "link", data: Deno.readLinkSync(path) };
  return info.isFile
    ? { ...metadata, kind: "file", data: Deno.readFileSync(path).toBase64() }
    : { ...metadata, kind: "other", data: "" };
}

/** A new hard link counts as a change, since the file could later be written under that unprotected name. */
function isSame(before: Entry | undefined, now: Entry | undefined): boolean {
  if (!before || !now) return before === now;
  const hasSameContent = before.kind === now.kind && before.data === now.data;
  return hasSameContent && before.mode === now.mode && now.hardLinks <= before.hardLinks;
}

/** The outermost link or file that has replaced a folder above `path`. */
function swappedFolderAbove(path: string): string | undefined {
  const parent = dirname(path);
  if (parent === path || (isRealPath(parent) && infoAt(parent)?.isDirectory)) return undefined;
  return swappedFolderAbove(parent) ?? (infoAt(parent) ? parent : undefined);
}

/** The file is renamed and not deleted, since it may be the user who has just saved it. */
function setAside(path: string): string {
  const aside = `${path}.refused-${crypto.randomUUID().slice(0, 8)}`;
  makeWritable(dirname(path));
  renameWhenFree(path, aside, path);
  return `${path} is protected, so what was put there has been moved to ${basename(aside)}.`;
}

function putBack(path: string, { kind, data, mode }: Entry): void {
  Deno.mkdirSync(dirname(path), { recursive: true });
  makeWritable(dirname(path));
  if (kind === "link") Deno.symlinkSync(data, path);
  if (kind === "file") Deno.writeFileSync(path, Uint8Array.fromBase64(data), { createNew: true, mode });
}

/** A program may have made the folder read-only after it wrote there. */
function makeWritable(folder: string): void {
  const mode = infoAt(folder)?.mode ?? 0o700;
  if (HAS_MODES && (mode & 0o700) !== 0o700) Deno.chmodSync(folder, mode | 0o700);
}

function tooLarge(root: string): ToolError {
  const bounds = `${LIMITS.snapshotFiles} files or ${LIMITS.snapshotBytes} bytes`;
  return new ToolError(
    `${root} has over ${bounds}, too much to guard against a program without bubblewrap. Move what is no tool elsewhere.`,
    "LIMIT",
  );
}
