// What a process may do at each path, for a wall that masks paths. bubblewrap mounts these, and Seatbelt has a rule for each.
import { dirname } from "node:path";
import { realPathOf } from "../../core/files/disk.ts";
import { isRepository, type WallSpec } from "./wall_spec.ts";

type Mode = "read" | "write" | "hide";
export type Mounts = Map<string, Mode>;

/** The entries of a `.git` folder that decide which programs git runs. */
const GIT_SETTINGS = ["config", "hooks", "modules", "worktrees", "commondir", "config.worktree"];

/** The file system of a process. What is not beneath one of these mounts does not exist for it. */
export function mountsOf(spec: WallSpec): Mounts {
  const mounts: Mounts = new Map();
  const grant = (path: string, mode: "read" | "write") => {
    const current = modeAt(mounts, path);
    if (current !== mode && current !== "write" && realPathOf(path)) mounts.set(path, mode);
  };
  const override = (path: string, mode: Mode) => {
    const current = modeAt(mounts, path);
    const isNeeded = current === "write" || (current === "read" && mode === "hide");
    // A link is skipped, since the mount would land on its target. A target that is in reach has its own entry.
    if (isNeeded && realPathOf(path) === path) mounts.set(path, mode);
  };
  const { repositories, readOnly } = splitRepositories(spec);
  const steps = [
    ...[...spec.system, ...spec.read].map((path) => ({ path, apply: () => grant(path, "read") })),
    ...spec.write.map((path) => ({ path, apply: () => grant(path, "write") })),
    ...repositories.map((path) => ({ path, apply: () => override(path, "write") })),
    ...readOnly.map((path) => ({ path, apply: () => override(path, "read") })),
    ...spec.hidden.map((path) => ({ path, apply: () => override(path, "hide") })),
  ];
  // Outermost first, so that each step sees the mounts above its path.
  for (const { apply } of steps.sort((a, b) => a.path.length - b.path.length)) apply();
  for (const folder of spec.anchored) if (realPathOf(folder) === folder) anchor(mounts, folder);
  for (const { lower } of spec.overlays) {
    // A writable mount beneath an overlay would lead to the real files.
    for (const [path, mode] of mounts) if (mode !== "hide" && path.startsWith(`${lower}/`)) mounts.delete(path);
  }
  for (const { lower } of spec.overlays) mounts.set(lower, "write");
  // A workspace that is not granted is hidden, even if it lies within a system folder such as /opt.
  const isCwdGranted = spec.read.includes(spec.cwd) || spec.write.includes(spec.cwd);
  if (!isCwdGranted && modeAt(mounts, spec.cwd) === "read") mounts.set(spec.cwd, "hide");
  return mounts;
}

/** The paths whose mounts take away what a mount above them gives. */
export function coveredPathsOf(spec: WallSpec): { hidden: string[]; readOnly: string[] } {
  const mounts = mountsOf(spec);
  const withMode = (wanted: Mode) => [...mounts].filter(([, mode]) => mode === wanted).map(([path]) => path);
  const readOnly = withMode("read").filter((path) => modeAt(mounts, dirname(path)) === "write");
  return { hidden: withMode("hide"), readOnly };
}

/** The mode of the nearest mount at or above `path`. */
export function modeAt(mounts: Mounts, path: string): Mode | undefined {
  return mounts.get(path) ?? (path === "/" ? undefined : modeAt(mounts, dirname(path)));
}

/** Makes a mount point of `folder` and of each writable folder above it, since a mount point cannot be renamed. */
function anchor(mounts: Mounts, folder: string): void {
  if (folder === "/" || modeAt(mounts, folder) !== "write") return;
  mounts.set(folder, "write");
  anchor(mounts, dirname(folder));
}

/** A program may commit, so its `.git` folders stay writable and only git's settings in them are read-only. */
function splitRepositories(spec: WallSpec): { repositories: string[]; readOnly: string[] } {
  const { readOnly, startsPrograms, frozenRepositories = [] } = spec;
  const takesCommits = (path: string) => isRepository(path) && !frozenRepositories.includes(path);
  const repositories = startsPrograms ? readOnly.filter(takesCommits) : [];
  const others = readOnly.filter((path) => !repositories.includes(path));
  const settings = repositories.flatMap((folder) => GIT_SETTINGS.map((name) => `${folder}/${name}`));
  return { repositories, readOnly: [...others, ...settings] };
}
