import { callOnce, UNDO_HEADING } from "../../terminal/call_tool.ts";
import { showHistory } from "../../terminal/show_history.ts";
import { defineCommand, UsageError } from "../command.ts";

export const historyCommand = defineCommand({
  summary: "List the changes that tools have made to the workspace, newest first.",
  options: { limit: { value: "N", help: "The most to list (default: 50)" }, json: { help: "Print them as JSON" } },
  async run({ options: { limit = "50", json }, openHost }) {
    if (!/^[1-9]\d*$/.test(limit)) throw new UsageError(`--limit takes a whole number above 0, not "${limit}".`);
    await using host = await openHost();
    showHistory(host, { limit: Number(limit), json });
  },
});

export const undoCommand = defineCommand({
  summary: "Undo the latest change to the workspace, or the one with this ID.",
  usage: "[ID]",
  details: "Repeat it to step further back. An undo has an ID of its own, and undoing that makes the change again.",
  operands: { least: 0, most: 1 },
  options: {
    since: { value: "ID", help: "Undo this change and all later ones, as one change: all or none" },
    json: { help: "Print the result object" },
    "dry-run": { help: "Show what it would change, and do nothing" },
  },
  async run({ operands: [id], options, openHost }) {
    const { since } = options;
    if (since !== undefined && id !== undefined) throw new UsageError("Give an ID or --since, but not both.");
    if (since !== undefined && !/^[1-9]\d*$/.test(since)) {
      throw new UsageError(`--since takes the ID of a change, as "toolcrib history" lists them, not "${since}".`);
    }
    await using host = await openHost();
    if (host.workspaces.length > 1) throw new UsageError("undo works in one workspace. Give --workspace once.");
    return await callOnce(host, "undo_change", { id: since === undefined ? id : `${since}..` }, {
      json: options.json,
      dryRun: options["dry-run"],
      heading: UNDO_HEADING,
      commanded: true,
    });
  },
});
