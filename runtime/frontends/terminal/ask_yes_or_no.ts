import { EXIT } from "./exit_status.ts";

/** A piped line is meant for something else, so only a terminal is asked. */
export function canAsk(): boolean {
  return Deno.stdin.isTerminal() && Deno.stderr.isTerminal();
}

/** The default is no. `question` must already be safe for a terminal. */
export async function askYesOrNo(question: string): Promise<boolean> {
  const { openDialogue } = await import("./dialogue.ts");
  using dialogue = await openDialogue(() => Deno.exit(EXIT.interrupted));
  return /^\s*y(es)?\s*$/i.test(await dialogue.lines.read("[y/N] ", { question }) ?? "");
}
