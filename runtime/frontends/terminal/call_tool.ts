import { basename } from "node:path";
import type { Caller, DryRun, LogEntry } from "../../calls/caller.ts";
import { printable } from "../../core/printable.ts";
import type { CallResult } from "../../core/result.ts";
import type { Host } from "../../host/host.ts";
import { type Dialogue, openDialogue } from "./dialogue.ts";
import { EXIT, statusOfResult } from "./exit_status.ts";
import { clearStatus, print, printStderr, remark, stderrPalette, stdoutPalette } from "./output.ts";
import { renderDryRun, renderJson, renderSuccess } from "./render.ts";
import { Interrupts } from "./signals.ts";

export interface CallStyle {
  json?: boolean;
  dryRun?: boolean;
  /** Says on stderr what a successful result means, where the result itself does not. */
  heading?: string;
}

/** The result of an undo describes the change that was taken back, which by itself reads like a new change. */
export const UNDO_HEADING = "This has been undone:";

/** Makes one call that Ctrl-C can cancel, shows its result and returns the exit status. */
export async function callOnce(
  host: Host,
  name: string,
  args: unknown,
  style: CallStyle & Pick<Caller, "commanded">,
): Promise<number> {
  using interrupts = new Interrupts();
  const signal = interrupts.nextStep();
  using dialogue = await openDialogue(interrupts.interrupt);
  const { dryRun, commanded } = style;
  const caller = { frontend: "cli", session: crypto.randomUUID(), signal, dryRun, commanded } as const;
  const result = await host.call(name, args, { ...caller, ...hooksFor(dialogue, name) });
  showResult(result, style);
  return signal.aborted && !result.success ? EXIT.interrupted : statusOfResult(result);
}

/** The callbacks of a `Caller` that prompt the user or report to them. */
export function hooksFor(dialogue: Dialogue, tool: string): Pick<Caller, "confirm" | "ask" | "onLog" | "onProgress"> {
  return {
    confirm: (request) => dialogue.confirm(request),
    ask: (question) => dialogue.ask(question),
    onLog: (entry) => dialogue.log(entry),
    onProgress: (progress) => dialogue.progress(tool, progress),
  };
}

export function showResult(result: CallResult, { json, dryRun, heading }: CallStyle = {}): void {
  clearStatus();
  if (json) return print(renderJson(result));
  if (!result.success) return printStderr(`${stderrPalette.red(result.code)}: ${printable(result.error)}`);
  const lines = dryRun ? renderDryRun(result.data as DryRun, stdoutPalette) : renderSuccess(result, stdoutPalette);
  if (heading && !dryRun) remark(heading);
  if (lines.length > 0) print(lines.join("\n"));
  if (result.notice) remark(result.notice);
}

/** Runs a script or a plugin's command, and returns the exit status. What the program itself prints goes to stdout. */
export async function runInTerminal(
  host: Host,
  program: Parameters<Host["run"]>[0],
  { json = false } = {},
): Promise<number> {
  using interrupts = new Interrupts();
  const signal = interrupts.nextStep();
  using dialogue = await openDialogue(interrupts.interrupt);
  const name = basename(program.name);
  const onLog = (entry: LogEntry) => {
    const isOwnOutput = entry.tool === name && entry.level === "info";
    if (isOwnOutput && !json) print(printable(entry.message));
    else dialogue.log(entry);
  };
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
