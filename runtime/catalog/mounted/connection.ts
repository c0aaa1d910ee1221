import { resolve } from "node:path";
import {
  Client,
  ProtocolError,
  ProtocolErrorCode,
  SdkError,
  SdkErrorCode,
  SdkHttpError,
  SSEClientTransport,
  type StandardSchemaV1,
  StreamableHTTPClientTransport,
  type Tool,
  type Transport,
} from "@modelcontextprotocol/client";
import project from "../../../deno.json" with { type: "json" };
import type { Server } from "../../policy/policy.ts";
import type { CallHandlers } from "../../sandbox/process/exchange.ts";
import type { Reaper } from "../../sandbox/process/reaper.ts";
import { isObject, type JsonObject } from "../../core/json.ts";
import { LIMITS } from "../../core/limits.ts";
import { messageOf, ToolError } from "../../core/result.ts";
import { StdioLink } from "./stdio_link.ts";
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

const ANY_RESULT: StandardSchemaV1<unknown, JsonObject> = {
  "~standard": { version: 1, vendor: "toolcrib", validate: (value) => ({ value: isObject(value) ? value : {} }) },
};

/**
 * One session with a mounted server. No reply is checked against the server's own schemas, as the SDK would run their
 * regexes in the host.
 */
export class Connection {
  closed = false;
  onToolsChanged: () => void = () => {};
  #client!: Client;
  #transport?: Transport;
  #requests = 0;

  constructor(private readonly server: Server, private readonly workspace: string, private readonly reaper: Reaper) {}

  async open(signal: AbortSignal): Promise<void> {
    const server = withVariables(this.server);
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

  async list(): Promise<unknown[]> {
    const tools: unknown[] = [];
    for (let cursor: unknown, page = 0; page === 0 || (typeof cursor === "string" && page < 100); page++) {
      const request = { method: "tools/list", params: page === 0 ? {} : { cursor } };
      const reply = await this.#withErrorsExplained(() =>
        this.#client.request(request, ANY_RESULT, { timeout: LIMITS.serverStartMs })
      );
      for (const tool of Array.isArray(reply.tools) ? reply.tools : []) {
        if (tools.length < LIMITS.tools) tools.push(tool);
      }
      cursor = reply.nextCursor;
    }
    return tools;
  }

  /** Gives nothing if the server has forgotten the session, and so has not seen the call. */
  call(
    { name, inputSchema }: { name: string; inputSchema: JsonObject },
    args: JsonObject,
    timeout: number,
    { signal, progress }: CallHandlers,
  ): Promise<JsonObject | undefined> {
    const params = { name, arguments: args };
    const onprogress = (update: { progress: number; total?: number; message?: string }) =>
      progress?.({ progress: update.progress, total: update.total, message: update.message?.slice(0, 1000) });
    const options = { signal, timeout, onprogress };
    // `callTool` repeats in headers the arguments that the input schema marks. It is shown no output schema to run.
    const send = (): Promise<JsonObject> =>
      this.#client.getProtocolEra() === "modern"
        ? this.#client.callTool(params, { ...options, toolDefinition: { name, inputSchema } as Tool })
        : this.#client.request({ method: "tools/call", params }, ANY_RESULT, options);
    return this.#withErrorsExplained(send, signal)
      .catch((error) => error instanceof SessionForgotten ? undefined : Promise.reject(error));
  }

  async close(): Promise<void> {
    this.closed = true;
    await this.#transport?.close().catch(() => {});
  }

  async #connect(server: Server, era: Era, signal: AbortSignal): Promise<void> {
    const client = this.#client = new Client({ name: "toolcrib", version: project.version }, {
      versionNegotiation: { mode: era === "modern" ? { pin: "2026-07-28" } : "legacy" },
    });
    client.setNotificationHandler("notifications/tools/list_changed", () => this.onToolsChanged());
    const transport = this.#transport = await this.#transportOf(server);
    signal.throwIfAborted();
    const options = { signal, timeout: LIMITS.serverStartMs };
    await client.connect(transport, options);
    client.onclose = () => this.closed = true;
    if (era === "modern" && client.getServerCapabilities()?.tools?.listChanged) {
      await client.listen({ toolsListChanged: true }, options).catch(() => {});
    }
  }

  #transportOf(server: Server): Transport | Promise<Transport> {
    if (server.transport === "stdio") {
      return new StdioLink({ ...server, cwd: resolve(this.workspace, server.cwd ?? ".") }, this.reaper);
    }
    const options = { requestInit: { headers: server.headers, redirect: "error" as const } };
    const HttpTransport = server.transport === "sse" ? SSEClientTransport : StreamableHTTPClientTransport;
    return new HttpTransport(new URL(server.url), options);
  }

  async #withErrorsExplained<T>(work: () => Promise<T>, signal?: AbortSignal): Promise<T> {
    this.#requests++;
    try {
      return await work();
    } catch (error) {
      const name = `The server ${this.server.name}`;
      if (signal?.aborted) throw new ToolError("The call was cancelled.", "CANCELLED");
      if (error instanceof ToolError) throw error;
      const code = error instanceof SdkError ? error.code : undefined;
      if (code === SdkErrorCode.RequestTimeout) throw new ToolError(`${name} did not answer in time.`, "TIMEOUT");
      const message = messageOf(error).slice(0, 2000);
      if (error instanceof ProtocolError) {
        const isInvalid = error.code === ProtocolErrorCode.InvalidParams;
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
      const said = this.#transport instanceof StdioLink && this.#transport.recentOutput.trim();
      throw new ToolError(`${name} is not available: ${message}.${said ? ` It last printed: ${said}` : ""}`);
    } finally {
      if (--this.#requests === 0 && this.closed) await this.close();
    }
  }
}

/** The SDK's older transport gives it as its error's `code`. */
function httpStatusOf(error: unknown): number | undefined {
  if (error instanceof SdkHttpError) return error.status >= 400 ? error.status : undefined;
  const code = error instanceof Error && "code" in error ? error.code : undefined;
  return typeof code === "number" && code >= 400 && code < 600 ? code : undefined;
}
