import type { Caller } from "../../calls/caller.ts";
import { canonicalJson, type JsonObject } from "../../core/json.ts";
import { LIMITS } from "../../core/limits.ts";
import { type CallResult, type ErrorCode, type Failure, failureOf, ToolError } from "../../core/result.ts";
import type { Agent, Host } from "../../host/host.ts";
import type { Offer } from "../formats/definitions.ts";
import { askModel } from "./ask_model.ts";
import type { Endpoint } from "./endpoint.ts";
import { resultText, type SkillArguments, systemPrompt } from "./model_text.ts";
import { recoverCalls } from "./recover_calls.ts";
import type { Message, ModelCall, Reply } from "./wire.ts";

/** The user's side of a chat. All text is raw. */
export interface Audience {
  text(piece: string): void;
  endText(): void;
  /** What is being done, in a line. */
  step(line: string): void;
  remark(text: string): void;
  hooksFor(tool: string): Partial<Caller>;
}

export interface Setting {
  host: Host;
  endpoint: Endpoint;
  audience: Audience;
  repeats: Repeats;
  model: string;
  skillArguments: SkillArguments;
  agent?: Agent;
  /** A worker answers to another model, and not to the user. */
  isWorker?: boolean;
}

const RECOVERED = "the model wrote this call in its text, where it may only have been quoting it";
const LAST_WORD = "No more tools can be called in this turn. Answer with what you have, and say what is left undone.";

/** The loop between a model and the gate. */
export class Conversation {
  /** Whole turns, so that no call is forgotten without its result. */
  #turns: Message[][] = [];

  constructor(private readonly setting: Setting) {}

  clear(): void {
    this.#turns = [];
  }

  /** Gives the model's final answer. Throws a `ToolError`. */
  async turn(input: string, caller: Caller): Promise<string> {
    const turn: Message[] = [{ role: "user", text: input }];
    this.#forgetOldest();
    this.#turns.push(turn);
    try {
      const reply = await this.#rounds(turn, { ...caller, only: this.setting.agent?.tools });
      turn.push({ role: "assistant", text: reply.text, calls: [] });
      return reply.text;
    } catch (error) {
      // Calls that ran have had their effects, so the model must go on knowing of them.
      if (turn.length === 1) this.#turns.pop();
      else turn.push({ role: "assistant", text: "[This turn ended early.]", calls: [] });
      throw error;
    }
  }

  async #rounds(turn: Message[], caller: Caller): Promise<Reply> {
    const { audience, isWorker } = this.setting;
    const rounds = isWorker ? LIMITS.chatWorkerRounds : LIMITS.chatRounds;
    for (let round = 0; round < rounds; round++) {
      const { offers, delegate } = await this.#offers(caller);
      const reply = await this.#ask(offers, caller);
      const recovered = reply.calls.length === 0;
      const calls = recovered ? recoverCalls(reply.text, offers) : reply.calls;
      if (calls.length === 0) return reply;
      if (calls.length > LIMITS.chatCallsPerReply) {
        const most = LIMITS.chatCallsPerReply;
        throw new ToolError(
          `The model made ${calls.length} calls at once; the most is ${most}. None was run.`,
          "LIMIT",
        );
      }
      turn.push({ role: "assistant", ...reply, calls });
      // One at a time: a later call may rest on an earlier one, and approvals come in the order of the calls.
      for (const call of calls) {
        const result = await this.#run(call, recovered ? { ...caller, distrusted: RECOVERED } : caller, delegate);
        turn.push({ role: "tool", call, text: resultText(result) });
      }
    }
    if (!isWorker && !caller.signal?.aborted) {
      audience.remark(`That was ${rounds} rounds of tools. Asking for an answer.`);
    }
    return await this.#ask([], caller, [{ role: "user", text: LAST_WORD }]);
  }

  /** Listed anew each round, since a call may create a tool. An agent that could delegate would escape its tool list. */
  async #offers({ session, only }: Caller): Promise<{ offers: Offer[]; delegate?: string }> {
    const { host, agent } = this.setting;
    await host.settled();
    const tools = host.list(undefined, session).filter(({ name }) => only?.includes(name) ?? true);
    if (agent || host.agents().length === 0) return { offers: tools };
    const delegate = delegateOffer(host.agents(), tools);
    return { offers: [...tools, delegate], delegate: delegate.name };
  }

  async #ask(offers: Offer[], { session, signal }: Caller, more: Message[] = []): Promise<Reply> {
    const { host, endpoint, audience, model, skillArguments, agent, isWorker } = this.setting;
    const system: Message = { role: "system", text: systemPrompt(agent, host.activeSkills(session), skillArguments) };
    const messages = [system, ...this.#turns.flat(), ...more];
    const onText = isWorker ? undefined : (piece: string) => audience.text(piece);
    const reply = await askModel(endpoint, { model, messages, offers, signal, onText })
      .finally(() => audience.endText());
    if (reply.cutShort) audience.remark(`The server ended the model's reply early (${reply.cutShort}).`);
    return reply;
  }

  async #run({ name, args }: ModelCall, caller: Caller, delegate?: string): Promise<CallResult> {
    if (caller.signal?.aborted) return failure("CANCELLED", "The user cancelled the turn before this call.");
    const { host, audience, repeats, agent, isWorker } = this.setting;
    const label = isWorker ? `${agent?.name}: ${name}` : name;
    audience.step(label);
    const result = !args
      ? failure("INVALID_INPUT", "The arguments are not a JSON object. Send the call again with one.")
      : !repeats.admits(name, args)
      ? failure("LIMIT", `This same call was just made ${LIMITS.chatRepeats} times. Use its result, or do another.`)
      : name === delegate
      ? await this.#delegate(args, caller)
      : await host.call(name, args, { ...caller, ...audience.hooksFor(name) });
    if (!result.success) audience.step(`${label}: ${result.code}: ${result.error}`);
    return result;
  }

  /** The worker inherits `caller`, and with it any doubt about the call that started it. */
  async #delegate({ agent: name, task }: JsonObject, caller: Caller): Promise<CallResult> {
    const agents = this.setting.host.agents();
    const agent = agents.find((one) => one.name === name);
    if (!agent || typeof task !== "string" || task.trim() === "") {
      const names = agents.map(({ name }) => name).join(", ");
      return failure("INVALID_INPUT", `Give "task" as text, and "agent" as one of: ${names}.`);
    }
    const model = agent.model ?? this.setting.model;
    const worker = new Conversation({ ...this.setting, agent, model, isWorker: true });
    return await worker.turn(task, caller).then((data): CallResult => ({ success: true, data }), failureOf);
  }

  #forgetOldest(): void {
    const sizes = this.#turns.map((turn) => JSON.stringify(turn).length);
    let size = sizes.reduce((sum, one) => sum + one, 0);
    if (size > LIMITS.chatHistoryChars) this.setting.audience.remark("The oldest turns are forgotten to make room.");
    while (size > LIMITS.chatHistoryChars) {
      size -= sizes.shift()!;
      this.#turns.shift();
    }
  }
}

function failure(code: ErrorCode, error: string): Failure {
  return { success: false, code, error };
}

/** The function that hands a task to an agent. A tool that is already named `delegate` keeps its name. */
export function delegateOffer(agents: Agent[], tools: Offer[], name = "delegate"): Offer {
  if (tools.some((tool) => tool.name === name)) return delegateOffer(agents, tools, `${name}_`);
  return {
    name,
    description: [
      "Hand a task to an agent and get its answer. It sees only the task, so say all that it needs. The agents:",
      ...agents.map(({ name, description }) => `- ${name}: ${description}`),
    ].join("\n"),
    inputSchema: {
      type: "object",
      properties: {
        agent: { type: "string", enum: agents.map(({ name }) => name), description: "The agent's name" },
        task: { type: "string", description: "What it is to do" },
      },
      required: ["agent", "task"],
      additionalProperties: false,
    },
  };
}

/** Notices a model that is stuck on one call. */
export class Repeats {
  #recent: { key: string; at: number }[] = [];

  /** Counts the call if it may run. A refused one is not counted, so that the refusal ends. */
  admits(name: string, args: JsonObject, now = performance.now()): boolean {
    const key = canonicalJson([name, args]);
    this.#recent = this.#recent.filter(({ at }) => now - at < LIMITS.chatRepeatMs);
    if (this.#recent.filter((one) => one.key === key).length >= LIMITS.chatRepeats) return false;
    this.#recent.push({ key, at: now });
    return true;
  }
}
