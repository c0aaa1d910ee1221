import type { Caller } from "../../calls/caller.ts";
import { canonicalJson, type JsonObject } from "../../core/json.ts";
import { LIMITS } from "../../core/limits.ts";
import { type CallResult, type ErrorCode, type Failure, failureOf, ToolError } from "../../core/result.ts";
import type { Agent, Host } from "../../host/host.ts";
import type { FunctionSpec } from "../formats/definitions.ts";
import { askModel } from "./ask_model.ts";
import { type ContextWindow, History } from "./context.ts";
import type { Endpoint } from "./endpoint.ts";
import { resultText, type SkillArguments, systemPrompt } from "./model_text.ts";
import { recoverCalls } from "./recover_calls.ts";
import { ContextError } from "./server_errors.ts";
import type { Message, ModelCall, Reply } from "./wire.ts";

/** Shows a chat to the user. The text passed in has not been escaped for a terminal. */
export interface ChatView {
  text(piece: string): void;
  endText(): void;
  /** Shows one line about a tool call. */
  step(line: string): void;
  remark(text: string): void;
  hooksFor(tool: string): Partial<Caller>;
}

export interface ConversationOptions {
  host: Host;
  endpoint: Endpoint;
  view: ChatView;
  repeats: RepeatLimiter;
  window: ContextWindow;
  model: string;
  skillArguments: SkillArguments;
  agent?: Agent;
  /** Set for an agent that was delegated to. Its answer goes to the delegating model, not to the user. */
  isWorker?: boolean;
}

const RECOVERED = "the model wrote this call in its text, where it may only have been quoting it";
/** Mistral refuses a user's message straight after a result, so one of the assistant's comes between. */
const FINAL_ROUND: Message[] = [
  { role: "assistant", text: "[The rounds of tools are used up.]", calls: [] },
  {
    role: "user",
    text: "No more tools can be called in this turn. Answer with what you have, and say what is left undone.",
  },
];

/** The loop between a model and the gate. */
export class Conversation {
  readonly #history = new History();

  constructor(private readonly options: ConversationOptions) {}

  clear(): void {
    this.#history.clear();
  }

  /** Runs one turn and returns the model's final answer. Throws a `ToolError`. */
  async turn(input: string, caller: Caller): Promise<string> {
    const turn: Message[] = [{ role: "user", text: input }];
    if (this.#history.trim()) this.options.view.remark("The oldest turns are forgotten to make room.");
    this.#history.add(turn);
    try {
      const reply = await this.#rounds(turn, { ...caller, only: this.options.agent?.tools });
      // Reasoning is needed again only in a turn that made calls. Several servers refuse an empty message.
      const reasoning = turn.length > 1 ? reply.reasoning : undefined;
      turn.push({ role: "assistant", text: reply.text.trim() ? reply.text : "[No answer.]", calls: [], reasoning });
      return reply.text;
    } catch (error) {
      // A turn that made calls stays in the history, because their effects remain.
      if (turn.length === 1) this.#history.removeLast();
      else turn.push({ role: "assistant", text: "[This turn ended early.]", calls: [] });
      throw error;
    }
  }

  async #rounds(turn: Message[], caller: Caller): Promise<Reply> {
    const { view, isWorker } = this.options;
    const rounds = isWorker ? LIMITS.chatWorkerRounds : LIMITS.chatRounds;
    for (let round = 0; round < rounds; round++) {
      const { tools, delegate } = await this.#listTools(caller);
      const reply = await this.#ask(tools, caller);
      const recovered = reply.calls.length === 0;
      const calls = recovered ? recoverCalls(reply.text, tools) : reply.calls;
      if (calls.length === 0) return reply;
      if (calls.length > LIMITS.chatCallsPerReply) {
        const most = LIMITS.chatCallsPerReply;
        throw new ToolError(
          `The model made ${calls.length} calls at once; the most is ${most}. None was run.`,
          "LIMIT",
        );
      }
      turn.push({ role: "assistant", ...reply, calls });
      // Calls run one at a time: a later one may depend on an earlier one, and approvals must come in order.
      for (const call of calls) {
        const result = await this.#run(call, recovered ? { ...caller, distrusted: RECOVERED } : caller, delegate);
        turn.push({ role: "tool", call, text: resultText(result) });
      }
    }
    if (!isWorker && !caller.signal?.aborted) {
      view.remark(`That was ${rounds} rounds of tools. Asking for an answer.`);
    }
    return await this.#ask([], caller, FINAL_ROUND);
  }

  /**
   * Lists the tools again each round, since a call may create one. Agents cannot delegate, or they could escape their
   * tool list.
   */
  async #listTools({ session, only }: Caller): Promise<{ tools: FunctionSpec[]; delegate?: string }> {
    const { host, agent } = this.options;
    await host.settled();
    const tools = host.list(undefined, session).filter(({ name }) => only?.includes(name) ?? true);
    if (agent || host.agents().length === 0) return { tools };
    const delegate = delegateTool(host.agents(), tools);
    return { tools: [...tools, delegate], delegate: delegate.name };
  }

  /** Only the server can count tokens. So a request that it finds too long is given more room, or made shorter. */
  async #ask(tools: FunctionSpec[], caller: Caller, more: Message[] = []): Promise<Reply> {
    const { view, window } = this.options;
    const restore = this.#history.checkpoint();
    while (true) {
      try {
        return await this.#askOnce(tools, caller, more);
      } catch (error) {
        if (!(error instanceof ContextError)) throw error;
        if (window.grow()) continue;
        const forgotten = this.#history.shrink();
        if (forgotten) {
          view.remark(forgotten);
          continue;
        }
        // One oversized paste must not cost the whole conversation.
        if (restore()) view.remark("That did not help, so the earlier turns are kept.");
        throw error;
      }
    }
  }

  async #askOnce(tools: FunctionSpec[], { session, signal }: Caller, more: Message[]): Promise<Reply> {
    const { host, endpoint, view, window, model, skillArguments, agent, isWorker } = this.options;
    const system: Message = { role: "system", text: systemPrompt(agent, host.activeSkills(session), skillArguments) };
    const messages = [system, ...this.#history.messages, ...more];
    const contextTokens = window.fit([messages, tools]);
    const onText = isWorker ? undefined : (piece: string) => view.text(piece);
    const onRetry = (status: number, waitMs: number) =>
      view.remark(`The model server is busy (HTTP ${status}). Trying again in ${Math.ceil(waitMs / 1000)} s.`);
    const reply = await askModel(endpoint, { model, messages, tools, contextTokens, signal, onText, onRetry })
      .finally(() => view.endText());
    if (window.seemsCut(reply, [messages, tools])) {
      view.remark(
        `The prompt filled a context window of ${reply.promptTokens} tokens, so the model may have missed its start.`,
      );
    }
    if (reply.cutShort === "length") window.grow();
    if (reply.cutShort) view.remark(`The server ended the model's reply early (${reply.cutShort}).`);
    return reply;
  }

  async #run(call: ModelCall, caller: Caller, delegate?: string): Promise<CallResult> {
    if (caller.signal?.aborted) return failure("CANCELLED", "The user cancelled the turn before this call.");
    const { view, agent, isWorker } = this.options;
    const label = isWorker ? `${agent?.name}: ${call.name}` : call.name;
    view.step(label);
    const result = await this.#resultOf(call, caller, delegate);
    if (!result.success) view.step(`${label}: ${result.code}: ${result.error}`);
    return result;
  }

  async #resultOf({ name, args }: ModelCall, caller: Caller, delegate?: string): Promise<CallResult> {
    const { host, view, repeats } = this.options;
    if (!args) return failure("INVALID_INPUT", "The arguments are not a JSON object. Send the call again with one.");
    if (!repeats.allows(name, args)) {
      return failure(
        "LIMIT",
        `This same call was just made ${LIMITS.chatRepeats} times. Use its result, or do another.`,
      );
    }
    if (name === delegate) return await this.#delegate(args, caller);
    return await host.call(name, args, { ...caller, ...view.hooksFor(name) });
  }

  /** The worker inherits `caller`, so if the delegating call is distrusted, the worker's calls are too. */
  async #delegate({ agent: name, task }: JsonObject, caller: Caller): Promise<CallResult> {
    const agents = this.options.host.agents();
    const agent = agents.find((one) => one.name === name);
    if (!agent || typeof task !== "string" || task.trim() === "") {
      const names = agents.map(({ name }) => name).join(", ");
      return failure("INVALID_INPUT", `Give "task" as text, and "agent" as one of: ${names}.`);
    }
    const model = agent.model ?? this.options.model;
    const worker = new Conversation({ ...this.options, agent, model, isWorker: true });
    return await worker.turn(task, caller).then((data): CallResult => ({ success: true, data }), failureOf);
  }
}

function failure(code: ErrorCode, error: string): Failure {
  return { success: false, code, error };
}

/** The function that hands a task to an agent. A tool that is already named `delegate` keeps its name. */
function delegateTool(agents: Agent[], tools: FunctionSpec[], name = "delegate"): FunctionSpec {
  if (tools.some((tool) => tool.name === name)) return delegateTool(agents, tools, `${name}_`);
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

/** Detects a model that keeps repeating one call. */
export class RepeatLimiter {
  #recent: { key: string; at: number }[] = [];

  /** Returns whether the call may run. Refused calls are not counted, so that the refusal expires. */
  allows(name: string, args: JsonObject, now = performance.now()): boolean {
    const key = canonicalJson([name, args]);
    this.#recent = this.#recent.filter(({ at }) => now - at < LIMITS.chatRepeatMs);
    if (this.#recent.filter((one) => one.key === key).length >= LIMITS.chatRepeats) return false;
    this.#recent.push({ key, at: now });
    return true;
  }
}
