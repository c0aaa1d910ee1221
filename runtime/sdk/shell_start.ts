// How a command starts. The tool's process may run only `sh`, so a short script for `sh` sets the command's
// environment and then becomes the chosen shell. Those variables therefore never reach Deno.
import { nameOf } from "../core/files/relative_path.ts";
import type { ShellSetup } from "../core/frames.ts";
import { ToolError } from "../core/result.ts";

/** What is set for Deno's sake is no business of the command's. */
export const DENO_VARIABLES = ["DENO_DIR", "DENO_NO_PACKAGE_JSON", "JSR_URL"];

export const QUIET_VARIABLES = {
  TERM: "dumb",
  PAGER: "cat",
  GIT_TERMINAL_PROMPT: "0",
  // A look for updates would have the user asked about a host.
  npm_config_update_notifier: "false",
  NO_UPDATE_NOTIFIER: "1",
  PIP_DISABLE_PIP_VERSION_CHECK: "1",
  DO_NOT_TRACK: "1",
};

export interface Start {
  program: string;
  args: string[];
  /** What the program reads from its input. Without it, it has none. */
  input?: string;
}

let current: ShellSetup = { name: "sh", file: "sh", env: {}, homeLinks: [] };

/** The guest calls this with what the host sent, before it loads the tool. */
export function setShell(setup: ShellSetup): void {
  current = setup;
}

export function currentShell(): ShellSetup {
  return current;
}

/** How `sh` runs `command` in the chosen shell. `args` become `$1`, `$2` and so on. */
export function startInSh(shell: ShellSetup, command: string, args: string[]): Start {
  const { name, file } = shell;
  if (file === undefined) {
    throw new ToolError(
      `The policy's sandbox.shell.program is ${name}, but no ${name} is on the PATH outside the workspace. ` +
        "Install it, or set sandbox.shell.program to sh.",
    );
  }
  // Some builds of bash read ~/.bashrc even for -c, and commands can write to that home folder.
  const options = name === "bash" ? "--norc -c" : "-c";
  const script = [...startScript(shell), `exec ${quoted(file)} ${options} -- "$0" ${name} "$@"`];
  return { program: "sh", args: ["-c", script.join("; "), command, ...args] };
}

/** The steps that prepare a command's environment. */
export function startScript({ env, homeLinks }: ShellSetup): string[] {
  const exports = (variables: Record<string, string>) =>
    Object.entries(variables).map(([variable, value]) => `export ${variable}=${quoted(value)}`);
  const links = homeLinks.map((path) =>
    `[ ${quoted(path)} -ef "$HOME"/${quoted(nameOf(path))} ] || ln -sf ${quoted(path)} "$HOME"`
  );
  return [
    // A home folder has to be writable.
    'export GIT_CONFIG_GLOBAL="$HOME/.gitconfig" HOME="$TMPDIR"',
    ...exports(QUIET_VARIABLES),
    `unset ${DENO_VARIABLES.join(" ")}`,
    ...links,
    ...exports(env),
  ];
}

export function quoted(text: string): string {
  return `'${text.replaceAll("'", "'\\''")}'`;
}
