import { delimiter, join } from "node:path";
import { realPathOf } from "../core/files/disk.ts";
import { installation } from "../sandbox/installation.ts";
import { type HomeFolders, homeFolders } from "../state/home.ts";

/** The command, with absolute paths, that starts this very toolcrib. */
export function ownCommand(): string[] {
  return installation().command;
}

/** What a user types in a terminal to reach this toolcrib and its state. */
export function typedCommand(home: HomeFolders): string {
  const command = ownCommand();
  const onPath = Deno.env.get("PATH")?.split(delimiter).map((folder) => realPathOf(join(folder, "toolcrib"))).find(
    Boolean,
  );
  const words = command.length === 1 && onPath === realPathOf(command[0]) ? ["toolcrib"] : command.map(shellWord);
  return [...isUsual(home) ? [] : [`TOOLCRIB_HOME=${shellWord(home.config)}`], ...words].join(" ");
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
