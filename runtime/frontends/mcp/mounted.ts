// Requests for the resources and prompts of mounted servers. Each becomes a call of that server's reader.
import {
  type CompleteRequestParams,
  type CompleteResult,
  type GetPromptResult,
  type InputRequiredResult,
  type PromptMessage,
  type ReadResourceResult,
  ResourceNotFoundError,
  UriTemplate,
} from "@modelcontextprotocol/server";
import { readerName, splitPrompt, splitUri } from "../../catalog/mounted/names.ts";
import { isObject, isStringList, type JsonObject } from "../../core/json.ts";
import type { CallResult, Success } from "../../core/result.ts";
import { invalidParams } from "./json_rpc.ts";
import { type CallTool, succeeded } from "./resources.ts";
import type { CallParams, Channel } from "./round_trips.ts";
import type { Session } from "./session.ts";
import { contentFor } from "./tool_format.ts";

/** Makes a gate call that may show forms. */
export type RunCall = (params: CallParams) => Promise<CallResult | InputRequiredResult>;

export async function readMounted(
  session: Session,
  uri: string,
  run: RunCall,
): Promise<ReadResourceResult | InputRequiredResult> {
  const { reader, own } = await resourceAt(session, uri);
  const reply = await run({ name: reader, arguments: { uri: own } });
  if ("resultType" in reply) return reply;
  const result = succeeded(uri, reply);
  const contents = (result.content ?? []).flatMap((item) => item.type === "resource" ? [item.resource] : []);
  return { contents: contents as ReadResourceResult["contents"], ...noticeOf(result) };
}

/** Gives nothing if the name is not that of a mounted server's prompt. */
export async function getMountedPrompt(
  session: Session,
  { name, arguments: given }: CallParams,
  run: RunCall,
  revision: string | undefined,
): Promise<GetPromptResult | InputRequiredResult | undefined> {
  const parts = splitPrompt(name);
  const server = await session.serverNamed(parts?.server);
  if (!parts || !server) return undefined;
  const reply = await run({ name: readerName(server, "prompts"), arguments: { name: parts.own, arguments: given } });
  if ("resultType" in reply) return reply;
  if (!reply.success) throw invalidParams(`${reply.code}: ${reply.error}`, { code: reply.code });
  const { description, roles } = reply.data as { description?: string; roles: PromptMessage["role"][] };
  const messages = contentFor(revision, reply.content).map((content, at) => ({ role: roles[at] ?? "user", content }));
  return { description, messages: messages as PromptMessage[], ...noticeOf(reply) };
}

/** Gives nothing if the request is not about a mounted server. */
export async function completeMounted(
  session: Session,
  { ref, argument, context }: CompleteRequestParams,
  call: CallTool,
): Promise<CompleteResult | undefined> {
  const parts = ref.type === "ref/prompt" ? splitPrompt(ref.name) : splitUri(ref.uri);
  const server = await session.serverNamed(parts?.server);
  if (!parts || !server) return undefined;
  const kind = ref.type === "ref/prompt" ? "prompts" : "resources";
  const target = kind === "prompts" ? { name: parts.own } : { uri: parts.own };
  const filled = (value: string) => ({ ...context?.arguments, [argument.name]: value });
  const args = { ...target, complete: argument.name, arguments: filled(argument.value) };
  const none = { completion: { values: [] } };
  // Every key press would otherwise raise a prompt.
  if (await session.permissionToRead(server, kind, args) !== "APPROVE") return none;
  const result = await call(readerName(server, kind), args);
  if (!result.success) return none;

  const suggested = result.data as { values: string[]; hasMore: boolean };
  const values: string[] = [];
  for (const value of suggested.values) {
    const read = kind === "prompts" ? { ...target, arguments: filled(value) } : expanded(parts.own, filled(value));
    if (read && await session.permissionToRead(server, kind, read) !== "DENY") values.push(value);
  }
  return { completion: { values, hasMore: suggested.hasMore } };
}

function expanded(template: string, values: Record<string, string>): { uri: string } | undefined {
  try {
    return { uri: new UriTemplate(template).expand(values) };
  } catch {
    return undefined;
  }
}

const MOST_SUBSCRIPTIONS = 1_000;

/** One client's subscriptions to resources, by the URI of a 2025 request or by a 2026 request's id. */
export class Subscriber implements Disposable {
  readonly #open = new Map<unknown, { ended: AbortController; count: number }>();
  #count = 0;

  constructor(private readonly session: Session) {}

  /** `resources/subscribe`. Throws if it is refused. */
  async subscribe(uri: string, channel: Channel): Promise<void> {
    const ended = this.#begin(uri, 1);
    try {
      await this.#watch(uri, ended.signal, channel);
    } catch (error) {
      if (!ended.signal.aborted) this.end(uri);
      throw error;
    }
  }

  /**
   * `subscriptions/listen`, which cannot show a form. Gives the request without the resources that were refused, so
   * that the SDK acknowledges only the others.
   */
  async listen<Message extends JsonObject>(key: unknown, message: Message): Promise<Message> {
    const params = isObject(message.params) ? message.params : {};
    const filter = isObject(params.notifications) ? params.notifications : {};
    if (!isStringList(filter.resourceSubscriptions)) return message;
    const uris = [...new Set(filter.resourceSubscriptions)].slice(0, MOST_SUBSCRIPTIONS - this.#count);
    const { signal } = this.#begin(key, uris.length);
    const resourceSubscriptions: string[] = [];
    for (const uri of uris) {
      if (signal.aborted) break;
      await this.#watch(uri, signal, { signal, request: () => undefined })
        .then(() => resourceSubscriptions.push(uri), () => {});
    }
    return { ...message, params: { ...params, notifications: { ...filter, resourceSubscriptions } } };
  }

  end(key: unknown): void {
    const open = this.#open.get(key);
    this.#open.delete(key);
    this.#count -= open?.count ?? 0;
    open?.ended.abort();
  }

  [Symbol.dispose](): void {
    for (const key of this.#open.keys()) this.end(key);
  }

  #begin(key: unknown, count: number): AbortController {
    this.end(key);
    if (this.#count + count > MOST_SUBSCRIPTIONS) {
      throw invalidParams(`LIMIT: A client may subscribe to ${MOST_SUBSCRIPTIONS} resources. Unsubscribe from some.`);
    }
    const ended = new AbortController();
    this.#open.set(key, { ended, count });
    this.#count += count;
    return ended;
  }

  async #watch(uri: string, signal: AbortSignal, channel: Channel): Promise<void> {
    const { session } = this;
    if (!splitUri(uri)) throw invalidParams(`Only a mounted server's resources can be subscribed to, and not ${uri}.`);
    const { server, reader, own } = await resourceAt(session, uri);
    const args = { uri: own, subscribe: true };
    const onUpdate = async () => {
      // The policy may have changed since the client subscribed.
      const isDenied = await session.permissionToRead(server, "resources", args) === "DENY";
      if (!isDenied && !signal.aborted) {
        session.announce({ method: "notifications/resources/updated", params: { uri } });
      }
    };
    const subscriber = { signal, onUpdate: () => void onUpdate().catch(() => {}) };
    succeeded(uri, await session.call({ name: reader, arguments: args }, { ...channel, subscriber }));
  }
}

async function resourceAt(session: Session, uri: string): Promise<{ server: string; reader: string; own: string }> {
  const parts = splitUri(uri);
  const server = await session.serverNamed(parts?.server);
  if (!parts || !server) throw new ResourceNotFoundError(uri);
  return { server, reader: readerName(server, "resources"), own: parts.own };
}

function noticeOf({ notice }: Success): JsonObject {
  return notice ? { _meta: { "toolcrib/notice": notice } } : {};
}
