// A mount can cover only what exists and is not a link. While a tool that starts programs runs, this keeps the other
// protected places: empty folders stand in for those that would count at once, and the rest are put right afterwards.
import { basename, dirname, join } from "node:path";
import { infoAt } from "../shared/files/disk.ts";
import { makePrivateFolder } from "../shared/private_file.ts";
import { idOf } from "../shared/sha256.ts";
import type { Confinement } from "./confinement.ts";
import { GIT_SETTINGS, isRepository } from "./walls/mounts.ts";

export interface Guard {
  /** The stand-ins, for the wall to mount. */
  frozen: string[];
  /** Call it once the process has gone. Gives a sentence for each thing that had to be put right. */
  release(): string[];
}

export function standGuard({ workspace, offLimits, elsewhere }: Confinement, locks: string, mounts: boolean): Guard {
  makePrivateFolder(locks);
  // Every process with a sandbox in this workspace shares the lock, and the last to leave clears up for all.
  const ledger = Deno.openSync(ledgerOf(workspace!, locks), {
    create: true,
    read: true,
    append: true,
    mode: 0o600,
  });
  ledger.lockSync(false);
  const repositories = offLimits.frozen.filter(isRepository);
  const inForce = [
    ...elsewhere.frozen,
    join(workspace!, ".git"),
    ...repositories.map((folder) => join(folder, "hooks")),
  ];
  const frozen = !mounts
    ? []
    : inForce.filter((path) => path.startsWith(`${workspace}/`)).flatMap((path) => standIn(path, ledger));
  const watched = [
    ...offLimits.frozen,
    ...repositories.flatMap((folder) => GIT_SETTINGS.map((name) => join(folder, name))),
  ]
    .filter((path) =>
      inForce.includes(path) || /^(toolcrib\.yaml|\.toolcrib|commondir|config\.worktree)$/.test(basename(path))
    )
    .filter((path) => mounts || basename(path) !== ".git")
    .map((path) => ({ path, before: stateOf(path) })).filter(({ before }) => before !== "present");
  return {
    frozen,
    release() {
      const undone = watched.filter(({ path, before }) => stateOf(path) !== before).flatMap(putRight);
      ledger.unlockSync();
      if (ledger.tryLockSync(true)) clear(ledger);
      ledger.close();
      return undone;
    },
  };
}

/** Removes the stand-ins that a host left when it was killed. */
export function clearStandIns(workspace: string, locks: string): void {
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

function stateOf(path: string): string {
  const info = infoAt(path);
  return !info ? "absent" : info.isSymlink ? `link ${Deno.readLinkSync(path)}` : "present";
}

/** Nothing is deleted: it may have been the user who made the file just then. */
function putRight({ path, before }: { path: string; before: string }): string[] {
  const info = infoAt(path);
  if (before === "absent" && info?.isDirectory && [...Deno.readDirSync(path)].length === 0) return [];
  const aside = `${path}.refused-${crypto.randomUUID().slice(0, 8)}`;
  if (info) Deno.renameSync(path, aside);
  if (before !== "absent") Deno.symlinkSync(before.slice("link ".length), path);
  return [
    `${path} is protected, so what was put there ${info ? `has been moved to ${basename(aside)}` : "has been undone"}.`,
  ];
}
