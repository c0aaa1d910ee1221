// A mount can cover only a path that exists and is not a link. While a tool's programs run, this guards the other
// protected paths. Where a new file would take effect at once, it makes an empty placeholder folder for the wall to
// mount. A snapshot covers the rest.
import { basename, dirname, join } from "node:path";
import { canonicalPath } from "../core/files/canonical_path.ts";
import { infoAt } from "../core/files/disk.ts";
import { relativeTo } from "../core/files/relative_path.ts";
import { isBeneath } from "../core/platform.ts";
import { ToolError } from "../core/result.ts";
import { idOf } from "../core/sha256.ts";
import { ContentLock } from "../state/content_lock.ts";
import { makePrivateFolder } from "../state/private_file.ts";
import type { Confinement } from "./confinement.ts";
import { writableOutside } from "./grants.ts";
import { denoCache } from "./installation.ts";
import { Snapshots } from "./snapshots.ts";
import { isRepository, openedRepositories } from "./walls/wall_spec.ts";

/** Most repositories lack these, and a program that made one would choose what git runs. */
const NEW_GIT_SETTINGS = ["hooks", "commondir", "config.worktree"];

type Guarded = Pick<
  Confinement,
  "install" | "workspace" | "grants" | "protectedPaths" | "externalPaths" | "overlay" | "git"
>;

export interface Guard {
  /** Paths for the wall to mount read-only. */
  placeholders: string[];
  /** Protected paths for the wall to leave writable, since the snapshot has them. */
  unmounted: string[];
  /** The first of the paths in its snapshot that has been written to. */
  firstTampered(): string | undefined;
  /** Call it once the process has ended. Returns a sentence for each repair that it had to make. */
  release(): string[];
}

/**
 * `masksPaths` says whether the wall keeps a program away from the protected paths that exist. `mayUpdate` says that git
 * may be about to bring other tools or another policy. Mounts would make that half succeed, so the snapshot guards them.
 */
export function guardPaths(confinement: Guarded, state: string, masksPaths: boolean, mayUpdate = false): Guard {
  const locks = join(state, "locks");
  const snapshots = new Snapshots(state);
  const take = (unmounted: string[]) => {
    const roots = [...new Set([...rootsToCopy(confinement, masksPaths), ...unmounted])];
    return { roots, unmounted, restore: snapshots.take(roots) };
  };
  const takeForUpdate = () => {
    try {
      return take(rootsToCopy(confinement, false).filter((path) => isBeneath(path, confinement.workspace!)));
    } catch (error) {
      // What is too much for a snapshot keeps its mounts.
      if (!(error instanceof ToolError)) throw error;
    }
  };
  const { roots, unmounted, restore } = (masksPaths && mayUpdate && takeForUpdate()) || take([]);
  const reserved = masksPaths ? pathsToReserve(confinement).filter((path) => !unmounted.includes(path)) : [];
  makePrivateFolder(locks);
  // Every host with a program running in this workspace shares the lock. The last to leave removes all placeholders.
  const ledgerPath = ledgerOf(confinement.workspace!, locks);
  const ledger = Deno.openSync(ledgerPath, { create: true, read: true, append: true, mode: 0o600 });
  const lock = new ContentLock(ledgerPath, ledger).take("shared");
  return {
    placeholders: reserved.flatMap((path) => makePlaceholder(path, ledger)),
    unmounted,
    firstTampered: () => snapshots.firstTampered(roots),
    release() {
      try {
        return restore();
      } finally {
        if (lock.leaveAsLast()) removePlaceholders(ledger);
        lock[Symbol.dispose]();
        ledger.close();
      }
    },
  };
}

/** The places in the workspace where toolcrib or git would obey a new file at once. */
function pathsToReserve(confinement: Guarded): string[] {
  const { workspace, externalPaths, overlay } = confinement;
  if (overlay) return [];
  const hooks = unreviewedRepositories(confinement).map((folder) => join(folder, "hooks"));
  const paths = [...externalPaths.readOnly, ...hooks];
  return paths.filter((path) => isBeneath(path, workspace!));
}

function unreviewedRepositories({ protectedPaths, git }: Guarded): string[] {
  return protectedPaths.readOnly.filter((path) => isRepository(path) && !git?.unmounted.includes(path));
}

/** The protected paths that a program could change in spite of the wall. */
function rootsToCopy(confinement: Guarded, masksPaths: boolean): string[] {
  const { install, workspace, grants, protectedPaths, externalPaths } = confinement;
  const writable = [workspace!, ...writableOutside(grants)];
  const isWritable = (path: string) => writable.some((folder) => relativeTo(folder, path));
  if (!masksPaths && externalPaths.readOnly.includes(workspace!)) {
    const problem = "The workspace is itself a tool folder, which only bubblewrap can keep a program from changing";
    throw new ToolError(`${problem}. Keep the tools in a folder of their own.`, "NOT_PERMITTED");
  }
  // Deno and its cache are too large to copy, and an installed toolcrib checks its own files when it starts.
  const tooLarge = [install.deno, denoCache(), ...install.shipped ? [install.root, ...install.command] : []];
  const obeyed = [
    ...externalPaths.readOnly.filter((path) => !tooLarge.includes(path)),
    ...protectedPaths.readOnly.filter((path) => /^(toolcrib\.(yaml|lock)|\.toolcrib)$/.test(basename(path))),
    ...protectedPaths.startup,
    ...openedRepositories(confinement).flatMap((folder) => [join(folder, "hooks"), join(folder, "config")]),
  ];
  const git = unreviewedRepositories(confinement)
    .flatMap((folder) => NEW_GIT_SETTINGS.map((name) => join(folder, name)));
  const rootsOf = (paths: string[]) => paths.filter(isWritable).flatMap(withLinksAbove).filter(isWritable);
  const isUnmountable = (path: string) => infoAt(path)?.isSymlink ?? true;
  const roots = [
    ...rootsOf(obeyed).filter((path) => !masksPaths || isUnmountable(path)),
    ...rootsOf(git).filter(isUnmountable),
  ];
  const isOverlaid = (path: string) => confinement.overlay?.mounts.some(({ lower }) => relativeTo(lower, path));
  return [...new Set(roots)].filter((path) => !isOverlaid(path));
}

/** The real place of `path`, and each link on the way to it. Replacing one of those links would replace it too. */
function withLinksAbove(path: string): string[] {
  const parent = dirname(path);
  const realParent = canonicalPath(parent);
  if (realParent === parent) return [path];
  return [...withLinksAbove(parent).filter((one) => infoAt(one)?.isSymlink), join(realParent, basename(path))];
}

/** Removes the placeholders that a killed host left behind. */
export function clearPlaceholders(workspace: string, locks: string): void {
  try {
    if (!infoAt(ledgerOf(workspace, locks))?.size) return;
    using ledger = Deno.openSync(ledgerOf(workspace, locks), { read: true, write: true });
    using lock = new ContentLock(ledgerOf(workspace, locks), ledger);
    if (lock.tryToTake()) removePlaceholders(ledger);
  } catch {
    // They are only empty folders, and the next sandbox here clears them too.
  }
}

/** The file that lists a workspace's placeholders. Every version of toolcrib must use the same name for it. */
export function ledgerOf(workspace: string, locks: string): string {
  return join(locks, `${idOf(workspace)}.stand-ins`);
}

/** The file that lists the indexes in which hosts have marked a workspace's unseen files, a path in JSON to a line. */
export function marksLedgerOf(workspace: string, locks: string): string {
  return join(locks, `${idOf(workspace)}.marks-v1`);
}

/** Makes the outermost missing folder on the way to `path`, and returns what the wall must mount. */
function makePlaceholder(path: string, ledger: Deno.FsFile): string[] {
  // What exists is mounted too, since it may be another host's placeholder.
  if (infoAt(path)) return isRepository(path) ? [] : [path];
  let missing = path;
  while (!infoAt(dirname(missing))) missing = dirname(missing);
  try {
    ledger.writeSync(new TextEncoder().encode(`${JSON.stringify(missing)}\n`));
    Deno.mkdirSync(missing);
  } catch (error) {
    // If the host cannot create the folder, neither can a program.
    if (!(error instanceof Deno.errors.AlreadyExists)) return [];
  }
  return [missing];
}

/** The paths in a ledger. A line that a crash has cut short is left out. */
export function pathsIn(ledger: Deno.FsFile): string[] {
  const bytes = new Uint8Array(ledger.statSync().size);
  ledger.seekSync(0, Deno.SeekMode.Start);
  ledger.readSync(bytes);
  return new TextDecoder().decode(bytes).split("\n").flatMap((line) => {
    try {
      return JSON.parse(line);
    } catch {
      return [];
    }
  });
}

function removePlaceholders(ledger: Deno.FsFile): void {
  if (ledger.statSync().size === 0) return;
  for (const path of pathsIn(ledger).reverse()) {
    try {
      if (infoAt(path)?.isDirectory) Deno.removeSync(path);
    } catch {
      // The user has put something in it, so it stays.
    }
  }
  ledger.truncateSync();
}
