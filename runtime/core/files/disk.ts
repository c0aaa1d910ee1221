import { IS_WINDOWS, nativePath } from "../platform.ts";

export type Kind = "file" | "directory" | "symlink" | "other";

/** Deno gives this in place of the bytes of a name that are not UTF-8, and then cannot open that name. */
export const LOST_BYTE = "\ufffd";

export function kindOf(info: { isFile: boolean; isDirectory: boolean; isSymlink: boolean }): Kind {
  if (info.isFile) return "file";
  if (info.isDirectory) return "directory";
  return info.isSymlink ? "symlink" : "other";
}

export function isMissing(error: unknown): boolean {
  return error instanceof Deno.errors.NotFound || error instanceof Deno.errors.NotADirectory;
}

/** `lstat`, or `undefined` if nothing is at `path`. */
export function infoAt(path: string): Deno.FileInfo | undefined {
  try {
    return Deno.lstatSync(path);
  } catch (error) {
    if (isMissing(error)) return undefined;
    throw error;
  }
}

/** `lstat`, or `undefined` on any error. */
export function quietInfoAt(path: string): Deno.FileInfo | undefined {
  try {
    return Deno.lstatSync(path);
  } catch {
    return undefined;
  }
}

/** `stat`, which follows links, or `undefined` on any error. */
export function targetInfoAt(path: string): Deno.FileInfo | undefined {
  try {
    return Deno.statSync(path);
  } catch {
    return undefined;
  }
}

/** The bytes that a file takes up: its size, less the holes of a sparse one. */
export function occupiedBy({ size, blocks }: Deno.FileInfo): number {
  return blocks === null || IS_WINDOWS ? size : Math.min(size, blocks * 512);
}

export function leadsToFolder(path: string): boolean {
  return targetInfoAt(path)?.isDirectory ?? false;
}

/** Every file beneath `folder`, relative to it and with `/`, in order. */
export function filesBeneath(folder: string): string[] {
  return Array.from(Deno.readDirSync(folder)).flatMap(({ name, isDirectory }) =>
    isDirectory ? filesBeneath(`${folder}/${name}`).map((inner) => `${name}/${inner}`) : [name]
  ).sort();
}

export function realPathOf(path: string): string | undefined {
  try {
    return Deno.realPathSync(path);
  } catch {
    return undefined;
  }
}

/** Whether something is at an absolute path, with no link on the way to it. */
export function isRealPath(path: string): boolean {
  return realPathOf(path) === nativePath(path);
}

/** One `writeSync` may write only a part. */
export function writeAll(file: Pick<Deno.FsFile, "writeSync">, bytes: Uint8Array): void {
  for (let done = 0; done < bytes.length;) done += file.writeSync(done === 0 ? bytes : bytes.subarray(done));
}

/** A stamp is a file's inode, size and times as text. It changes when the file is changed or replaced. */
export function stampOf(info: Deno.FileInfo | undefined): string {
  return info ? `${info.ino}:${info.size}:${info.mtime?.getTime()}:${info.ctime?.getTime()}` : "absent";
}

// File times advance in ticks, so a second change within the same tick leaves the stamp as it was. Deno gives
// `ctime` in whole seconds, as some disks do, and then the coarse tick applies.
const TICK_MS = 20;
const COARSE_TICK_MS = 2_100;

/** Whether the last change is so recent that another could follow without showing in the stamp. */
export function isSettling(info: Deno.FileInfo | undefined): boolean {
  const changed = (info?.ctime ?? info?.mtime)?.getTime();
  return changed !== undefined && isSettlingAt(changed);
}

/** The same for a change at this time, in milliseconds since 1970. */
export function isSettlingAt(changed: number): boolean {
  return Math.abs(Date.now() - changed) < (changed % 1000 === 0 ? COARSE_TICK_MS : TICK_MS);
}
