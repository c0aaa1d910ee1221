import { AsyncLocalStorage } from "node:async_hooks";
import { resolve } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import {
  Client,
  ProtocolError,
  ProtocolErrorCode,
  type RequestOptions,
  ResourceNotFoundError,
  SdkError,
  SdkErrorCode,
  SdkHttpError,
  SSEClientTransport,
  type StandardSchemaV1,
  StreamableHTTPClientTransport,
  type SubscriptionFilter,
  type Tool,
  type Transport,
} from "@modelcontextprotocol/client";
import project from "../../../deno.json" with { type: "json" };
import { sandboxOf, type Server } from "../../policy/policy.ts";
import type { CallHandlers } from "../../sandbox/process/exchange.ts";
import type { Reaper } from "../../sandbox/process/reaper.ts";
import { isObject, type JsonObject, jsonOrNothing } from "../../core/json.ts";
import { LIMITS } from "../../core/limits.ts";
import { messageOf, ToolError } from "../../core/result.ts";
import { type OpenCall, OpenCalls } from "./open_calls.ts";
import { Credentials } from "./login/credentials.ts";
import type { LoginStore } from "./login/store.ts";
import { type StartConfined, StdioLink } from "./stdio_link.ts";
import { withVariables } from "./variables.ts";

class SessionForgotten extends ToolError {}

/** "legacy" is every revision up to 2025-11-25, and "modern" is 2026-07-28. */
type Era = "legacy" | "modern";

/**
 * The order in which the eras are tried. Many older stdio servers exit or fall silent unless `initialize` comes first.
 * Over HTTP, a server of both eras often keeps its forms and notifications for the modern one.
 */
const ERAS: Record<Server["transport"], Era[]> = {
  stdio: ["legacy", "modern"],
  http: ["modern", "legacy"],
  sse: ["legacy"],
};

/** The method that gives each list, and the most entries that are kept of it. */
const LISTS = {
  tools: ["tools/list", LIMITS.tools],
  resources: ["resources/list", LIMITS.serverEntries],
  resourceTemplates: ["resources/templates/list", LIMITS.serverEntries],
  prompts: ["prompts/list", LIMITS.serverEntries],
} as const;

export type ListKind = Exclude<keyof typeof LISTS, "tools">;

/** What goes with a request that a caller made. `signal` ends it, also when its time is up. */
export interface Sending extends Pick<CallHandlers, "progress"> {
  signal: AbortSignal;
  forms: OpenCall;
  /** The request's `_meta`. */
  meta?: JsonObject;
}

/** The SDK's own timer cannot be stopped while a person fills in a form, so it is set as long as a timer can be. */
const NEVER_MS = 2 ** 31 - 1;
/** The pause before a request is repeated for a server that asked nothing, and only wants more time. */
const REPEAT_MS = 250;
const LONGEST_PAUSE_MS = 30_000;

/** Over HTTP a form usually arrives in the response to its call, and is then handled in that call's context. */
const sender = new AsyncLocalStorage<OpenCall>();

const ANY_RESULT: StandardSchemaV1<unknown, JsonObject> = {
  "~standard": { version: 1, vendor: "toolcrib", validate: (value) => ({ value: isObject(value) ? value : {} }) },
};

/**
 * One session with a mounted server. No reply is checked against the server's own schemas, as the SDK would run their
 * regexes in the host.
 */
export class Connection {
  closed = false;
  /** It was closed for want of calls, so only a call should open another. */
  wasIdle = false;
  onToolsChanged: () => void = () => {};
  onListChanged: (kind: "resources" | "prompts") => void = () => {};
  onResourceUpdated: (uri: string) => void = () => {};
  readonly #calls = new OpenCalls();
  readonly #ended = new AbortController();
  /** Where the server's login is kept, if it can have one. Set it before `open`. */
  login?: LoginStore;
  #client!: Client;
  #transport?: Transport;
  #credentials?: Credentials;
  #requests = 0;
  #idleTimer?: ReturnType<typeof setTimeout>;

  constructor(
    private readonly server: Server,
    private readonly workspace: string,
    private readonly reaper: Reaper,
    private readonly startConfined: StartConfined,
  ) {}

  async open(signal: AbortSignal): Promise<void> {
    const server = withVariables(this.server, this.workspace);
    await this.#withErrorsExplained(async () => {
      const errors: Partial<Record<Era, unknown>> = {};
      for (const era of ERAS[server.transport]) {
        try {
          return await this.#connect(server, era, signal);
        } catch (error) {
          errors[era] = error;
          const mayBeOtherEra = era === "modern" || error instanceof ProtocolError;
          if (this.closed || signal.aborted || !mayBeOtherEra) break;
          await this.#transport?.close();
        }
      }
      throw errors.legacy ?? errors.modern;
    });
  }

  supports(capability: "tools" | "resources" | "prompts" | "completions"): boolean {
    return this.#client.getServerCapabilities()?.[capability] !== undefined;
  }

  async list(kind: keyof typeof LISTS = "tools"): Promise<unknown[]> {
    const [method, most] = LISTS[kind];
    const isDeclared = this.supports(kind === "resourceTemplates" ? "resources" : kind);
    // Some servers have tools without declaring them.
    if (!isDeclared && kind !== "tools") return [];
    const entries: unknown[] = [];
    for (let cursor: unknown, page = 0; page === 0 || (typeof cursor === "string" && page < 100); page++) {
      const request = { method, params: page === 0 ? {} : { cursor } };
      const reply = await this.#withErrorsExplained(() =>
        this.#client.request(request, ANY_RESULT, { timeout: LIMITS.serverStartMs })
          .catch((error): JsonObject | Promise<never> =>
            isUnknownMethod(error) && !(isDeclared && kind === "tools") ? {} : Promise.reject(error)
          )
      );
      for (const entry of Array.isArray(reply[kind]) ? reply[kind] : []) {
        if (entries.length < most) entries.push(entry);
      }
      cursor = reply.nextCursor;
    }
    return entries;
  }

  /** Gives nothing if the server has forgotten the session, and so has not seen the call. */
  call(tool: { name: string; inputSchema: JsonObject }, args: JsonObject, sending: Sending) {
    const params = { name: tool.name, arguments: args, ...sending.meta && { _meta: sending.meta } };
    if (!this.#isModern) return this.request("tools/call", params, sending);
    // `callTool` repeats in headers the arguments that the input schema marks. It is shown no output schema to run.
    return this.#converse(
      (answers, options) =>
        this.#client.callTool({ ...params, ...answers }, { ...options, toolDefinition: tool as Tool }),
      sending,
    );
  }

  /** Gives nothing if the server has forgotten the session. */
  request(method: string, params: JsonObject, sending: Sending): Promise<JsonObject | undefined> {
    return this.#converse(
      (answers, options) => this.#client.request({ method, params: { ...params, ...answers } }, ANY_RESULT, options),
      sending,
    );
  }

  /** Reports a resource's changes until `signal` aborts. Gives false if the server has forgotten the session. */
  async subscribe(uri: string, signal: AbortSignal): Promise<boolean> {
    if (!this.#client.getServerCapabilities()?.resources?.subscribe) {
      throw new ToolError(`The server ${this.server.name} takes no subscriptions.`);
    }
    const send = (method: string) =>
      this.#client.request({ method, params: { uri } }, ANY_RESULT, { timeout: LIMITS.serverStartMs });
    try {
      await this.#withErrorsExplained(async () => {
        if (this.#isModern) return await this.#listen({ resourceSubscriptions: [uri] }, signal);
        signal.addEventListener("abort", () => send("resources/unsubscribe").catch(() => {}));
        await send("resources/subscribe");
      }, signal);
      return true;
    } catch (error) {
      if (error instanceof SessionForgotten) return false;
      throw error;
    }
  }

  /** Gives up a confined server whose sandbox no longer fits the files or the policy. Calls in flight may finish. */
  async closeIfOutdated(): Promise<void> {
    if (this.closed || !this.#confined?.isOutdated()) return;
    this.closed = true;
    if (this.#requests === 0) await this.close();
  }

  /** For a confined server, sentences on what its sandbox has refused it since a time of `performance.now()`. */
  obstaclesSince(time: number, error?: string): string[] {
    return this.#confined?.obstaclesSince(time, error) ?? [];
  }

  get #confined() {
    return this.#transport instanceof StdioLink ? this.#transport.confined : undefined;
  }

  async close(): Promise<void> {
    this.closed = true;
    clearTimeout(this.#idleTimer);
    this.#ended.abort();
    await this.#transport?.close().catch(() => {});
    await this.#credentials?.settled();
  }

  /** Takes no more calls, and closes once those in flight have ended. */
  async retire(): Promise<void> {
    this.closed = true;
    if (this.#requests === 0) await this.close();
  }

  get #isModern(): boolean {
    return this.#client.getProtocolEra() === "modern";
  }

  /** A modern server asks by replying "input required", and then gets the request again with the answers. */
  async #converse(
    send: (answers: JsonObject, options: RequestOptions) => Promise<JsonObject>,
    { signal, progress, forms }: Sending,
  ): Promise<JsonObject | undefined> {
    const onprogress = (update: { progress: number; total?: number; message?: string }) =>
      progress?.({ progress: update.progress, total: update.total, message: update.message?.slice(0, 1000) });
    const options = { signal, onprogress, timeout: NEVER_MS, allowInputRequired: true };
    const sendLegacy = () =>
      this.server.transport === "http" ? sender.run(forms, send, {}, options) : send({}, options);
    try {
      return await this.#withErrorsExplained(async () => {
        if (!this.#isModern) return await this.#calls.during(forms, signal, sendLegacy);
        let reply = await send({}, options);
        while (reply.resultType === "input_required") {
          reply = await send(await this.#answersTo(reply, forms, signal), options);
        }
        return reply;
      }, signal);
    } catch (error) {
      if (error instanceof SessionForgotten) return undefined;
      throw error;
    }
  }

  async #answersTo({ inputRequests, requestState }: JsonObject, forms: OpenCall, signal: AbortSignal) {
    const answers = [];
    for (const [key, request] of Object.entries(isObject(inputRequests) ? inputRequests : {})) {
      const { method, params }: JsonObject = isObject(request) ? request : {};
      if (method !== "elicitation/create" || !isObject(params)) {
        const wanted = JSON.stringify(String(method).slice(0, 100));
        throw new ToolError(`The server ${this.server.name} needs ${wanted} of its client. Only forms are passed on.`);
      }
      answers.push([key, await forms.hold(() => forms.answer(params, signal))] as const);
    }
    // Some servers ask again for as long as they get no answer.
    if (answers.every(([, { action }]) => action === "cancel")) await pause(REPEAT_MS, undefined, { signal });
    return { requestState, ...answers.length > 0 && { inputResponses: Object.fromEntries(answers) } };
  }

  /** Opens a modern server's stream of notifications, and opens it again whenever the server ends it. */
  async #listen(filter: SubscriptionFilter, until: AbortSignal): Promise<void> {
    const signal = AbortSignal.any([until, this.#ended.signal]);
    const open = () => this.#client.listen(filter, { signal, timeout: LIMITS.serverStartMs });
    let stream = await open();
    const keepOpen = async () => {
      for (let pauseMs = REPEAT_MS;; pauseMs = Math.min(2 * pauseMs, LONGEST_PAUSE_MS)) {
        await stream.closed;
        await pause(pauseMs, undefined, { signal, ref: false });
        if (this.closed) return;
        stream = await open().catch(() => stream);
      }
    };
    keepOpen().catch(() => {});
  }

  async #connect(server: Server, era: Era, signal: AbortSignal): Promise<void> {
    const client = this.#client = new Client({ name: "toolcrib", version: project.version }, {
      versionNegotiation: { mode: era === "modern" ? { pin: "2026-07-28" } : "legacy" },
      capabilities: { elicitation: { form: {} } },
    });
    client.setNotificationHandler("notifications/tools/list_changed", () => this.onToolsChanged());
    client.setNotificationHandler("notifications/resources/list_changed", () => this.onListChanged("resources"));
    client.setNotificationHandler("notifications/prompts/list_changed", () => this.onListChanged("prompts"));
    client.setNotificationHandler(
      "notifications/resources/updated",
      ({ params }) => this.onResourceUpdated(params.uri),
    );
    client.setRequestHandler("elicitation/create", async ({ params }, { mcpReq: { signal } }) => {
      const call = sender.getStore();
      return { ...await (call ? call.hold(() => call.answer(params, signal)) : this.#calls.answer(params, signal)) };
    });
    const transport = this.#transport = await this.#transportOf(server);
    signal.throwIfAborted();
    await client.connect(transport, { signal, timeout: LIMITS.serverStartMs });
    this.#credentials?.redactMessagesOf(transport);
    client.onclose = () => this.closed = true;
    const { tools, resources, prompts } = client.getServerCapabilities() ?? {};
    const changes = {
      toolsListChanged: tools?.listChanged,
      resourcesListChanged: resources?.listChanged,
      promptsListChanged: prompts?.listChanged,
    };
    if (era === "modern" && Object.values(changes).includes(true)) await this.#listen(changes, signal).catch(() => {});
  }

  #transportOf(server: Server): Transport | Promise<Transport> {
    if (server.transport === "stdio") {
      const { reaper } = this;
      if (sandboxOf(server)) return new StdioLink((signal) => this.startConfined({ server, reaper, signal }), reaper);
      return new StdioLink({ ...server, cwd: resolve(this.workspace, server.cwd ?? ".") }, reaper);
    }
    this.#credentials ??= this.login && new Credentials(server, this.login);
    const options = {
      requestInit: { headers: server.headers, redirect: "error" as const },
      fetch: this.#credentials?.fetch,
    };
    const HttpTransport = server.transport === "sse" ? SSEClientTransport : StreamableHTTPClientTransport;
    return new HttpTransport(new URL(server.url), options);
  }

  async #withErrorsExplained<T>(work: () => Promise<T>, signal?: AbortSignal): Promise<T> {
    this.#requests++;
    clearTimeout(this.#idleTimer);
    try {
      return await work();
    } catch (error) {
      const name = `The server ${this.server.name}`;
      if (signal?.aborted) throw new ToolError("The call was cancelled.", "CANCELLED");
      if (error instanceof ToolError) throw error;
      const code = error instanceof SdkError ? error.code : undefined;
      if (code === SdkErrorCode.RequestTimeout) throw new ToolError(`${name} did not answer in time.`, "TIMEOUT");
      const message = (this.#credentials?.redact(messageOf(error)) ?? messageOf(error)).slice(0, 2000);
      if (error instanceof ResourceNotFoundError) throw new ToolError(`${name} refused: ${message}`, "NOT_FOUND");
      if (error instanceof ProtocolError || isUnknownMethod(error)) {
        const isInvalid = error instanceof ProtocolError && error.code === ProtocolErrorCode.InvalidParams;
        throw new ToolError(`${name} refused: ${message}`, isInvalid ? "INVALID_INPUT" : "FAILED");
      }
      if (code === SdkErrorCode.InvalidResult || code === SdkErrorCode.UnsupportedResultType) {
        throw new ToolError(`${name} gave a reply that is not valid: ${message}`, "INVALID_OUTPUT");
      }
      const status = httpStatusOf(error);
      if (status === 404 && this.#transport?.sessionId !== undefined) {
        this.closed = true;
        throw new SessionForgotten(`${name} has forgotten its session.`);
      }
      // Some servers give 400 for a lost session, so the next call reconnects. Calls in flight may still succeed.
      if (status !== undefined) {
        this.closed ||= status === 400 || status === 404;
        throw new ToolError(`${name} refused with HTTP ${status}: ${message}`);
      }
      await this.close();
      if (this.#confined?.failure) throw this.#confined.failure;
      const said = this.#transport instanceof StdioLink && this.#transport.recentOutput.trim();
      const failure = `${name} is not available: ${message}.${said ? ` It last printed: ${said}` : ""}`;
      throw new ToolError([failure, ...this.obstaclesSince(0, said || "")].join("\n"));
    } finally {
      if (--this.#requests === 0) await (this.closed ? this.close() : this.#closeOnceIdle());
    }
  }

  #closeOnceIdle(): void {
    const idleMs = this.#confined?.idleMs;
    if (idleMs === undefined) return;
    this.#idleTimer = setTimeout(() => {
      this.wasIdle = true;
      this.close();
    }, idleMs);
  }
}

/** A modern server says so over HTTP with a 404, which must not be taken for a lost session. */
function isUnknownMethod(error: unknown): boolean {
  const body = error instanceof SdkHttpError ? jsonOrNothing(String(error.data.text)) : undefined;
  const refusal = isObject(body) ? body.error : error;
  return isObject(refusal) && refusal.code === ProtocolErrorCode.MethodNotFound;
}

/** The SDK's older transport gives it as its error's `code`. */
function httpStatusOf(error: unknown): number | undefined {
  if (error instanceof SdkHttpError) return error.status >= 400 ? error.status : undefined;
  const code = error instanceof Error && "code" in error ? error.code : undefined;
  return typeof code === "number" && code >= 400 && code < 600 ? code : undefined;
}
