import { Remembered, type Stored } from "../../../approvals/remembered.ts";
import { printableLine } from "../../../core/printable.ts";
import { ConfigError } from "../../../core/result.ts";
import { homeFolders } from "../../../state/home.ts";
import { columnsOf, print, remark } from "../../terminal/output.ts";
import { renderJson } from "../../terminal/render_data.ts";
import { table } from "../../terminal/table.ts";
import { defineCommand, UsageError } from "../command.ts";

export default defineCommand({
  summary: "List the remembered approvals, or revoke some.",
  usage: "[revoke ID|TOOL|all]",
  operands: { least: 0, most: 2 },
  completes: (given) => given.length === 0 ? ["revoke"] : given.length === 1 ? "tools" : [],
  options: { json: { help: "Print them as JSON" } },
  run({ operands: [verb = "list", which], options }) {
    const remembered = new Remembered(homeFolders());
    const all = remembered.list();
    if (verb === "list" && which === undefined) return show(all, options.json);
    if (verb !== "revoke" || which === undefined) {
      throw new UsageError("Usage: toolcrib approvals [revoke ID|TOOL|all]");
    }
    const chosen = all.filter(({ id, tool }) => [id, tool, "all"].includes(which));
    if (chosen.length === 0 && which !== "all") throw new ConfigError(`No approval has the id or the tool "${which}".`);
    for (const { id } of chosen) remembered.revoke(id);
    remark(`Revoked ${chosen.length} of ${all.length}.`);
  },
});

function show(approvals: Stored[], json = false): void {
  const rows = approvals.map(({ id, tool, scope, session, since, workspace }) => ({
    id,
    tool,
    covers: scope ? `${scope.kind} ${scope.value}` : "every call",
    lasts: session ? "session" : "always",
    since,
    workspace,
  }));
  if (json) return print(renderJson(rows));
  if (rows.length === 0) return remark("No approval is remembered.");
  const cells = rows.map((row) => Object.values({ ...row, since: row.since.slice(0, 10) }).map(printableLine));
  print(table([Object.keys(rows[0]).map((key) => key.toUpperCase()), ...cells], columnsOf(Deno.stdout)).join("\n"));
}
