import { basename, dirname, join } from "node:path";
import { KNOWN_MANIFESTS } from "../catalog/known_manifests.ts";
import type { Tool } from "../catalog/tool.ts";
import { installation } from "../sandbox/installation.ts";
import { isObject } from "../shared/json.ts";
import { readCached } from "../shared/private_file.ts";

let names: Set<string> | undefined;

/** Whether a tool's code is toolcrib's own. One that a user has dropped into a checkout's `tools` folder is not. */
export function isBuiltIn({ file }: Tool): boolean {
  const { toolFolders: [folder], shipped } = installation();
  if (dirname(file) !== folder) return false;
  if (shipped) return shipped.has(file);
  if (!names) {
    const known = readCached(join(folder, KNOWN_MANIFESTS));
    names = new Set(isObject(known) ? Object.keys(known) : []);
  }
  return names.has(basename(file));
}
