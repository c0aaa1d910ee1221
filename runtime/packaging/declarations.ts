import { createHash } from "node:crypto";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import project from "../../deno.json" with { type: "json" };
import { isObject } from "../core/json.ts";
import { type Installation, UNBUNDLED_LIBRARIES } from "../sandbox/installation.ts";
import { runDeno } from "../sandbox/run_deno.ts";
import { homeFolders } from "../state/home.ts";
import { readCached, writePrivateFile } from "../state/private_file.ts";

export interface Declarations {
  /** The text of each `.d.ts` file, by its path from the checkout. */
  texts: Record<string, string>;
  /** The folder of the zod package, which ships its own declarations. */
  zod: string;
}

interface Graph {
  modules: { specifier: string; local?: string }[];
  npmPackages: Record<string, { localPath: string }>;
}

/** Emitting declarations takes longer than the rest of a build, so they are cached until a source changes. */
export async function declarationsFor(
  install: Installation,
  sources: string[],
  scratch: string,
): Promise<Declarations> {
  const { root, deno, imports } = install;
  const entry = join(scratch, "declared.ts");
  const urls = sources.map((source) => pathToFileURL(join(root, source)).href);
  Deno.writeTextFileSync(entry, urls.map((url) => `import ${JSON.stringify(url)};\n`).join(""));
  const graphJson = await runDeno(
    deno,
    root,
    ["info", "--json", `--config=${join(root, "deno.json")}`, entry],
    Infinity,
  );
  const { modules, npmPackages }: Graph = JSON.parse(graphJson);

  const hash = createHash("sha256").update(JSON.stringify([Deno.version, project, Object.keys(npmPackages).sort()]));
  for (const file of modules.flatMap(({ local }) => local ?? []).sort()) hash.update(Deno.readFileSync(file));
  const key = hash.digest("hex");
  const zod = npmPackages[imports.zod.replace("npm:", "")].localPath;
  const cached = attempt(() => readCached(cacheFile()));
  if (isObject(cached) && cached.key === key) return { texts: cached.texts as Declarations["texts"], zod };
  const texts = await emit(install, sources, scratch);
  attempt(() => writePrivateFile(cacheFile(), JSON.stringify({ key, texts })));
  return { texts, zod };
}

async function emit(
  { root, deno, imports }: Installation,
  sources: string[],
  scratch: string,
): Promise<Declarations["texts"]> {
  const folder = join(scratch, "declarations");
  const config = join(scratch, "declarations.json");
  // `deno task check` has checked the types, and doing so again takes a third of the time.
  const compilerOptions = { ...project.compilerOptions, noCheck: true };
  Deno.writeTextFileSync(
    config,
    JSON.stringify({
      imports,
      scopes: withoutLibraryPackages(imports, scratch),
      compilerOptions,
      nodeModulesDir: "none",
    }),
  );
  Deno.copyFileSync(join(root, "deno.lock"), join(scratch, "deno.lock"));
  const args = ["transpile", "--quiet", "--declaration", `--config=${config}`, `--outdir=${folder}`, ...sources];
  await runDeno(deno, root, args, Infinity);
  const files = readdirSync(folder, { recursive: true, encoding: "utf8" }).filter((file) => file.endsWith(".d.ts"));
  return Object.fromEntries(files.map((file) => [file, Deno.readTextFileSync(join(folder, file))]));
}

/**
 * Import map scopes that give the unbundled libraries an empty module for each package. No public type names those
 * packages, and one of them brings an old copy of Node's types that clashes with Deno's.
 */
function withoutLibraryPackages(imports: Installation["imports"], scratch: string): Record<string, object> {
  const empty = pathToFileURL(join(scratch, "empty.js"));
  Deno.writeTextFileSync(empty, "");
  const packages = Object.values(project.imports).filter((specifier) => specifier.startsWith("npm:"));
  const scope = Object.fromEntries(packages.map((specifier) => [specifier, empty]));
  return Object.fromEntries(UNBUNDLED_LIBRARIES.map((name) => [new URL(".", imports[`toolcrib/${name}`]), scope]));
}

function cacheFile(): string {
  return join(homeFolders().cache, "declarations.json");
}

/** The cache is optional, so that a build works without a writable home folder. */
function attempt<T>(action: () => T): T | undefined {
  try {
    return action();
  } catch {
    return undefined;
  }
}
