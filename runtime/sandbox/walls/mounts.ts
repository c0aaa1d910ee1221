import { dirname } from "node:path";
import { infoAt, realPathOf } from "../../shared/files/disk.ts";
import type { Enclosure } from "./enclosure.ts";

type Mode = "read" | "write" | "hide";

/** What in a repository's own folder decides which programs git runs. */
export const GIT_SETTINGS = ["config", "hooks", "modules", "worktrees", "commondir", "config.worktree"];

/** The file system of a process under bubblewrap, as its arguments. All that is not named here does not exist. */
export function mountsOf(enclosure: Enclosure): string[] {
  const mounts = new Map<string, Mode>();
  const modeAt = (path: string): Mode | undefined =>
    mounts.get(path) ?? (path === "/" ? undefined : modeAt(dirname(path)));
  const anchor = (folder: string) => {
    if (folder === "/" || modeAt(folder) !== "write") return;
    mounts.set(folder, "write");
    anchor(dirname(folder));
  };
  const { open, frozen } = withGitOpened(enclosure);
  // Outermost first, so that each step sees what the steps above it have made of its path.
  const steps = [
    ...[...enclosure.system, ...enclosure.read].map((path) => ({ path, step: "read" })),
    ...enclosure.write.map((path) => ({ path, step: "write" })),
    ...open.map((path) => ({ path, step: "anchor" })),
    ...frozen.map((path) => ({ path, step: "freeze" })),
    ...enclosure.hidden.map((path) => ({ path, step: "hide" })),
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
  enclosure.anchored.filter((folder) => realPathOf(folder) === folder).forEach(anchor);
  // With no grant on the workspace, an empty folder stands in for it, even where it lies within the system's own.
  if (![...enclosure.read, ...enclosure.write].includes(enclosure.cwd) && modeAt(enclosure.cwd) === "read") {
    mounts.set(enclosure.cwd, "hide");
  }
  return argumentsOf(mounts, enclosure.cwd, modeAt(enclosure.cwd) === undefined);
}

function argumentsOf(mounts: Map<string, Mode>, cwd: string, needsCwd: boolean): string[] {
  const paths = [...mounts.keys()].sort((a, b) => a.length - b.length);
  const masks: string[] = [];
  const args = paths.flatMap((path) => {
    const mode = mounts.get(path);
    if (mode !== "hide") return [mode === "write" ? "--bind" : "--ro-bind", path, path];
    if (!infoAt(path)?.isDirectory) return ["--ro-bind", "/dev/null", path];
    masks.push("--remount-ro", path);
    // Unreadable, not empty: git would take an empty folder for a deletion, and commit it.
    const isOnTheWay = [cwd, ...paths.filter((other) => other !== path)].some((other) =>
      `${other}/`.startsWith(`${path}/`)
    );
    return ["--perms", isOnTheWay ? "0111" : "0000", "--tmpfs", path];
  });
  return [...args, ...needsCwd ? ["--dir", cwd] : [], ...masks];
}

/** A program may commit, so for one that is started a repository is open but for its settings. */
function withGitOpened({ frozen, startsPrograms }: Enclosure): { open: string[]; frozen: string[] } {
  const open = startsPrograms ? frozen.filter(isRepository) : [];
  const settings = open.flatMap((folder) => GIT_SETTINGS.map((name) => `${folder}/${name}`));
  return { open, frozen: [...frozen.filter((path) => !open.includes(path)), ...settings] };
}

export function isRepository(path: string): boolean {
  return path.endsWith("/.git") && infoAt(`${path}/HEAD`) !== undefined;
}
