// `tools/list` and `tools/call`, shared by the SDK's servers and the fast path.
import type { CallToolResult, InputRequiredResult, ServerCapabilities, Tool } from "@modelcontextprotocol/server";
import project from "../../../deno.json" with { type: "json" };
import { isObject } from "../../core/json.ts";
import type { CallResult } from "../../core/result.ts";
import { COMPACT_TOOLS, resolveCompact } from "./compact.ts";
import type { CallParams } from "./round_trips.ts";
import type { Session } from "./session.ts";
import { contentFor, mcpTool, toolResult } from "./tool_format.ts";

export const SERVER_INFO = { name: "toolcrib", version: project.version };

export function capabilitiesOf(session: Session): ServerCapabilities {
  return {
    tools: { listChanged: !session.compact },
    logging: {},
    prompts: {},
    ...session.hasResources && { resources: {}, completions: {} },
    ...session.hasServers && {
      prompts: { listChanged: true },
      resources: { listChanged: true, subscribe: true },
      completions: {},
    },
  };
}

export async function listTools(session: Session): Promise<{ tools: Tool[] }> {
  return { tools: session.compact ? COMPACT_TOOLS : (await session.list()).map(mcpTool) };
}

/** `run` makes the gate call, since how the client is asked for approval depends on its protocol revision. */
export async function callTool(
  session: Session,
  sent: CallParams,
  run: (params: CallParams) => Promise<CallResult | InputRequiredResult>,
  revision?: string,
): Promise<CallToolResult | InputRequiredResult> {
  const params = session.compact
    ? await resolveCompact(sent, () => session.list())
    : { name: sent.name, arguments: sent.arguments };
  if ("success" in params) return toolResult(params, undefined);
  const reply = await run(params);
  if ("resultType" in reply) return reply as InputRequiredResult;
  if (!reply.success) return toolResult(reply, undefined);
  const { outputSchema, category } = session.tool(params.name) ?? {};
  // A server that sent structured content beside other content keeps both, even if it has declared no schema.
  const isServersObject = isObject(reply.data) && category !== undefined && session.servers.includes(category);
  const schema = outputSchema ?? (isServersObject ? { type: "object" } : undefined);
  return toolResult({ ...reply, content: contentFor(revision, reply.content) }, schema);
}
