import { withoutSecrets } from "../audit/secrets.ts";
import { type FormAnswer, NO_ANSWER, type OpenCall } from "../catalog/mounted/open_calls.ts";
import type { JsonObject } from "../core/json.ts";
import type { CallResult } from "../core/result.ts";
import type { Deadline } from "../sandbox/process/exchange.ts";
import { type Call, secretsOf } from "./call.ts";
import { putForm, readForm } from "./form.ts";

/** The call's clock stands still during a form, so a server could otherwise keep a call open for ever. */
const MOST_FORMS = 100;

/** Puts the forms that a mounted server raises during one call to its caller. */
export class FormRelay implements OpenCall, Disposable {
  readonly person: string;
  readonly #ended = new AbortController();
  #count = 0;
  #whyMissed?: string;

  constructor(private readonly call: Call, private readonly deadline: Deadline) {
    // Over HTTP, the 2026 clients of one token share a session.
    this.person = call.caller.frontend === "mcp-http" ? crypto.randomUUID() : call.caller.session;
  }

  hold<T>(wait: () => Promise<T>): Promise<T> {
    return this.deadline.hold(wait);
  }

  async answer(sent: JsonObject, withdrawn: AbortSignal): Promise<FormAnswer> {
    const { caller, tool, subject } = this.call;
    const signal = AbortSignal.any([withdrawn, this.#ended.signal]);
    if (!caller.showForm && !caller.ask) return this.#miss("this client cannot show one");
    if (++this.#count > MOST_FORMS) return this.#miss(`one call may have ${MOST_FORMS}`);
    const read = readForm(sent);
    if (typeof read === "string") return this.#miss("it is too long, or is not a message with plain fields");
    const asker = { tool: subject.name, server: tool.manifest.mounted!.server };
    return await putForm(caller, { ...withoutSecrets(read, secretsOf(this.call)), ...asker, signal });
  }

  missedForm(): void {
    this.#miss("other calls were open, and the server did not say whose it was. Repeat the call when they have ended");
  }

  /** `result`, with a word on any form that nobody saw. */
  noted(result: CallResult): CallResult {
    if (this.#whyMissed === undefined) return result;
    const note = `A form of the server's was not shown, since ${this.#whyMissed}.`;
    if (!result.success) return { ...result, error: `${result.error}\n${note}` };
    return { ...result, notice: result.notice ? `${result.notice} ${note}` : note };
  }

  [Symbol.dispose](): void {
    this.#ended.abort();
  }

  #miss(why: string): FormAnswer {
    this.#whyMissed = why;
    return NO_ANSWER;
  }
}
