// Holds tool files to what a lock file says of them: their bytes, their packages, and what they may do.
import { join } from "node:path";
import { relativeTo } from "../../core/files/relative_path.ts";
import { canonicalJson, own } from "../../core/json.ts";
import { messageOf, ToolError } from "../../core/result.ts";
import { idOf } from "../../core/sha256.ts";
import { FRAMEWORKS, type Installation } from "../../sandbox/installation.ts";
import { holdsPins, type PackagePins, readDenoLock } from "../../sandbox/package_pins.ts";
import { toolLockOf } from "../../sandbox/packages.ts";
import { readSources, type Sources, stampAt } from "../../sandbox/sources.ts";
import type { HomeFolders } from "../../state/home.ts";
import { type Description, RETRY_MS } from "../describe.ts";
import { LOCK_NAME, type Tool } from "../tool.ts";
import { type AddedSource, addedSource, firstChanged, restore } from "./local_copy.ts";
import { lockedToolOf, readLock } from "./lock_file.ts";

/** What a lock file says of one tool file. */
export interface PinnedFile {
  /** Changes with all the rest. */
  id: string;
  /** Absent for one of the folder's own tools. */
  source?: AddedSource;
  packages?: PackagePins;
  /** Why the lock file cannot say. */
  fault?: string;
}

export interface LockReading {
  file: string;
  sources: AddedSource[];
  /** By the tool file's absolute path. */
  pinned: Map<string, PinnedFile>;
  fault?: string;
}

/** It never throws. */
export function readLockIn(root: string, home: HomeFolders): LockReading {
  const reading: LockReading = { file: join(root, LOCK_NAME), sources: [], pinned: new Map() };
  try {
    const lock = readLock(reading.file);
    for (const [path, packages] of Object.entries(lock.packages)) {
      reading.pinned.set(join(root, path), { id: idOf(canonicalJson(packages)), packages });
    }
    for (const [name, locked] of Object.entries(lock.sources)) {
      const source = addedSource(home, root, name, locked);
      const id = idOf(canonicalJson(locked));
      reading.sources.push(source);
      for (const { file } of Object.values(source.tools)) {
        reading.pinned.set(join(source.folder, file), { id, source, packages: own(source.packages, file) ?? {} });
      }
    }
    return reading;
  } catch (error) {
    return { ...reading, fault: messageOf((error as Error).cause ?? error) };
  }
}

interface Describing {
  home: HomeFolders;
  install: Installation;
  /** A description that was made under the same pins. */
  earlier?: Description;
  describe(earlier?: Description): Promise<Description>;
}

/** Nothing of a file is loaded, even with no grants, before it has been checked. It never throws. */
export async function describePinned(file: string, pin: PinnedFile, how: Describing): Promise<Description> {
  const { source, packages, fault } = pin;
  let stamps: Sources["stamps"] = [[file, stampAt(file)]];
  try {
    if (source) await restore(source, how.home);
    if (source) checkFiles(source, [file]);
    const sources = readSources(file);
    stamps = sources.stamps;
    if (source) checkFiles(source, sources.files);
    if (fault && sources.hasOwnPackages) throw new Error(`Its packages may be pinned in ${LOCK_NAME}. ${fault}`);
    const description = packages && sources.hasOwnPackages
      ? await describeWithPackages(sources.files[0], packages, source, how)
      : await how.describe(how.earlier);
    if (!source || !description.tools) return description;
    if (description.sources.hash !== sources.hash) throw new Error("It changed while it was being loaded.");
    return { ...description, tools: lockedAmong(description.tools, source) };
  } catch (error) {
    return { sources: { hash: "", stamps }, problem: messageOf(error), retryAt: Date.now() + RETRY_MS };
  }
}

function checkFiles({ name, folder, from, files }: AddedSource, loaded: string[]): void {
  const changed = firstChanged(folder, files, loaded.map((file) => relativeTo(folder, file) ?? file));
  if (changed === undefined) return;
  const advice = "copy" in from
    ? `Put it back, or review the change with "toolcrib update ${name}".`
    : `Delete ${folder} to have it fetched again.`;
  throw new Error(`The source ${name} is refused: its ${changed} is not the file that ${LOCK_NAME} pins. ${advice}`);
}

async function describeWithPackages(
  file: string,
  pins: PackagePins,
  source: AddedSource | undefined,
  { home, install, earlier, describe }: Describing,
): Promise<Description> {
  const lock = toolLockOf(home, file);
  const { toolcribsPins, usePins } = await import("../../sandbox/pin_packages.ts");
  const advice = `"toolcrib update${source ? ` ${source.name}` : ""}" shows what it would pin now.`;
  const isHeld = earlier?.tools !== undefined && holdsPins(readDenoLock(lock), pins);
  if (!isHeld) {
    await usePins(install, home, file, pins).catch((error) => {
      throw error instanceof ToolError ? new Error(`${error.message} ${advice}`) : error;
    });
  }
  const description = await describe(isHeld ? earlier : undefined);
  // One of the user's own tools may import more than was pinned, since it is being worked on.
  if (source && description.tools) {
    const used = readDenoLock(lock);
    const known = { ...toolcribsPins(install, file).specifiers, ...pins.specifiers };
    const isKnown = (specifier: string) => specifier in known || Object.values(FRAMEWORKS).includes(specifier);
    const unpinned = Object.keys(used.specifiers ?? {}).find((specifier) => !isKnown(specifier));
    if (unpinned) throw new Error(`It imports ${unpinned}, which ${LOCK_NAME} does not pin. ${advice}`);
    if (!holdsPins(used, pins)) throw new Error(`Its packages are not those that ${LOCK_NAME} pins. ${advice}`);
  }
  // Without that lock file, its packages would be resolved anew at its next call.
  const { hash, stamps } = description.sources;
  return { ...description, sources: { hash, stamps: [...stamps, [lock, stampAt(lock)]] } };
}

/** `trust` and a reviewer go by what the lock file says that an added tool may do, so it may do nothing else. */
function lockedAmong(tools: Tool[], source: AddedSource): Tool[] {
  const kept = tools.filter(({ manifest }) => !source.skip.includes(manifest.name));
  const other = kept.find(({ file, manifest }) => {
    const defined = lockedToolOf(relativeTo(source.folder, file)!, manifest);
    return canonicalJson(own(source.tools, manifest.name)) !== canonicalJson(defined);
  });
  if (!other && kept.length > 0) return kept.length === tools.length ? tools : kept;
  throw new Error(
    `The source ${source.name} is refused: it does not define ${
      (other ?? tools[0]).manifest.name
    } with the class and ` +
      `permissions that ${LOCK_NAME} records. "toolcrib update ${source.name}" shows them.`,
  );
}
