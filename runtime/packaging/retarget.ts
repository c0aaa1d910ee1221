// A payload's tools are described, and their packages fetched, on the machine that builds it. This takes out what is
// true only there.
import { cpSync, rmSync } from "node:fs";
import { join, relative } from "node:path";
import { denoCache } from "../sandbox/installation.ts";
import { type Payload, PAYLOAD_PACKAGES, type ShippedPackages } from "../sandbox/payload.ts";
import { dependencyId, folderOf, type Lock } from "./ship_tools.ts";
import { fetchPackage, type Target } from "./target.ts";

/** Changes `payload`, and its files in `root`, to suit another platform than this one. */
export async function retarget(payload: Payload, root: string, target: Target, scratch: string): Promise<void> {
  for (const [file, tool] of Object.entries(payload.tools)) {
    // A baked tool may define itself by the platform that it finds, so it is described at its first start instead.
    if (file.startsWith("baked/")) delete tool.manifest;
  }
  const ofTools = Object.values(payload.tools).flatMap(({ packages }) => packages ?? []);
  for (const packages of [...ofTools, ...Object.values(payload.libraries)]) {
    await swapPackages(packages, join(root, PAYLOAD_PACKAGES), target, scratch);
  }
}

/** A package with native code has an optional dependency for each platform. The lock file pins them all. */
async function swapPackages(packages: ShippedPackages, cache: string, target: Target, scratch: string): Promise<void> {
  const { npm = {} }: Lock = JSON.parse(packages.lock);
  const pathOf = (id: string) => folderOf(id, packages.paths);
  const suits = (id: string) => allows(npm[id].os, target.os) && allows(npm[id].cpu, target.cpu);
  const shipped = Object.keys(npm).filter(pathOf);

  const wanted = new Set(shipped.filter(suits));
  for (const id of wanted) {
    const { dependencies = [], optionalDependencies = [] } = npm[id];
    const idsOf = (entries: string[]) => entries.flatMap((entry) => dependencyId(entry, npm) ?? []);
    for (const other of [...idsOf(dependencies), ...idsOf(optionalDependencies).filter(suits)]) wanted.add(other);
  }

  const foreign = shipped.filter((id) => !wanted.has(id)).flatMap((id) => pathOf(id) ?? []);
  for (const path of foreign) rmSync(join(cache, path), { recursive: true, force: true });
  packages.paths = packages.paths.filter((path) => !foreign.includes(path));

  for (const id of [...wanted].filter((id) => !pathOf(id))) {
    const lock = join(scratch, "target.lock");
    Deno.writeTextFileSync(lock, packages.lock);
    const folder = Deno.realPathSync(await fetchPackage(id.replace(/^(.[^@]*@[^_]+).*/, "$1"), scratch, lock));
    const path = relative(Deno.realPathSync(denoCache()), folder).replaceAll("\\", "/");
    cpSync(folder, join(cache, path), { recursive: true });
    packages.paths.push(path);
  }
}

/** Reads the `os` or `cpu` field of a package: a list of the allowed values, or of the excluded ones with a `!`. */
function allows(list: string[] = [], value: string): boolean {
  return list.includes(value) || list.every((entry) => entry.startsWith("!") && entry !== `!${value}`);
}
