// Reads the workspace while programs may be changing it. A program can put a link or a pipe where a file or any folder
// above it was, so each path is opened without following links, and Linux is then asked what was really opened.
import { chmodSync, closeSync, constants, fstatSync, openSync, readSync } from "node:fs";
import { dirname } from "node:path";
import { realPathOf } from "../../core/files/disk.ts";
import { HAS_MODES, IS_LINUX, nativePath, PLATFORM } from "../../core/platform.ts";

const DESCRIPTORS = IS_LINUX && realPathOf("/proc/self/fd") ? "/proc/self/fd" : undefined;
/** macOS refuses a link anywhere in the path. */
const O_NOFOLLOW_ANY = 0x20000000;
/** Linux opens a path with this even if it may not be read. */
const O_PATH = 0o10000000;
const NO_LINKS = PLATFORM === "darwin" ? O_NOFOLLOW_ANY : constants.O_NOFOLLOW ?? 0;
const READING = constants.O_RDONLY | NO_LINKS | (constants.O_NONBLOCK ?? 0) | (constants.O_NOCTTY ?? 0);

const OWNER_READ = 0o400;
const OWNER_SEARCH = 0o100;

export interface OpenFile extends Disposable {
  size: number;
  /** The next `count` bytes, or fewer at the end. */
  read(count: number): Uint8Array;
}

/** Opens the regular file whose real path is `path`, which lies beneath `root`. Throws for anything else. */
export function openFile(root: string, path: string): OpenFile {
  const descriptor = evenIfLocked(root, path, () => openExactly(path, READING));
  const info = fstatSync(descriptor);
  if (!info.isFile()) {
    closeSync(descriptor);
    throw replaced(path);
  }
  return {
    size: info.size,
    read(count) {
      const bytes = new Uint8Array(count);
      let done = 0;
      for (let got = -1; got !== 0 && done < count; done += got) {
        got = readSync(descriptor, bytes, done, count - done, null);
      }
      return bytes.subarray(0, done);
    },
    [Symbol.dispose]: () => closeSync(descriptor),
  };
}

/** The content of a regular file of at most `mostBytes`, or `undefined`. */
export function readSmallFile(root: string, path: string, mostBytes: number): Uint8Array | undefined {
  try {
    using file = openFile(root, path);
    return file.size <= mostBytes ? file.read(file.size) : undefined;
  } catch {
    return undefined;
  }
}

/** Calls `read` with a name for the folder whose real path is `path`. Throws if that is no folder. */
export function inFolder<T>(root: string, path: string, read: (folder: string) => T): T {
  return evenIfLocked(root, path, () => {
    if (!DESCRIPTORS) {
      checkReal(path);
      const result = read(path);
      checkReal(path);
      return result;
    }
    const descriptor = openExactly(path, READING | constants.O_DIRECTORY);
    try {
      return read(`${DESCRIPTORS}/${descriptor}`);
    } finally {
      closeSync(descriptor);
    }
  });
}

/** The permissions that `path` had before it was unlocked, if it is unlocked just now. */
export function lockedModeOf(path: string): number | undefined {
  return unlocked.get(path);
}

function openExactly(path: string, flags: number): number {
  const descriptor = openSync(path, flags);
  try {
    if (!DESCRIPTORS) checkReal(path);
    else if (Deno.readLinkSync(`${DESCRIPTORS}/${descriptor}`) !== path) throw replaced(path);
    return descriptor;
  } catch (error) {
    closeSync(descriptor);
    throw error;
  }
}

function checkReal(path: string): void {
  if (nativePath(Deno.realPathSync(path)) !== nativePath(path)) throw replaced(path);
}

function replaced(path: string): Error {
  return new Deno.errors.NotFound(`${path} was replaced while it was read.`);
}

const unlocked = new Map<string, number>();

/**
 * A command could otherwise hide a change behind `chmod 000`. So if `action` is refused, the user's own files and
 * folders on the way get their owner's permission for just as long as it takes. Nothing is awaited meanwhile.
 */
function evenIfLocked<T>(root: string, path: string, action: () => T): T {
  try {
    return action();
  } catch (error) {
    if ((error as { code?: string }).code !== "EACCES" || !HAS_MODES) throw error;
  }
  const way = [path];
  while (way[0].length > root.length) way.unshift(dirname(way[0]));
  using relocking = new DisposableStack();
  for (const step of way) unlock(step, relocking);
  return action();
}

function unlock(path: string, relocking: DisposableStack): void {
  let name = path;
  if (DESCRIPTORS) {
    const descriptor = relocking.adopt(openExactly(path, O_PATH | NO_LINKS), closeSync);
    name = `${DESCRIPTORS}/${descriptor}`;
  }
  const infoNow = () => DESCRIPTORS ? Deno.statSync(name) : Deno.lstatSync(name);
  const info = infoNow();
  const mode = info.mode! & 0o7777;
  const open = mode | OWNER_READ | (info.isDirectory ? OWNER_SEARCH : 0);
  if (open === mode || info.uid !== Deno.uid() || !(info.isFile || info.isDirectory)) return;
  if (!DESCRIPTORS) checkReal(dirname(path));
  chmodSync(name, open);
  unlocked.set(path, mode);
  relocking.defer(() => {
    unlocked.delete(path);
    const { ino, mode: modeNow } = infoNow();
    if (ino === info.ino && (modeNow! & 0o7777) === open) chmodSync(name, mode);
  });
}
