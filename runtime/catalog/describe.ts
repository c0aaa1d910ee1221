import { basename, dirname, extname, join } from "node:path";
import { isObject, own } from "../core/json.ts";
import { LIMITS } from "../core/limits.ts";
import type { Manifest } from "../core/manifest.ts";
import { messageOf, ToolError } from "../core/result.ts";
import { sha256 } from "../core/sha256.ts";
import type { Code, ProjectCode } from "../sandbox/grants.ts";
import { type Installation, installation, ON_DEMAND_LIBRARY } from "../sandbox/installation.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import { tamperedMessage } from "../sandbox/snapshots.ts";
import { isTemplateFile, readSources, type Sources, stampAt } from "../sandbox/sources.ts";
import { readCached } from "../state/private_file.ts";
import type { Imported, ProjectImports } from "./project/project_imports.ts";
import { readManifest, readMembers } from "./read_manifest.ts";
import type { Tool } from "./tool.ts";

/** What was learnt of one tool file. Plain data, so that it can be cached. */
export interface Description {
  /** `packageStamps` is there for every file that may import its project's code. */
  sources: Pick<Sources, "hash" | "stamps"> & Partial<Pick<Imported, "packageStamps">>;
  /** With neither these nor a problem, the file is data that happens to lie among the tools. */
  tools?: Tool[];
  problem?: string;
  /** For a problem that may pass without an edit (a time-out, no network): when to try again. */
  retryAt?: number;
  timedOut?: boolean;
  /** Stands for what a lock file said of it. */
  pinId?: string;
}

type Loaded = Omit<Description, "sources">;

export const RETRY_MS = 30_000;

export function defaultNameOf(file: string): string {
  return basename(file, extname(file));
}

/** Gets the file that imports a tool's packages, before they are fetched. What it throws is the tool's problem. */
export type BeforeFetch = (importer: string) => Promise<void>;

/** Describes a tool file, or reuses `earlier` if that is of the same sources. It never throws. */
export async function describeFile(
  file: string,
  sandbox: Sandbox,
  earlier?: Description,
  projectImports?: () => Promise<ProjectImports>,
  beforeFetch?: BeforeFetch,
): Promise<Description> {
  let sources: Sources;
  try {
    sources = readSources(file);
  } catch (error) {
    const stamps: Sources["stamps"] = [[file, stampAt(file)]];
    return { sources: { hash: "", stamps }, problem: messageOf(error), retryAt: Date.now() + RETRY_MS };
  }
  const { files } = sources;
  const imported = sources.mayImportProject ? await importsOf(sources, sandbox, projectImports) : undefined;
  const { code: project, problem, retryInMs, advice } = imported ?? {};
  const hash = imported ? sha256([sources.hash, project?.folder, problem, advice].join("\n")) : sources.hash;
  const read = { hash, stamps: [...sources.stamps, ...imported?.stamps ?? []], packageStamps: imported?.packageStamps };
  if (problem) return { sources: read, problem, retryAt: retryInMs === undefined ? undefined : Date.now() + retryInMs };
  const isSame = earlier?.sources.hash === hash && (!earlier.tools || earlier.tools[0].code.files[0] === files[0]);
  const load = () =>
    isTemplateFile(file) ? loadTemplate(file, sources) : loadModule(file, sources, sandbox, project, beforeFetch);
  const isReused = isSame && !isDue(earlier);
  const loaded = isReused ? earlier : await load();
  if (project && loaded.tools) {
    try {
      (await projectImports!()).accepted.noteDefinitions(
        files[0],
        project,
        loaded.tools.map(({ manifest }) => manifest),
      );
    } catch (error) {
      return { sources: read, problem: messageOf(error), retryAt: Date.now() + RETRY_MS };
    }
  }
  if (isReused) return { ...earlier, sources: read };
  return { sources: read, ...loaded, ...loaded.problem && advice && { problem: `${loaded.problem} ${advice}` } };
}

async function importsOf(
  sources: Sources,
  sandbox: Sandbox,
  projectImports?: () => Promise<ProjectImports>,
): Promise<Imported | undefined> {
  // What a program has written to a tool's file must not count as its author's edit.
  const tampered = sandbox.snapshots.firstTampered(sources.files);
  if (tampered) return { problem: tamperedMessage(tampered), retryInMs: 0, stamps: [], packageStamps: [] };
  return await (await projectImports?.())?.of(sources);
}

/** A module is code, so it is loaded in a sandbox with no grants, which reports its definition. */
async function loadModule(
  file: string,
  sources: Sources,
  sandbox: Sandbox,
  project?: ProjectCode,
  beforeFetch?: BeforeFetch,
): Promise<Loaded> {
  const { files, usesPackages, nodeUse, isMovable } = sources;
  const hash = project ? sha256(sources.hash + project.hash) : sources.hash;
  const code: Code = project
    ? { files, nodeUse: project.usesReplacement ? "source" : "packages", project }
    : { files, nodeUse, isMovable };
  const packagesOf = project ? project.packagesOf : usesPackages && files[0];
  let definition: unknown;
  try {
    definition = knownManifest(sandbox.install, file, hash);
    // The packages of a known tool are pinned with toolcrib's own, so fetching them can wait for its first call.
    if (usesPackages && definition) {
      code.packagesFor = hash;
      code.defersPackages = canDeferPackages(sources, definition as Manifest);
    } else if (packagesOf) {
      await beforeFetch?.(packagesOf);
      code.packages = await sandbox.fetchPackages(packagesOf);
    }
    definition ??= await sandbox.describe(code);
  } catch (error) {
    return failedToLoad(error);
  }
  try {
    const sourceHash = code.packages ? sha256(hash + code.packages.pins) : hash;
    if (!Array.isArray(definition)) {
      return { tools: [{ manifest: readManifest(definition, defaultNameOf(file)), file, sourceHash, code }] };
    }
    const members = readMembers(definition, defaultNameOf(file));
    return {
      tools: members.map(({ member, manifest }) => ({ manifest, file, sourceHash, code: { ...code, member } })),
    };
  } catch (error) {
    return { problem: messageOf(error) };
  }
}

/** Only a tool whose call has no effect until it has succeeded can be run twice. */
function canDeferPackages({ fetched }: Sources, { classification, preview, permissions }: Manifest): boolean {
  const isRepeatable = (classification === "READ" || preview) && Object.keys(permissions ?? {}).length === 0;
  return isRepeatable && fetched.every((specifier) => specifier === `toolcrib/${ON_DEMAND_LIBRARY}`);
}

function failedToLoad(error: unknown): Loaded {
  const code = error instanceof ToolError ? error.code : undefined;
  const timedOut = code === "TIMEOUT";
  const problem = timedOut
    ? `It did not finish loading within ${LIMITS.describeMs / 1000} s. Move slow work into \`execute\`.`
    : messageOf(error);
  // CONFLICT means that a tool's program wrote to the file. It can be loaded as soon as it has been restored.
  const pauseMs = code === "CONFLICT" ? 0 : RETRY_MS;
  return { problem, retryAt: Date.now() + pauseMs, timedOut };
}

/** A template is data, so the host reads it itself. */
async function loadTemplate(file: string, { files, hash }: Sources): Promise<Loaded> {
  try {
    const { readTemplate } = await import("./templates/read_template.ts");
    const read = await readTemplate(file);
    if (!read) return {};
    const manifest = readManifest(read.definition, defaultNameOf(file));
    return {
      tools: [{ manifest, file, sourceHash: hash, code: { files, template: [read.template, manifest.inputSchema] } }],
    };
  } catch (error) {
    return { problem: messageOf(error) };
  }
}

export function isDue({ retryAt }: Description): boolean {
  return retryAt !== undefined && Date.now() >= retryAt;
}

/** A file in `tools/`, written by `deno task generate`: each built-in tool's manifest and the hash of its sources. */
export const KNOWN_MANIFESTS = "_manifests.json";

let ofCheckout: unknown;

/**
 * The stored manifest of a built-in or baked tool, if its sources still match. It saves a first start from loading the
 * tool.
 */
function knownManifest(install: Installation, file: string, hash: string): unknown {
  const [builtIn] = install.toolFolders;
  const table = !install.shipped && dirname(file) === builtIn &&
    (ofCheckout ??= readCached(join(builtIn, KNOWN_MANIFESTS)));
  const known = isObject(table) ? own(table, basename(file)) : install.shipped?.get(file);
  return isObject(known) && known.hash === hash ? known.manifest : undefined;
}

/**
 * Whether a tool's code is toolcrib's own. One that a user has added to a checkout's `tools`, or edited there, is not.
 */
export function isBuiltIn({ file, sourceHash }: Tool): boolean {
  const install = installation();
  return dirname(file) === install.toolFolders[0] && knownManifest(install, file, sourceHash) !== undefined;
}
