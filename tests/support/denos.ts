// Other versions of Deno, from its npm packages. Tests reach no registry, so running this file fetches them first.
import { globSync } from "node:fs";
import { join } from "node:path";
import { OLDEST_DENO } from "../../runtime/core/deno_version.ts";
import {
  denoPackageFor,
  fetchPackage,
  isThisPlatform,
  PINNED_DENO,
  targetNamed,
  TARGETS,
} from "../../runtime/packaging/target.ts";
import { denoCache } from "../../runtime/sandbox/installation.ts";
import { IS_CI } from "./programs.ts";

const HERE = denoPackageFor(TARGETS.find(isThisPlatform));

export const DENOS = {
  oldest: [HERE, OLDEST_DENO],
  tooOld: [HERE, "2.4.4"],
  windows: [denoPackageFor(targetNamed("windows-x64")), PINNED_DENO],
};

/** The path of one of `DENOS`, if it has been fetched. */
export function denoAt([name, version]) {
  const [found] = globSync(`npm/*/${name}/${version}/deno*`, { cwd: denoCache() });
  return found && join(denoCache(), found);
}

/** The options of a test that uses one of `DENOS`. */
export function needsDeno(deno) {
  const ignore = !IS_CI && !denoAt(deno);
  if (ignore) {
    console.warn(`A test that needs ${deno.join("@")} is skipped. "deno run -A tests/support/denos.ts" fetches it.`);
  }
  return { ignore };
}

if (import.meta.main) {
  for (const deno of Object.values(DENOS)) {
    await fetchPackage(deno.join("@"), ".");
    // The older packages leave this to their install script.
    Deno.chmodSync(denoAt(deno), 0o755);
  }
}
