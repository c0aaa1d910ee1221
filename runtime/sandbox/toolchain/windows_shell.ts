// Windows has no sh. Commands run in the one that comes with Git, and without Git in PowerShell.
import { dirname, join } from "node:path";
import { targetInfoAt } from "../../core/files/disk.ts";
import { IS_WINDOWS } from "../../core/platform.ts";
import { pathFolders } from "../programs.ts";

let installations: string[] | undefined;

/** Whether `run_shell` gets PowerShell. It is settled once, so that a call cannot be judged for the wrong language. */
export function usesPowerShell(): boolean {
  return IS_WINDOWS && gitInstallations().length === 0;
}

/** What a model needs to know of the shell, on a system where that is not simply sh. */
export function shellInWords(): string | undefined {
  if (!IS_WINDOWS) return undefined;
  if (!usesPowerShell()) return "This is Windows, and the shell is Git's bash: write paths with /.";
  const isOld = powerShellIn(pathFolders(undefined).outside)?.endsWith("powershell.exe");
  return `This is Windows, and the shell is ${isOld ? "Windows PowerShell 5, with no && or ||" : "PowerShell"}.`;
}

/**
 * Git puts only its `cmd` folder on the PATH, and a desktop client may pass no PATH at all. A `bash.exe` on the PATH is
 * not enough, since that is usually WSL's, which runs in another system.
 */
export function gitInstallations(): string[] {
  if (installations) return installations;
  const onPath = pathFolders(undefined).outside.filter((folder) =>
    hasFile(folder, "git.exe") || hasFile(folder, "sh.exe")
  );
  const usual = [["ProgramFiles", "Git"], ["LOCALAPPDATA", "Programs/Git"]].flatMap(([variable, folder]) => {
    const parent = Deno.env.get(variable);
    return parent ? [join(parent, folder)] : [];
  });
  const roots = [...onPath.flatMap((folder) => [dirname(folder), dirname(dirname(folder))]), ...usual];
  return installations = roots.filter((root) => hasFile(root, "usr/bin/bash.exe"));
}

export function powerShellIn(folders: string[]): string | undefined {
  const builtIn = join(Deno.env.get("SystemRoot") ?? "C:/Windows", "System32/WindowsPowerShell/v1.0/powershell.exe");
  return [...folders.map((folder) => join(folder, "pwsh.exe")), builtIn].find((file) => targetInfoAt(file)?.isFile);
}

function hasFile(folder: string, path: string): boolean {
  return targetInfoAt(join(folder, path))?.isFile ?? false;
}
