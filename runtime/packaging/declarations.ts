import { createHash } from "node:crypto";
import { cpSync, readdirSync } from "node:fs";
import { dirname, join } from "node:path";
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

/** The files of the unbundled libraries that declare public types. */
const PUBLIC_FILES = [
  ...UNBUNDLED_LIBRARIES.map((name) => join("sdk", name, "mod.ts")),
  join("sdk", "formats", "document.ts"),
  join("sdk", "web", "dom.ts"),
];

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

async function emit({ root, deno }: Installation, sources: string[], scratch: string): Promise<Declarations["texts"]> {
  const copy = join(scratch, "sources");
  const folder = join(scratch, "declarations");
  cpSync(join(root, "runtime"), join(copy, "runtime"), { recursive: true, filter: (path) => !isLibraryPart(path) });
  Deno.copyFileSync(join(root, "deno.lock"), join(copy, "deno.lock"));
  // `deno task check` has checked the types, and doing so again takes a third of the time.
  const compilerOptions = { ...project.compilerOptions, noCheck: true };
  // The unbundled libraries import "toolcrib" by its name, as a tool does.
  const config = { compilerOptions, nodeModulesDir: "none", imports: { toolcrib: project.imports.toolcrib } };
  Deno.writeTextFileSync(join(copy, "deno.json"), JSON.stringify(config));
  await runDeno(deno, copy, ["transpile", "--quiet", "--declaration", `--outdir=${folder}`, ...sources], Infinity);
  const files = readdirSync(folder, { recursive: true, encoding: "utf8" }).filter((file) => file.endsWith(".d.ts"));
  return Object.fromEntries(files.map((file) => [file, Deno.readTextFileSync(join(folder, file))]));
}

/**
 * Whether a file is an inner one of an unbundled library. No public type needs those files, and their packages bring
 * types that clash with Deno's.
 */
function isLibraryPart(path: string): boolean {
  const isInLibrary = UNBUNDLED_LIBRARIES.some((name) => dirname(path).endsWith(join("sdk", name)));
  return isInLibrary && !PUBLIC_FILES.some((file) => path.endsWith(file));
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
