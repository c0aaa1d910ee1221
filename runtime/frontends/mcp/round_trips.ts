import type { InputRequiredResult, ServerContext } from "@modelcontextprotocol/server";
import type { Caller } from "../../calls/caller.ts";
import { canonicalJson, nestsDeeperThan, own } from "../../core/json.ts";
import { LIMITS } from "../../core/limits.ts";
import type { CallResult } from "../../core/result.ts";
import type { Peer } from "./client.ts";
import { ANSWER_MS, type Elicit, type Form } from "./forms.ts";
import { issueId, issuerOf } from "./issued_ids.ts";
import { invalidParams } from "./json_rpc.ts";

const MOST_WAITING = 32;
const INPUT_KEY = "form";

export interface CallParams {
  name: string;
  arguments?: unknown;
}

type Reply = CallResult | InputRequiredResult;

interface Waiting {
  call: ResumableCall;
  prompt: Prompt;
  /** The tool's name and arguments, which the retry must repeat. */
  binding: string;
  expiry: ReturnType<typeof setTimeout>;
}

/**
 * Asks a person under revision 2026-07-28, where the server replies "input required" and the client repeats the request
 * with the answer. The gate call stays suspended here meanwhile, so an answer reaches only the call that the person was
 * shown. A state is nowhere but in this process, so nothing that is restored from a copy can make it work again.
 */
export class RoundTrips implements Disposable {
  /** The waiting calls by request state, oldest first. */
  readonly #waiting = new Map<string, Waiting>();
  readonly #answerMs: number;
  readonly #issuer?: string;

  /** Each state names its `issuer`, so that another replica can relay the answer here. */
  constructor({ answerMs = ANSWER_MS, issuer }: { answerMs?: number; issuer?: string } = {}) {
    this.#answerMs = answerMs;
    this.#issuer = issuer;
  }

  /** Starts a call. Any `inputResponses` on this first request are unsolicited, and are ignored. */
  begin(params: CallParams, request: McpRequest, run: (channel: Channel) => Promise<CallResult>): Promise<Reply> {
    return this.#advance(new ResumableCall(request, run), params, request);
  }

  /** Continues the call that `state` was issued for. A state works once, even if that use is rejected. */
  resume(state: string, params: CallParams, request: McpRequest): Promise<Reply> {
    const waiting = this.#take(state);
    if (!waiting) {
      const isOwn = (issuerOf(state) ?? this.#issuer) === this.#issuer;
      throw invalidState(isOwn ? "is unknown, already used or expired" : "was issued by a server that has stopped");
    }
    const isTooDeep = nestsDeeperThan(params.arguments, 2 * LIMITS.argumentDepth);
    if (isTooDeep || bindingOf(params) !== waiting.binding) {
      waiting.call.cancel();
      throw invalidState("was issued for another tool or other arguments");
    }
    // A retry that brings no answer is asked again, as the specification advises.
    const response = own(request.inputResponses, INPUT_KEY);
    if (response !== undefined && !request.signal.aborted) waiting.prompt.answer(response);
    return this.#advance(waiting.call, params, request);
  }

  [Symbol.dispose](): void {
    for (const state of this.#waiting.keys()) this.#abandon(state);
  }

  async #advance(call: ResumableCall, params: CallParams, request: McpRequest): Promise<Reply> {
    const step = await call.advance(request);
    if ("success" in step) return step;
    // Drop the oldest call when full. Clients abandon calls silently, and those must not block all new prompts.
    const [oldest] = this.#waiting.keys();
    if (this.#waiting.size >= MOST_WAITING) this.#abandon(oldest);
    const state = issueId(this.#issuer);
    const binding = bindingOf(params);
    const expiry = setTimeout(() => this.#abandon(state), this.#answerMs);
    this.#waiting.set(state, { call, prompt: step, binding, expiry });
    return {
      resultType: "input_required",
      inputRequests: { [INPUT_KEY]: { method: "elicitation/create", params: step.form } },
      requestState: state,
    };
  }

  #take(state: string): Waiting | undefined {
    const waiting = this.#waiting.get(state);
    this.#waiting.delete(state);
    clearTimeout(waiting?.expiry);
    return waiting;
  }

  #abandon(state: string): void {
    this.#take(state)?.call.cancel();
  }
}

function bindingOf(params: CallParams): string {
  return canonicalJson([params.name, params.arguments ?? {}]);
}

function invalidState(why: string): Error {
  const message = `The requestState ${why}. Call the tool again without one.`;
  return invalidParams(message, { reason: "invalid_request_state" });
}

/** `headers` are those of the HTTP request that carried it. */
export type McpRequest = ServerContext["mcpReq"] & { headers?: Headers };

/** The part of a request that carries progress, log messages and the trace context. */
export type Reporting = Pick<McpRequest, "method" | "headers" | "_meta" | "notify" | "log">;

/** What a gate call needs from the client, in any protocol revision. */
export interface Channel extends Pick<Caller, "subscriber">, Peer {
  signal: AbortSignal;
  /** The request to which progress and log messages belong now. There is none between two round trips. */
  request(): Reporting | undefined;
  /** Absent when the client shows no forms. */
  elicit?: Elicit;
}

interface Prompt {
  form: Form;
  answer(response: unknown): void;
}

/** One gate call that spans several requests. Each request runs it until it has a result or needs an answer. */
class ResumableCall {
  readonly #cancelled = new AbortController();
  /** A tool may ask several things at once; they are shown one at a time. */
  readonly #prompts = new Set<Prompt>();
  readonly #result: Promise<CallResult>;
  #ended = false;
  #request: McpRequest | undefined;
  #wake = () => {};

  constructor(request: McpRequest, run: (channel: Channel) => Promise<CallResult>) {
    this.#request = request;
    if (request.signal.aborted) this.cancel();
    this.#result = run({
      signal: this.#cancelled.signal,
      request: () => this.#request,
      elicit: (form, signal) => this.#elicit(form, signal),
    });
    const end = () => {
      this.#ended = true;
      this.#wake();
    };
    this.#result.then(end, end);
  }

  /** Attaches `request` to the call, and waits for the result or for an unanswered prompt. */
  async advance(request: McpRequest): Promise<CallResult | Prompt> {
    const cancel = () => this.cancel();
    this.#request = request;
    if (request.signal.aborted) cancel();
    request.signal.addEventListener("abort", cancel);
    while (!this.#ended && this.#prompts.size === 0) {
      await new Promise<void>((resolve) => this.#wake = resolve);
    }
    request.signal.removeEventListener("abort", cancel);
    this.#request = undefined;
    const [prompt] = this.#prompts;
    return this.#ended ? this.#result : prompt;
  }

  cancel(): void {
    this.#cancelled.abort();
    for (const prompt of this.#prompts) prompt.answer(undefined);
  }

  #elicit(form: Form, signal: AbortSignal): Promise<unknown> {
    if (signal.aborted || this.#cancelled.signal.aborted) return Promise.resolve(undefined);
    return new Promise((resolve) => {
      const withdraw = () => prompt.answer(undefined);
      const prompt: Prompt = {
        form,
        answer: (response) => {
          signal.removeEventListener("abort", withdraw);
          this.#prompts.delete(prompt);
          resolve(response);
        },
      };
      signal.addEventListener("abort", withdraw);
      this.#prompts.add(prompt);
      this.#wake();
    });
  }
}
