import { dirname, join, relative, sep } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { leadsToFolder } from "../core/files/disk.ts";
import { messageOf } from "../core/result.ts";
import { sha256 } from "../core/sha256.ts";
import { removeIfThere, writePrivateFile } from "../state/private_file.ts";
import { BUNDLED_LIBRARIES, type Installation } from "./installation.ts";
import { jsrHost, runDeno } from "./run_deno.ts";
import { readSources } from "./sources.ts";

export interface FetchedPackages {
  /** A hash of the exact versions. */
  pins: string;
  denoDir: string;
  /** The npm packages' own folders. */
  paths: string[];
  /** The JSR registry, if any package came from there, and the files of Deno's cache that hold those packages. */
  jsr?: string;
  jsrFiles?: string[];
}

interface Dependency {
  /** As it was written. */
  specifier: string;
  code?: { specifier?: string };
  type?: { specifier?: string };
  isDynamic?: boolean;
}

interface Graph {
  modules: { specifier: string; local?: string; npmPackage?: string; dependencies?: Dependency[] }[];
  npmPackages?: Record<string, { name: string; dependencies: string[]; registryUrl?: string; localPath?: string }>;
}

/**
 * `deno cache` only parses and downloads: it runs neither the tool nor any install script. But it runs unconfined, and
 * quotes what it cannot parse. So it never gets the tool itself, only a list of the packages that the tool imports.
 */
export async function fetchPackages(
  install: Installation,
  folder: string,
  lock: string,
  file?: string,
): Promise<FetchedPackages & { npmrc: string }> {
  const jsr = Deno.env.get("JSR_URL") || undefined;
  const deno = (command: string, ...args: string[]) =>
    runDeno(install.deno, folder, [command, "--no-config", ...args]).catch(unfetched);
  const scratch = join(folder, `fetch-${crypto.randomUUID()}`);
  const [importMap, packageList] = ["import_map.json", "packages.js"].map((name) => join(scratch, name));
  const options = [
    `--import-map=${importMap}`,
    `--lock=${lock}`,
    `--allow-import=${jsrHost(jsr)}`,
  ];
  const libraries = ["toolcrib", ...BUNDLED_LIBRARIES.map((name) => `toolcrib/${name}`)].map((name) =>
    install.imports[name]
  );
  const readGraph = (): Promise<Graph> =>
    deno("info", "--json", ...options, pathToFileURL(file ?? install.guest).href).then(JSON.parse);
  let cache: { denoDir: string }, graph: Graph;
  try {
    writePrivateFile(importMap, JSON.stringify({ imports: importsWithin(install, file, join(scratch, "nothing")) }));
    writePrivateFile(packageList, file ? packageImportsOf(await readGraph()) : "");
    await deno("cache", ...options, install.guest, ...libraries, packageList);
    [cache, graph] = await Promise.all([deno("info", "--json").then(JSON.parse), readGraph()]);
  } finally {
    removeIfThere(scratch);
  }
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

/** A module that imports just the packages that a tool's own files do. `scratch` is a folder that it may fill. */
export async function ownPackageImports(install: Installation, scratch: string, file: string): Promise<string> {
  const importMap = join(scratch, "import_map.json");
  writePrivateFile(importMap, JSON.stringify({ imports: importsWithin(install, file, join(scratch, "nothing")) }));
  const allowed = `--allow-import=${jsrHost(Deno.env.get("JSR_URL") || undefined)}`;
  const options = ["--json", "--no-config", "--no-lock", `--import-map=${importMap}`, allowed];
  const json = await runDeno(install.deno, scratch, ["info", ...options, pathToFileURL(file).href]).catch(unfetched);
  const { files } = readSources(file);
  const isOwn = (url: string) => url.startsWith("file:") && files.includes(fileURLToPath(url));
  // A built toolcrib has zod in its bundle, and the pins must be the same for every toolcrib.
  const isPackage = ({ specifier }: Dependency) => !/^zod(\/v4)?$/.test(specifier);
  const modules = (JSON.parse(json) as Graph).modules.filter(({ specifier }) => isOwn(specifier))
    .map((module) => ({ ...module, dependencies: module.dependencies?.filter(isPackage) }));
  return packageImportsOf({ modules });
}

/** An import map that sends every file except the tool's own and toolcrib's to a folder that does not exist. */
function importsWithin(install: Installation, file: string | undefined, nowhere: string): Record<string, string> {
  const files = file ? readSources(file).files : [];
  const allowed = [
    ...files.flatMap((path) => spellingsOf(path, files[0])),
    ...install.runtime.flatMap((folder) => spellingsOf(folder, install.guest)).map((url) => `${url}/`),
  ];
  return {
    ...install.imports,
    "file:///": `${pathToFileURL(nowhere).href}/`,
    ...Object.fromEntries(allowed.map((url) => [url, url])),
  };
}

/** Both URLs of `path`. An import map compares them as text, and Node encodes characters that a relative import does not. */
function spellingsOf(path: string, importer: string): string[] {
  const steps = relative(dirname(importer), path).replaceAll(sep, "/");
  const asImported = new URL(`./${steps.replace(/[%#?\\]/g, encodeURIComponent)}`, pathToFileURL(importer));
  return [pathToFileURL(path), asImported].map(({ href }) => href.replace(/\/$/, ""));
}

/** A module that imports just what the local modules of a graph import from elsewhere. */
function packageImportsOf({ modules }: Graph): string {
  const isRemote = (specifier: string) => /^(npm|jsr|https?):/.test(specifier);
  const dependencies = modules.filter(({ specifier }) => !isRemote(specifier)).flatMap((one) => one.dependencies ?? []);
  return dependencies.flatMap(({ code, type, isDynamic }) => {
    const specifiers = [code?.specifier ?? "", type?.specifier ?? ""].filter(isRemote);
    const literals = specifiers.map((specifier) => JSON.stringify(specifier));
    return literals.map((literal) => isDynamic ? `import(${literal});\n` : `import ${literal};\n`);
  }).join("");
}

/** A JSR module's own file and its package's two indexes. Deno names each by the hash of its URL's path. */
function cacheFilesOf({ specifier, local }: Graph["modules"][number]): string[] {
  const [, name, version] = /^(.*\/@[^/]+\/[^/]+)\/([^/]+)\//.exec(new URL(specifier).pathname) ?? [];
  const indexes = [`${name}/meta.json`, `${name}/${version}_meta.json`];
  return local ? [local, ...indexes.map((path) => join(dirname(local), sha256(path)))] : [];
}

export function unfetched(error: unknown): never {
  const why = messageOf(error).replace(
    /, run again with the --allow-import flag/,
    "; only npm: and jsr: packages can be imported",
  );
  throw new Error(`Its packages could not be fetched: ${why}`);
}
