import { basename } from "node:path";
import type { LogEntry } from "../../calls/caller.ts";
import { printable } from "../../core/printable.ts";
import type { Host } from "../../host/host.ts";
import { hooksFor, showResult } from "../terminal/call_tool.ts";
import { openDialogue } from "../terminal/dialogue.ts";
import { EXIT, statusOfResult } from "../terminal/exit_status.ts";
import { Interrupts } from "../terminal/interrupts.ts";
import { print } from "../terminal/output.ts";

/** Runs a script or a plugin's command, whose own prints are its output, and gives the exit status. */
export async function runInTerminal(
  host: Host,
  program: Parameters<Host["run"]>[0],
  { json = false } = {},
): Promise<number> {
  using interrupts = new Interrupts();
  const signal = interrupts.nextStep();
  using dialogue = await openDialogue(interrupts.interrupt);
  const name = basename(program.name);
  const onLog = (entry: LogEntry) =>
    entry.tool === name && entry.level === "info" && !json ? print(printable(entry.message)) : dialogue.log(entry);
  const result = await host.run(program, {
    frontend: "script",
    session: crypto.randomUUID(),
    signal,
    ...hooksFor(dialogue, name),
    onLog,
  });
  showResult(result, { json });
  return signal.aborted && !result.success ? EXIT.interrupted : statusOfResult(result);
}
