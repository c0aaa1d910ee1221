import { Parked } from "../../../approvals/parked.ts";
import { Remembered } from "../../../approvals/remembered.ts";
import { ConfigError } from "../../../core/result.ts";
import { homeFolders } from "../../../state/home.ts";
import { openDialogue } from "../../terminal/dialogue.ts";
import { EXIT } from "../../terminal/exit_status.ts";
import { Interrupts } from "../../terminal/interrupts.ts";
import { remark } from "../../terminal/output.ts";
import { defineCommand } from "../command.ts";

export default defineCommand({
  summary: "Answer the calls that wait for approval, from clients that cannot ask.",
  usage: "[ID]",
  details: "It works only at a terminal. After a yes, the client repeats its call, which passes once.",
  operands: { least: 0, most: 1 },
  options: {},
  async run({ operands: [id] }) {
    if (!Deno.stdin.isTerminal() || !Deno.stderr.isTerminal()) {
      throw new ConfigError("approve needs a person at a terminal; it takes no answer from a pipe or a file.");
    }
    const home = homeFolders();
    const parked = new Parked(home);
    const waiting = parked.list().filter((call) => id === undefined || call.id === id);
    if (waiting.length === 0 && id !== undefined) {
      throw new ConfigError(`No call "${id}" is waiting. It may have expired: have the client repeat it.`);
    }
    if (waiting.length === 0) return remark("No call is waiting for approval.");
    using interrupts = new Interrupts();
    const signal = interrupts.nextStep();
    using dialogue = await openDialogue(interrupts.interrupt);
    for (const call of waiting) {
      const answer = await dialogue.confirm({ ...call, wholeText: () => parked.wholeTextOf(call), signal });
      if (signal.aborted) return EXIT.interrupted;
      const { approval } = call;
      if (answer === "yes") parked.approve(call);
      else parked.dismiss(call);
      if (answer !== "yes" && answer !== "no") {
        new Remembered(home).add({ ...approval, scope: answer === "always" ? undefined : approval.scope });
      }
      remark(answer === "no" ? "Declined." : "Approved. Have the client repeat the call.");
    }
  },
});
