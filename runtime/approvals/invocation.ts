import { delimiter, extname, join } from "node:path";
import { realPathOf } from "../core/files/disk.ts";
import { IS_WINDOWS } from "../core/platform.ts";
import { installation } from "../sandbox/installation.ts";
import { type HomeFolders, homeFolders } from "../state/home.ts";

/** The command, with absolute paths, that starts this very toolcrib. */
export function ownCommand(): string[] {
  return installation().command;
}

/** What a user types in a terminal to reach this toolcrib and its state. */
export function typedCommand(home: HomeFolders): string {
  const command = ownCommand();
  const name = IS_WINDOWS ? `toolcrib${extname(command[0])}` : "toolcrib";
  const onPath = Deno.env.get("PATH")?.split(delimiter).map((folder) => realPathOf(join(folder, name))).find(
    Boolean,
  );
  const words = command.length === 1 && onPath === realPathOf(command[0]) ? ["toolcrib"] : command;
  return (IS_WINDOWS ? powerShellLine : shellLine)(words, isUsual(home) ? undefined : home.config);
}

function shellLine(words: string[], home?: string): string {
  return [...home ? [`TOOLCRIB_HOME=${shellWord(home)}`] : [], ...words.map(shellWord)].join(" ");
}

/** For the shell that a terminal opens with on Windows. A line with no quotes and no `home` suits cmd too. */
export function powerShellLine(words: string[], home?: string): string {
  const quoted = (word: string) => `'${word.replace(/['‘’‚‛]/g, "$&$&")}'`;
  // A script, such as the one that npm installs for a command, is not given a `--` that has no quotes.
  const line = words.map((word) => /^(-\w+|(--)?\w[\w:.\\/-]*)$/.test(word) ? word : quoted(word)).join(" ");
  // Without the call operator, a quoted program is only a string.
  return (home ? `$env:TOOLCRIB_HOME = ${quoted(home)}; ` : "") + (line.startsWith("'") ? `& ${line}` : line);
}

export function shellWord(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

function isUsual({ state }: HomeFolders): boolean {
  try {
    return homeFolders("").state === state;
  } catch {
    return false;
  }
}
