// A copy in memory of a file or folder that a program must not change, and the way back to it.
import { basename, dirname, join } from "node:path";
import { infoAt, realPathOf, stampOf } from "../core/files/disk.ts";
import { LIMITS } from "../core/limits.ts";
import { ToolError } from "../core/result.ts";

/** `data` is a file's content in base64, or a link's target. */
export interface Entry {
  kind: "file" | "link" | "other";
  stamp: string;
  mode: number;
  hardLinks: number;
  data: string;
}

/** All but the folders, by absolute path. It is empty where nothing exists. */
export type Tree = Record<string, Entry>;

/** A project's `tools` folder often holds its build scripts too. toolcrib loads none of those. */
const LOADABLE = /\.([cm]?[tj]s|[tj]sx|json|wasm|ya?ml)$/i;

/** Throws `LIMIT` if there is too much to keep. */
export function readTree(root: string): Tree {
  const tree: Tree = {};
  const isToolFolder = basename(root) === "tools";
  let [files, bytes] = [0, 0];
  for (const pending = [root]; pending.length > 0;) {
    const path = pending.pop()!;
    const info = infoAt(path);
    if (info?.isDirectory) {
      for (const { name } of Deno.readDirSync(path)) if (name !== ".git") pending.push(join(path, name));
    } else if (info && !(isToolFolder && info.isFile && path !== root && !LOADABLE.test(path))) {
      // toolcrib refuses to load a larger file, so its size is all that matters.
      const isKept = info.size <= LIMITS.toolFileBytes;
      if (isKept) bytes += info.size;
      if (++files > LIMITS.snapshotFiles || bytes > LIMITS.snapshotBytes) throw tooLarge(root);
      if (isKept) tree[path] = entryAt(path, info);
    }
  }
  return tree;
}

/** Whether anything at or beneath `path` has been written since `before` was read, even if only to be put back. */
export function wasTouched(path: string, before: Tree): boolean {
  try {
    const now = readTree(path);
    const known = Object.keys(before).filter((one) => one === path || one.startsWith(`${path}/`));
    return [...known, ...Object.keys(now)].some((one) =>
      before[one]?.stamp !== now[one]?.stamp || !isSame(before[one], now[one])
    );
  } catch {
    return true;
  }
}

/** Puts `root` back as it was, and gives a sentence for each thing that had changed. */
export function restoreTree(root: string, before: Tree): string[] {
  const said: string[] = [];
  let now: Tree;
  try {
    now = readTree(root);
  } catch {
    said.push(setAside(root));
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
    if (obstacle) said.push(setAside(obstacle));
    if (infoAt(path)) said.push(setAside(path));
    else if (before[path]) said.push(`${path} is protected, so it has been put back.`);
    if (before[path]) putBack(path, before[path]);
  }
  return said;
}

function entryAt(path: string, info: Deno.FileInfo): Entry {
  const about = { stamp: stampOf(info), mode: (info.mode ?? 0o644) & 0o777, hardLinks: info.nlink ?? 1 };
  if (info.isSymlink) return { ...about, kind: "link", data: Deno.readLinkSync(path) };
  return info.isFile
    ? { ...about, kind: "file", data: Deno.readFileSync(path).toBase64() }
    : { ...about, kind: "other", data: "" };
}

/** A new hard link counts as a change, since the file could later be written under that unprotected name. */
function isSame(before: Entry | undefined, now: Entry | undefined): boolean {
  if (!before || !now) return before === now;
  const hasSameContent = before.kind === now.kind && before.data === now.data;
  return hasSameContent && before.mode === now.mode && now.hardLinks <= before.hardLinks;
}

/** The outermost link or file that stands where a folder above `path` was. */
function swappedFolderAbove(path: string): string | undefined {
  const parent = dirname(path);
  if (parent === path || (realPathOf(parent) === parent && infoAt(parent)?.isDirectory)) return undefined;
  return swappedFolderAbove(parent) ?? (infoAt(parent) ? parent : undefined);
}

/** Nothing is deleted: it may have been the user who saved the file just then. */
function setAside(path: string): string {
  const aside = `${path}.refused-${crypto.randomUUID().slice(0, 8)}`;
  makeWritable(dirname(path));
  Deno.renameSync(path, aside);
  return `${path} is protected, so what was put there has been moved to ${basename(aside)}.`;
}

function putBack(path: string, { kind, data, mode }: Entry): void {
  Deno.mkdirSync(dirname(path), { recursive: true });
  makeWritable(dirname(path));
  if (kind === "link") Deno.symlinkSync(data, path);
  if (kind === "file") Deno.writeFileSync(path, Uint8Array.fromBase64(data), { createNew: true, mode });
}

/** A program may have locked the folder behind it. */
function makeWritable(folder: string): void {
  const mode = infoAt(folder)?.mode ?? 0o700;
  if ((mode & 0o700) !== 0o700) Deno.chmodSync(folder, mode | 0o700);
}

function tooLarge(root: string): ToolError {
  const bounds = `${LIMITS.snapshotFiles} files or ${LIMITS.snapshotBytes} bytes`;
  return new ToolError(
    `${root} has over ${bounds}, too much to guard against a program without bubblewrap. Move what is no tool elsewhere.`,
    "LIMIT",
  );
}
