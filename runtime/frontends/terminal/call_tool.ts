import type { Caller, DryRun } from "../../gate/caller.ts";
import { printable } from "../../shared/printable.ts";
import type { CallResult } from "../../shared/result.ts";
import type { Dialogue } from "./dialogue.ts";
import { clearStatus, print, remark, tell } from "./output.ts";
import { stderrPalette, stdoutPalette } from "./palette.ts";
import { renderJson } from "./render_data.ts";
import { renderDryRun, renderSuccess } from "./render_result.ts";

export interface CallStyle {
  json?: boolean;
  dryRun?: boolean;
}

/** The parts of a `Caller` that lead to the user. */
export function hooksFor(dialogue: Dialogue, tool: string): Pick<Caller, "confirm" | "ask" | "onLog" | "onProgress"> {
  return {
    confirm: (request) => dialogue.confirm(request),
    ask: (question) => dialogue.ask(question),
    onLog: (entry) => dialogue.log(entry),
    onProgress: (progress) => dialogue.progress(tool, progress),
  };
}

export function showResult(result: CallResult, { json, dryRun }: CallStyle = {}): void {
  clearStatus();
  if (json) return print(renderJson(result));
  if (!result.success) return tell(`${stderrPalette.red(result.code)}: ${printable(result.error)}`);
  const lines = dryRun ? renderDryRun(result.data as DryRun, stdoutPalette) : renderSuccess(result, stdoutPalette);
  if (lines.length > 0) print(lines.join("\n"));
  if (result.notice) remark(result.notice);
}
