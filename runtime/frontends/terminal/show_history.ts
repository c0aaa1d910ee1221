import { printableLine } from "../../core/printable.ts";
import { callerInWords } from "../../host/admin/audit.ts";
import { historyOf } from "../../host/admin/history.ts";
import type { Host } from "../../host/host.ts";
import { homeFolders } from "../../state/home.ts";
import { clip, table } from "./layout.ts";
import { columnsOf, print, remark } from "./output.ts";
import { localTime, renderJson } from "./render.ts";

const COMMAND_COLUMNS = 32;

/** Lists the latest changes to the host's workspaces, at most `limit` for each. */
export function showHistory(host: Host, { limit, json }: { limit: number; json?: boolean }): void {
  const rows = host.workspaces.flatMap((workspace) => historyOf(homeFolders(), workspace, limit));
  if (json) return print(renderJson(rows));
  if (rows.length === 0) return remark("No tool has changed anything here yet.");
  const cells = rows.map(({ id, time, tool, command, summary, undone, workspace, ...caller }) => [
    id,
    localTime(time),
    callerInWords(caller),
    command === undefined ? tool : `$ ${clip(printableLine(command), COMMAND_COLUMNS)}`,
    `${host.workspaces.length > 1 ? `${workspace}: ` : ""}${undone ? "(undone) " : ""}${summary}`,
  ]);
  const titles = ["ID", "TIME", "CALLER", "TOOL", "CHANGE"];
  const body = cells.map((row) => row.map(printableLine));
  print(table([titles, ...body], columnsOf(Deno.stdout)).join("\n"));
}
