import { printableLine } from "../../core/printable.ts";
import type { HostOptions } from "../../host/host.ts";
import type { LineSource } from "./line_source.ts";

/**
 * Asks whether to trust a folder. There is no prompt without a terminal, as a piped line is meant for something else.
 */
export function trustOffer(
  open: () => Promise<{ lines: LineSource } & Partial<Disposable>>,
): HostOptions["offerTrust"] {
  if (!Deno.stdin.isTerminal() || !Deno.stderr.isTerminal()) return undefined;
  return async (folder, ignored, summary) => {
    const dialogue = await open();
    const question = [
      `${printableLine(folder)} has its own ${ignored.join(" and ")}.`,
      ...summary.map((line) => `  ${line}`),
      "Trust only a folder whose contents you know: its policy can approve any tool.",
    ].join("\n");
    const line = await dialogue.lines.read("Trust this folder? [y/N/never] ", { question });
    dialogue[Symbol.dispose]?.();
    if (/^\s*y(es)?\s*$/i.test(line ?? "")) return "yes";
    return /^\s*never\s*$/i.test(line ?? "") ? "never" : "no";
  };
}
