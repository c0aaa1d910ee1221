import { dirname, join } from "node:path";
import { leadsToFolder } from "../shared/files/disk.ts";
import { messageOf } from "../shared/result.ts";
import { sha256 } from "../shared/sha256.ts";
import type { Installation } from "./installation.ts";
import { jsrHost, type Packages } from "./packages.ts";
import { runDeno } from "./run_deno.ts";

interface Graph {
  modules: { specifier: string; local?: string; npmPackage?: string }[];
  npmPackages?: Record<string, { name: string; dependencies: string[]; registryUrl?: string; localPath?: string }>;
}

/** `deno cache` only parses and downloads: it runs neither the tool nor any install script. */
export async function fetchPackages(
  install: Installation,
  folder: string,
  lock: string,
  file?: string,
): Promise<Omit<Packages, "folder" | "lock"> & { npmrc: string }> {
  const jsr = Deno.env.get("JSR_URL") || undefined;
  const deno = (command: string, ...args: string[]) =>
    runDeno(install.deno, folder, [command, "--no-config", ...args]).catch(unfetched);
  const options = [
    `--import-map=${join(folder, "import_map.json")}`,
    `--lock=${lock}`,
    `--allow-import=${jsrHost(jsr)}`,
  ];
  const libraries = Object.values(install.imports).filter((url) => url.startsWith("file:"));
  await deno("cache", ...options, install.guest, ...libraries, ...file ? [file] : []);
  const [cache, graph]: [{ denoDir: string }, Graph] = await Promise.all([
    deno("info", "--json").then(JSON.parse),
    deno("info", "--json", ...options, file ?? install.guest).then(JSON.parse),
  ]);
  // The graph lists all that the lock file pins, used or not.
  const used = new Set(graph.modules.flatMap(({ npmPackage }) => npmPackage ?? []));
  for (const id of used) for (const other of graph.npmPackages?.[id]?.dependencies ?? []) used.add(other);
  const registries = Object.values(graph.npmPackages ?? {}).filter(({ registryUrl }) => registryUrl)
    .map(({ name, registryUrl }) => `${name.startsWith("@") ? `${name.split("/")[0]}:` : ""}registry=${registryUrl}\n`);
  const remote = graph.modules.filter(({ specifier }) => /^https?:/.test(specifier));
  return {
    npmrc: [...new Set(registries)].join(""),
    pins: sha256([...used, ...remote.map(({ specifier }) => specifier)].sort().join("\n")),
    denoDir: Deno.realPathSync(cache.denoDir),
    // A package for another platform is pinned, but not fetched.
    paths: [...used].flatMap((id) => graph.npmPackages?.[id]?.localPath ?? []).filter(leadsToFolder),
    ...remote.length > 0 && { jsr: jsr ?? "", jsrFiles: [...new Set(remote.flatMap(cacheFilesOf))] },
  };
}

/** A JSR module's own file and its package's two indexes. Deno names each by the hash of its URL's path. */
function cacheFilesOf({ specifier, local }: Graph["modules"][number]): string[] {
  const [, name, version] = /^(.*\/@[^/]+\/[^/]+)\/([^/]+)\//.exec(new URL(specifier).pathname) ?? [];
  const indexes = [`${name}/meta.json`, `${name}/${version}_meta.json`];
  return local ? [local, ...indexes.map((path) => join(dirname(local), sha256(path)))] : [];
}

function unfetched(error: unknown): never {
  const why = messageOf(error).replace(
    /, run again with the --allow-import flag/,
    "; only npm: and jsr: packages can be imported",
  );
  throw new Error(`Its packages could not be fetched: ${why}`);
}
