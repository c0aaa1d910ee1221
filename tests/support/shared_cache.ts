// With an empty home, toolcrib describes its built-in tools, prepares their packages and compiles each one that is
// called. tests/run.ts does that once for a whole run. A test file that is run by itself has no such cache, and is slower.
import { globSync } from "node:fs";
import { dirname, join } from "node:path";

export const SHARED_CACHE_VARIABLE = "TOOLCRIB_TEST_CACHE";

const SHARED_CACHE = Deno.env.get(SHARED_CACHE_VARIABLE);

/** A record of packages names its folder in full, so a copy of it leads toolcrib to the shared packages and compiled code. */
const RECORDS = SHARED_CACHE ? globSync(["catalog/*.json", "packages/*/*.json"], { cwd: SHARED_CACHE }) : [];

/** Starts a toolcrib home with the shared cache. Its state, and the tools' own cache folders, are not shared. */
export function useSharedCache(home) {
  for (const record of RECORDS) {
    const copy = join(home, "cache", record);
    Deno.mkdirSync(dirname(copy), { recursive: true, mode: 0o700 });
    Deno.copyFileSync(join(SHARED_CACHE, record), copy);
  }
}
