import { grantsInWords } from "../sandbox/grants.ts";
import { ToolError } from "../shared/result.ts";
import { untilAborted } from "../shared/until_aborted.ts";
import type { Call } from "./call.ts";
import type { Choice } from "./caller.ts";
import { requestText } from "./request_text.ts";

const CHOICES: Choice[] = [
  { answer: "yes", key: "y", label: "yes" },
  { answer: "no", key: "n", label: "no" },
  { answer: "session", key: "s", label: "yes, for this session" },
];

/** Asks people about calls, and remembers what they said. */
export class Approvals {
  readonly #remembered = new Set<string>();

  /** Whether an earlier answer covers this call. */
  stands(call: Call): boolean {
    return this.#remembered.has(keyOf(call));
  }

  /** Throws unless a person approves. */
  async ask(call: Call, reason: string, diff: string | undefined): Promise<void> {
    const { subject: { name, classes }, caller, job, site, args } = call;
    if (!caller.confirm) {
      throw new ToolError(
        `${name} needs the user's approval (${reason}), and this client cannot ask.`,
        "APPROVAL_REQUIRED",
      );
    }
    const workspace = site.workspace.path;
    const grants = grantsInWords(job.grants, workspace);
    const facts = { tool: name, classes, args: structuredClone(args), workspace, grants, reason, warnings: [], diff };
    const signal = caller.signal ?? new AbortController().signal;
    const request = { ...facts, text: requestText(facts), choices: CHOICES, signal };
    const answer = await untilAborted(Promise.resolve(caller.confirm(request)), signal);
    if (signal.aborted) throw new ToolError("The call was cancelled.", "CANCELLED");
    if (answer === "session") this.#remembered.add(keyOf(call));
    else if (answer !== true && answer !== "yes") {
      throw new ToolError(`The user declined this call of ${name}.`, "DECLINED");
    }
  }
}

function keyOf({ caller, subject, job }: Call): string {
  return `${caller.session} ${subject.classes} ${job.fingerprint}`;
}
