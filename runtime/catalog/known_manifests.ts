import { basename, dirname, join } from "node:path";
import type { Installation } from "../sandbox/installation.ts";
import { isObject, own } from "../shared/json.ts";
import { readCached } from "../shared/private_file.ts";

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
