// What the programs that a tool starts take from the user's system.
import { delimiter, dirname, isAbsolute, join, resolve } from "node:path";
import { realPathOf, targetInfoAt } from "../core/files/disk.ts";
import { relativeTo } from "../core/files/relative_path.ts";
import { PLATFORM } from "../core/platform.ts";
import { userHome } from "../state/home.ts";

/** The system folders that a wall shows to every process, and to one that starts programs. */
export const LIBRARY_FOLDERS = ["/usr", "/lib", "/lib32", "/lib64", "/nix/store", "/gnu/store"];
export const PROGRAM_FOLDERS = [...LIBRARY_FOLDERS, "/bin", "/sbin", "/opt", "/run/current-system"];

/** These follow the user's PATH, which is bare in a process that a desktop application has started. */
const DEFAULT_PATH = {
  linux: ["/usr/local/bin", "/usr/bin", "/bin"],
  darwin: ["/opt/homebrew/bin", "/usr/local/bin", "/usr/bin", "/bin", "/usr/sbin", "/sbin"],
  windows: [],
}[PLATFORM];

/** The user's PATH, and those of its folders that a tool cannot plant its own `git` in, as it can in the workspace. */
export function pathFolders(
  workspace: string | undefined,
  entries = Deno.env.get("PATH")?.split(delimiter).filter(Boolean) ?? [],
): { all: string[]; outside: string[] } {
  // bash expands a tilde in the PATH when it looks for a program.
  const expanded = entries.map((entry) => entry.replace(/^~(?=\/|$)/, () => userHome() ?? "~"));
  const all = [...new Set([...expanded, ...DEFAULT_PATH].map((entry) => isAbsolute(entry) ? resolve(entry) : entry))];
  const isInWorkspace = (path: string) => workspace && workspace !== "/" && relativeTo(workspace, path) !== undefined;
  // A folder on the way may be a link out of the workspace, which a command could point elsewhere.
  const passesWorkspace = (path: string): boolean =>
    Boolean(isInWorkspace(realPathOf(path) ?? path)) || (dirname(path) !== path && passesWorkspace(dirname(path)));
  return { all, outside: all.filter((folder) => isAbsolute(folder) && !passesWorkspace(folder)) };
}

/**
 * The PATH for a client's configuration, from the folders of the terminal's. Only macOS needs one: an application there
 * gets nothing of what the user's shell sets.
 */
export function pathForClient(folders: string[], platform = PLATFORM): string | undefined {
  if (platform !== "darwin") return undefined;
  return folders.filter((folder) => !folder.endsWith("/node_modules/.bin")).join(":");
}

/** The file of a program for the host itself to run. */
export function hostProgram(name: string, workspace: string): string | undefined {
  const file = PLATFORM === "windows" ? `${name}.exe` : name;
  return pathFolders(workspace).outside.map((folder) => join(folder, file)).find((path) => targetInfoAt(path)?.isFile);
}
