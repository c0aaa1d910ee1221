import { printableLine } from "../../../core/printable.ts";
import { callerInWords } from "../../../host/admin/audit.ts";
import { historyOf } from "../../../host/admin/history.ts";
import { homeFolders } from "../../../state/home.ts";
import { columnsOf, print, remark } from "../../terminal/output.ts";
import { renderJson } from "../../terminal/render_data.ts";
import { table } from "../../terminal/table.ts";
import { defineCommand, UsageError } from "../command.ts";

export default defineCommand({
  summary: "List the changes that tools have made to the workspace, newest first.",
  options: { limit: { value: "N", help: "The most to list (default: 50)" }, json: { help: "Print them as JSON" } },
  async run({ options: { limit = "50", json }, openHost }) {
    if (!/^[1-9]\d*$/.test(limit)) throw new UsageError(`--limit takes a whole number above 0, not "${limit}".`);
    await using host = await openHost();
    const rows = host.workspaces.flatMap((workspace) => historyOf(homeFolders(), workspace, Number(limit)));
    if (json) return print(renderJson(rows));
    if (rows.length === 0) return remark("No tool has changed anything here yet.");
    const cells = rows.map(({ id, time, tool, summary, undone, workspace, ...caller }) => [
      id,
      Temporal.Instant.from(time).toZonedDateTimeISO(Temporal.Now.timeZoneId()).toPlainDateTime().toString({
        smallestUnit: "second",
      }).replace("T", " "),
      callerInWords(caller),
      tool,
      `${host.workspaces.length > 1 ? `${workspace}: ` : ""}${undone ? "(undone) " : ""}${summary}`,
    ]);
    print(
      table(
        [["ID", "TIME", "CALLER", "TOOL", "CHANGE"], ...cells.map((row) => row.map(printableLine))],
        columnsOf(Deno.stdout),
      )
        .join("\n"),
    );
  },
});
