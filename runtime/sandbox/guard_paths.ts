// A mount can cover only what exists and is not a link. While a tool that starts programs runs, this keeps the other
// protected places: empty folders stand in for those that would count at once, and a snapshot covers the rest.
import { basename, dirname, join } from "node:path";
import { infoAt } from "../core/files/disk.ts";
import { realPlaceOf } from "../core/files/real_place.ts";
import { relativeTo } from "../core/files/relative_path.ts";
import { ToolError } from "../core/result.ts";
import { idOf } from "../core/sha256.ts";
import { makePrivateFolder } from "../state/private_file.ts";
import type { Confinement } from "./confinement.ts";
import { denoCache } from "./installation.ts";
import { Snapshots } from "./snapshots.ts";
import { isRepository } from "./walls/wall_spec.ts";

/** Most repositories lack these, and a program that made one would choose what git runs. */
const NEW_GIT_SETTINGS = ["hooks", "commondir", "config.worktree"];

export interface Guard {
  /** The stand-ins, for the wall to mount. */
  readOnly: string[];
  /** Call it once the process has gone. Gives a sentence for each thing that had to be put right. */
  release(): string[];
}

/** `mounts` says whether the wall keeps a program off the protected paths that exist. */
export function guardPaths(confinement: Confinement, state: string, mounts: boolean): Guard {
  const { workspace, protectedPaths, externalPaths } = confinement;
  const locks = join(state, "locks");
  const restore = new Snapshots(state).take(rootsToCopy(confinement, mounts));
  makePrivateFolder(locks);
  // Every process with a sandbox in this workspace shares the lock, and the last to leave clears up for all.
  const ledger = Deno.openSync(ledgerOf(workspace!, locks), {
    create: true,
    read: true,
    append: true,
    mode: 0o600,
  });
  ledger.lockSync(false);
  const hooks = protectedPaths.readOnly.filter(isRepository).map((folder) => join(folder, "hooks"));
  const inForce = [...externalPaths.readOnly, join(workspace!, ".git"), ...hooks];
  const readOnly = !mounts
    ? []
    : inForce.filter((path) => path.startsWith(`${workspace}/`)).flatMap((path) => standIn(path, ledger));
  return {
    readOnly,
    release() {
      try {
        return restore();
      } finally {
        ledger.unlockSync();
        if (ledger.tryLockSync(true)) clear(ledger);
        ledger.close();
      }
    },
  };
}

/** What a program could change in spite of the wall, and must not. */
function rootsToCopy(confinement: Confinement, mounts: boolean): string[] {
  const { install, workspace, grants, protectedPaths, externalPaths } = confinement;
  const open = [workspace!, ...grants.shell?.write ?? []];
  const isOpen = (path: string) => open.some((folder) => relativeTo(folder, path));
  if (!mounts && externalPaths.readOnly.includes(workspace!)) {
    const problem = "The workspace is itself a tool folder, which only bubblewrap can keep a program from changing";
    throw new ToolError(`${problem}. Keep the tools in a folder of their own.`, "NOT_PERMITTED");
  }
  // Deno and its cache are too large to copy, and an installed toolcrib checks its own files when it starts.
  const isTooLarge = (path: string) =>
    [install.deno, denoCache(), ...install.shipped ? [install.root, ...install.command] : []].includes(path);
  const obeyed = [
    ...externalPaths.readOnly.filter((path) => !isTooLarge(path)),
    ...protectedPaths.readOnly.filter((path) => /^(toolcrib\.yaml|\.toolcrib)$/.test(basename(path))),
    ...protectedPaths.startup,
  ];
  const git = [
    ...mounts ? [join(workspace!, ".git")] : [],
    ...protectedPaths.readOnly.filter(isRepository).flatMap((folder) =>
      NEW_GIT_SETTINGS.map((name) => join(folder, name))
    ),
  ];
  const rootsOf = (paths: string[]) => paths.filter(isOpen).flatMap(withLinksOnTheWay).filter(isOpen);
  const isUnmountable = (path: string) => infoAt(path)?.isSymlink ?? true;
  const roots = [
    ...rootsOf(obeyed).filter((path) => !mounts || isUnmountable(path)),
    ...rootsOf(git).filter(isUnmountable),
  ];
  return [...new Set(roots)];
}

/** Where `path` really lies, and each link by which it is reached: replacing one of those would replace it too. */
function withLinksOnTheWay(path: string): string[] {
  const parent = dirname(path);
  const realParent = realPlaceOf(parent);
  if (realParent === parent) return [path];
  return [...withLinksOnTheWay(parent).filter((one) => infoAt(one)?.isSymlink), join(realParent, basename(path))];
}

/** Removes the stand-ins that a host left when it was killed. */
export function clearPlaceholders(workspace: string, locks: string): void {
  try {
    if (!infoAt(ledgerOf(workspace, locks))?.size) return;
    using ledger = Deno.openSync(ledgerOf(workspace, locks), { read: true, write: true });
    if (ledger.tryLockSync(true)) clear(ledger);
  } catch {
    // They are only empty folders, and the next sandbox here clears them too.
  }
}

function ledgerOf(workspace: string, locks: string): string {
  return join(locks, `${idOf(workspace)}.stand-ins`);
}

/** Makes the outermost missing folder on the way to `path`. An empty folder may be another process's stand-in. */
function standIn(path: string, ledger: Deno.FsFile): string[] {
  let missing = path;
  if (infoAt(path)) return isRepository(path) ? [] : [path];
  while (!infoAt(dirname(missing))) missing = dirname(missing);
  try {
    ledger.writeSync(new TextEncoder().encode(`${JSON.stringify(missing)}\n`));
    Deno.mkdirSync(missing);
  } catch (error) {
    // What the user cannot create, a program cannot.
    if (!(error instanceof Deno.errors.AlreadyExists)) return [];
  }
  return [missing];
}

function clear(ledger: Deno.FsFile): void {
  const bytes = new Uint8Array(ledger.statSync().size);
  ledger.seekSync(0, Deno.SeekMode.Start);
  ledger.readSync(bytes);
  for (const line of new TextDecoder().decode(bytes).split("\n").filter(Boolean).reverse()) {
    try {
      if (infoAt(JSON.parse(line))?.isDirectory) Deno.removeSync(JSON.parse(line));
    } catch {
      // The user has put something in it, so it stays.
    }
  }
  ledger.truncateSync();
}
