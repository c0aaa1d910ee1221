import { type Delivery, Parked } from "../../../approvals/parked.ts";
import { coverageOf, Remembered, type Stored } from "../../../approvals/remembered.ts";
import { printableLine } from "../../../core/printable.ts";
import { ConfigError } from "../../../core/result.ts";
import { openStore } from "../../../host/open_store.ts";
import { homeFolders } from "../../../state/home.ts";
import { openDialogue, REFUSAL_HINT } from "../../terminal/dialogue.ts";
import { EXIT } from "../../terminal/exit_status.ts";
import { table } from "../../terminal/layout.ts";
import { columnsOf, print, remark } from "../../terminal/output.ts";
import { renderJson } from "../../terminal/render.ts";
import { Interrupts } from "../../terminal/signals.ts";
import { defineCommand, UsageError } from "../command.ts";

export const approveCommand = defineCommand({
  summary: "Answer the calls that wait for approval, from clients that cannot ask.",
  usage: "[ID]",
  details: `It works only at a terminal. After a yes, the client repeats its call, which passes once.
${REFUSAL_HINT}`,
  operands: { least: 0, most: 1 },
  options: {},
  async run({ operands: [id], hostOptions }) {
    if (!Deno.stdin.isTerminal() || !Deno.stderr.isTerminal()) {
      throw new ConfigError("approve needs a person at a terminal; it takes no answer from a pipe or a file.");
    }
    await using store = await openStore(hostOptions);
    const parked = new Parked(store, homeFolders());
    const waiting = (await parked.list()).filter((call) => id === undefined || call.id === id);
    if (waiting.length === 0 && id !== undefined) {
      throw new ConfigError(`No call "${id}" is waiting. It may have expired: have the client repeat it.`);
    }
    if (waiting.length === 0) return remark("No call is waiting for approval.");
    remark(REFUSAL_HINT);
    using interrupts = new Interrupts();
    const signal = interrupts.nextStep();
    using dialogue = await openDialogue(interrupts.interrupt);
    let status: number = EXIT.done;
    for (const call of waiting) {
      if (!await parked.get(call.id)) continue;
      if (call.approval.approverAt) remark(`Only an approver can say yes to this call, at ${call.approval.approverAt}`);
      const said = await dialogue.confirm({ ...call, wholeText: () => parked.wholeTextOf(call), signal });
      if (signal.aborted) return EXIT.interrupted;
      const { answer, message } = typeof said === "string" ? { answer: said, message: undefined } : said;
      const delivery = await parked.answer(call, answer, { message });
      const hasCounted = delivery === "resumed" || delivery === "stored";
      remark(hasCounted && answer === "no" ? "Declined." : DELIVERIES[delivery]);
      if (!hasCounted) status = EXIT.failed;
    }
    return status;
  },
});

const DELIVERIES: Record<Delivery, string> = {
  resumed: "Approved. The call goes on.",
  stored: "Approved. Have the client repeat the call.",
  refused: "This answer does not count: only an approver can say yes to this call, in the team's console.",
  gone: "This answer does not count: the call was answered elsewhere, was cancelled or has expired.",
  stale: 'This answer does not count: the call is no longer as it was shown. Run "toolcrib approve" again.',
};

export const approvalsCommand = defineCommand({
  summary: "List the remembered approvals, or revoke some.",
  usage: "[revoke ID|TOOL|all]",
  operands: { least: 0, most: 2 },
  completes: (given) => {
    if (given.length === 0) return ["revoke"];
    return given.length === 1 ? "tools" : [];
  },
  options: { json: { help: "Print them as JSON" } },
  async run({ operands: [verb = "list", which], options, hostOptions }) {
    await using store = await openStore(hostOptions);
    const remembered = new Remembered(store);
    const all = await remembered.list();
    if (verb === "list" && which === undefined) return show(all, options.json);
    if (verb !== "revoke" || which === undefined) {
      throw new UsageError("Usage: toolcrib approvals [revoke ID|TOOL|all]");
    }
    const chosen = all.filter(({ id, tool }) => [id, tool, "all"].includes(which));
    if (chosen.length === 0 && which !== "all") throw new ConfigError(`No approval has the id or the tool "${which}".`);
    for (const { id } of chosen) await remembered.revoke(id);
    remark(`Revoked ${chosen.length} of ${all.length}.`);
  },
});

function show(approvals: Stored[], json = false): void {
  const rows = approvals.map(({ id, tool, session, since, workspace }, i) => ({
    id,
    tool,
    covers: coverageOf(approvals[i]),
    lasts: session ? "session" : "always",
    since,
    workspace,
  }));
  if (json) return print(renderJson(rows));
  if (rows.length === 0) return remark("No approval is remembered.");
  const cells = rows.map((row) => Object.values({ ...row, since: row.since.slice(0, 10) }).map(printableLine));
  print(table([Object.keys(rows[0]).map((key) => key.toUpperCase()), ...cells], columnsOf(Deno.stdout)).join("\n"));
}
