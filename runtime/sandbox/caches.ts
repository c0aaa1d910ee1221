// The folders that processes need in toolcrib's cache, from their making to their removal. Each tool has a Deno cache,
// and a cache folder of its own for each workspace and token.
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { infoAt, targetInfoAt } from "../core/files/disk.ts";
import { LIMITS } from "../core/limits.ts";
import { HAS_FREE_LINKS } from "../core/platform.ts";
import { idOf } from "../core/sha256.ts";
import { makePrivateFolder, writePrivateFile } from "../state/private_file.ts";
import { type Confinement, V8_FLAGS } from "./confinement.ts";
import type { Installation } from "./installation.ts";
import { runDeno } from "./run_deno.ts";

/** The parts of Deno's cache that hold packages. */
export const PACKAGE_FOLDERS = ["npm", "remote"];

const WARM_MS = 10_000;
/** The files of a Deno cache that hold parsed and compiled code. */
const DATABASE = /^(dep_analysis|v8_code)_cache.*(?<!-shm)$/;

const HOUR_MS = 3_600_000;
const DAY_MS = 24 * HOUR_MS;

/** The parts of the cache that are trimmed. Each entry in them can be made again. */
const TRIMMED_FOLDERS = [
  "tools",
  "packages/compiled",
  "packages/masked",
  "packages/roots",
  "scripts",
  "sources",
  "projects",
];

/** Each tool has its own Deno cache, so that it shares neither web storage nor compiled code with another. */
export function denoDirOf({ packages, code }: Confinement): string {
  return code.denoDir ?? join(packages.folder, "..", "compiled", idOf(`${packages.denoDir}\n${code.files[0]}`));
}

/**
 * The cache that a process is started with. Without links, the tools that have packages use the cache that holds those.
 * Such a system has no wall, so only a tool with programs can write there, and it could write to any other cache too.
 */
export function denoDirInUse(confinement: Confinement): string {
  const { packages } = confinement;
  return HAS_FREE_LINKS || packages.paths.length === 0 ? denoDirOf(confinement) : packages.denoDir;
}

/** The path of a Deno cache within toolcrib's `cache`. */
export function denoDirIn(cache: string, name: string): string {
  return join(cache, "packages", "compiled", name);
}

/**
 * Adds a `warmCache` in `folder` to an installation whose guest is a bundle, if one can be made. With an empty cache,
 * Deno spends two thirds of a tool's start on compiling the guest and zod. So that is done once, with no tool's code in
 * the process, and each tool's own cache starts as a copy of the result.
 */
export async function withWarmCache(install: Installation, folder: string): Promise<Installation> {
  if (!infoAt(folder)) await compileGuest(install, folder);
  return infoAt(folder) ? { ...install, warmCache: folder } : install;
}

async function compileGuest({ deno, guest }: Installation, folder: string): Promise<void> {
  const modules = [join(dirname(guest), "toolcrib.js"), guest].map((file) => pathToFileURL(file));
  const code = modules.map((url) => `import ${JSON.stringify(url)};`).join("");
  const args = ["run", "--no-config", "--no-lock", V8_FLAGS, `data:text/javascript,${encodeURIComponent(code)}`];
  let draft: string | undefined;
  try {
    draft = tempFolderBeside(folder);
    await runDeno(deno, draft, args, WARM_MS, { DENO_DIR: draft });
    Deno.renameSync(draft, folder);
  } catch {
    if (draft) await Deno.remove(draft, { recursive: true }).catch(() => {});
  }
}

/** Makes this tool's Deno cache if it is missing, with links to the shared packages. */
export function makeDenoDir(confinement: Confinement): void {
  const folder = denoDirOf(confinement);
  const { install: { warmCache }, packages } = confinement;
  if (warmCache && !infoAt(folder)) copyDatabases(warmCache, folder);
  makePrivateFolder(folder);
  if (!HAS_FREE_LINKS) return;
  for (const name of PACKAGE_FOLDERS.filter((name) => !infoAt(join(folder, name)))) {
    try {
      Deno.symlinkSync(join(packages.denoDir, name), join(folder, name));
    } catch (error) {
      if (!(error instanceof Deno.errors.AlreadyExists)) throw error;
    }
  }
}

/** The copy appears whole or not at all, since another host may be starting the same tool. A failure costs only time. */
function copyDatabases(from: string, to: string): void {
  const draft = tempFolderBeside(to);
  try {
    for (const { name } of Deno.readDirSync(from)) {
      if (DATABASE.test(name)) Deno.copyFileSync(join(from, name), join(draft, name));
    }
    Deno.renameSync(draft, to);
  } catch {
    Deno.removeSync(draft, { recursive: true });
  }
}

function tempFolderBeside(folder: string): string {
  makePrivateFolder(dirname(folder));
  return Deno.makeTempDirSync({ dir: dirname(folder) });
}

/** Marks a folder as just used, so that `trimCache` removes it last. */
export function markUsed(folder: string): void {
  try {
    Deno.utimeSync(folder, new Date(), new Date());
  } catch {
    // A missing folder is made again when a process next needs it.
  }
}

/** Removes entries that have long been unused, and then the oldest until the rest fits. It runs once an hour at most. */
export async function trimCache(cache: string, maxBytes: number = LIMITS.cacheBytes, now = Date.now()): Promise<void> {
  const stamp = join(cache, "trimmed");
  if (Math.abs(now - usedAt(stamp)) < HOUR_MS) return;
  writePrivateFile(stamp, "");
  const entries = await Promise.all(TRIMMED_FOLDERS.map((place) => entriesOf(join(cache, place))));
  const newestFirst = entries.flat().map((path) => ({ path, age: now - usedAt(path) })).sort((a, b) => a.age - b.age);
  let bytes = 0;
  for (const { path, age } of newestFirst) {
    const isOld = age > LIMITS.cacheDays * DAY_MS;
    if (!isOld && bytes <= maxBytes) bytes += await sizeOf(path);
    // A call that is still running may be using a recent one.
    if (isOld || (bytes > maxBytes && age > HOUR_MS)) await remove(path);
  }
}

function usedAt(path: string): number {
  return targetInfoAt(path)?.mtime?.getTime() ?? 0;
}

async function entriesOf(folder: string): Promise<string[]> {
  const entries = await Array.fromAsync(Deno.readDir(folder)).catch(() => []);
  return entries.map(({ name }) => join(folder, name));
}

export async function sizeOf(path: string): Promise<number> {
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
    await makeWritable(path);
    await Deno.remove(path, { recursive: true }).catch(() => {});
  }
}

/** Some programs, such as Go, make their caches read-only. */
async function makeWritable(path: string): Promise<void> {
  if (!(await Deno.lstat(path).catch(() => undefined))?.isDirectory) return;
  await Deno.chmod(path, 0o700).catch(() => {});
  for (const inner of await entriesOf(path)) await makeWritable(inner);
}
