import { Slots } from "../core/async.ts";
import { isObject, type JsonObject } from "../core/json.ts";
import { LIMITS } from "../core/limits.ts";
import { type CallResult, ToolError } from "../core/result.ts";
import type { Caller } from "./caller.ts";
import type { HandleCall } from "./executor.ts";
import { innerCaller, type Waiting } from "./services.ts";

/** The calls that one running tool or script makes. They skip the runtime's queue, so they have one of their own. */
export class NestedCalls {
  readonly #slots = new Slots(LIMITS.processesPerTool);
  /** How many calls have not given their maker an answer. */
  unanswered = 0;

  /** `through` ends with the maker's name. With a `workspace`, the calls are held to it. */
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
