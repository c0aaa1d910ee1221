// Paths inside a workspace are relative, use `/` on every platform, and are "" for the workspace itself.
import { PLATFORM } from "../platform.ts";

export function parentOf(path: string): string {
  return path.slice(0, Math.max(0, path.lastIndexOf("/")));
}

export function nameOf(path: string): string {
  return path.slice(path.lastIndexOf("/") + 1);
}

export function childOf(folder: string, name: string): string {
  return folder === "" || name === "" ? folder + name : `${folder}/${name}`;
}

/** Whether `path` is `folder` or lies beneath it. */
export function isWithin(path: string, folder: string): boolean {
  return folder === "" || path === folder || path.startsWith(`${folder}/`);
}

/** The folders above `path`, outermost first, without the workspace itself. */
export function ancestorsOf(path: string): string[] {
  const ancestors: string[] = [];
  for (let end = path.indexOf("/", 1); end >= 0; end = path.indexOf("/", end + 1)) ancestors.push(path.slice(0, end));
  return ancestors;
}

/** A path that is absolute already, as one in the undo journal is, stays as it is. */
export function absoluteOf(root: string, path: string): string {
  if (isAbsolute(path)) return path;
  if (path === "") return root;
  return root.endsWith("/") ? root + path : `${root}/${path}`;
}

export function isAbsolute(path: string, platform = PLATFORM): boolean {
  return platform === "windows" ? /^([a-z]:|[\\/])/i.test(path) : path.startsWith("/");
}

/** A name that is empty, `.` or `..`. Most paths have none, and need not be taken apart. */
const IRREGULAR = /(^|\/)\.\.?(\/|$)|\/\/|\/$/;

/** `path` relative to `root` with `.` and `..` worked out, or `undefined` if it lies outside. Looks at no file. */
export function relativeTo(root: string, path: string, platform = PLATFORM): string | undefined {
  if (platform !== "windows" && !IRREGULAR.test(path)) {
    if (!path.startsWith("/")) return path;
    if (path.startsWith(root) && path[root.length] === "/") return path.slice(root.length + 1);
  }
  const base = namesOf(root, platform);
  const names = isAbsolute(path, platform) ? [] : [...base];
  for (const name of namesOf(path, platform)) {
    if (name === "..") names.pop();
    else names.push(name);
  }
  return base.every((name, i) => name === names[i]) ? names.slice(base.length).join("/") : undefined;
}

export function namesOf(path: string, platform = PLATFORM): string[] {
  const names = platform === "windows" ? withCapitalDrive(path).split(/[\\/]/) : path.split("/");
  return names.filter((name) => name !== "" && name !== ".");
}

/** Windows gives a drive's letter as a capital, and editors often do not. */
function withCapitalDrive(path: string): string {
  return path.replace(/^[a-z]:/, (drive) => drive.toUpperCase());
}

/** `paths`, sorted, without those that lie within another. */
export function outermost(paths: string[]): string[] {
  const kept: string[] = [];
  for (const path of paths.map((path) => `${path}/`).sort()) {
    if (kept.length === 0 || !isWithin(path.slice(0, -1), kept.at(-1)!)) kept.push(path.slice(0, -1));
  }
  return kept;
}

/** Whether `path` is a `.git` or lies in one. Outside the workspace, only git's folders are ever changed. */
export function isInGitFolder(path: string): boolean {
  return /(^|\/)\.git(\/|$)|^\.\.\//i.test(path);
}

/** The folder that stands for such a path in a list. */
export function gitFolderOf(path: string): string {
  return (/^(.*?\/)??\.git(?=\/|$)/is.exec(path) ?? /^(\.\.\/)*[^/]*/.exec(path)!)[0];
}
