import { McpServer, type Server } from "@modelcontextprotocol/server";
import type { JsonSchema } from "../../../core/json.ts";
import { createServer } from "../server.ts";
import type { Session } from "../session.ts";
import { SERVER_INFO } from "../tool_methods.ts";

/**
 * The server of one 2026 request. A proxy may route or judge by the headers that mirror `x-mcp-header` arguments, so
 * they must agree with the body, and the SDK checks that only for an `McpServer` that can give it the schema.
 */
export class StatelessServer extends McpServer {
  override readonly server: Server;

  constructor(private readonly session: Session) {
    super(SERVER_INFO);
    this.server = createServer(session, "modern");
  }

  override toolInputSchemaJson(name: string): JsonSchema | undefined {
    return this.session.compact ? undefined : this.session.tool(name)?.inputSchema;
  }
}
