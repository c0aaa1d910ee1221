import { dirname, join } from "node:path";
import { untilAborted } from "../../core/async.ts";
import { textGlob } from "../../core/glob.ts";
import { canonicalJson, isObject } from "../../core/json.ts";
import { messageOf, ToolError } from "../../core/result.ts";
import { idOf, sha256 } from "../../core/sha256.ts";
import { sandboxOf, type Server } from "../../policy/policy.ts";
import { classesOfSandbox } from "../../sandbox/grants.ts";
import { Reaper } from "../../sandbox/process/reaper.ts";
import type { HomeFolders } from "../../state/home.ts";
import { readCached, writePrivateFile } from "../../state/private_file.ts";
import { pruneCache } from "../description_cache.ts";
import { readManifest } from "../read_manifest.ts";
import type { Problem, Tool } from "../tool.ts";
import type { Connection, ListKind } from "./connection.ts";
import { READER_KINDS, type ReaderKind, readerName } from "./names.ts";
import { READERS } from "./readers.ts";
import type { StartConfined } from "./stdio_link.ts";
import { Subscriptions } from "./subscriptions.ts";
import { LoginStore, takesLogin } from "./login/store.ts";
import { secretNamesOf } from "./variables.ts";

/** Hears that a server's resources or prompts have changed. `isFor` says for which remote callers. */
export type OnListChanged = (kind: ReaderKind, isFor: (principal?: string) => boolean) => void;

/** The servers that a policy mounts, kept in step with it. */
export class Mounts implements AsyncDisposable {
  onChange: () => void = () => {};
  onListChanged: OnListChanged = () => {};
  /** Throws if a server must not be started now. */
  beforeStart: (server: Server) => void = () => {};
  startConfined?: StartConfined;
  readonly #reaper = new Reaper();
  readonly #ending = new Set<Promise<void>>();
  /** By their settings, so that one whose settings change is started anew. */
  #mounts = new Map<string, Mount>();
  readonly #started = new WeakSet<Mount>();

  /** Given `whyNotStarted`, no server is started, and each says so in place of its tools. */
  constructor(
    private readonly workspace: string,
    private readonly home: HomeFolders,
    readonly whyNotStarted?: string,
  ) {}

  /** The servers that are left unstarted on purpose. */
  get notStarted(): Server[] {
    return this.whyNotStarted === undefined ? [] : Array.from(this.#mounts.values(), ({ server }) => server);
  }

  get all(): Mount[] {
    return [...this.#mounts.values()];
  }

  get found(): (Tool | Problem)[] {
    return [...this.#mounts.values()].flatMap(({ found }) => found);
  }

  use(servers: Server[]): void {
    const before = this.#mounts;
    this.#mounts = new Map(servers.map((server) => {
      const id = idOf(JSON.stringify([server, this.workspace]));
      const options = {
        workspace: this.workspace,
        cacheFile: join(this.home.cache, "servers", `${id}.json`),
        stateFolder: this.home.state,
        reaper: this.#reaper,
        whyNotStarted: this.whyNotStarted,
        beforeStart: () => this.beforeStart(server),
        onListChanged: (...change: Parameters<OnListChanged>) => this.onListChanged(...change),
        startConfined: this.startConfined,
      };
      return [id, before.get(id) ?? new Mount(server, { ...options, onChange: () => this.onChange() })];
    }));
    for (const [id, mount] of before) {
      if (this.#mounts.has(id)) continue;
      const ending = mount[Symbol.asyncDispose]().finally(() => this.#ending.delete(ending));
      this.#ending.add(ending);
    }
    this.onChange();
  }

  named(server: string): Mount | undefined {
    return this.#mounts.values().find((mount) => mount.server.name === server);
  }

  /** The servers under whose prefix a tool's name falls. */
  owning(tool: string): Mount[] {
    return this.all.filter(({ server: { name } }) =>
      tool.startsWith(`${name}_`) || READER_KINDS.some((kind) => tool === readerName(name, kind))
    );
  }

  /** Starts the servers that are not running. It waits for each only the first time, for at most `waitMs`. */
  async start(waitMs: (mount: Mount) => number): Promise<void> {
    await Promise.all(Array.from(this.#mounts.values(), (mount) => {
      const connecting = mount.keepRunning();
      if (this.#started.has(mount)) return;
      return new Promise<void>((resolve) => {
        const timer = setTimeout(resolve, waitMs(mount));
        connecting.then(() => {
          clearTimeout(timer);
          resolve();
        });
      }).then(() => this.#started.add(mount));
    }));
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.use([]);
    await Promise.all(this.#ending);
    await this.#reaper[Symbol.asyncDispose]();
  }
}

const LONGEST_PAUSE_MS = 30_000;
/** How long a client's listing waits for one server. */
const LIST_WAIT_MS = 3_000;

export interface MountOptions {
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
    const subscribed = [...this.#subscriptions].filter(([, { isEmpty }]) => !isEmpty).map(([key]) => key);
    await Promise.allSettled([undefined, ...subscribed].map(async (key) => {
      const last = await this.#connections.get(key)?.catch(() => undefined);
      if (!last?.wasIdle) await this.#liveConnection(key);
    }));
  }

  /** Once this resolves, `found` is what the running server says. */
  async connection(principal?: string): Promise<Connection> {
    this.#followLogin();
    if (this.#isLoginClosedTo(principal)) throw loginNotShared(this.server);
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

  subscriptionsOf(principal?: string): Subscriptions {
    const key = this.#keyOf(principal);
    if (!this.#subscriptions.has(key)) this.#subscriptions.set(key, new Subscriptions());
    return this.#subscriptions.get(key)!;
  }

  /** A slow or dead server gives what it last listed. If a newer list comes late, that is reported as a change. */
  async list(kind: ListKind, principal?: string): Promise<unknown[]> {
    this.#followLogin();
    if (this.#isLoginClosedTo(principal)) return [];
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

  /** Whether there is a login that this remote caller may not act under. */
  #isLoginClosedTo(principal: string | undefined): boolean {
    const { server } = this;
    if (this.#loginSession === undefined || principal === undefined) return false;
    return !(takesLogin(server) && server.oauth?.shareWithTokens);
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

const STRICTEST_FIRST = ["EXTERNAL", "DESTRUCTIVE", "WRITE", "READ"];

function labelOf({ name }: Server): string {
  return `servers.${name}`;
}

/** A server's own listing as tools. Its hints are ignored: only the policy and its grants classify. */
function toolsOf(server: Server, listing: unknown[]): (Tool | Problem)[] {
  const file = labelOf(server);
  const place = server.transport === "stdio" ? server.command : URL.parse(server.url)?.host ?? "its url";
  const sandbox = sandboxOf(server);
  return listing.filter(isObject).filter(({ name }) => isOffered(server, String(name))).map(
    ({ name, title, description, inputSchema, outputSchema }) => {
      try {
        if (typeof name !== "string") throw new Error("It has no name.");
        const stated = classificationOf(server, name);
        const classes = sandbox && !stated ? classesOfSandbox(sandbox) : undefined;
        const classification = stated ?? classes?.[0] ?? "EXTERNAL";
        const described = {
          displayName: title ?? undefined,
          description: description ?? undefined,
          inputSchema,
          outputSchema: outputSchema ?? undefined,
        };
        const manifest = readManifest(
          JSON.parse(JSON.stringify({ ...described, classification })),
          `${server.name}_${name.replace(/[^\w-]/g, "_")}`,
        );
        return {
          manifest: {
            ...manifest,
            category: server.name,
            limits: server.timeoutMs === undefined ? {} : { timeoutMs: server.timeoutMs },
            mounted: { server: server.name, tool: name, place, secrets: secretNamesOf(server), sandbox, classes },
          },
          file,
          // The hash covers all of this, so that an approval ends when the server or its description of the tool changes.
          sourceHash: sha256(canonicalJson([{ ...server, classified: [] }, name, described])),
          code: { files: [] },
        };
      } catch (error) {
        return {
          file,
          message: `Its tool ${JSON.stringify(String(name).slice(0, 100))} is left out. ${messageOf(error)}`,
        };
      }
    },
  );
}

/** It is made as one of the server's tools is, and has the class of those that the entry does not single out. */
function readerOf(server: Server, kind: ReaderKind): Tool {
  const [tool] = toolsOf({ ...server, classified: [], includeTools: undefined, excludeTools: undefined }, [{
    name: kind,
    ...READERS[kind],
  }]) as Tool[];
  const mounted = { ...tool.manifest.mounted!, reads: kind };
  return { ...tool, manifest: { ...tool.manifest, name: readerName(server.name, kind), mounted } };
}

function isOffered({ includeTools = ["*"], excludeTools = [] }: Server, tool: string): boolean {
  const matches = (glob: string) => textGlob(glob)(tool);
  return includeTools.some(matches) && !excludeTools.some(matches);
}

function classificationOf(server: Server, tool: string): string | undefined {
  const matching = server.classified.filter(([glob]) => textGlob(glob)(tool));
  const classes: string[] = matching.map(([, classification]) => classification);
  return STRICTEST_FIRST.find((one) => classes.includes(one)) ?? server.classification;
}
