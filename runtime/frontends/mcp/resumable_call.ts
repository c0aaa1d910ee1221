import type { ServerContext } from "@modelcontextprotocol/server";
import type { CallResult } from "../../core/result.ts";
import type { Elicit, Form } from "./forms.ts";

export type McpRequest = ServerContext["mcpReq"];

/** The part of a request through which a call reports. */
export type Reporting = Pick<McpRequest, "_meta" | "notify" | "log">;

/** What a gate call needs of the client, whichever revision that speaks. */
export interface Channel {
  signal: AbortSignal;
  /** The request to which progress and log messages belong now. There is none between two round trips. */
  request(): Reporting | undefined;
  /** Absent when the client shows no forms. */
  elicit?: Elicit;
}

export interface Prompt {
  form: Form;
  answer(response: unknown): void;
}

/** One gate call that spans several requests: each runs it until it has a result or needs an answer. */
export class ResumableCall {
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

  /** Lends the call `request` until its result, or the first prompt without an answer. */
  async advance(request: McpRequest): Promise<CallResult | Prompt> {
    const cancel = () => this.cancel();
    this.#request = request;
    if (request.signal.aborted) cancel();
    request.signal.addEventListener("abort", cancel);
    while (!this.#ended && this.#prompts.size === 0) await new Promise<void>((resolve) => this.#wake = resolve);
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
