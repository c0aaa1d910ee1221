import { dirname } from "node:path";
import { untilAborted } from "../../core/async.ts";
import { messageOf, ToolError } from "../../core/result.ts";
import type { Server } from "../../policy/policy.ts";
import type { Reaper } from "../../sandbox/process/reaper.ts";
import { readCached, writePrivateFile } from "../../state/private_file.ts";
import { pruneCache } from "../description_cache.ts";
import type { Problem, Tool } from "../tool.ts";
import type { Connection, ListKind } from "./connection.ts";
import { LoginStore, takesLogin } from "./login/store.ts";
import { READER_KINDS, type ReaderKind } from "./names.ts";
import { labelOf, readerOf, toolsOf } from "./server_tools.ts";
import type { StartConfined } from "./stdio_link.ts";
import { Subscriptions } from "./subscriptions.ts";

/** Hears that a server's resources or prompts have changed. `isFor` says for which remote callers. */
export type OnListChanged = (kind: ReaderKind, isFor: (principal?: string) => boolean) => void;

const LONGEST_PAUSE_MS = 30_000;
/** How long a client's listing waits for one server. */
const LIST_WAIT_MS = 3_000;

interface Subscriber {
  onUpdate(): void;
  signal: AbortSignal;
}

interface MountOptions {
  workspace: string;
  /** Keeps the last listing, so that the tools can be listed before the server is up. */
  cacheFile: string;
  /** Where logins are kept. */
  stateFolder: string;
  reaper: Reaper;
  /** If this is given, the server is never started. */
  whyNotStarted?: string;
  /** Throws if the server must not be started now. */
  beforeStart?(): void;
  startConfined?: StartConfined;
  onChange(): void;
  onListChanged?: OnListChanged;
}

/** One mounted server. It is started when it is needed, and again after it has died. */
export class Mount implements AsyncDisposable {
  /** Whether an earlier run cached its listing, even an empty one. */
  readonly wasCached: boolean;
  /** The unlisted tools that read its resources and prompts. */
  readonly readers: Tool[];
  readonly #closing = new AbortController();
  /** One for each remote caller, since a server may keep state, unless the server is `shared`. */
  readonly #connections = new Map<string | undefined, Promise<Connection>>();
  readonly #subscriptions = new Map<string | undefined, Subscriptions>();
  /** The last resources, templates and prompts that each connection listed, and the request for newer ones. */
  readonly #lists = new Map<string, { entries: unknown[]; pending?: Promise<void>; isLate?: boolean }>();
  #listing = "";
  #found: (Tool | Problem)[] = [];
  #fault?: { error: ToolError; count: number; until: number };
  /** How many times in a row it has died soon after starting, and when it last started. */
  #restarts = { count: 0, since: -Infinity };
  /** The login under which the connections were opened. */
  #loginSession?: string;

  constructor(readonly server: Server, private readonly options: MountOptions) {
    if (options.whyNotStarted !== undefined) {
      const error = new ToolError(
        `The server ${server.name} was not started: ${options.whyNotStarted}`,
        "UNKNOWN_TOOL",
      );
      this.#fault = { error, count: 0, until: Infinity };
    }
    this.#loginSession = this.#loginStore?.login?.session;
    this.readers = this.#fault ? [] : READER_KINDS.map((kind) => readerOf(server, kind));
    const cached = this.#fault ? undefined : readCached(options.cacheFile);
    // An empty listing may date from before the login.
    this.wasCached = Array.isArray(cached) && (cached.length > 0 || this.#loginSession === undefined);
    if (Array.isArray(cached)) this.#found = toolsOf(server, cached);
  }

  /** Why it is not running, if its last start failed. */
  get fault(): string | undefined {
    return this.#fault?.error.message;
  }

  get found(): (Tool | Problem)[] {
    return this.#fault
      ? [...this.#found, { file: labelOf(this.server), message: this.#fault.error.message }]
      : this.#found;
  }

  /** Starts the server in the background, with a backoff if it keeps dying. A call is not subject to that backoff. */
  async keepRunning(): Promise<void> {
    if (Date.now() < this.#restarts.since + pauseAfter(this.#restarts.count)) return;
    const subscribed = [...this.#subscriptions].filter(([key, { isEmpty }]) => !isEmpty && this.#serves(key))
      .map(([key]) => key);
    await Promise.allSettled([undefined, ...subscribed].map(async (key) => {
      const last = await this.#connections.get(key)?.catch(() => undefined);
      if (!last?.wasIdle) await this.#liveConnection(key);
    }));
  }

  /** Once this resolves, `found` is what the running server says. */
  async connection(principal?: string): Promise<Connection> {
    if (!this.#serves(principal)) throw loginNotShared(this.server);
    const key = this.#keyOf(principal);
    await (await this.#connections.get(key)?.catch(() => undefined))?.closeIfOutdated();
    return await this.#liveConnection(key);
  }

  async #liveConnection(key: string | undefined): Promise<Connection> {
    const earlier = this.#connections.get(key);
    const live = await earlier?.catch(() => undefined);
    if (live && !live.closed) return live;
    if (this.#closing.signal.aborted) throw new ToolError("The server has been unmounted.", "CANCELLED");
    if (this.#fault && Date.now() < this.#fault.until) throw this.#fault.error;
    if (this.#connections.get(key) === earlier) this.#connections.set(key, this.#connect(key));
    return this.#connections.get(key)!;
  }

  /** As `Subscriptions.add`. A caller hears of no update while the server is under a login that it does not get. */
  subscribe(
    connection: Connection,
    uri: string,
    { onUpdate, signal }: Subscriber,
    principal?: string,
  ): Promise<boolean> {
    const key = this.#keyOf(principal);
    const subscriptions = this.#subscriptions.get(key) ?? new Subscriptions();
    this.#subscriptions.set(key, subscriptions);
    return subscriptions.add(connection, uri, () => this.#serves(principal) && onUpdate(), signal);
  }

  /** A slow or dead server gives what it last listed. If a newer list comes late, that is reported as a change. */
  async list(kind: ListKind, principal?: string): Promise<unknown[]> {
    if (!this.#serves(principal)) return [];
    const key = this.#keyOf(principal);
    const id = JSON.stringify([kind, key]);
    const known = this.#lists.get(id) ?? { entries: [] };
    this.#lists.set(id, known);
    const request = async () => {
      const connection = await this.connection(key);
      // A session that has expired closes its connection, and a second try opens a new one.
      return await connection.list(kind).catch(async (error) =>
        connection.closed ? (await this.connection(key)).list(kind) : Promise.reject(error)
      );
    };
    known.pending ??= request().catch(() => known.entries).then((entries) => {
      const isNews = known.isLate && JSON.stringify(entries) !== JSON.stringify(known.entries);
      Object.assign(known, { entries, pending: undefined, isLate: false });
      if (isNews) this.#listChanged(kind === "prompts" ? kind : "resources", key);
    });
    if (!known.isLate) await untilAborted(known.pending, AbortSignal.timeout(LIST_WAIT_MS));
    known.isLate = known.pending !== undefined;
    return known.entries;
  }

  /** Ends the connection that is this caller's own, once its calls have ended. */
  async release(principal: string): Promise<void> {
    const connection = this.#connections.get(principal);
    this.#connections.delete(principal);
    this.#subscriptions.delete(principal);
    for (const id of this.#lists.keys()) if (JSON.parse(id)[1] === principal) this.#lists.delete(id);
    await connection?.then((own) => own.retire(), () => {});
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#closing.abort();
    await Promise.allSettled(Array.from(this.#connections.values(), async (connection) => (await connection).close()));
  }

  #keyOf(principal: string | undefined): string | undefined {
    return this.server.shared ? undefined : principal;
  }

  #listChanged(kind: ReaderKind, key: string | undefined): void {
    this.options.onListChanged?.(kind, (principal) => this.#keyOf(principal) === key);
  }

  /** The place of the server's login. A missing variable gives none, and is reported when the server is started. */
  get #loginStore(): LoginStore | undefined {
    try {
      return takesLogin(this.server) ? LoginStore.of(this.options.stateFolder, this.server) : undefined;
    } catch {
      return undefined;
    }
  }

  /** After a login or a logout, the sessions, lists and backoff from before it end. */
  #followLogin(): void {
    const session = this.#loginStore?.login?.session;
    if (session === this.#loginSession || this.options.whyNotStarted !== undefined) return;
    this.#loginSession = session;
    if (this.#fault) this.#fault.until = 0;
    this.#restarts = { count: 0, since: -Infinity };
    this.#lists.clear();
    for (const connection of this.#connections.values()) connection.then((old) => old.retire(), () => {});
    for (const kind of READER_KINDS) this.options.onListChanged?.(kind, () => true);
  }

  /** False if there is now a login that this remote caller may not act under. */
  #serves(principal: string | undefined): boolean {
    this.#followLogin();
    const { server } = this;
    if (this.#loginSession === undefined || principal === undefined) return true;
    return takesLogin(server) && server.oauth?.shareWithTokens === true;
  }

  async #connect(key: string | undefined): Promise<Connection> {
    const { workspace, reaper, onChange } = this.options;
    const confine: StartConfined = (launch) => this.options.startConfined!({ ...launch, principal: key });
    const connection = new (await import("./connection.ts")).Connection(this.server, workspace, reaper, confine);
    connection.login = this.#loginStore;
    const loginSession = this.#loginSession;
    const close = () => connection.close();
    this.#closing.signal.addEventListener("abort", close);
    if (!this.wasCached && this.#listing === "") this.#setListing([]);
    try {
      this.options.beforeStart?.();
      await connection.open(this.#closing.signal);
      connection.onToolsChanged = () => connection.list().then((listing) => this.#setListing(listing), () => {});
      connection.onListChanged = (kind) => this.#listChanged(kind, key);
      connection.onResourceUpdated = (uri) => this.#subscriptions.get(key)?.updated(uri);
      this.#setListing(await connection.list());
      this.#subscriptions.get(key)?.renew(connection);
      if (this.#fault) onChange();
      this.#fault = undefined;
      const diedEarly = Date.now() - this.#restarts.since < 2 * LONGEST_PAUSE_MS;
      this.#restarts = { count: diedEarly ? this.#restarts.count + 1 : 0, since: Date.now() };
      return connection;
    } catch (cause) {
      await close();
      const count = (this.#fault?.count ?? 0) + 1;
      const error = cause instanceof ToolError
        ? cause
        : new ToolError(`The server ${this.server.name} could not start: ${messageOf(cause)}`);
      const hasNewLogin = loginSession !== this.#loginSession;
      this.#fault = { error, count, until: hasNewLogin ? 0 : Date.now() + pauseAfter(count) };
      onChange();
      throw error;
    } finally {
      this.#closing.signal.removeEventListener("abort", close);
    }
  }

  #setListing(listing: unknown[]): void {
    const text = JSON.stringify(listing);
    if (text === this.#listing) return;
    this.#found = toolsOf(this.server, listing);
    this.#listing = text;
    this.options.onChange();
    try {
      writePrivateFile(this.options.cacheFile, text);
      pruneCache(dirname(this.options.cacheFile));
    } catch {
      // Without the cache, the next start only lists these tools a little later.
    }
  }
}

function loginNotShared({ name }: Server): ToolError {
  return new ToolError(
    `The server ${name} is used under a personal login, which HTTP tokens do not get. ` +
      `To share it, set servers.${name}.oauth.shareWithTokens in the policy.`,
    "NOT_PERMITTED",
  );
}

function pauseAfter(failures: number): number {
  return Math.min(250 * 2 ** failures, LONGEST_PAUSE_MS);
}
