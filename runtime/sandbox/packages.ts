import { join } from "node:path";
import { infoAt } from "../shared/files/disk.ts";
import type { HomeFolders } from "../shared/home.ts";
import { isObject } from "../shared/json.ts";
import { LIMITS } from "../shared/limits.ts";
import { makePrivateFolder, readCached, writePrivateFile } from "../shared/private_file.ts";
import { idOf, sha256 } from "../shared/sha256.ts";
import type { Installation } from "./installation.ts";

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
  /** The JSR registry, if any package came from there. */
  jsr?: string;
}

interface Graph {
  modules: { specifier: string; error?: string }[];
  npmPackages?: Record<string, { name: string; registryUrl?: string; localPath?: string }>;
}

/** The packages that every tool's process needs. They are fetched on first use, and again if Deno's cache is cleared. */
export async function basePackages(install: Installation, home: HomeFolders): Promise<Packages> {
  const where = ["DENO_DIR", "XDG_CACHE_HOME", "HOME"].map((name) => Deno.env.get(name));
  const id = idOf(JSON.stringify([install.edition, where]));
  const record = join(home.cache, "packages", id, "packages.json");
  const cached = readCached(record) as Packages | undefined;
  if (isObject(cached) && Array.isArray(cached.paths) && arePresent(cached)) return cached;
  const packages = await fetchPackages(install, home, { id, lock: join(home.cache, "packages", id, "deno.lock") });
  writePrivateFile(record, JSON.stringify(packages));
  return packages;
}

/** The packages that a tool imports. Its lock file is state, not cache, so that the versions stay as first fetched. */
export function toolPackages(install: Installation, home: HomeFolders, file: string): Promise<Packages> {
  const lock = join(home.state, "locks", `${idOf(file)}.lock`);
  return fetchPackages(install, home, { id: idOf(`${install.edition} ${file}`), lock, file });
}

export function arePresent({ folder, lock, paths }: Packages): boolean {
  return [join(folder, "import_map.json"), lock, ...paths].every(infoAt);
}

/** `deno cache` only parses and downloads: it runs neither the tool nor any install script. */
async function fetchPackages(
  install: Installation,
  home: HomeFolders,
  { id, lock, file }: { id: string; lock: string; file?: string },
): Promise<Packages> {
  const folder = join(home.cache, "packages", id);
  const importMap = join(folder, "import_map.json");
  writePrivateFile(importMap, JSON.stringify({ imports: install.imports }));
  makePrivateFolder(join(lock, ".."));
  const jsr = Deno.env.get("JSR_URL") || undefined;
  const deno = (command: string, ...args: string[]) => runDeno(install.deno, folder, [command, "--no-config", ...args]);
  const options = [`--import-map=${importMap}`, `--lock=${lock}`, `--allow-import=${jsrHost(jsr)}`];
  await deno("cache", ...options, install.guest, install.imports.toolcrib, ...file ? [file] : []);
  const [cache, graph]: [{ denoDir: string }, Graph] = await Promise.all([
    deno("info", "--json").then(JSON.parse),
    deno("info", "--json", ...options, file ?? install.guest).then(JSON.parse),
  ]);
  const npm = Object.values(graph.npmPackages ?? {});
  const registries = npm.filter(({ registryUrl }) => registryUrl)
    .map(({ name, registryUrl }) => `${name.startsWith("@") ? `${name.split("/")[0]}:` : ""}registry=${registryUrl}\n`);
  writePrivateFile(join(folder, ".npmrc"), [...new Set(registries)].join(""));
  const usesJsr = graph.modules.some(({ specifier }) => /^https?:/.test(specifier));
  return {
    folder,
    lock,
    pins: sha256(infoAt(lock) ? Deno.readFileSync(lock) : ""),
    denoDir: Deno.realPathSync(cache.denoDir),
    paths: npm.flatMap(({ localPath }) => localPath ? [localPath] : []),
    jsr: usesJsr ? jsr ?? "" : undefined,
  };
}

/** The one host that modules may come from. */
export function jsrHost(url: string | undefined): string {
  return url ? new URL(url).host : "jsr.io";
}

async function runDeno(deno: string, cwd: string, args: string[]): Promise<string> {
  const abort = new AbortController();
  const timer = setTimeout(() => abort.abort(), LIMITS.fetchDependenciesMs);
  const env = { NO_COLOR: "1", DENO_NO_PACKAGE_JSON: "1", DENO_NO_UPDATE_CHECK: "1", DENO_NO_PROMPT: "1" };
  const output = await new Deno.Command(deno, { args, cwd, env, stdin: "null", signal: abort.signal }).output()
    .finally(() => clearTimeout(timer));
  if (output.success) return new TextDecoder().decode(output.stdout);
  const said = new TextDecoder().decode(output.stderr).replace(/^Download .*\n/gm, "").replace(/^error: /, "")
    .replace(/, run again with the --allow-import flag/, "; only npm: and jsr: packages can be imported").trim();
  throw new Error(
    `Its packages could not be fetched: ${abort.signal.aborted ? "it took too long." : said.slice(0, 2000)}`,
  );
}
