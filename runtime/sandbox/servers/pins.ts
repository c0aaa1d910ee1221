// The record of the packages that were fetched for a server. They lie in the state folder, which no sandbox can write,
// and are never fetched again unless the user asks.
import { join } from "node:path";
import { isObject } from "../../core/json.ts";
import { idOf } from "../../core/sha256.ts";
import { readCached, writePrivateFile } from "../../state/private_file.ts";
import type { PackageRun } from "./runners.ts";

const VERSION = 1;

export interface Pin {
  /** The subfolder that holds the packages. Each fetch has its own, since a virtual environment cannot be moved. */
  folder: string;
  /** The main package, as `name@version`. */
  installed: string;
  /** The folder of their programs, within `folder`. */
  programs: string;
  /** The program that runs unless the command names one. */
  program?: string;
  /** A hash of every package's name and version. */
  digest: string;
  /** How many updates have changed the packages. */
  updates: number;
  fetched: string;
}

/** The folder for one set of packages. Entries share it only if they also name the same registries in their `env`. */
export function packagesFolder(state: string, run: PackageRun, env: Record<string, string>): string {
  const registries = Object.entries(env).filter(([name]) =>
    /^(npm_config|uv)_.*(registry|index|url|links)$/i.test(name)
  );
  return join(state, "servers", "packages", idOf(JSON.stringify([run.manager, run.specs, run.options, registries])));
}

export function readPin(folder: string): Pin | undefined {
  const stored = readCached(join(folder, "pin.json"));
  return isObject(stored) && stored.version === VERSION ? stored as unknown as Pin : undefined;
}

export function writePin(folder: string, pin: Pin): void {
  writePrivateFile(join(folder, "pin.json"), `${JSON.stringify({ version: VERSION, ...pin }, null, 2)}\n`);
}
