import { resolve } from "node:path";
import { Client } from "npm:@modelcontextprotocol/sdk@1.32.3/client";
import type { Transport } from "npm:@modelcontextprotocol/sdk@1.32.3/shared/transport";

// @ts-types="npm:@modelcontextprotocol/sdk@1.32.3/types"
import {
  ErrorCode,
  McpError,
  ResultSchema,
  ToolListChangedNotificationSchema,
} from "npm:@modelcontextprotocol/sdk@1.32.3/types.js";
import project from "../../../deno.json" with { type: "json" };
import type { Server } from "../../policy/policy.ts";
import type { CallHandlers } from "../../sandbox/process/exchange.ts";
import type { Reaper } from "../../sandbox/process/reaper.ts";
import type { JsonObject } from "../../core/json.ts";
import { LIMITS } from "../../core/limits.ts";
import { messageOf, ToolError } from "../../core/result.ts";
import { StdioLink } from "./stdio_link.ts";
import { withVariables } from "./variables.ts";

class SessionForgotten extends ToolError {}

/**
 * One session with a mounted server. Replies are not validated, as the SDK would run the server's regexes in the host.
 */
export class Connection {
  closed = false;
  onToolsChanged: () => void = () => {};
  readonly #client = new Client({ name: "toolcrib", version: project.version });
  #transport?: Transport;
  #requests = 0;

  constructor(private readonly server: Server, private readonly workspace: string, private readonly reaper: Reaper) {
    this.#client.onclose = () => this.closed = true;
    this.#client.setNotificationHandler(ToolListChangedNotificationSchema, () => this.onToolsChanged());
  }

  async open(signal: AbortSignal): Promise<void> {
    const transport = this.#transport = await this.#transportOf(withVariables(this.server));
    signal.throwIfAborted();
    await this.#withErrorsExplained(() => this.#client.connect(transport, { signal, timeout: LIMITS.serverStartMs }));
  }

  async list(): Promise<unknown[]> {
    const tools: unknown[] = [];
    for (let cursor: unknown, page = 0; page === 0 || (typeof cursor === "string" && page < 100); page++) {
      const request = { method: "tools/list", params: page === 0 ? {} : { cursor } };
      const reply = await this.#withErrorsExplained(() =>
        this.#client.request(request, ResultSchema, { timeout: LIMITS.serverStartMs })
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
    name: string,
    args: JsonObject,
    timeout: number,
    { signal, progress }: CallHandlers,
  ): Promise<JsonObject | undefined> {
    const request = { method: "tools/call", params: { name, arguments: args } };
    const onprogress = (update: { progress: number; total?: number; message?: string }) =>
      progress?.({ progress: update.progress, total: update.total, message: update.message?.slice(0, 1000) });
    return this.#withErrorsExplained(
      () => this.#client.request(request, ResultSchema, { signal, timeout, onprogress }),
      signal,
    )
      .catch((error) => error instanceof SessionForgotten ? undefined : Promise.reject(error));
  }

  async close(): Promise<void> {
    this.closed = true;
    await this.#transport?.close().catch(() => {});
  }

  async #transportOf(server: Server): Promise<Transport> {
    if (server.transport === "stdio") {
      return new StdioLink({ ...server, cwd: resolve(this.workspace, server.cwd ?? ".") }, this.reaper);
    }
    const options = { requestInit: { headers: server.headers, redirect: "error" as const } };
    if (server.transport === "sse") {
      const { SSEClientTransport } = await import("npm:@modelcontextprotocol/sdk@1.32.3/client/sse.js");
      return new SSEClientTransport(new URL(server.url), options);
    }
    const { StreamableHTTPClientTransport } = await import(
      "npm:@modelcontextprotocol/sdk@1.32.3/client/streamableHttp.js"
    );
    return new StreamableHTTPClientTransport(new URL(server.url), options);
  }

  async #withErrorsExplained<T>(work: () => Promise<T>, signal?: AbortSignal): Promise<T> {
    this.#requests++;
    try {
      return await work();
    } catch (error) {
      const name = `The server ${this.server.name}`;
      if (signal?.aborted) throw new ToolError("The call was cancelled.", "CANCELLED");
      const code = error instanceof McpError ? error.code : undefined;
      if (code === ErrorCode.RequestTimeout) throw new ToolError(`${name} did not answer in time.`, "TIMEOUT");
      const message = messageOf(error).slice(0, 2000);
      if (code !== undefined && code !== ErrorCode.ConnectionClosed) {
        throw new ToolError(
          `${name} refused: ${message}`,
          code === ErrorCode.InvalidParams ? "INVALID_INPUT" : "FAILED",
        );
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

/** The SDK's HTTP transports give it as their error's `code`. */
function httpStatusOf(error: unknown): number | undefined {
  const code = error instanceof Error && "code" in error ? error.code : undefined;
  return typeof code === "number" && code >= 400 && code < 600 ? code : undefined;
}
