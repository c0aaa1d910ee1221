import { CLIENT_CAPABILITIES_META_KEY, Server } from "@modelcontextprotocol/server";
import { ANSWER_MS, type Elicit, supportsForms } from "./forms.ts";
import { type CallTool, complete, isVaultUri, NOTE_TEMPLATE, readResource, resourcesOf } from "./resources.ts";
import type { CallParams, McpRequest } from "./round_trips.ts";
import type { Session } from "./session.ts";
import { getPrompt, listPrompts, readSkillResource, skillResources, skillTemplates } from "./skills.ts";
import { callTool, capabilitiesOf, listTools, SERVER_INFO } from "./tool_methods.ts";

/** An SDK server for any transport. The `legacy` era is the revisions up to 2025-11-25, `modern` is 2026-07-28. */
export function createServer(session: Session, era: "legacy" | "modern"): Server {
  const server = new Server(SERVER_INFO, {
    capabilities: capabilitiesOf(session),
    debouncedNotificationMethods: ["notifications/tools/list_changed"],
  });

  server.setRequestHandler("tools/list", () => listTools(session));
  server.setRequestHandler("prompts/list", () => listPrompts(session));
  server.setRequestHandler("prompts/get", ({ params }) => getPrompt(session, params.name, params.arguments));

  // Clients in languages with nil maps send `null` for no arguments, which the SDK would refuse.
  server.use("tools/call", (request, context, next) => {
    if (request.params?.arguments === null) delete request.params.arguments;
    return next(request, context);
  });

  server.setRequestHandler("tools/call", ({ params }, { mcpReq: request }) => {
    if (era === "modern") return callTool(session, params, (call) => modernCall(session, call, request));
    return callTool(session, params, (call) => legacyCall(session, call, request, server.getClientCapabilities()));
  });

  if (session.hasResources) serveResources(server, session);
  return server;
}

/** A server that lives as long as its connection, and so can notify the client when the tool list changes. */
export function createNotifyingServer(session: Session, era: "legacy" | "modern"): Server {
  const server = createServer(session, era);
  if (session.compact) return server;
  server.onclose = session.onChange(() => {
    const isInitialized = era === "modern" || server.getClientCapabilities() !== undefined;
    if (isInitialized) server.sendToolListChanged().catch(() => {});
  });
  return server;
}

/** Resource requests show no forms, so a read that needs approval goes to the operator or is parked. */
function serveResources(server: Server, session: Session): void {
  const offers = async (tool: string) => (await session.list()).some(({ name }) => name === tool);
  const through = (request: McpRequest): CallTool => (name, args) =>
    session.call({ name, arguments: args }, { signal: request.signal, request: () => request });
  server.setRequestHandler("resources/list", async () => ({
    resources: [
      ...await offers("list_vaults") ? resourcesOf(session.vaults) : [],
      ...skillResources(await session.skills()),
    ],
  }));
  server.setRequestHandler("resources/templates/list", async () => ({
    resourceTemplates: [...await offers("read_note") ? [NOTE_TEMPLATE] : [], ...skillTemplates(await session.skills())],
  }));
  server.setRequestHandler("resources/read", async ({ params: { uri } }, { mcpReq }) => {
    // Vault URIs never match a skill's resource, so that a skill cannot impersonate a note.
    const embedded = isVaultUri(uri) ? undefined : readSkillResource(await session.skills(), uri);
    return embedded ?? readResource(uri, through(mcpReq));
  });
  server.setRequestHandler(
    "completion/complete",
    ({ params }, { mcpReq }) => complete(session, params, through(mcpReq)),
  );
}

/** A 2025 client declares its capabilities once. The server asks it with a request of its own, during the call. */
function legacyCall(session: Session, params: CallParams, request: McpRequest, capabilities: unknown) {
  const elicit: Elicit = (form, signal) =>
    request.send({ method: "elicitation/create", params: form }, { signal, timeout: ANSWER_MS }).catch(() => undefined);
  return session.call(params, {
    signal: request.signal,
    request: () => request,
    elicit: supportsForms(capabilities) ? elicit : undefined,
  });
}

/** A 2026 client declares its capabilities in each request. The server asks it by replying "input required". */
function modernCall(session: Session, params: CallParams, request: McpRequest) {
  const state = request.requestState<string>();
  if (state !== undefined) return session.roundTrips.resume(state, params, request);
  const envelope: Record<string, unknown> = request.envelope ?? {};
  return supportsForms(envelope[CLIENT_CAPABILITIES_META_KEY])
    ? session.roundTrips.begin(params, request, (channel) => session.call(params, channel))
    : session.call(params, { signal: request.signal, request: () => request });
}
