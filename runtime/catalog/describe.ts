import { basename, dirname, extname, join } from "node:path";
import { isObject, own } from "../core/json.ts";
import { LIMITS } from "../core/limits.ts";
import { messageOf, ToolError } from "../core/result.ts";
import { sha256 } from "../core/sha256.ts";
import type { Code } from "../sandbox/grants.ts";
import { type Installation, installation } from "../sandbox/installation.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import { isTemplateFile, readSources, type Sources, stampAt } from "../sandbox/sources.ts";
import { readCached } from "../state/private_file.ts";
import { readManifest } from "./read_manifest.ts";
import type { Tool } from "./tool.ts";

/** What was learnt of one tool file. Plain data, so that it can be cached. */
export interface Description {
  sources: Pick<Sources, "hash" | "stamps">;
  /** With neither this nor a problem, the file is data that happens to lie among the tools. */
  tool?: Tool;
  problem?: string;
  /** For a problem that may pass without an edit (a time-out, no network): when to try again. */
  retryAt?: number;
  timedOut?: boolean;
}

const RETRY_MS = 30_000;

export function defaultNameOf(file: string): string {
  return basename(file, extname(file));
}

/** Describes a tool file in a process with no grants, unless `earlier` is of the very same sources. Never throws. */
export async function describeFile(file: string, sandbox: Sandbox, earlier?: Description): Promise<Description> {
  let sources: Sources;
  try {
    sources = readSources(file);
  } catch (error) {
    const stamps: Sources["stamps"] = [[file, stampAt(file)]];
    return { sources: { hash: "", stamps }, problem: messageOf(error), retryAt: Date.now() + RETRY_MS };
  }
  const { hash, stamps, files, usesPackages } = sources;
  const isSame = earlier?.sources.hash === hash && (!earlier.tool || earlier.tool.code.files[0] === files[0]);
  if (isSame && !isDue(earlier)) return { ...earlier, sources: { hash, stamps } };
  if (isTemplateFile(file)) return { sources: { hash, stamps }, ...await describeTemplate(file, sources) };
  let code: Code;
  let described: unknown;
  try {
    described = knownManifest(sandbox.install, file, hash);
    // The packages of a known tool are pinned with toolcrib's own, and can wait for its first call.
    code = {
      files,
      ...usesPackages && (described ? { packagesFor: hash } : { packages: await sandbox.fetchPackages(files[0]) }),
    };
    described ??= await sandbox.describe(code);
  } catch (error) {
    const timedOut = error instanceof ToolError && error.code === "TIMEOUT";
    const problem = timedOut
      ? `It did not finish loading within ${LIMITS.describeMs / 1000} s. Move slow work into \`execute\`.`
      : messageOf(error);
    // A file that a program has written to can be loaded as soon as it has been put back.
    const pauseMs = error instanceof ToolError && error.code === "CONFLICT" ? 0 : RETRY_MS;
    return { sources: { hash, stamps }, problem, retryAt: Date.now() + pauseMs, timedOut };
  }
  try {
    const manifest = readManifest(described, defaultNameOf(file));
    const sourceHash = code.packages ? sha256(hash + code.packages.pins) : hash;
    return { sources: { hash, stamps }, tool: { manifest, file, sourceHash, code } };
  } catch (error) {
    return { sources: { hash, stamps }, problem: messageOf(error) };
  }
}

/** A template is data, so the host reads it itself. */
async function describeTemplate(
  file: string,
  { files, hash }: Sources,
): Promise<Pick<Description, "tool" | "problem">> {
  try {
    const read = await (await import("./templates/read_template.ts")).readTemplate(file);
    if (!read) return {};
    const manifest = readManifest(read.definition, defaultNameOf(file));
    return {
      tool: { manifest, file, sourceHash: hash, code: { files, template: [read.template, manifest.inputSchema] } },
    };
  } catch (error) {
    return { problem: messageOf(error) };
  }
}

export function isDue({ retryAt }: Description): boolean {
  return retryAt !== undefined && Date.now() >= retryAt;
}

/** Beside the built-in tools: what each said of itself when `deno task generate` last ran, with the hash of its sources. */
export const KNOWN_MANIFESTS = "_manifests.json";

let ofCheckout: unknown;

/** The description of a built-in or baked tool with just these sources, so that a first start need not load them all. */
export function knownManifest(install: Installation, file: string, hash: string): unknown {
  const [builtIn] = install.toolFolders;
  const table = !install.shipped && dirname(file) === builtIn &&
    (ofCheckout ??= readCached(join(builtIn, KNOWN_MANIFESTS)));
  const known = isObject(table) ? own(table, basename(file)) : install.shipped?.get(file);
  return isObject(known) && known.hash === hash ? known.manifest : undefined;
}

/** Whether a tool's code is toolcrib's own. One that a user has added to a checkout's `tools`, or edited there, is not. */
export function isBuiltIn({ file, sourceHash }: Tool): boolean {
  const install = installation();
  return dirname(file) === install.toolFolders[0] && knownManifest(install, file, sourceHash) !== undefined;
}
