import type { Caller, LogEntry, Progress } from "../../calls/caller.ts";
import type { ListKind } from "../../catalog/mounted/connection.ts";
import { READER_KINDS, type ReaderKind } from "../../catalog/mounted/names.ts";
import type { JsonObject } from "../../core/json.ts";
import type { CallResult } from "../../core/result.ts";
import type { Host, Skill } from "../../host/host.ts";
import type { Permission } from "../../policy/policy.ts";
import type { ToolInfo } from "../../workspace/tool_list.ts";
import { ClientTimeOut } from "./client.ts";
import { formPrompts } from "./forms.ts";
import { type CallParams, type Channel, type Reporting, RoundTrips } from "./round_trips.ts";

/**
 * How long a listing waits for tools to load. Some clients list only once, so it must cover a cold start; but a tool
 * file that hangs must not make the client time out.
 */
const LIST_WAIT_MS = 3_000;
/** The longest that a call with a progress token stays silent. */
const HEARTBEAT_MS = 5_000;
const LONGEST_CLIENT_NAME = 100;

export interface SessionOptions
  extends Partial<Pick<Caller, "frontend" | "feature" | "featureName" | "principal" | "person">> {
  /** Offer a search and a call in place of the tools themselves. */
  compact?: boolean;
  /** How to reach a person when the client shows no forms. */
  operator?: Pick<Caller, "confirm" | "ask">;
  listWaitMs?: number;
  /** The id of a session that several replicas serve. Default: a new one. */
  id?: string;
  /** The replica that this session's request states name. */
  issuer?: string;
  onActivate?(skill: string): Promise<void>;
}

/** What a client is told of the resources and prompts of mounted servers. */
export type ServerNews =
  | { method: `notifications/${ReaderKind}/list_changed` }
  | { method: "notifications/resources/updated"; params: { uri: string } };

/** One client's view of the host. A connection may create several SDK servers, which all share its session. */
export class Session implements Disposable {
  /** The session that is activating a skill. The host notifies every listener, but only this session's list changes. */
  static #activating: Session | undefined;
  readonly roundTrips: RoundTrips;
  readonly #id: string;
  readonly #timeOut = new ClientTimeOut();
  readonly #host: Host;
  readonly #options: SessionOptions;
  readonly #unwatch: () => void;
  readonly #listeners = new Set<(news: ServerNews) => void>();
  readonly #unsent = new Set<string>();
  readonly #serverLists = new Map<ListKind, JsonObject[]>();
  #known = new Map<string, ToolInfo>();
  #started = false;
  #isBehind = false;

  constructor(host: Host, options: SessionOptions = {}) {
    this.roundTrips = new RoundTrips({ issuer: options.issuer });
    this.#id = options.id ?? `mcp-${crypto.randomUUID()}`;
    this.#host = host;
    this.#options = options;
    this.#unwatch = host.onChange(() => {
      this.#known.clear();
      this.#serverLists.clear();
    });
    this.#settled().then(() => this.#started = true);
  }

  get compact(): boolean {
    return this.#options.compact ?? false;
  }

  get vaults(): string[] {
    return this.#host.vaults;
  }

  get servers(): string[] {
    return this.#host.servers;
  }

  get hasServers(): boolean {
    return this.servers.length > 0;
  }

  get hasResources(): boolean {
    return this.vaults.length > 0 ||
      this.#host.skills().some(({ content }) => content.some(({ type }) => type === "resource"));
  }

  async list(): Promise<ToolInfo[]> {
    await this.#settled();
    this.#started = true;
    return this.#refresh();
  }

  async skills(): Promise<Skill[]> {
    await this.#settled();
    return this.#host.skills();
  }

  /** A mounted server's name as the policy spells it. A client may have put a URI's host in lower case. */
  async serverNamed(name: string | undefined): Promise<string | undefined> {
    if (name === undefined) return undefined;
    await this.#settled();
    return this.servers.find((server) => server.toLowerCase() === name.toLowerCase());
  }

  /** With a `cursor`, it is the list that the first page came from, unless the policy has changed since. */
  async serverList(kind: ListKind, cursor?: string): Promise<JsonObject[]> {
    await this.#settled();
    if (!this.hasServers) return [];
    const earlier = cursor === undefined ? undefined : this.#serverLists.get(kind);
    const entries = earlier ?? await (await this.#host.serverLists()).list(kind, this.#options);
    this.#serverLists.set(kind, entries);
    return entries;
  }

  async permissionToRead(server: string, kind: ReaderKind, args: JsonObject): Promise<Permission> {
    return (await this.#host.serverLists()).permission(server, kind, args, this.#options);
  }

  /** Reports what `announce` is given, and changes to the servers' lists. A change to the policy may be one too. */
  onServerNews(listener: (news: ServerNews) => void): () => void {
    const changed = (kind: ReaderKind) => this.announce({ method: `notifications/${kind}/list_changed` });
    let hadServers = this.hasServers;
    const stops = [
      this.#host.onServerListChanged((kind, isFor) => isFor(this.#options.principal) && changed(kind)),
      this.onChange(() => {
        hadServers ||= this.hasServers;
        if (hadServers) READER_KINDS.forEach(changed);
      }),
      () => this.#listeners.delete(listener),
    ];
    this.#listeners.add(listener);
    return () => stops.forEach((stop) => stop());
  }

  /** Sends one notification for a burst of equal ones. */
  announce(news: ServerNews): void {
    const key = JSON.stringify(news);
    if (this.#unsent.has(key)) return;
    this.#unsent.add(key);
    setTimeout(() => {
      this.#unsent.delete(key);
      for (const listener of this.#listeners) listener(news);
    });
  }

  /** Whether the policy denies this client the note, in which case completions must not suggest it. */
  isDeniedNote(workspace: string, path: string): Promise<boolean> {
    return this.#host.explain("read_note", { workspace, path }, this.#options.feature)
      .then(({ verdict }) => verdict.permission === "DENY", () => true);
  }

  async activate(skill: string): Promise<void> {
    Session.#activating = this;
    try {
      this.#host.activate(this.#id, skill);
    } finally {
      Session.#activating = undefined;
    }
    await this.#options.onActivate?.(skill);
  }

  /** Looks up a tool in the last listing, to avoid listing again on each call. */
  tool(name: string): ToolInfo | undefined {
    if (!this.#known.has(name)) this.#refresh();
    return this.#known.get(name);
  }

  /**
   * Reports changes to the tool list. Tools found during start-up do not count, as the first listing waits for them.
   */
  onChange(listener: () => void): () => void {
    return this.#host.onChange(() => {
      const isOwnChange = Session.#activating === undefined || Session.#activating === this;
      if (this.#started && isOwnChange) listener();
    });
  }

  async call({ name, arguments: args = {} }: CallParams, channel: Channel): Promise<CallResult> {
    const { frontend = "mcp", feature, featureName, principal, person, operator } = this.#options;
    using reporter = new Reporter(channel);
    const request = channel.request();
    const caller: Caller = {
      frontend,
      session: this.#id,
      feature,
      featureName,
      principal,
      person,
      client: channel.client?.slice(0, LONGEST_CLIENT_NAME).toWellFormed(),
      patience: this.#timeOut.patienceOf(channel, (message) => reporter.say(message)),
      signal: channel.signal,
      subscriber: channel.subscriber,
      mcp: { method: request?.method, revision: channel.revision, meta: request?._meta, headers: request?.headers },
      onProgress: (update) => reporter.progress(update),
      onLog: (entry) => reporter.log(entry),
      ...(channel.elicit ? formPrompts(channel.elicit, channel) : operator),
    };
    return await this.#host.call(name, args, caller);
  }

  [Symbol.dispose](): void {
    this.#unwatch();
    this.roundTrips[Symbol.dispose]();
    this.#host.endSession(this.#id);
  }

  #refresh(): ToolInfo[] {
    const tools = this.#host.list(this.#options.feature, this.#id);
    this.#known = new Map(tools.map((tool) => [tool.name, tool]));
    return tools;
  }

  #settled(): Promise<void> {
    return new Promise((resolve) => {
      // After one wait has timed out, later listings do not wait until loading has caught up.
      const waitMs = this.#isBehind ? 0 : this.#options.listWaitMs ?? LIST_WAIT_MS;
      const timer = setTimeout(() => {
        this.#isBehind = true;
        resolve();
      }, waitMs);
      const done = () => {
        this.#isBehind = false;
        clearTimeout(timer);
        resolve();
      };
      this.#host.settled().then(done, done);
    });
  }
}

/** Sends a call's progress and log messages. A failure to send one is ignored, and does not fail the call. */
class Reporter implements Disposable {
  /** The tool's last report, and the last value that was sent, which a heartbeat may have raised beyond it. */
  #reported?: Progress;
  #sent?: number;
  #heartbeat?: ReturnType<typeof setTimeout>;

  constructor(private readonly channel: Channel) {
    if (channel.request()?._meta?.progressToken !== undefined) this.#awaitSilence();
  }

  progress(update: Progress): void {
    if (this.#reported && !(update.progress > this.#reported.progress)) return;
    this.#reported = update;
    this.#send(update);
  }

  /** Repeats the last value, with a message of toolcrib's own or with none. */
  say(message?: string): void {
    this.#send({ progress: this.#reported?.progress ?? 0, total: this.#reported?.total, message });
  }

  log({ level, message, tool }: LogEntry): void {
    this.#request()?.log(level, message, tool).catch(() => {});
  }

  [Symbol.dispose](): void {
    clearTimeout(this.#heartbeat);
  }

  #send({ progress, total, message }: Progress): void {
    this.#awaitSilence();
    const request = this.#request();
    const progressToken = request?._meta?.progressToken;
    if (!request || progressToken === undefined) return;
    // The protocol requires each progress value to be greater than the last.
    this.#sent = this.#sent === undefined || progress > this.#sent ? progress : justAbove(this.#sent);
    const params = { progressToken, progress: this.#sent, total, message };
    request.notify({ method: "notifications/progress", params }).catch(() => {});
  }

  /** Many clients give up on a call that is silent for long, so the last value is repeated, with no message. */
  #awaitSilence(): void {
    clearTimeout(this.#heartbeat);
    this.#heartbeat = setTimeout(() => this.say(), HEARTBEAT_MS);
  }

  /** A cancelled tool may run a little longer, but its client has already forgotten the request. */
  #request(): Reporting | undefined {
    return this.channel.signal.aborted ? undefined : this.channel.request();
  }
}

function justAbove(value: number): number {
  return value + Math.max(1e-6, Math.abs(value) * 1e-12);
}
