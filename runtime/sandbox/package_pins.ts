// Moves a tool's pins between toolcrib.lock, which every checkout shares, and the Deno lock file that its process is
// started with. That one is in the state folder, and also holds toolcrib's own packages and this machine's registries.
import { isObject, own } from "../core/json.ts";
import { readCached, writePrivateFile } from "../state/private_file.ts";

/** A package as Deno's lock file has it. */
export interface PinnedPackage {
  integrity?: string;
  dependencies?: string[];
  optionalDependencies?: string[];
  optionalPeers?: string[];
  tarball?: string;
  deprecated?: boolean;
}

/** The version that each specifier stands for, and the packages by `name@version`. */
export interface PackagePins {
  specifiers?: Record<string, string>;
  npm?: Record<string, PinnedPackage>;
  jsr?: Record<string, PinnedPackage>;
}

export const DEPENDENCY_LISTS = ["dependencies", "optionalDependencies", "optionalPeers"] as const;

export function readDenoLock(lock: string): PackagePins {
  const stored = readCached(lock);
  return isObject(stored) ? stored : {};
}

export function writeDenoLock(lock: string, { specifiers, npm, jsr }: PackagePins): void {
  writePrivateFile(lock, JSON.stringify({ version: "5", specifiers, npm, jsr }));
}

/** An npm package's id may go on with its peers, as in `ai@7.1.5_zod@4.6.7`. */
export function nameAndVersionOf(id: string): [name: string, version: string] {
  const [, name = id, version = ""] = /^(.[^@]*)@([^_]+)/.exec(id) ?? [];
  return [name, version];
}

/** The packages of `pins`, by exact specifiers such as `npm:ms@2.1.3`. */
export function packagesIn(pins: PackagePins): Map<string, PinnedPackage> {
  return new Map(
    (["npm", "jsr"] as const).flatMap((kind) =>
      Object.entries(pins[kind] ?? {}).map(([id, pinned]) => [`${kind}:${nameAndVersionOf(id).join("@")}`, pinned])
    ),
  );
}

/** Whether `whole` resolves every specifier of `part` in the same way, and has each of its packages with the same bytes. */
export function holdsPins(whole: PackagePins, part: PackagePins): boolean {
  const held = packagesIn(whole);
  const specifiers = Object.entries(part.specifiers ?? {});
  return specifiers.every(([key, version]) => own(whole.specifiers, key) === version) &&
    [...packagesIn(part)].every(([id, { integrity }]) => held.get(id)?.integrity === integrity);
}

/** Where two disagree, the later one wins. */
export function mergedPins(all: PackagePins[]): PackagePins {
  const parts = all.map(withWholeIds);
  const merged = (key: keyof PackagePins) => Object.assign({}, ...parts.map((pins) => pins[key]));
  return { specifiers: merged("specifiers"), npm: merged("npm"), jsr: merged("jsr") };
}

/** Deno lists a dependency by its bare name if the lock file has only one version of it, which a merge may change. */
function withWholeIds({ specifiers = {}, npm = {}, jsr = {} }: PackagePins): PackagePins {
  const spelledOut = (packages: Record<string, PinnedPackage>, ids: string[]) => {
    const byName = new Map(ids.map((id) => [/^(\w+:)?.[^@]*/.exec(id)![0], id]));
    const isWhole = new Set(ids);
    const whole = (entry: string) => isWhole.has(entry) ? entry : byName.get(entry) ?? entry;
    return Object.fromEntries(
      Object.entries(packages).map(([id, pinned]) => {
        const lists = DEPENDENCY_LISTS.map((key) => [key, pinned[key]?.map(whole)]);
        return [id, { ...pinned, ...Object.fromEntries(lists) }];
      }),
    );
  };
  return { specifiers, npm: spelledOut(npm, Object.keys(npm)), jsr: spelledOut(jsr, Object.keys(specifiers)) };
}

/** Leaves out the tarballs' addresses, which name one machine's registry, and what a registry may change later. */
export function portablePins({ specifiers, npm = {}, jsr }: PackagePins): PackagePins {
  const packages = Object.entries(npm).map(([id, { tarball: _url, deprecated: _flag, ...rest }]) => [id, rest]);
  const parts = Object.entries({ specifiers, npm: Object.fromEntries(packages), jsr });
  return Object.fromEntries(parts.filter(([, part]) => Object.keys(part ?? {}).length > 0));
}
