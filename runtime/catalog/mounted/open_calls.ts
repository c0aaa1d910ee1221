// A server of 2025 sends a form as a request of its own, which does not say which call it belongs to.
import type { JsonObject } from "../../core/json.ts";

/** A server may go on with a call that was cancelled, and send its form when only another caller's call is open. */
const ABANDONED_MS = 60_000;

export const NO_ANSWER = { action: "cancel" } as const;

export interface FormAnswer {
  action: "accept" | "decline" | "cancel";
  content?: Record<string, string | number | boolean | string[]>;
}

/** A call that waits for a server's reply. */
export interface OpenCall {
  /** Equal for two calls only if one person answers the forms of both. */
  person: string;
  /** Runs `wait` with the call's clock stopped. */
  hold<T>(wait: () => Promise<T>): Promise<T>;
  /** `form` is as the server sent it. */
  answer(form: JsonObject, signal: AbortSignal): Promise<FormAnswer>;
  /** A form that may have been this call's was shown to nobody. */
  missedForm(): void;
}

/** The calls that are open on one connection. */
export class OpenCalls {
  readonly #open = new Set<OpenCall>();
  /** When each person last gave up on a call, oldest first. */
  readonly #abandoned = new Map<string, number>();

  /** `signal` is the one that cancels the call. */
  async during<T>(call: OpenCall, signal: AbortSignal, work: () => Promise<T>): Promise<T> {
    this.#open.add(call);
    try {
      return await work();
    } finally {
      this.#open.delete(call);
      if (signal.aborted) this.#abandon(call.person);
    }
  }

  /** Shows the form only if every call that may have raised it is the same person's. */
  async answer(form: JsonObject, signal: AbortSignal): Promise<FormAnswer> {
    this.#forgetOld();
    const calls = [...this.#open];
    const persons = new Set([...calls.map(({ person }) => person), ...this.#abandoned.keys()]);
    if (persons.size > 1) {
      for (const call of calls) call.missedForm();
      return NO_ANSWER;
    }
    const answered = this.#askThrough(calls, form, signal);
    await Promise.all(calls.map((call) => call.hold(() => answered)));
    return await answered;
  }

  /** A call that ends takes its form with it. The form was then another call's, and is shown again there. */
  async #askThrough(calls: OpenCall[], form: JsonObject, signal: AbortSignal): Promise<FormAnswer> {
    for (const call of calls.toReversed()) {
      if (!this.#open.has(call)) continue;
      const answer = await call.answer(form, signal);
      if (answer.action !== "cancel" || this.#open.has(call)) return answer;
    }
    return NO_ANSWER;
  }

  #abandon(person: string): void {
    this.#forgetOld();
    this.#abandoned.delete(person);
    this.#abandoned.set(person, Date.now());
  }

  #forgetOld(): void {
    for (const [person, since] of this.#abandoned) {
      if (Date.now() - since < ABANDONED_MS) return;
      this.#abandoned.delete(person);
    }
  }
}
