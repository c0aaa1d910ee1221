import { dirname, join } from "node:path";
import { infoAt } from "../shared/files/disk.ts";
import type { HomeFolders } from "../shared/home.ts";
import { isObject } from "../shared/json.ts";
import { readCached, writePrivateFile } from "../shared/private_file.ts";
import { idOf, sha256 } from "../shared/sha256.ts";
import type { Installation } from "./installation.ts";
import { PAYLOAD_PACKAGES, type ShippedTool } from "./payload.ts";

/** npm and JSR packages that have been fetched, and how a process with no network finds them again. */
export interface Packages {
  /** Holds the import map, and an .npmrc with registries but no credentials. It is the process's HOME. */
  folder: string;
  lock: string;
  /** A hash of the exact versions. */
  pins: string;
  denoDir: string;
  /** The npm packages' own folders. */
  paths: string[];
  /** The JSR registry, if any package came from there, and the files of Deno's cache that hold those packages. */
  jsr?: string;
  jsrFiles?: string[];
}

const NO_PINS = '{"version":"5"}\n';

/** The packages that every tool's process needs. They are fetched on first use, and again if Deno's cache is cleared. */
export async function basePackages(install: Installation, home: HomeFolders): Promise<Packages> {
  const where = ["DENO_DIR", "XDG_CACHE_HOME", "HOME"].map((name) => Deno.env.get(name));
  const folder = join(home.cache, "packages", idOf(JSON.stringify([install.edition, where])));
  const record = join(folder, "packages.json");
  const cached = readCached(record) as Packages | undefined;
  if (isObject(cached) && Array.isArray(cached.paths) && arePresent(cached)) return cached;
  const packages = install.shipped
    ? asShipped(install, folder, { lock: NO_PINS, npmrc: "", paths: [] })
    : await fetchInto(install, folder, join(folder, "deno.lock"));
  writePrivateFile(record, JSON.stringify(packages));
  return packages;
}

/** The packages that a tool imports. Its lock file is state, not cache, so that the versions stay as first fetched. */
export async function toolPackages(install: Installation, home: HomeFolders, file: string): Promise<Packages> {
  const folder = join(home.cache, "packages", idOf(`${install.edition} ${file}`));
  const shipped = install.shipped?.get(file)?.packages;
  if (shipped) return asShipped(install, folder, shipped);
  const lock = join(home.state, "locks", `${idOf(file)}.lock`);
  if (dirname(file) === install.toolFolders[0]) pinAsProject(lock, join(install.root, "deno.lock"));
  return await fetchInto(install, folder, lock, file);
}

export function arePresent({ folder, lock, paths }: Packages): boolean {
  return [join(folder, "import_map.json"), lock, ...paths].every(infoAt);
}

/** The one host that modules may come from. */
export function jsrHost(url: string | undefined): string {
  return url ? new URL(url).host : "jsr.io";
}

/** A built-in tool gets the versions that toolcrib was tested with. */
function pinAsProject(lock: string, projectLock: string): void {
  const [own, project] = [readCached(lock), readCached(projectLock)];
  if (!isObject(project)) return;
  const merged = (key: string) => ({ ...isObject(own) ? own[key] as object : {}, ...project[key] as object });
  const pins = { version: project.version, specifiers: merged("specifiers"), npm: merged("npm"), jsr: merged("jsr") };
  writePrivateFile(lock, JSON.stringify(pins));
}

async function fetchInto(install: Installation, folder: string, lock: string, file?: string): Promise<Packages> {
  writePrivateFile(join(folder, "import_map.json"), JSON.stringify({ imports: install.imports }));
  if (!infoAt(lock)) writePrivateFile(lock, NO_PINS);
  const { npmrc, ...fetched } = await (await import("./fetch_packages.ts")).fetchPackages(install, folder, lock, file);
  writePrivateFile(join(folder, ".npmrc"), npmrc);
  return { folder, lock, ...fetched };
}

function asShipped(install: Installation, folder: string, shipped: NonNullable<ShippedTool["packages"]>): Packages {
  const [lock, denoDir] = [join(folder, "deno.lock"), join(install.root, PAYLOAD_PACKAGES)];
  writePrivateFile(lock, shipped.lock);
  writePrivateFile(join(folder, ".npmrc"), shipped.npmrc);
  writePrivateFile(join(folder, "import_map.json"), JSON.stringify({ imports: install.imports }));
  const paths = shipped.paths.map((path) => join(denoDir, path));
  return { folder, lock, pins: sha256(shipped.lock), denoDir, paths, jsr: shipped.jsr };
}
