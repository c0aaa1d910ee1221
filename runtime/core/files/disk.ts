export type Kind = "file" | "directory" | "symlink" | "other";

export function kindOf(info: { isFile: boolean; isDirectory: boolean; isSymlink: boolean }): Kind {
  return info.isFile ? "file" : info.isDirectory ? "directory" : info.isSymlink ? "symlink" : "other";
}

export function isMissing(error: unknown): boolean {
  return error instanceof Deno.errors.NotFound || error instanceof Deno.errors.NotADirectory;
}

/** What is at `path` itself, without following a final link; `undefined` if nothing is. */
export function infoAt(path: string): Deno.FileInfo | undefined {
  try {
    return Deno.lstatSync(path);
  } catch (error) {
    if (isMissing(error)) return undefined;
    throw error;
  }
}

/** What `path` leads to; `undefined` if that cannot be found out, for whatever reason. */
export function targetInfoAt(path: string): Deno.FileInfo | undefined {
  try {
    return Deno.statSync(path);
  } catch {
    return undefined;
  }
}

/** The bytes that a file takes up: its size, less the holes of a sparse one. */
export function occupiedBy({ size, blocks }: Deno.FileInfo): number {
  return blocks === null || Deno.build.os === "windows" ? size : Math.min(size, blocks * 512);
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

/** Text that differs once a file or folder has been changed or replaced, to the precision of the file system's clock. */
export function stampOf(info: Deno.FileInfo | undefined): string {
  return info ? `${info.ino}:${info.size}:${info.mtime?.getTime()}:${info.ctime?.getTime()}` : "absent";
}

// File systems stamp in ticks, so a second change within the same tick leaves the stamp as it was. Deno gives
// `ctime` in whole seconds, so on Unix the coarse tick applies.
const TICK_MS = 20;
const COARSE_TICK_MS = 2_100;

/** Whether the last change is so recent that another could follow without showing in the stamp. */
export function isSettling(info: Deno.FileInfo | undefined): boolean {
  const changed = (info?.ctime ?? info?.mtime)?.getTime();
  if (changed === undefined) return false;
  return Math.abs(Date.now() - changed) < (changed % 1000 === 0 ? COARSE_TICK_MS : TICK_MS);
}
