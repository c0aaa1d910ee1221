import { dirname, join } from "node:path";
import { infoAt } from "../core/files/disk.ts";
import { isObject } from "../core/json.ts";
import { idOf, sha256 } from "../core/sha256.ts";
import type { HomeFolders } from "../state/home.ts";
import { readCached, writePrivateFile } from "../state/private_file.ts";
import type { FetchedPackages } from "./fetch_packages.ts";
import type { Installation } from "./installation.ts";
import { PAYLOAD_PACKAGES, type ShippedPackages } from "./payload.ts";
import { readSources } from "./sources.ts";

/** npm and JSR packages that have been fetched, and how a process with no network finds them again. */
export interface Packages extends FetchedPackages {
  /** Holds the import map, and an .npmrc with registries but no credentials. It is the process's HOME. */
  folder: string;
  lock: string;
}

const NO_PINS = '{"version":"5"}\n';

/** The packages that every tool's process needs. They are fetched on first use, and again if Deno's cache is cleared. */
export function basePackages(install: Installation, home: HomeFolders): Promise<Packages> {
  const where = ["DENO_DIR", "XDG_CACHE_HOME", "HOME"].map((name) => Deno.env.get(name));
  const folder = join(home.cache, "packages", idOf(JSON.stringify([install.buildId, where])));
  return recorded(
    join(folder, "packages.json"),
    () =>
      install.shipped
        ? asShipped(install, folder, { lock: NO_PINS, npmrc: "", paths: [] })
        : fetchInto(install, folder, join(folder, "deno.lock")),
  );
}

/**
 * The packages that a tool imports. Its lock file is state, not cache, so that the versions stay as first fetched.
 * If the `hash` of its sources is given, the result is cached under it.
 */
export function toolPackages(install: Installation, home: HomeFolders, file: string, hash?: string): Promise<Packages> {
  const folder = join(home.cache, "packages", idOf(`${install.buildId} ${file}`));
  const find = () => {
    const shipped = install.shipped?.get(file)?.packages;
    if (shipped) return asShipped(install, folder, shipped);
    const { hasOwnPackages, libraries } = readSources(file);
    const { libraryPackages } = install;
    if (!hasOwnPackages && libraryPackages) {
      return asShipped(install, folder, unionOf(libraries.map((name) => libraryPackages[name])));
    }
    const lock = toolLockOf(home, file);
    if (!hasOwnPackages || dirname(file) === install.toolFolders[0]) {
      pinAsProject(lock, join(install.root, "deno.lock"));
    }
    return fetchInto(install, folder, lock, file);
  };
  return hash ? recorded(join(folder, `${hash}.json`), find) : Promise.try(find);
}

/** The Deno lock file of a tool's process. */
export function toolLockOf(home: HomeFolders, file: string): string {
  return join(home.state, "locks", `${idOf(file)}.lock`);
}

/** Fetches the packages of the library whose entry is `file`, for a build to copy. */
export function fetchLibraryPackages(install: Installation, home: HomeFolders, file: string): Promise<Packages> {
  const folder = join(home.cache, "packages", idOf(`${install.buildId} ${file}`));
  const lock = join(folder, "deno.lock");
  pinAsProject(lock, join(install.root, "deno.lock"));
  return fetchInto(install, folder, lock, file);
}

/** The libraries' lock files are parts of the same one, so they cannot disagree. */
function unionOf(all: ShippedPackages[]): ShippedPackages {
  const locks = all.map(({ lock }) => JSON.parse(lock));
  const merged = (key: string) => Object.assign({}, ...locks.map((lock) => lock[key]));
  return {
    lock: JSON.stringify({ ...JSON.parse(NO_PINS), specifiers: merged("specifiers"), npm: merged("npm") }),
    npmrc: [...new Set(all.map(({ npmrc }) => npmrc))].join(""),
    paths: [...new Set(all.flatMap(({ paths }) => paths))],
  };
}

async function recorded(record: string, find: () => Packages | Promise<Packages>): Promise<Packages> {
  const cached = readCached(record) as Packages | undefined;
  if (isObject(cached) && Array.isArray(cached.paths) && arePresent(cached)) return cached;
  const packages = await find();
  writePrivateFile(record, JSON.stringify(packages));
  return packages;
}

/** A damaged import map or lock file counts as missing, so that it is written again. */
export function arePresent({ folder, lock, paths }: Packages): boolean {
  return [join(folder, "import_map.json"), lock].map(readCached).every(isObject) && paths.every(infoAt);
}

/** Built-in tools and libraries get the versions that toolcrib was tested with. */
function pinAsProject(lock: string, projectLock: string): void {
  const [own, project] = [readCached(lock), readCached(projectLock)];
  if (!isObject(project)) return;
  const merged = (key: string) => ({ ...isObject(own) ? own[key] as object : {}, ...project[key] as object });
  const pins = { version: project.version, specifiers: merged("specifiers"), npm: merged("npm"), jsr: merged("jsr") };
  writePrivateFile(lock, JSON.stringify(pins));
}

async function fetchInto(install: Installation, folder: string, lock: string, file?: string): Promise<Packages> {
  writePrivateFile(join(folder, "import_map.json"), JSON.stringify({ imports: install.imports }));
  if (!isObject(readCached(lock))) writePrivateFile(lock, NO_PINS);
  const { npmrc, ...fetched } = await (await import("./fetch_packages.ts")).fetchPackages(install, folder, lock, file);
  writePrivateFile(join(folder, ".npmrc"), npmrc);
  return { folder, lock, ...fetched };
}

function asShipped(install: Installation, folder: string, shipped: ShippedPackages): Packages {
  const [lock, denoDir] = [join(folder, "deno.lock"), join(install.root, PAYLOAD_PACKAGES)];
  writePrivateFile(lock, shipped.lock);
  writePrivateFile(join(folder, ".npmrc"), shipped.npmrc);
  writePrivateFile(join(folder, "import_map.json"), JSON.stringify({ imports: install.imports }));
  const paths = shipped.paths.map((path) => join(denoDir, path));
  return { folder, lock, pins: sha256(shipped.lock), denoDir, paths, jsr: shipped.jsr };
}
