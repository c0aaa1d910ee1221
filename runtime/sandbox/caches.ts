// With an empty cache, Deno spends two thirds of a tool's start on parsing and compiling the guest and zod. So that is
// done once, with no tool's code in the process, and each tool's own cache starts as a copy of the result.
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { infoAt, targetInfoAt } from "../core/files/disk.ts";
import { LIMITS } from "../core/limits.ts";
import { idOf } from "../core/sha256.ts";
import { makePrivateFolder, writePrivateFile } from "../state/private_file.ts";
import { type Confinement, V8_FLAGS } from "./confinement.ts";
import type { Installation } from "./installation.ts";
import { runDeno } from "./run_deno.ts";

/** The parts of Deno's cache that hold packages. */
export const PACKAGE_FOLDERS = ["npm", "remote"];

const WARM_MS = 10_000;
const DATABASE = /^(dep_analysis|v8_code)_cache.*(?<!-shm)$/;

/** Each tool has a cache of Deno's to itself, so that it shares neither web storage nor compiled code with another. */
export function denoDirOf({ packages, code }: Confinement): string {
  return code.denoDir ?? join(packages.folder, "..", "compiled", idOf(`${packages.denoDir}\n${code.files[0]}`));
}

/** The place for one of Deno's caches within toolcrib's own. */
export function denoDirIn(cache: string, name: string): string {
  return join(cache, "packages", "compiled", name);
}

/** `install`, whose guest is a bundle, with a cache to copy in `folder`; as it is, if none can be made. */
export async function withWarmCache(install: Installation, folder: string): Promise<Installation> {
  if (!infoAt(folder)) {
    const modules = [join(dirname(install.guest), "toolcrib.js"), install.guest].map((file) => pathToFileURL(file));
    const code = modules.map((url) => `import ${JSON.stringify(url)};`).join("");
    const args = ["run", "--no-config", "--no-lock", V8_FLAGS, `data:text/javascript,${encodeURIComponent(code)}`];
    let draft: string | undefined;
    try {
      draft = draftOf(folder);
      await runDeno(install.deno, draft, args, WARM_MS, { DENO_DIR: draft });
      Deno.renameSync(draft, folder);
    } catch {
      if (draft) await Deno.remove(draft, { recursive: true }).catch(() => {});
    }
  }
  return infoAt(folder) ? { ...install, warmCache: folder } : install;
}

/** Makes the cache that Deno is given for this tool, unless it is there. */
export function makeDenoDir(confinement: Confinement): void {
  const folder = denoDirOf(confinement);
  const { install: { warmCache }, packages } = confinement;
  if (warmCache && !infoAt(folder)) copyDatabases(warmCache, folder);
  makePrivateFolder(folder);
  for (const name of PACKAGE_FOLDERS.filter((name) => !infoAt(join(folder, name)))) {
    try {
      Deno.symlinkSync(join(packages.denoDir, name), join(folder, name), { type: "junction" });
    } catch (error) {
      if (!(error instanceof Deno.errors.AlreadyExists)) throw error;
    }
  }
}

/** All or nothing, since another host may be starting the same tool. Failing costs only time. */
function copyDatabases(from: string, to: string): void {
  const draft = draftOf(to);
  try {
    for (const { name } of Deno.readDirSync(from)) {
      if (DATABASE.test(name)) Deno.copyFileSync(join(from, name), join(draft, name));
    }
    Deno.renameSync(draft, to);
  } catch {
    Deno.removeSync(draft, { recursive: true });
  }
}

function draftOf(folder: string): string {
  makePrivateFolder(dirname(folder));
  return Deno.makeTempDirSync({ dir: dirname(folder) });
}

// Each tool has a cache folder for each workspace and token, and a cache of Deno's. Nothing else would ever remove them.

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
