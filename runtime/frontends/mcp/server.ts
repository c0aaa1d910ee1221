import {
  CLIENT_CAPABILITIES_META_KEY,
  CLIENT_INFO_META_KEY,
  type Resource,
  type ResourceTemplateType,
  Server,
} from "@modelcontextprotocol/server";
import { isMountedUri } from "../../catalog/mounted/names.ts";
import { clientName, type Peer } from "./client.ts";
import { ANSWER_MS, type Elicit, supportsForms } from "./forms.ts";
import { pageOf } from "./json_rpc.ts";
import { completeMounted, getMountedPrompt, readMounted, type RunCall, type Subscriber } from "./mounted.ts";
import { type CallTool, complete, isVaultUri, NOTE_TEMPLATE, readResource, resourcesOf } from "./resources.ts";
import type { CallParams, Channel, McpRequest } from "./round_trips.ts";
import type { Session } from "./session.ts";
import { getPrompt, listPrompts, readSkillResource, skillResources, skillTemplates } from "./skills.ts";
import { callTool, capabilitiesOf, listTools, SERVER_INFO } from "./tool_methods.ts";

/** An SDK server for any transport. The `legacy` era is the revisions up to 2025-11-25, `modern` is 2026-07-28. */
export function createServer(session: Session, era: "legacy" | "modern"): Server {
  const server = new Server(SERVER_INFO, {
    capabilities: capabilitiesOf(session),
    debouncedNotificationMethods: ["notifications/tools/list_changed"],
  });

  const runFor = (request: McpRequest): RunCall => (call) =>
    era === "modern"
      ? modernCall(session, call, request, peerOf(server, request))
      : session.call(call, legacyChannel(server, request));

  server.setRequestHandler("tools/list", () => listTools(session));
  server.setRequestHandler("prompts/list", ({ params }) => listPrompts(session, params?.cursor));
  server.setRequestHandler("prompts/get", async ({ params }, { mcpReq }) => {
    const mounted = await getMountedPrompt(session, params, runFor(mcpReq), server.getNegotiatedProtocolVersion());
    return mounted ?? await getPrompt(session, params.name, params.arguments);
  });

  for (const method of ["tools/call", "resources/read", "prompts/get"]) {
    server.use(method, (request, context, next) => {
      const mcpReq: McpRequest = { ...context.mcpReq, headers: context.http?.req?.headers };
      return next(request, { ...context, mcpReq });
    });
  }

  // Clients in languages with nil maps send `null` for no arguments, which the SDK would refuse.
  server.use("tools/call", (request, context, next) => {
    if (request.params?.arguments === null) delete request.params.arguments;
    return next(request, context);
  });

  server.setRequestHandler(
    "tools/call",
    ({ params }, { mcpReq }) => callTool(session, params, runFor(mcpReq), peerOf(server, mcpReq)),
  );

  if (session.hasResources || session.hasServers) serveResources(server, session, runFor);
  return server;
}

/** A server that lives as long as its connection, and so can notify the client when a list or a resource changes. */
export function createNotifyingServer(session: Session, era: "legacy" | "modern"): Server {
  const server = createServer(session, era);
  const notify = (notification: { method: string }) => {
    const isInitialized = era === "modern" || server.getClientCapabilities() !== undefined;
    if (isInitialized) server.notification(notification).catch(() => {});
  };
  const stops = [
    ...session.compact ? [] : [session.onChange(() => notify({ method: "notifications/tools/list_changed" }))],
    ...session.hasServers ? [session.onServerNews(notify)] : [],
  ];
  server.onclose = () => stops.forEach((stop) => stop());
  return server;
}

/** How a 2025 client subscribes. A 2026 client's `subscriptions/listen` never reaches an SDK server. */
export function serveSubscriptions(server: Server, subscriber: Subscriber): void {
  if (!server.getCapabilities().resources?.subscribe) return;
  server.setRequestHandler("resources/subscribe", async ({ params }, { mcpReq }) => {
    await subscriber.subscribe(params.uri, legacyChannel(server, mcpReq));
    return {};
  });
  server.setRequestHandler("resources/unsubscribe", ({ params }) => {
    subscriber.end(params.uri);
    return {};
  });
}

/** Only the read of a mounted resource shows forms. Another that needs approval goes to the operator or is parked. */
function serveResources(server: Server, session: Session, runFor: (request: McpRequest) => RunCall): void {
  const offers = async (tool: string) => (await session.list()).some(({ name }) => name === tool);
  const through = (request: McpRequest): CallTool => (name, args) =>
    session.call({ name, arguments: args }, { signal: request.signal, request: () => request });
  server.setRequestHandler("resources/list", async ({ params }) => {
    const { page, ...next } = pageOf([
      ...await offers("list_vaults") ? resourcesOf(session.vaults) : [],
      ...skillResources(await session.skills()),
      ...await session.serverList("resources", params?.cursor) as Resource[],
    ], params?.cursor);
    return { resources: page, ...next };
  });
  server.setRequestHandler("resources/templates/list", async ({ params }) => {
    const { page, ...next } = pageOf([
      ...await offers("read_note") ? [NOTE_TEMPLATE] : [],
      ...skillTemplates(await session.skills()),
      ...await session.serverList("resourceTemplates", params?.cursor) as ResourceTemplateType[],
    ], params?.cursor);
    return { resourceTemplates: page, ...next };
  });
  server.setRequestHandler("resources/read", async ({ params: { uri } }, { mcpReq }) => {
    if (isMountedUri(uri)) return await readMounted(session, uri, runFor(mcpReq));
    // Vault URIs never match a skill's resource, so that a skill cannot impersonate a note.
    const embedded = isVaultUri(uri) ? undefined : readSkillResource(await session.skills(), uri);
    return embedded ?? readResource(uri, through(mcpReq));
  });
  server.setRequestHandler(
    "completion/complete",
    async ({ params }, { mcpReq }) =>
      await completeMounted(session, params, through(mcpReq)) ?? await complete(session, params, through(mcpReq)),
  );
}

/** A 2026 client names itself in each request. */
function peerOf(server: Server, request: McpRequest): Peer {
  const envelope: Record<string, unknown> = request.envelope ?? {};
  const client = clientName(envelope[CLIENT_INFO_META_KEY] ?? server.getClientVersion());
  return { client, revision: server.getNegotiatedProtocolVersion() };
}

/** A 2025 client declares its capabilities once. The server asks it with a request of its own, during the call. */
function legacyChannel(server: Server, request: McpRequest): Channel {
  const elicit: Elicit = (form, signal) =>
    request.send({ method: "elicitation/create", params: form }, { signal, timeout: ANSWER_MS }).catch(() => undefined);
  return {
    signal: request.signal,
    ...peerOf(server, request),
    request: () => request,
    elicit: supportsForms(server.getClientCapabilities()) ? elicit : undefined,
  };
}

/** A 2026 client declares its capabilities in each request. The server asks it by replying "input required". */
function modernCall(session: Session, params: CallParams, request: McpRequest, peer: Peer) {
  const state = request.requestState<string>();
  if (state !== undefined) return session.roundTrips.resume(state, params, request);
  const envelope: Record<string, unknown> = request.envelope ?? {};
  return supportsForms(envelope[CLIENT_CAPABILITIES_META_KEY])
    ? session.roundTrips.begin(params, request, (channel) => session.call(params, { ...channel, ...peer }))
    : session.call(params, { signal: request.signal, request: () => request, ...peer });
}
