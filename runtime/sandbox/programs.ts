// What the programs that a tool starts take from the user's system.
import { delimiter, dirname, isAbsolute, join } from "node:path";
import { realPathOf } from "../core/files/disk.ts";
import { relativeTo } from "../core/files/relative_path.ts";
import type { ShellSetup } from "../core/frames.ts";
import { type Grants, NO_GRANTS } from "./grants.ts";

/** The system folders that a wall shows to every process, and to one that starts programs. */
export const LIBRARY_FOLDERS = ["/usr", "/lib", "/lib32", "/lib64", "/nix/store", "/gnu/store"];
export const PROGRAM_FOLDERS = [...LIBRARY_FOLDERS, "/bin", "/sbin", "/opt", "/run/current-system"];

const DEFAULT_PATH = Deno.build.os === "windows" ? [] : ["/usr/local/bin", "/usr/bin", "/bin"];

/**
 * The PATH for a tool that starts programs, and the files of those that it names. On Linux the user's PATH is cut to the
 * folders that a wall shows, so that the system's python3 is found and not a version manager's that cannot work there.
 */
export function programsOf({ run, shell }: Grants, workspace: string | undefined): { path: string; files: string[] } {
  if (run.length === 0) return { path: "", files: [] };
  const folders = searchFolders(workspace);
  if (Deno.build.os !== "linux") return { path: folders.join(delimiter), files: [] };
  const shownPlaces = [...PROGRAM_FOLDERS, ...shell?.read ?? [], ...shell?.write ?? []];
  const shown = folders.filter((folder) => shownPlaces.some((place) => isInside(folder, place)));
  const found = run.flatMap((program) => {
    const candidates = isAbsolute(program) ? [program] : [...shown, ...folders].map((folder) => join(folder, program));
    return candidates.find(realPathOf) ?? [];
  });
  const path = [...new Set([...shown, ...found.map(dirname)])].join(delimiter);
  return { path, files: found.flatMap((file) => [file, realPathOf(file)!]) };
}

/** How the tool's commands start, if it runs a shell. */
export function shellSetupOf({ shell }: Grants, workspace: string | undefined): ShellSetup | undefined {
  if (!shell) return undefined;
  const name = shell.program ?? "sh";
  const file = Deno.build.os === "linux" ? programsOf({ ...NO_GRANTS, run: [name] }, workspace).files[0] : name;
  return { name, file, env: shell.env ?? {} };
}

/** The user's PATH without the folders in the workspace, where a tool could plant its own `git`. */
function searchFolders(workspace: string | undefined): string[] {
  const userPath = Deno.env.get("PATH")?.split(delimiter) ?? [];
  const folders = [...new Set([...userPath, ...DEFAULT_PATH])].filter(isAbsolute);
  if (!workspace || workspace === "/") return folders;
  return folders.filter((folder) => !isInside(realPathOf(folder) ?? folder, workspace));
}

function isInside(path: string, folder: string): boolean {
  return relativeTo(folder, path) !== undefined;
}

/** A .gitconfig with only the user's name and address, so that a program can commit. The real one may hold credentials. */
export async function gitIdentity(workspace: string): Promise<string> {
  const [git = "git"] = programsOf({ ...NO_GRANTS, run: ["git"] }, workspace).files;
  const lines = await Promise.all(["name", "email"].map(async (key) => {
    const args = ["config", "--global", "--includes", `user.${key}`];
    const command = new Deno.Command(git, { args, cwd: "/", stdin: "null" });
    const output = await Promise.try(() => command.output()).catch(() => undefined);
    if (!output?.success) return "";
    const value = new TextDecoder().decode(output.stdout).trim();
    return `\t${key} = ${JSON.stringify(value)}\n`;
  }));
  return `[user]\n${lines.join("")}`;
}
