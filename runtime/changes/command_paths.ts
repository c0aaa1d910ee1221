// The kinds of path that matter when a command's changes are judged or shown. Paths are relative to the workspace.
import type { Protection } from "../core/files/protection.ts";
import { ancestorsOf, isInGitFolder, isWithin, nameOf } from "../core/files/relative_path.ts";
import { foldPath } from "../core/files/spelling.ts";

/** Folders that a build or a package manager fills, and can fill again. */
const BUILD_FOLDERS = new Set([
  ...["node_modules", "dist", "build", "out", "target", "coverage", ".cache", ".gradle", "obj", "_build"],
  ...[".next", ".nuxt", ".svelte-kit", ".turbo", ".parcel-cache", ".vite", ".output", ".nyc_output"],
  ...["__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".tox", ".nox", ".venv", "venv", "htmlcov"],
]);

const INSTALLED_PACKAGE = /(^|\/)(node_modules|site-packages)\/.*/s;
/** Any folder can be opened as a workspace, so these count at any depth. */
const OWN_NAME = /(^|\/)(\.toolcrib|toolcrib\.yaml)(\/|$)/;

/** The folders with a well-known name for build output that `path` is or lies in, outermost first. */
export function buildFoldersAbove(path: string): string[] {
  return [...ancestorsOf(path), path].filter((folder) => BUILD_FOLDERS.has(nameOf(folder)));
}

export function isInInstalledPackage(path: string): boolean {
  return INSTALLED_PACKAGE.test(path);
}

/**
 * The part of a path whose names count. Nobody opens an installed package as a project, so its own editor settings and
 * hooks run nothing, but packages can lie in a folder of hooks.
 */
export function abovePackages(path: string): string {
  return path.replace(INSTALLED_PACKAGE, "");
}

/**
 * Gives a test of whether a path decides what toolcrib runs: a tool, a plugin, a policy or toolcrib itself. What is not
 * a folder also counts if it stands where a folder above one of those would, since a link there would replace it.
 */
export function ownFileTest({ rules }: Protection): (path: string, isFolder: boolean) => boolean {
  const places = rules.readOnly.map((path) => foldPath(path));
  return (path, isFolder) => {
    if (path.startsWith("../")) return false;
    const folded = foldPath(path);
    if (OWN_NAME.test(foldPath(abovePackages(path)))) return true;
    return places.some((place) => isWithin(folded, place) || (!isFolder && isWithin(place, folded)));
  };
}

const GIT_SETTING = /(^|\/)\.git\/(.+\/)?(config|config\.worktree|commondir|hooks(\/.*)?)$/i;

/** Whether a path in a `.git` folder can choose the programs that git runs. Git never runs a sample hook. */
export function isGitSetting(path: string): boolean {
  return GIT_SETTING.test(foldPath(path)) && !/\.sample$|\.git\/(refs|logs)\//.test(path);
}

/** Making or applying a stash changes files, and can leave the index as it was. */
const SIGNS_OF_UPDATE = ["index", "stash", "AUTO_MERGE"];

/** Whether git has updated the working tree, as for a switch of branches, among these changed paths. */
export function isGitUpdate(paths: Iterable<string>): boolean {
  return Iterator.from(paths).some((path) => SIGNS_OF_UPDATE.includes(nameOf(path)) && isInGitFolder(path));
}
