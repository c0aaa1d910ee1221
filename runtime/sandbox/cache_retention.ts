// Each tool has a cache folder for each workspace and token, and a cache of Deno's. Nothing else would ever remove them.
import { join } from "node:path";
import { targetInfoAt } from "../core/files/disk.ts";
import { LIMITS } from "../core/limits.ts";
import { writePrivateFile } from "../state/private_file.ts";

const HOUR_MS = 3_600_000;
const DAY_MS = 24 * HOUR_MS;

/** The folders of the cache whose entries can each be made again. */
const PLACES = ["tools", "packages/compiled", "packages/masked", "scripts"];

/** Says that a folder is in use, so that it is among the last to go. */
export function markUsed(folder: string): void {
  try {
    Deno.utimeSync(folder, new Date(), new Date());
  } catch {
    // It is made again when a process next needs it.
  }
}

/** Once an hour at most, removes what has not been used for long, and then the oldest until the rest fits. */
export async function trimCache(cache: string, mostBytes: number = LIMITS.cacheBytes, now = Date.now()): Promise<void> {
  const stamp = join(cache, "trimmed");
  if (Math.abs(now - usedAt(stamp)) < HOUR_MS) return;
  writePrivateFile(stamp, "");
  const entries = await Promise.all(PLACES.map((place) => entriesOf(join(cache, place))));
  const newestFirst = entries.flat().map((path) => ({ path, age: now - usedAt(path) })).sort((a, b) => a.age - b.age);
  let bytes = 0;
  for (const { path, age } of newestFirst) {
    const isOld = age > LIMITS.cacheDays * DAY_MS;
    if (!isOld && bytes <= mostBytes) bytes += await sizeOf(path);
    // A call that is still running may be using a recent one.
    if (isOld || (bytes > mostBytes && age > HOUR_MS)) await remove(path);
  }
}

function usedAt(path: string): number {
  return targetInfoAt(path)?.mtime?.getTime() ?? 0;
}

async function entriesOf(folder: string): Promise<string[]> {
  const entries = await Array.fromAsync(Deno.readDir(folder)).catch(() => []);
  return entries.map(({ name }) => join(folder, name));
}

async function sizeOf(path: string): Promise<number> {
  const info = await Deno.lstat(path).catch(() => undefined);
  if (!info?.isDirectory) return info?.size ?? 0;
  let bytes = 0;
  for (const inner of await entriesOf(path)) bytes += await sizeOf(inner);
  return bytes;
}

async function remove(path: string): Promise<void> {
  try {
    await Deno.remove(path, { recursive: true });
  } catch {
    await unlock(path);
    await Deno.remove(path, { recursive: true }).catch(() => {});
  }
}

/** Some programs, such as Go, make their caches read-only. */
async function unlock(path: string): Promise<void> {
  if (!(await Deno.lstat(path).catch(() => undefined))?.isDirectory) return;
  await Deno.chmod(path, 0o700).catch(() => {});
  for (const inner of await entriesOf(path)) await unlock(inner);
}
