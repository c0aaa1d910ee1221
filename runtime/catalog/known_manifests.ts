import { basename, dirname, join } from "node:path";
import { isObject, own } from "../core/json.ts";
import { type Installation, installation } from "../sandbox/installation.ts";
import { readCached } from "../state/private_file.ts";
import type { Tool } from "./tool.ts";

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
