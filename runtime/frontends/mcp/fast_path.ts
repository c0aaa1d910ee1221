import type { JSONRPCMessage, RequestId } from "@modelcontextprotocol/server";
import { isObject, type JsonObject } from "../../core/json.ts";
import { messageOf } from "../../core/result.ts";
import { clientName } from "./client.ts";
import { ANSWER_MS, type Form, supportsForms } from "./forms.ts";
import { INTERNAL_ERROR } from "./json_rpc.ts";
import type { Reporting } from "./round_trips.ts";
import type { Session } from "./session.ts";
import { listPrompts } from "./skills.ts";
import { callTool, capabilitiesOf, listTools, SERVER_INFO } from "./tool_methods.ts";

const REVISIONS = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];
const LEVELS = ["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"];

interface Message {
  id?: RequestId;
  method?: string;
  params?: JsonObject;
  result?: unknown;
}

/**
 * Answers the common requests of a 2025 client without the SDK, which would take half of the start-up time and a third
 * of the memory. The SDK is loaded for the rest: other methods, the 2026 revision and malformed calls.
 */
export class FastPath implements Disposable {
  /** The `initialize` request, if it was answered here. */
  initializeRequest?: JSONRPCMessage;
  readonly #calls = new Map<unknown, AbortController>();
  readonly #forms = new Map<unknown, (response: unknown) => void>();
  #isFirst = true;
  #revision?: string;
  #client?: string;
  #supportsForms = false;
  #level = 0;
  #announcing = false;
  #unwatch = () => {};
  #unwatchServers = () => {};

  constructor(private readonly session: Session, private readonly write: (message: JSONRPCMessage) => void) {}

  /** Returns whether the message was handled here. If not, it is for the SDK. */
  take(message: JSONRPCMessage): boolean {
    const { id, method, params = {}, result }: Message = message;
    const isFirst = this.#isFirst;
    this.#isFirst = false;
    if (!this.initializeRequest) {
      return isFirst && method === "initialize" && id !== undefined && this.#initialize(message, id, params);
    }
    if (method === undefined) return this.#settleForm(id, result);
    if (id === undefined) {
      const call = method === "notifications/cancelled" ? this.#calls.get(params.requestId) : undefined;
      call?.abort(String(params.reason ?? "cancelled"));
      return call !== undefined || method === "notifications/initialized";
    }
    const handler = this.#handlerFor(method, params);
    if (handler) this.#answer(id, handler);
    return handler !== undefined;
  }

  [Symbol.dispose](): void {
    this.#unwatch();
    this.#unwatchServers();
    for (const call of this.#calls.values()) call.abort();
  }

  #initialize(
    message: JSONRPCMessage,
    id: RequestId,
    { protocolVersion, capabilities, clientInfo }: JsonObject,
  ): boolean {
    if (!REVISIONS.includes(protocolVersion as string) || !isObject(capabilities) || !isObject(clientInfo)) {
      return false;
    }
    this.initializeRequest = message;
    this.#revision = protocolVersion as string;
    this.#client = clientName(clientInfo);
    if (this.session.hasServers) this.#unwatchServers = this.session.onServerNews((news) => this.#send(news));
    this.#supportsForms = supportsForms(capabilities);
    if (!this.session.compact) this.#unwatch = this.session.onChange(() => this.#announceChange());
    this.#send({
      id,
      result: { protocolVersion, capabilities: capabilitiesOf(this.session), serverInfo: SERVER_INFO },
    });
    return true;
  }

  #handlerFor(method: string, params: JsonObject): ((signal: AbortSignal) => unknown) | undefined {
    const { name, level, _meta } = params;
    const args = params.arguments ?? undefined;
    if (method === "ping") return () => ({});
    if (params.cursor !== undefined) return undefined;
    if (method === "tools/list") return () => listTools(this.session);
    if (method === "prompts/list") return () => listPrompts(this.session);
    if (method === "logging/setLevel" && LEVELS.includes(level as string)) {
      return () => {
        this.#level = LEVELS.indexOf(level as string);
        return {};
      };
    }
    if (method !== "tools/call" || typeof name !== "string") return undefined;
    if (args !== undefined && !isObject(args)) return undefined;
    const reporting = this.#reporting(_meta);
    const elicit = this.#supportsForms ? (form: Form, signal: AbortSignal) => this.#elicit(form, signal) : undefined;
    return (signal) => {
      const channel = { signal, request: () => reporting, elicit, client: this.#client, revision: this.#revision };
      return callTool(
        this.session,
        { name, arguments: args },
        (call) => this.session.call(call, channel),
        channel,
      );
    };
  }

  #reporting(meta: unknown): Reporting {
    return {
      method: "tools/call",
      _meta: isObject(meta) ? meta : undefined,
      notify: (notification) => Promise.resolve(this.#send({ ...notification })),
      log: (level, data, logger) => {
        const isWanted = LEVELS.indexOf(level) >= this.#level;
        if (isWanted) this.#send({ method: "notifications/message", params: { level, data, logger } });
        return Promise.resolve();
      },
    };
  }

  async #answer(id: RequestId, handler: (signal: AbortSignal) => unknown): Promise<void> {
    const call = new AbortController();
    this.#calls.set(id, call);
    const reply = await Promise.try(handler, call.signal).then(
      (result) => ({ result }),
      (error) => ({ error: { code: INTERNAL_ERROR, message: messageOf(error) } }),
    );
    if (this.#calls.get(id) === call) this.#calls.delete(id);
    // A cancelled request gets no reply.
    if (!call.signal.aborted) this.#send({ id, ...reply });
  }

  #elicit(form: Form, signal: AbortSignal): Promise<unknown> {
    if (signal.aborted) return Promise.resolve(undefined);
    const id = `form-${crypto.randomUUID()}`;
    const { promise, resolve } = Promise.withResolvers<unknown>();
    const withdraw = () => {
      const wasOpen = this.#settleForm(id, undefined);
      if (wasOpen) this.#send({ method: "notifications/cancelled", params: { requestId: id } });
    };
    const timer = setTimeout(withdraw, ANSWER_MS);
    signal.addEventListener("abort", withdraw);
    this.#forms.set(id, resolve);
    this.#send({ id, method: "elicitation/create", params: form });
    return promise.finally(() => {
      clearTimeout(timer);
      signal.removeEventListener("abort", withdraw);
    });
  }

  #settleForm(id: unknown, response: unknown): boolean {
    this.#forms.get(id)?.(response);
    return this.#forms.delete(id);
  }

  /** Sends one notification for a burst of changes. */
  #announceChange(): void {
    if (this.#announcing) return;
    this.#announcing = true;
    queueMicrotask(() => {
      this.#announcing = false;
      this.#send({ method: "notifications/tools/list_changed" });
    });
  }

  #send(fields: JsonObject): void {
    this.write({ jsonrpc: "2.0", ...fields } as JSONRPCMessage);
  }
}
