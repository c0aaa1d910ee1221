import { basename, join, resolve } from "node:path";
import { canonicalPath } from "../core/files/canonical_path.ts";
import { leadsToFolder, realPathOf } from "../core/files/disk.ts";
import { glanceAt } from "../core/files/statx.ts";
import { isObject, isStringList } from "../core/json.ts";
import { ConfigError } from "../core/result.ts";

export interface WorkspaceOptions {
  /** The folder that tools work in, or several by name. Default: the current folder. */
  workspace?: string | Record<string, string>;
  /** Those of the workspaces, as they are written there, that are vaults even without `.obsidian`. */
  vaults?: string[];
}

export interface Workspace {
  name: string;
  /** Its real path. */
  path: string;
  /** It was given as a vault. One that holds `.obsidian` is a vault anyway. */
  declaredVault: boolean;
}

/** Of several, some may be missing, as on a disk that is unplugged. That is an error only if all are. */
export function workspacesOf({ workspace = Deno.cwd(), vaults = [] }: WorkspaceOptions): Workspace[] {
  const isNamedPaths = isObject(workspace) && Object.keys(workspace).length > 0 &&
    isStringList(Object.values(workspace));
  if (typeof workspace !== "string" && !isNamedPaths) {
    throw new ConfigError("The workspace must be a folder's path, or an object of names and paths.");
  }
  const given: [string | undefined, string][] = typeof workspace === "string"
    ? [[undefined, workspace]]
    : Object.entries(workspace);
  const all = given.map(([name, folder]) => {
    if (folder === "") throw new ConfigError('The workspace "" does not exist.');
    const path = canonicalPath(resolve(folder));
    return { name: name ?? (basename(path) || "root"), path, declaredVault: vaults.includes(folder) };
  });
  if (!all.some(isAccessible)) existingFolder(given[0][1], "workspace");
  return all;
}

export function isAccessible({ path }: Workspace): boolean {
  return isFolder(path);
}

export function isVault({ path, declaredVault }: Workspace): boolean {
  return declaredVault || leadsToFolder(join(path, ".obsidian"));
}

export function existingFolder(given: string, role: string): string {
  const path = given === "" ? undefined : realPathOf(resolve(given));
  if (path === undefined) throw new ConfigError(`The ${role} ${JSON.stringify(given)} does not exist.`);
  if (!isFolder(path)) throw new ConfigError(`The ${role} ${JSON.stringify(given)} is not a folder.`);
  return path;
}

function isFolder(path: string): boolean {
  return glanceAt(path)?.isDirectory ?? false;
}
