// What a tool's programs get on Windows, where no wall has to be opened for them.
import { delimiter, isAbsolute, join } from "node:path";
import { targetInfoAt } from "../../core/files/disk.ts";
import type { ShellSetup } from "../../core/frames.ts";
import type { Toolchain } from "../confinement.ts";
import type { Grants } from "../grants.ts";
import { pathFolders } from "../programs.ts";
import { gitInstallations, powerShellIn } from "./windows_shell.ts";

/** Programs expect these, and many fail without them. None holds a secret. */
const SYSTEM_VARIABLES = [
  ...["SystemDrive", "windir", "ComSpec", "PATHEXT", "OS", "PROCESSOR_ARCHITECTURE", "NUMBER_OF_PROCESSORS"],
  ...["ProgramData", "ProgramFiles", "ProgramFiles(x86)", "ProgramW6432", "CommonProgramFiles"],
  ...["USERPROFILE", "APPDATA", "LOCALAPPDATA"],
];

/** Within Git's installation, in the order of its own PATH. */
const GIT_FOLDERS = ["mingw64/bin", "clangarm64/bin", "usr/bin"];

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
