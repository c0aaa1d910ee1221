import { infoAt } from "../core/files/disk.ts";
import { Draft, inWorkspace, locate } from "../core/files/draft.ts";
import { absoluteOf } from "../core/files/relative_path.ts";
import { isObject, type JsonObject, type JsonSchema } from "../core/json.ts";
import { LIMITS } from "../core/limits.ts";
import { type Manifest, PATH_FORMAT } from "../core/manifest.ts";
import { messageOf, ToolError } from "../core/result.ts";
import { allApplying, mapValue, repaired, withDefaults } from "../core/schema/branches.ts";
import { type Checker, checker } from "../core/schema/check.ts";
import { plainCheck } from "../core/schema/plain_check.ts";
import { structureOf } from "../core/schema/rewrite.ts";
import type { WorkspaceContext } from "../workspace/context.ts";

export interface Arguments {
  /** What the tool gets. It fills in its own defaults, since zod's can differ from call to call. */
  given: JsonObject;
  /** The same with defaults filled in: what the policy judges and a person sees. */
  args: JsonObject;
  /** Each path argument in its normal form, and where that really leads. */
  paths: Map<string, string>;
  /** The files that the running tool has chosen for arguments that the caller left out, by argument. */
  omitted: Map<string, string>;
  /** The real paths of the arguments that were written with a final slash. */
  folders: string[];
}

/** What is worked out once for each input schema. */
interface Compiled {
  check: Checker;
  /** Passes most arguments that are valid as they are, and no others. */
  isPlainlyValid(value: unknown): boolean;
  mayDefaultToPath: boolean;
}

const compiled = new WeakMap<JsonSchema, Compiled>();

function compile(schema: JsonSchema): Compiled {
  const structure = structureOf(schema);
  const mayDefaultToPath = /"default":["[{]/.test(JSON.stringify(schema));
  const parts = { check: checker(structure), isPlainlyValid: plainCheck(structure), mayDefaultToPath };
  compiled.set(schema, parts);
  return parts;
}

/** Copies what a caller sent, so that the caller cannot change it later. Throws unless it is a JSON object. */
export function receive(raw: unknown): JsonObject {
  const invalid = (why: string) => new ToolError(why, "INVALID_INPUT");
  checkExtent(raw);
  let json: string, value: unknown;
  try {
    json = typeof raw === "string" ? raw : JSON.stringify(raw ?? {});
    value = json.length > LIMITS.argumentBytes ? undefined : JSON.parse(json);
  } catch (error) {
    throw invalid(`The arguments are not JSON: ${messageOf(error)}`);
  }
  if (value === undefined || (json.length * 3 > LIMITS.argumentBytes && new Blob([json]).size > LIMITS.argumentBytes)) {
    throw new ToolError(
      `The arguments are over the limit of ${LIMITS.argumentBytes} bytes. Send less at a time.`,
      "LIMIT",
    );
  }
  if (!isObject(value)) throw invalid('The arguments must be an object, as in {"name": "value"}.');
  return typeof raw === "string" ? receive(value) : value;
}

/** Repairs, validates and normalises what `receive` gave. Throws if it is invalid, or a path is out of bounds. */
export function prepare(manifest: Manifest, raw: JsonObject, context: WorkspaceContext): Arguments {
  const { inputSchema, name } = manifest;
  const { check, isPlainlyValid, mayDefaultToPath } = compiled.get(inputSchema) ?? compile(inputSchema);
  let value: unknown = raw;
  if (!isPlainlyValid(raw)) {
    value = repaired(inputSchema, raw, checkExtent);
    checkExtent(value);
    const problems = check(value).join(" ");
    if (problems) throw new ToolError(`Invalid arguments for ${name}: ${problems}`, "INVALID_INPUT");
  }
  const paths = new Map<string, string>();
  const folders: string[] = [];
  const normalised = (args: unknown) =>
    mapValue(inputSchema, args, (part, given) => {
      if (typeof part !== "string" || !allApplying(inputSchema, given, part).some(isPath)) return part;
      const normal = paths.has(part) ? part : place(part, context, paths);
      if (part.endsWith("/")) folders.push(paths.get(normal)!);
      return normal;
    }) as JsonObject;
  const given = normalised(value);
  const filled = withDefaults(inputSchema, given) as JsonObject;
  const args = mayDefaultToPath ? normalised(filled) : filled;
  // A job has no time limit unless the call gives one, so a prompt must not show the default.
  if (asksForJob(manifest, given) && given.timeoutMs === undefined) delete args.timeoutMs;
  return { given, args, paths, omitted: new Map(), folders };
}

export function asksForJob(manifest: Manifest, given: JsonObject): boolean {
  return manifest.background === true && given.background === true;
}

/** A tool gets paths without the final slash, and so could make a file where the caller meant a new folder. */
export function checkFolders({ folders }: Arguments, draft: Draft): void {
  for (const folder of folders) {
    if (draft.get(folder)?.kind === "directory" || infoAt(absoluteOf(draft.root, folder))) continue;
    const isInItsPlace = (path: string) => path.startsWith(folder) && /^(\.\w+)?$/.test(path.slice(folder.length));
    if (!draft.changes.some(({ path }) => isInItsPlace(path) && draft.get(path)?.kind === "file")) continue;
    const problem = `${JSON.stringify(`${folder}/`)} names a folder, but the call would make a file of it`;
    throw new ToolError(`${problem}, so nothing was changed. Add the file's name to the path.`, "INVALID_INPUT");
  }
}

/** Throws at the first sign that the arguments nest too deep, or hold too many values. */
function checkExtent(args: unknown): void {
  let values = 0;
  const visit = (value: unknown, depth: number) => {
    if (typeof value !== "object" || value === null) return;
    if (depth === LIMITS.argumentDepth) {
      const problem = `The arguments nest more than ${LIMITS.argumentDepth} levels deep, or contain themselves.`;
      throw new ToolError(problem, "INVALID_INPUT");
    }
    const items = Array.isArray(value) ? value : Object.values(value);
    values += items.length;
    if (values > LIMITS.argumentValues) {
      throw new ToolError(
        `The arguments hold more than ${LIMITS.argumentValues} values. Send less at a time.`,
        "LIMIT",
      );
    }
    for (const item of items) visit(item, depth + 1);
  };
  visit(args, 0);
}

function isPath(schema: JsonSchema): boolean {
  return schema.format === PATH_FORMAT;
}

function place(written: string, context: WorkspaceContext, paths: Map<string, string>): string {
  const { normal, real } = placePath(written, context);
  paths.set(normal, real);
  return normal;
}

/** A path in its normal form, and where that really leads. Throws if it is outside the workspace, or protected. */
export function placePath(
  written: string,
  { workspace, protection }: WorkspaceContext,
): { normal: string; real: string } {
  const path = inWorkspace(workspace.path, written);
  protection.check(path, "read", written);
  const real = locate(new Draft(workspace.path), path, true);
  if (real !== path) protection.check(real, "read", written);
  // A folder that is really named "~" must not read as the home folder.
  const normal = path === "" ? "." : /^~(\/|$)/.test(path) ? `./${path}` : path;
  return { normal, real: real || "." };
}
