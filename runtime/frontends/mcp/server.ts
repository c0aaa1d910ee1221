import { CLIENT_CAPABILITIES_META_KEY, type InputRequiredResult, Server } from "@modelcontextprotocol/server";
import project from "../../../deno.json" with { type: "json" };
import type { CallResult } from "../../shared/result.ts";
import { COMPACT_TOOLS, resolveCompact } from "./compact.ts";
import { ANSWER_MS, type Elicit, takesForms } from "./forms.ts";
import { mcpTool } from "./listing.ts";
import { toolResult } from "./output.ts";
import { NOTE_TEMPLATE, readResource, resourcesOf } from "./resources.ts";
import type { McpRequest } from "./resumable_call.ts";
import type { CallParams } from "./round_trips.ts";
import type { Session } from "./session.ts";

/** An SDK server for any transport. The `legacy` era is the revisions up to 2025-11-25, `modern` is 2026-07-28. */
export function createServer(session: Session, era: "legacy" | "modern"): Server {
  const server = new Server({ name: "toolcrib", version: project.version }, {
    capabilities: {
      tools: { listChanged: !session.compact },
      logging: {},
      ...session.vaults.length > 0 && { resources: {} },
    },
    debouncedNotificationMethods: ["notifications/tools/list_changed"],
  });

  server.setRequestHandler(
    "tools/list",
    async () => ({ tools: session.compact ? COMPACT_TOOLS : (await session.list()).map(mcpTool) }),
  );

  // Clients in languages with nil maps send `null` for no arguments, which the SDK would refuse.
  server.use("tools/call", (request, context, next) => {
    if (request.params?.arguments === null) delete request.params.arguments;
    return next(request, context);
  });

  server.setRequestHandler("tools/call", async ({ params: sent }, { mcpReq: request }) => {
    const params = session.compact
      ? await resolveCompact(sent, () => session.list())
      : { name: sent.name, arguments: sent.arguments };
    if ("success" in params) return toolResult(params, undefined);
    const reply = era === "modern"
      ? await modernCall(session, params, request)
      : await legacyCall(session, params, request, server.getClientCapabilities());
    if (isInputRequired(reply)) return reply;
    return toolResult(reply, reply.success ? session.tool(params.name)?.outputSchema : undefined);
  });

  if (session.vaults.length > 0) serveResources(server, session);
  return server;
}

/** A server that lasts as long as a connection, and so can tell its client when the list changes. */
export function createLastingServer(session: Session, era: "legacy" | "modern"): Server {
  const server = createServer(session, era);
  if (session.compact) return server;
  server.onclose = session.onChange(() => {
    const greeted = era === "modern" || server.getClientCapabilities() !== undefined;
    if (greeted) server.sendToolListChanged().catch(() => {});
  });
  return server;
}

/** A read that the policy asks about is parked: it has no request of its own to put a form in. */
function serveResources(server: Server, session: Session): void {
  const offers = async (tool: string) => (await session.list()).some(({ name }) => name === tool);
  server.setRequestHandler(
    "resources/list",
    async () => ({ resources: await offers("list_vaults") ? resourcesOf(session.vaults) : [] }),
  );
  server.setRequestHandler(
    "resources/templates/list",
    async () => ({ resourceTemplates: await offers("read_note") ? [NOTE_TEMPLATE] : [] }),
  );
  server.setRequestHandler(
    "resources/read",
    ({ params }, { mcpReq: request }) =>
      readResource(
        params.uri,
        (name, args) => session.call({ name, arguments: args }, { signal: request.signal, request: () => request }),
      ),
  );
}

/** The client declared its capabilities once, and is asked by a request of ours while its own stays open. */
function legacyCall(session: Session, params: CallParams, request: McpRequest, capabilities: unknown) {
  const elicit: Elicit = (form, signal) =>
    request.send({ method: "elicitation/create", params: form }, { signal, timeout: ANSWER_MS }).catch(() => undefined);
  return session.call(params, {
    signal: request.signal,
    request: () => request,
    elicit: takesForms(capabilities) ? elicit : undefined,
  });
}

/** The client declares its capabilities with each request, and is asked by the reply. */
function modernCall(session: Session, params: CallParams, request: McpRequest) {
  const state = request.requestState<string>();
  if (state !== undefined) return session.roundTrips.resume(state, params, request);
  const envelope: Record<string, unknown> = request.envelope ?? {};
  return takesForms(envelope[CLIENT_CAPABILITIES_META_KEY])
    ? session.roundTrips.begin(params, request, (channel) => session.call(params, channel))
    : session.call(params, { signal: request.signal, request: () => request });
}

function isInputRequired(reply: CallResult | InputRequiredResult): reply is InputRequiredResult {
  return "resultType" in reply;
}
