import { printableLine } from "../../../core/printable.ts";
import { print, remark } from "../../terminal/output.ts";
import { renderJson } from "../../terminal/render.ts";
import { serverLines } from "../../terminal/show_servers.ts";
import { defineCommand, UsageError } from "../command.ts";

export const serversCommand = defineCommand({
  summary: "List the mounted servers and what confines them, or update their packages.",
  usage: "[list | update [SERVER...]]",
  details: `A confined server's packages are fetched once and pinned. "update" fetches them again, as the entry names
them. If they have changed, the server is started anew and its remembered approvals end.`,
  operands: { least: 0, most: Infinity },
  completes: (given) => given.length === 0 ? ["list", "update"] : [],
  options: { json: { help: "Print the list as JSON" } },
  async run({ operands: [verb = "list", ...names], options, openHost }) {
    const isList = verb === "list" && names.length === 0;
    if (!isList && verb !== "update") throw new UsageError("Usage: toolcrib servers [list | update [SERVER...]]");
    await using host = await openHost();
    if (isList) {
      const reports = await host.serverReports();
      if (options.json) print(renderJson(reports));
      else if (reports.length === 0) remark(`The policy (${host.policyLabel}) has no servers.`);
      else print(reports.flatMap(serverLines).map(printableLine).join("\n"));
      return;
    }
    const failures: boolean[] = [];
    for await (const { line, failed } of await host.updateServers(names)) {
      remark(line);
      failures.push(failed);
    }
    if (failures.length === 0) remark("No server has pinned packages.");
    return failures.includes(true) ? 1 : 0;
  },
});
