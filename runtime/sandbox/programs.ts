import { delimiter, dirname, isAbsolute, join } from "node:path";
import { realPathOf } from "../core/files/disk.ts";
import { relativeTo } from "../core/files/relative_path.ts";
import { type Grants, NO_GRANTS } from "./grants.ts";

/** The system folders that a wall shows to every process, and to one that starts programs. */
export const LIBRARY_FOLDERS = ["/usr", "/lib", "/lib32", "/lib64", "/nix/store", "/gnu/store"];
export const PROGRAM_FOLDERS = [...LIBRARY_FOLDERS, "/bin", "/sbin", "/opt", "/run/current-system"];

const USUAL = Deno.build.os === "windows" ? [] : ["/usr/local/bin", "/usr/bin", "/bin"];

/**
 * The PATH for a tool that starts programs, and the files of those that it names. On Linux the user's PATH is cut to the
 * folders that a wall shows, so that the system's python3 is found and not a version manager's that cannot work there.
 */
export function programsOf({ run, shell }: Grants, workspace: string | undefined): { path: string; files: string[] } {
  if (run.length === 0) return { path: "", files: [] };
  const within = (folder: string, places: string[]) => places.some((place) => relativeTo(place, folder) !== undefined);
  // A folder in the workspace would let whoever writes there choose what "git" means.
  const folders = [...new Set([...Deno.env.get("PATH")?.split(delimiter) ?? [], ...USUAL])]
    .filter((folder) =>
      isAbsolute(folder) && !(workspace && workspace !== "/" && within(realPathOf(folder) ?? folder, [workspace]))
    );
  if (Deno.build.os !== "linux") return { path: folders.join(delimiter), files: [] };
  const shown = folders.filter((folder) =>
    within(folder, [...PROGRAM_FOLDERS, ...shell?.read ?? [], ...shell?.write ?? []])
  );
  const found = run.flatMap((program) =>
    (isAbsolute(program) ? [program] : [...shown, ...folders].map((folder) => join(folder, program))).find(
      realPathOf,
    ) ?? []
  );
  const path = [...new Set([...shown, ...found.map(dirname)])].join(delimiter);
  return { path, files: found.flatMap((file) => [file, realPathOf(file)!]) };
}

/** A .gitconfig with the user's name and address, so that a program can commit. The user's own may hold credentials. */
export async function gitIdentity(workspace: string): Promise<string> {
  const [git] = programsOf({ ...NO_GRANTS, run: ["git"] }, workspace).files;
  const lines = await Promise.all(["name", "email"].map(async (key) => {
    const args = ["config", "--global", "--includes", `user.${key}`];
    const output = await Promise.try(() => new Deno.Command(git ?? "git", { args, cwd: "/", stdin: "null" }).output())
      .catch(() => undefined);
    return output?.success ? `\t${key} = ${JSON.stringify(new TextDecoder().decode(output.stdout).trim())}\n` : "";
  }));
  return `[user]\n${lines.join("")}`;
}
