// Windows has no sh. Commands run in the one that comes with Git, and without Git in PowerShell.
import { delimiter, dirname, isAbsolute, join } from "node:path";
import { targetInfoAt } from "../../core/files/disk.ts";
import type { ShellSetup } from "../../core/frames.ts";
import { IS_WINDOWS } from "../../core/platform.ts";
import type { Toolchain } from "../confinement.ts";
import type { Grants } from "../grants.ts";
import { pathFolders } from "../programs.ts";

/** Programs expect these, and many fail without them. None holds a secret. */
const SYSTEM_VARIABLES = [
  ...["SystemDrive", "windir", "ComSpec", "PATHEXT", "OS", "PROCESSOR_ARCHITECTURE", "NUMBER_OF_PROCESSORS"],
  ...["ProgramData", "ProgramFiles", "ProgramFiles(x86)", "ProgramW6432", "CommonProgramFiles"],
  ...["USERPROFILE", "APPDATA", "LOCALAPPDATA"],
];

/** Within Git's installation, in the order of its own PATH. */
const GIT_FOLDERS = ["mingw64/bin", "clangarm64/bin", "usr/bin"];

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

export function windowsToolchain({ shell }: Grants, workspace: string | undefined): Toolchain {
  const { all, outside } = pathFolders(workspace);
  // A shell in the workspace could have been put there by a tool.
  const [git] = gitInstallations().filter((root) => pathFolders(workspace, [root]).outside.length > 0);
  const gitFolders = git ? GIT_FOLDERS.map((folder) => join(git, folder)).filter(targetInfoAt) : [];
  const env: Record<string, string> = {
    ...Object.fromEntries(SYSTEM_VARIABLES.map((name) => [name, Deno.env.get(name)]).filter(([, value]) => value)),
    // cmd would look in the workspace first.
    NoDefaultCurrentDirectoryInExePath: "1",
    // A tool's own programs stay those of Windows, such as its `sort`. Only commands get Git's first.
    PATH: [...outside, ...shell ? gitFolders : []].join(delimiter),
  };
  const leftOut = shell ? all.filter((folder) => !outside.includes(folder) && isAbsolute(folder)) : [];
  const notice = leftOut.length > 0
    ? `Left out of the PATH, as it is in the workspace: ${leftOut.join(", ")}.`
    : undefined;
  const toolchain = { env, read: [], listed: [], links: new Map(), notice };
  if (!shell) return toolchain;

  const name = shell.program ?? "sh";
  const setup: ShellSetup = name === "powershell"
    ? { name, file: powerShellIn(outside), env: shell.env ?? {}, homeLinks: [], windows: {} }
    : {
      name,
      file: git && join(git, "usr/bin/bash.exe"),
      env: shell.env ?? {},
      homeLinks: [],
      windows: { firstInPath: gitFolders.map((folder) => folder.slice(git.length).replace(/^\\?|\\/g, "/")) },
    };
  return { ...toolchain, shell: setup };
}

/**
 * Git puts only its `cmd` folder on the PATH, and a desktop client may pass no PATH at all. A `bash.exe` on the PATH is
 * not enough, since that is usually WSL's, which runs in another system.
 */
function gitInstallations(): string[] {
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

function powerShellIn(folders: string[]): string | undefined {
  const builtIn = join(Deno.env.get("SystemRoot") ?? "C:/Windows", "System32/WindowsPowerShell/v1.0/powershell.exe");
  return [...folders.map((folder) => join(folder, "pwsh.exe")), builtIn].find((file) => targetInfoAt(file)?.isFile);
}

function hasFile(folder: string, path: string): boolean {
  return targetInfoAt(join(folder, path))?.isFile ?? false;
}
