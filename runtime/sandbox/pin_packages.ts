// Finds the pins of a tool's packages, and holds a tool to pins that were found on another machine.
import { join } from "node:path";
import { ToolError } from "../core/result.ts";
import type { HomeFolders } from "../state/home.ts";
import { removeIfThere, writePrivateFile } from "../state/private_file.ts";
import { ownPackageImports, unfetched } from "./fetch_packages.ts";
import type { Installation } from "./installation.ts";
import {
  mergedPins,
  nameAndVersionOf,
  type PackagePins,
  packagesIn,
  portablePins,
  readDenoLock,
  writeDenoLock,
} from "./package_pins.ts";
import { toolLockOf } from "./packages.ts";
import { jsrHost, runDeno } from "./run_deno.ts";
import { readSources } from "./sources.ts";

/** The newest versions that fit what a tool imports, as the registries have them now. */
export async function newestPins(install: Installation, home: HomeFolders, file: string): Promise<PackagePins> {
  if (!readSources(file).hasOwnPackages) return {};
  const listImports = (folder: string) => ownPackageImports(install, folder, file);
  return portablePins(await resolved(install, home, listImports, "--reload"));
}

/**
 * Writes the lock file that the tool's packages are fetched and run with. Deno checks a tarball only when it downloads
 * one, so the pins are first compared with the registry's hashes, which also cover what is in Deno's cache already.
 */
export async function usePins(install: Installation, home: HomeFolders, file: string, pins: PackagePins) {
  const exact = [...packagesIn({ npm: pins.npm }).keys()];
  const list = exact.map((specifier) => `import ${JSON.stringify(specifier)};\n`).join("");
  const offered = packagesIn(list ? await resolved(install, home, () => list) : {});
  const npm = Object.entries(pins.npm ?? {}).map(([id, pinned]) => {
    const specifier = `npm:${nameAndVersionOf(id).join("@")}`;
    const { integrity, tarball } = offered.get(specifier) ?? {};
    if (integrity === pinned.integrity) return [id, { ...pinned, tarball }];
    throw new ToolError(`The registry's ${specifier} is not the package that is pinned, so it is refused.`, "CONFLICT");
  });
  // Given anything more to resolve, Deno would be free to move a pinned range to another version.
  const merged = mergedPins([toolcribsPins(install, file), { ...pins, npm: Object.fromEntries(npm) }]);
  writeDenoLock(toolLockOf(home, file), merged);
}

/** The packages that toolcrib's own code needs in that tool's process. */
export function toolcribsPins({ root, libraryPackages }: Installation, file: string): PackagePins {
  if (!libraryPackages) return readDenoLock(join(root, "deno.lock"));
  return mergedPins(readSources(file).libraries.map((name) => JSON.parse(libraryPackages[name].lock)));
}

/** The lock file that Deno makes for a module of imports. Nothing is installed or run. */
async function resolved(
  install: Installation,
  home: HomeFolders,
  listImports: (folder: string) => string | Promise<string>,
  ...options: string[]
): Promise<PackagePins> {
  const folder = join(home.cache, "sources", crypto.randomUUID());
  const [lock, list] = [join(folder, "deno.lock"), join(folder, "packages.js")];
  try {
    writePrivateFile(list, await listImports(folder));
    const allowed = `--allow-import=${jsrHost(Deno.env.get("JSR_URL") || undefined)}`;
    const args = ["install", "--no-config", "--lockfile-only", `--lock=${lock}`, allowed, ...options];
    await runDeno(install.deno, folder, [...args, "--entrypoint", list]).catch(unfetched);
    return readDenoLock(lock);
  } finally {
    removeIfThere(folder);
  }
}
