// How a command starts on Windows. It goes to the shell's input, and not on its command line: that holds only 32,767
// characters, and Git's bash splits it by rules of its own, so it would not run the text that the policy has judged.
import type { ShellSetup } from "../core/frames.ts";
import { ToolError } from "../core/result.ts";
import { DENO_VARIABLES, QUIET_VARIABLES, quoted, type Start, startScript } from "./shell_start.ts";

export function startInGitBash(shell: ShellSetup, command: string, args: string[]): Start {
  if (shell.file === undefined) throw needsBash();
  const folders = shell.windows?.firstInPath?.map((folder) => `${folder}:`).join("") ?? "";
  const options = shell.name === "sh" ? "--posix" : "";
  const words = [command, shell.name, ...args].map(onOneLine).join(" ");
  const script = [
    `PATH=${quoted(folders)}$PATH`,
    ...startScript(shell),
    `exec "$BASH" ${options} --norc -c -- ${words} < /dev/null\n`,
  ];
  return { program: shell.file, args: ["--norc", "-s"], input: script.join("; ") };
}

/** Git's bash drops a carriage return from a script, unless it is written as an escape. */
function onOneLine(text: string): string {
  return `$'${text.replace(/[\\']/g, "\\$&").replaceAll("\r", "\\r").replaceAll("\n", "\\n")}'`;
}

/** Reads the command from its input, runs it, and ends as a POSIX shell would: with the status of the last step. */
const POWERSHELL_SCRIPT = [
  "$ProgressPreference = 'SilentlyContinue'",
  "$OutputEncoding = [Text.UTF8Encoding]::new($false)",
  "try { [Console]::OutputEncoding = $OutputEncoding } catch {}",
  "$toolcribCommand = [Text.Encoding]::UTF8.GetString([Convert]::FromBase64String([Console]::In.ReadToEnd()))",
  "try { $toolcribCommand = [scriptblock]::Create($toolcribCommand) } " +
  "catch { [Console]::Error.WriteLine($_.Exception.InnerException.Message); exit 1 }",
  "$toolcribStatus = 0",
  ". $toolcribCommand | Out-Default",
  "exit $toolcribStatus",
].join("; ");
const NOTE_STATUS = "\n\nif (-not $?) { $toolcribStatus = if ($LASTEXITCODE) { $LASTEXITCODE } else { 1 } }";

export function startInPowerShell({ file, env }: ShellSetup, command: string): Start {
  if (file === undefined) {
    throw new ToolError("There is neither Git's bash nor PowerShell here. Install Git for Windows.");
  }
  const setup = [
    "$env:GIT_CONFIG_GLOBAL = $env:HOME + '/.gitconfig'; $env:HOME = $env:TMPDIR",
    ...DENO_VARIABLES.map((name) => `$env:${name} = $null`),
    ...Object.entries({ ...QUIET_VARIABLES, ...env }).map(([name, value]) => `$env:${name} = ${literal(value)}`),
  ];
  return {
    program: file,
    args: ["-NoLogo", "-NoProfile", "-NonInteractive", "-Command", POWERSHELL_SCRIPT],
    input: new TextEncoder().encode(`${setup.join("; ")}\n${command}${NOTE_STATUS}`).toBase64(),
  };
}

/** PowerShell takes typographic quotes for the plain one. */
function literal(text: string): string {
  return `'${text.replace(/['‘’‚‛]/g, "$&$&")}'`;
}

export function needsBash(): ToolError {
  return new ToolError(
    "This command is written for a POSIX shell, and there is none here outside the workspace. Install Git for " +
      "Windows, which has one, and start toolcrib again.",
  );
}
