import { dirname } from "node:path";
import { knownManifest } from "../catalog/known_manifests.ts";
import type { Tool } from "../catalog/tool.ts";
import { installation } from "../sandbox/installation.ts";

/** Whether a tool's code is toolcrib's own. One that a user has added to a checkout's `tools`, or edited there, is not. */
export function isBuiltIn({ file, sourceHash }: Tool): boolean {
  const install = installation();
  return dirname(file) === install.toolFolders[0] && knownManifest(install, file, sourceHash) !== undefined;
}
