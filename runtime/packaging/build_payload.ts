import { createHash } from "node:crypto";
import { basename, join } from "node:path";
import { pathToFileURL } from "node:url";
import { WASM_NAME, wasmFile } from "../catalog/project/project.ts";
import { filesBeneath } from "../core/files/disk.ts";
import { ASSET_FOLDER, buildAssets } from "../frontends/console/assets.ts";
import { loadPolicy } from "../policy/load.ts";
import { isPresetName } from "../policy/policy.ts";
import { bundleEntries, bundleGuest } from "../sandbox/bundle.ts";
import { fromPayload, type Installation, installation } from "../sandbox/installation.ts";
import { type Payload, PAYLOAD_FILE } from "../sandbox/payload.ts";
import { runDeno } from "../sandbox/run_deno.ts";
import { retarget } from "./retarget.ts";
import { NODE_FOLDER, shipNodeLibrary } from "./ship_node_library.ts";
import { copyTools, describeTools, shipLibraries } from "./ship_tools.ts";
import { shipTypes } from "./ship_types.ts";
import { denoFileFor, fetchDeno, isThisPlatform, type Target } from "./target.ts";

/** The tool folders and the policy to build into the payload. */
export interface BakeOptions {
  tools: string[];
  /** A file, or a preset's name. */
  policy?: string;
}

export interface BuiltPayload {
  id: string;
  folder: string;
  /** Relative to `folder`, with `/`. */
  files: string[];
}

/** Every file of a payload gets this modification time, so that a launcher can detect one that was changed later. */
export const BUILT_AT = new Date("2020-01-01T00:00:00Z");

/**
 * Builds a folder in `scratch` that holds all of toolcrib and needs no network. One for npm has the library for Node,
 * and no Deno. One with no `target` has the Deno that builds it.
 */
export async function buildPayload(
  scratch: string,
  { tools, policy }: BakeOptions,
  { forNpm = false, target }: { forNpm?: boolean; target?: Target } = {},
): Promise<BuiltPayload> {
  const source = installation();
  const deno = target ? await fetchDeno(target, scratch) : source.deno;
  const folder = join(scratch, "payload");
  const payload: Payload = {
    id: "",
    bakedTools: tools.map((_, index) => `baked/tools-${index}`),
    tools: {},
    libraries: {},
  };
  Deno.mkdirSync(join(folder, "baked"), { recursive: true });
  if (policy !== undefined) {
    await loadPolicy({ named: policy });
    payload.bakedPolicy = `baked/${isPresetName(policy) ? "policy.yaml" : basename(policy)}`;
    if (isPresetName(policy)) Deno.writeTextFileSync(join(folder, payload.bakedPolicy), `preset: ${policy}\n`);
    else Deno.copyFileSync(policy, join(folder, payload.bakedPolicy));
  }
  const install = fromPayload(folder, payload);
  [...source.toolFolders, ...tools].forEach((from, index) => copyTools(from, install.toolFolders[index]));
  await bundle(source, folder, forNpm);
  await shipConsole(source, join(folder, ASSET_FOLDER));
  // The lock file is there only while the tools are described, so that libraries and built-in tools get the pinned versions.
  Deno.copyFileSync(join(source.root, "deno.lock"), join(folder, "deno.lock"));
  payload.libraries = await shipLibraries(install, scratch);
  payload.tools = await describeTools(fromPayload(folder, payload), scratch);
  Deno.removeSync(join(folder, "deno.lock"));
  if (target && !isThisPlatform(target)) await retarget(payload, folder, target, scratch);
  // This is the slowest step, so it comes after a broken tool would have been reported.
  const declarations = await shipTypes(source, folder, scratch);
  if (forNpm) await shipNodeLibrary(source, declarations, join(folder, "node"));
  else Deno.copyFileSync(deno, join(folder, denoFileFor(target)));

  const hash = createHash("sha256").update(JSON.stringify(payload));
  for (const file of filesBeneath(folder)) hash.update(`${file}\0`).update(Deno.readFileSync(join(folder, file)));
  payload.id = hash.digest("hex").slice(0, 16);
  Deno.writeTextFileSync(join(folder, PAYLOAD_FILE), JSON.stringify(payload));
  const files = filesBeneath(folder);
  for (const file of files) Deno.utimeSync(join(folder, file), BUILT_AT, BUILT_AT);
  return { id: payload.id, folder, files };
}

/** Writes `host/` and `guest/` of a payload: the same code as the checkout's, with its packages, as JavaScript. */
async function bundle(source: Installation, payload: string, forNpm: boolean): Promise<void> {
  const { root, deno, firstStep, authorImports } = source;
  // These steps have no time limit, since a first build downloads every package.
  // The testing bundle goes beside the CLI's, so that it finds the payload by the same relative path.
  await bundleEntries(
    source,
    join(payload, "host"),
    {
      cli: `import ${JSON.stringify(pathToFileURL(join(root, "cli.ts")).href)};`,
      stamp_thread: `import "${pathToFileURL(join(root, "runtime/changes/checkpoint/stamp_thread.ts"))}";`,
      bundler: `import "${pathToFileURL(join(root, "runtime/catalog/project/bundler_main.ts"))}";`,
      testing: `export * from "${authorImports["toolcrib/testing"]}";`,
      ...forNpm && { node_host: `import "${pathToFileURL(join(root, NODE_FOLDER, "host.ts"))}";` },
    },
    [],
    Infinity,
  );
  Deno.copyFileSync(wasmFile(), join(payload, "host", WASM_NAME));
  await bundleGuest(source, join(payload, "guest"), Infinity);
  const output = `--output=${join(payload, "guest", "landlock.js")}`;
  await runDeno(deno, root, ["bundle", "--quiet", `--config=${join(root, "deno.json")}`, output, firstStep], Infinity);
}

async function shipConsole(source: Installation, folder: string): Promise<void> {
  Deno.mkdirSync(folder);
  for (const [name, text] of Object.entries(await buildAssets(source))) {
    Deno.writeTextFileSync(join(folder, name), text);
  }
}
