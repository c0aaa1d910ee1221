// Holds tool files to what a lock file says of them: their bytes, their packages, and what they may do.
import { join } from "node:path";
import { relativeTo } from "../../core/files/relative_path.ts";
import { canonicalJson, own } from "../../core/json.ts";
import { messageOf, ToolError } from "../../core/result.ts";
import { idOf } from "../../core/sha256.ts";
import { FRAMEWORKS, type Installation } from "../../sandbox/installation.ts";
import { holdsPins, type PackagePins, readDenoLock } from "../../sandbox/package_pins.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import { readSources, type Sources, stampAt } from "../../sandbox/sources.ts";
import type { HomeFolders } from "../../state/home.ts";
import { describeFile, type Description, RETRY_MS } from "../describe.ts";
import type { ProjectImports } from "../project/project_imports.ts";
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
  sandbox: Sandbox;
  /** A description that was made under the same pins. */
  earlier?: Description;
  projectImports?: () => Promise<ProjectImports>;
}

/** Nothing of an added file is loaded, even with no grants, before it has been checked. It never throws. */
export async function describePinned(file: string, pin: PinnedFile, how: Describing): Promise<Description> {
  const { source } = pin;
  if (!source) return await describeWithPins(file, pin, how);
  let stamps: Sources["stamps"] = [[file, stampAt(file)]];
  try {
    await restore(source, how.home);
    checkFiles(source, [file]);
    const sources = readSources(file);
    stamps = sources.stamps;
    checkFiles(source, sources.files);
    // The project's own code is not pinned, so an added tool gets none of it.
    const description = await describeWithPins(file, pin, { ...how, projectImports: undefined });
    if (!description.tools) return description;
    if (description.sources.hash !== sources.hash) throw new Error("It changed while it was being loaded.");
    if (sources.hasOwnPackages) await checkPackages(description.tools[0], pin, how.sandbox.install);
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

async function describeWithPins(file: string, pin: PinnedFile, how: Describing): Promise<Description> {
  const { packages = {}, fault } = pin;
  const { home, sandbox, earlier, projectImports } = how;
  const beforeFetch = async (importer: string) => {
    if (!readSources(importer).hasOwnPackages) return;
    if (fault) throw new Error(`Its packages may be pinned in ${LOCK_NAME}, which cannot be used. ${fault}`);
    const { usePins } = await import("../../sandbox/pin_packages.ts");
    await usePins(sandbox.install, home, importer, packages).catch((error) => {
      throw error instanceof ToolError ? new Error(`${error.message} ${adviceOn(pin)}`) : error;
    });
  };
  const lockOf = (description?: Description) => description?.tools?.[0].code.packages?.lock;
  const earlierLock = lockOf(earlier);
  const isHeld = earlierLock === undefined || holdsPins(readDenoLock(earlierLock), packages);
  const description = await describeFile(file, sandbox, isHeld ? earlier : undefined, projectImports, beforeFetch);
  const lock = lockOf(description);
  if (lock === undefined) return description;
  // If that file were lost, the packages would be resolved anew at the tool's next call.
  const { sources } = description;
  return { ...description, sources: { ...sources, stamps: [...sources.stamps, [lock, stampAt(lock)]] } };
}

/** Only for an added tool. One of the user's own may import more than was pinned, since it is being worked on. */
async function checkPackages({ file, code }: Tool, pin: PinnedFile, install: Installation): Promise<void> {
  const { toolcribsPins } = await import("../../sandbox/pin_packages.ts");
  const { packages = {} } = pin;
  const used = readDenoLock(code.packages!.lock);
  const known = { ...toolcribsPins(install, file).specifiers, ...packages.specifiers };
  const isKnown = (specifier: string) => specifier in known || Object.values(FRAMEWORKS).includes(specifier);
  const unpinned = Object.keys(used.specifiers ?? {}).find((specifier) => !isKnown(specifier));
  if (unpinned) throw new Error(`It imports ${unpinned}, which ${LOCK_NAME} does not pin. ${adviceOn(pin)}`);
  if (!holdsPins(used, packages)) {
    throw new Error(`Its packages are not those that ${LOCK_NAME} pins. ${adviceOn(pin)}`);
  }
}

function adviceOn({ source }: PinnedFile): string {
  return `"toolcrib update${source ? ` ${source.name}` : ""}" shows what it would pin now.`;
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
