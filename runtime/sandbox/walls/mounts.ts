import { dirname } from "node:path";
import { infoAt, realPathOf } from "../../core/files/disk.ts";
import { ToolError } from "../../core/result.ts";
import type { BulkMount } from "./bulk_mounts.ts";
import type { WallSpec } from "./wall_spec.ts";

type Mode = "read" | "write" | "hide";

/** What in a repository's own folder decides which programs git runs. */
const GIT_SETTINGS = ["config", "hooks", "modules", "worktrees", "commondir", "config.worktree"];

/** Beyond this many, a step of our own makes the mounts sooner than bubblewrap would. */
const MOST_BY_BUBBLEWRAP = 300;

/**
 * The file system of a process under bubblewrap: its arguments, and the mounts to make before it starts. All that is
 * not named here does not exist.
 */
export function mountsOf(wallSpec: WallSpec, canMountInBulk: () => boolean): { args: string[]; bulk: BulkMount[] } {
  const mounts = new Map<string, Mode>();
  const modeAt = (path: string): Mode | undefined =>
    mounts.get(path) ?? (path === "/" ? undefined : modeAt(dirname(path)));
  const anchor = (folder: string) => {
    if (folder === "/" || modeAt(folder) !== "write") return;
    mounts.set(folder, "write");
    anchor(dirname(folder));
  };
  const { open, readOnly } = withGitOpened(wallSpec);
  // Outermost first, so that each step sees what the steps above it have made of its path.
  const steps = [
    ...[...wallSpec.system, ...wallSpec.read].map((path) => ({ path, step: "read" })),
    ...wallSpec.write.map((path) => ({ path, step: "write" })),
    ...open.map((path) => ({ path, step: "anchor" })),
    ...readOnly.map((path) => ({ path, step: "freeze" })),
    ...wallSpec.hidden.map((path) => ({ path, step: "hide" })),
  ].sort((a, b) => a.path.length - b.path.length);
  for (const { path, step } of steps) {
    const mode = modeAt(path);
    if (step === "read" || step === "write") {
      if (mode !== step && mode !== "write" && realPathOf(path)) mounts.set(path, step);
    } else if (mode === "write" || (mode === "read" && step === "hide")) {
      // A mount would land on a link's target. That has its own entry, if it is in reach at all.
      if (realPathOf(path) === path) mounts.set(path, step === "hide" ? "hide" : step === "freeze" ? "read" : "write");
    }
  }
  wallSpec.anchored.filter((folder) => realPathOf(folder) === folder).forEach(anchor);
  // With no grant on the workspace, an empty folder stands in for it, even where it lies within the system's own.
  if (![...wallSpec.read, ...wallSpec.write].includes(wallSpec.cwd) && modeAt(wallSpec.cwd) === "read") {
    mounts.set(wallSpec.cwd, "hide");
  }
  const needsCwd = modeAt(wallSpec.cwd) === undefined;
  const bulk = takeBulk(mounts, wallSpec, canMountInBulk);
  return { args: argumentsOf(mounts, wallSpec, needsCwd), bulk };
}

/** Takes from `mounts` those in the workspace that bubblewrap would be slow to make, and adds those that it cannot name. */
function takeBulk(mounts: Map<string, Mode>, wallSpec: WallSpec, canMountInBulk: () => boolean): BulkMount[] {
  const { cwd, hidden, copies, startsPrograms } = wallSpec;
  // A tool's own process has no way to spell such a name either.
  const unnamed = startsPrograms ? hidden.filter((path) => path.includes("\ufffd")) : [];
  if (unnamed.length === 0 && mounts.size <= MOST_BY_BUBBLEWRAP) return [];
  if (!canMountInBulk()) {
    if (unnamed.length === 0) return [];
    const problem = `The name of ${unnamed[0]} is not UTF-8, so it cannot be hidden from a program here`;
    throw new ToolError(`${problem}. Rename it.`, "NOT_PERMITTED");
  }
  const above = foldersAbove([...mounts.keys()]);
  const leaves = [...mounts].filter(([path, mode]) =>
    path.startsWith(`${cwd}/`) && !above.has(path) && !copies.has(path) &&
    (mode === "hide" || (mode === "read" && infoAt(path)?.isFile))
  );
  for (const [path] of leaves) mounts.delete(path);
  const bulk = leaves.map(([path, mode]): BulkMount => `${mode === "hide" ? "h" : "r"}${path}`);
  return [...new Set([...bulk, ...unnamed.map((path): BulkMount => `h${path}`)])];
}

function foldersAbove(paths: string[]): Set<string> {
  const folders = new Set<string>();
  for (const path of paths) {
    for (let folder = dirname(path); !folders.has(folder); folder = dirname(folder)) folders.add(folder);
  }
  return folders;
}

function argumentsOf(mounts: Map<string, Mode>, { cwd, copies }: WallSpec, needsCwd: boolean): string[] {
  const paths = [...mounts.keys()].sort((a, b) => a.length - b.length);
  const onTheWay = foldersAbove([cwd, ...paths]).add(cwd);
  const masks: string[] = [];
  const args = paths.flatMap((path) => {
    const mode = mounts.get(path);
    if (mode !== "hide") return [mode === "write" ? "--bind" : "--ro-bind", path, path];
    if (!infoAt(path)?.isDirectory) return ["--ro-bind", copies.get(path) ?? "/dev/null", path];
    masks.push("--remount-ro", path);
    // Unreadable, not empty: git would take an empty folder for a deletion, and commit it.
    return ["--perms", onTheWay.has(path) ? "0111" : "0000", "--tmpfs", path];
  });
  return [...args, ...needsCwd ? ["--dir", cwd] : [], ...masks];
}

/** A program may commit, so for one that is started a repository is open but for its settings. */
function withGitOpened({ readOnly, startsPrograms }: WallSpec): { open: string[]; readOnly: string[] } {
  const open = startsPrograms ? readOnly.filter(isRepository) : [];
  const settings = open.flatMap((folder) => GIT_SETTINGS.map((name) => `${folder}/${name}`));
  return { open, readOnly: [...readOnly.filter((path) => !open.includes(path)), ...settings] };
}

export function isRepository(path: string): boolean {
  return path.endsWith("/.git") && infoAt(`${path}/HEAD`) !== undefined;
}
