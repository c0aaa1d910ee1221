import { Semaphore } from "../core/async.ts";
import { isObject, type JsonObject } from "../core/json.ts";
import { LIMITS } from "../core/limits.ts";
import { type CallResult, ToolError } from "../core/result.ts";
import type { Waiting } from "../sandbox/process/exchange.ts";
import type { HandleCall } from "./call.ts";
import type { Caller } from "./caller.ts";

export type { Waiting };

/** The calls that one running tool or script makes. They skip the runtime's queue, so they have one of their own. */
export class NestedCalls {
  readonly #slots = new Semaphore(LIMITS.processesPerTool);
  /** How many of the calls have not returned to the tool or script. */
  unanswered = 0;

  /** `through` ends with the name of the tool or script. With a `workspace`, every call runs in that one. */
  constructor(
    private readonly handleCall: HandleCall,
    private readonly caller: Caller,
    private readonly through: string[],
    private readonly workspace?: string,
  ) {}

  async call({ tool, args }: JsonObject, waiting: Waiting): Promise<CallResult> {
    const { caller, through, workspace } = this;
    if (through.length > LIMITS.callDepth) {
      throw new ToolError(`Tools can call tools at most ${LIMITS.callDepth} deep: ${through.join(" > ")}.`, "LIMIT");
    }
    if (!isObject(args)) throw new ToolError("A tool's arguments must be an object.", "INVALID_INPUT");
    this.unanswered++;
    try {
      using _slot = await this.#slots.take(waiting.signal);
      return await this.handleCall({
        name: String(tool),
        args: { ...args, ...workspace && { workspace } },
        caller: innerCaller(caller, waiting),
        through,
      });
    } finally {
      if (!waiting.signal.aborted) this.unanswered--;
    }
  }
}

/** The caller of what a running call starts. A command that the user typed approves only the outer call. */
export function innerCaller(caller: Caller, { signal, deadline }: Waiting): Caller {
  const { confirm, patience, ask, showForm } = caller;
  return {
    ...caller,
    signal,
    commanded: false,
    onProgress: undefined,
    confirm: confirm && ((request) => deadline.hold(() => confirm(request))),
    patience: patience && { ...patience, during: (wait) => deadline.hold(() => patience.during(wait)) },
    ask: ask && ((question) => deadline.hold(() => ask(question))),
    showForm: showForm && ((form) => deadline.hold(() => showForm(form))),
  };
}
