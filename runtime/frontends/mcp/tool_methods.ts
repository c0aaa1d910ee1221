// `tools/list` and `tools/call`, shared by the SDK's servers and the fast path.
import type { CallToolResult, InputRequiredResult, ServerCapabilities, Tool } from "@modelcontextprotocol/server";
import project from "../../../deno.json" with { type: "json" };
import { isObject } from "../../core/json.ts";
import type { CallResult } from "../../core/result.ts";
import { propertiesOf } from "../../core/schema/branches.ts";
import { habitsOf, type Peer } from "./client.ts";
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
  peer: Peer = {},
): Promise<CallToolResult | InputRequiredResult> {
  const meant = withoutHostArgument(session, sent);
  const params = session.compact ? await resolveCompact(meant, () => session.list()) : meant;
  if ("success" in params) return toolResult(params, undefined);
  const reply = await run(params);
  if ("resultType" in reply) return reply as InputRequiredResult;
  if (!reply.success) return toolResult(reply, undefined);
  const { outputSchema, category } = session.tool(params.name) ?? {};
  // A server that sent structured content beside other content keeps both, even if it has declared no schema.
  const isServersObject = isObject(reply.data) && category !== undefined && session.servers.includes(category);
  const schema = outputSchema ?? (isServersObject ? { type: "object" } : undefined);
  const content = contentFor(peer.revision, reply.content);
  const wouldHideMedia = content.length > 0 && habitsOf(peer).dropsMedia;
  return toolResult({ ...reply, content }, wouldHideMedia ? undefined : schema);
}

/** Gemini CLI adds this argument to every tool, for its own scheduler, and then passes it on. */
const HOST_ARGUMENT = "wait_for_previous";

function withoutHostArgument(session: Session, { name, arguments: args }: CallParams): CallParams {
  if (!isObject(args) || !(HOST_ARGUMENT in args)) return { name, arguments: args };
  const isToolsOwn = HOST_ARGUMENT in propertiesOf(session.tool(name)?.inputSchema ?? {});
  const { [HOST_ARGUMENT]: _hosts, ...rest } = args;
  return { name, arguments: isToolsOwn ? args : rest };
}
