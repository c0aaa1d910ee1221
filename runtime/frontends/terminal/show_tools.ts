import type { Host } from "../../host/host.ts";
import { columnsOf, print, remark } from "./output.ts";
import { stdoutPalette } from "./palette.ts";
import { renderJson } from "./render_data.ts";
import { renderToolList, renderToolReport } from "./render_tools.ts";

/** Prints the tools on offer. The host must have settled. */
export function showToolList(host: Host, { json = false } = {}): void {
  const tools = host.list();
  if (json) print(renderJson(tools));
  else if (tools.length === 0) remark(`The policy (${host.policyLabel}) leaves no tool to list.`);
  else print(renderToolList(tools, stdoutPalette, columnsOf(Deno.stdout)).join("\n"));
}

export async function showTool(host: Host, name: string, { json = false } = {}): Promise<void> {
  const report = await host.describe(name);
  print(json ? renderJson(report) : renderToolReport(report, stdoutPalette).join("\n"));
}
