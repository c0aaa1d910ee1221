import { join } from "node:path";
import { printableLine } from "../../core/printable.ts";
import type { HostOptions } from "../../host/host.ts";
import { homeFolders } from "../../state/home.ts";
import { openDialogue } from "../terminal/dialogue.ts";
import { EXIT } from "../terminal/exit_status.ts";
import { Interrupts } from "../terminal/interrupts.ts";
import { remark, stdoutIsClosed, tell } from "../terminal/output.ts";
import { stderrPalette } from "../terminal/palette.ts";
import { closeOnTermination } from "../terminal/stop_signal.ts";
import { complete } from "./complete.ts";
import { History } from "./history.ts";
import { runLine } from "./run_line.ts";
import { Session } from "./session.ts";

/** Runs lines from stdin until it ends, and gives the exit status. */
export async function runRepl(options: HostOptions): Promise<number> {
  let onInterrupt = (): void => Deno.exit(EXIT.interrupted);
  using dialogue = await openDialogue(() => onInterrupt());
  await using session = await Session.open(options, dialogue);
  closeOnTermination(session);
  using interrupts = new Interrupts();
  onInterrupt = interrupts.interrupt;
  return await (dialogue.lines.interactive ? converse : runScript)(session, interrupts);
}

async function converse(session: Session, interrupts: Interrupts): Promise<number> {
  const history = new History(join(homeFolders().state, "repl_history"), remark);
  const places = session.host.workspaces.map(({ path }) => path).join(", ");
  tell(printableLine(`Workspace: ${places}. Policy: ${session.host.policyLabel}.`));
  tell(stderrPalette.dim(`Type "help" for help, "list" for the tools, or "exit".`));

  while (!session.ended && !stdoutIsClosed()) {
    const signal = interrupts.nextStep();
    const line = await session.dialogue.lines.read(stderrPalette.bold("toolcrib> "), {
      signal,
      history: history.lines,
      complete: (text) => complete(text, session.host.list()),
    });
    if (signal.aborted) continue;
    if (line === undefined) break;
    const { harmless } = await runLine(session, line, signal);
    history.add(line, { save: harmless });
  }
  return EXIT.done;
}

/** Every line runs, and the first that fails sets the status. Ctrl-C ends the script. */
async function runScript(session: Session, interrupts: Interrupts): Promise<number> {
  const signal = interrupts.nextStep();
  let status: number = EXIT.done;
  while (!session.ended && !stdoutIsClosed()) {
    const line = await session.dialogue.lines.read("", { signal });
    if (line === undefined) break;
    const outcome = await runLine(session, line, signal);
    status ||= outcome.status;
  }
  return signal.aborted ? EXIT.interrupted : status;
}
