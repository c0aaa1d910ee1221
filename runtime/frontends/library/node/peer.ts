// The protocol between the library in a Node process and its host: JSON lines, with requests in both directions.
import type { JsonObject } from "../../../core/json.ts";
import { ConfigError, isErrorCode, messageOf, ToolError } from "../../../core/result.ts";

/** Starts the line of a request for which Node's thread blocks, and the line of its reply. */
export const BLOCKING = "=";

/** An options object. Its functions stay in Node, and only their names are sent. */
export interface SentOptions {
  values: JsonObject;
  callbacks: string[];
}

/** What the host serves. `owner` is the number by which Node finds the callbacks of some options. */
export interface HostMethods {
  open: { owner: number; options: SentOptions };
  list: { feature?: string };
  call: { owner: number; name: string; args: unknown; options: SentOptions };
  register: { file: string };
}

/** What Node serves. A `prompt` is a callback whose argument has a signal, and whose answer counts. */
export interface NodeMethods {
  report: { owner: number; name: string; value: unknown };
  prompt: { owner: number; name: string; fields: JsonObject; wholeText?: string };
}

export type Handlers<Methods> = { [Name in keyof Methods]: (params: Methods[Name], signal: AbortSignal) => unknown };

interface SentError {
  name: string;
  message: string;
  code?: unknown;
}

interface Reply {
  type: "reply";
  id: number;
  value?: unknown;
  error?: SentError;
}

interface Request<Methods> {
  type: "request";
  id: number;
  method: keyof Methods;
  params: Methods[keyof Methods];
}

/** One end of the connection. It serves `Own`, and asks for `Other`. */
export class Peer<Own, Other> {
  readonly #waiting = new Map<number, { resolve(reply: Reply): void; reject(error: Error): void }>();
  readonly #serving = new Map<number, AbortController>();
  #lastId = 0;
  #ended?: Error;

  constructor(private readonly send: (line: string) => void, private readonly handlers: Handlers<Own>) {}

  /** `signal` aborts the handler's signal at the other end. The reply is still awaited. */
  async request<Name extends keyof Other>(method: Name, params: Other[Name], signal?: AbortSignal): Promise<unknown> {
    if (this.#ended) throw this.#ended;
    const id = ++this.#lastId;
    const abort = () => this.send(JSON.stringify({ type: "abort", id }));
    this.send(JSON.stringify({ type: "request", id, method, params, aborted: signal?.aborted }));
    signal?.addEventListener("abort", abort);
    try {
      return valueOf(await new Promise<Reply>((resolve, reject) => this.#waiting.set(id, { resolve, reject })));
    } finally {
      this.#waiting.delete(id);
      signal?.removeEventListener("abort", abort);
    }
  }

  /** `exchange` sends a line, and blocks until it has the reply. */
  requestNow<Name extends keyof Other>(method: Name, params: Other[Name], exchange: (line: string) => string): unknown {
    if (this.#ended) throw this.#ended;
    const line = exchange(BLOCKING + JSON.stringify({ type: "request", id: ++this.#lastId, method, params }));
    return valueOf(JSON.parse(line.slice(BLOCKING.length)));
  }

  receive(line: string): void {
    const prefix = line.startsWith(BLOCKING) ? BLOCKING : "";
    const message: Reply | Request<Own> & { aborted?: boolean } | { type: "abort"; id: number } = JSON.parse(
      line.slice(prefix.length),
    );
    if (message.type === "reply") this.#waiting.get(message.id)?.resolve(message);
    else if (message.type === "abort") this.#serving.get(message.id)?.abort();
    else this.#serve(message, message.aborted).then((reply) => this.send(prefix + reply));
  }

  /** The other end has gone. Every request, now or later, fails with `reason`. */
  end(reason: Error): void {
    this.#ended ??= reason;
    for (const { reject } of this.#waiting.values()) reject(reason);
    for (const controller of this.#serving.values()) controller.abort();
  }

  async #serve({ id, method, params }: Request<Own>, aborted = false): Promise<string> {
    const controller = new AbortController();
    if (aborted) controller.abort();
    this.#serving.set(id, controller);
    try {
      return JSON.stringify({ type: "reply", id, value: await this.handlers[method](params, controller.signal) });
    } catch (error) {
      return JSON.stringify({ type: "reply", id, error: sentError(error) });
    } finally {
      this.#serving.delete(id);
    }
  }
}

function sentError(error: unknown): SentError {
  const name = error instanceof Error ? error.name : "Error";
  return { name, message: messageOf(error), code: error instanceof ToolError ? error.code : undefined };
}

function valueOf({ value, error }: Reply): unknown {
  if (!error) return value;
  const { name, message, code } = error;
  if (isErrorCode(code)) throw new ToolError(message, code);
  const Kind = [ConfigError, TypeError, RangeError, SyntaxError].find((kind) => new kind().name === name);
  throw Kind ? new Kind(message) : Object.assign(new Error(message), { name });
}
