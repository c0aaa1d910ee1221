import { dirname } from "node:path";
import { messageOf, ToolError } from "../../core/result.ts";
import type { Server } from "../../policy/policy.ts";
import type { Reaper } from "../../sandbox/reaper.ts";
import { readCached, writePrivateFile } from "../../state/private_file.ts";
import { pruneCache } from "../prune_cache.ts";
import type { Problem, Tool } from "../tool.ts";
import type { Connection } from "./connection.ts";
import { labelOf, toolsOf } from "./mounted_tools.ts";

const LONGEST_PAUSE_MS = 30_000;

export interface MountPlaces {
  workspace: string;
  /** Keeps the last listing, so that the tools can be listed before the server is up. */
  cacheFile: string;
  reaper: Reaper;
  /** If this is given, the server is never started. */
  whyNotStarted?: string;
  /** Throws if the server must not be started now. */
  beforeStart?(): void;
  onChange(): void;
}

/** One mounted server. It is started when it is needed, and again after it has died. */
export class Mount implements AsyncDisposable {
  /** Whether an earlier run has left word of its tools, or of having none. */
  readonly wasCached: boolean;
  readonly #closing = new AbortController();
  /** By remote caller, since a server may keep state. */
  readonly #connections = new Map<string | undefined, Promise<Connection>>();
  #listing = "";
  #found: (Tool | Problem)[] = [];
  #fault?: { error: ToolError; count: number; until: number };
  /** How many times in a row it has come up only to die, and when it last came up. */
  #lives = { count: 0, since: -Infinity };

  constructor(readonly server: Server, private readonly places: MountPlaces) {
    if (places.whyNotStarted !== undefined) {
      const error = new ToolError(`The server ${server.name} was not started: ${places.whyNotStarted}`, "UNKNOWN_TOOL");
      this.#fault = { error, count: 0, until: Infinity };
    }
    const cached = this.#fault ? undefined : readCached(places.cacheFile);
    this.wasCached = Array.isArray(cached);
    if (Array.isArray(cached)) this.#found = toolsOf(server, cached);
  }

  get found(): (Tool | Problem)[] {
    return this.#fault
      ? [...this.#found, { file: labelOf(this.server), message: this.#fault.error.message }]
      : this.#found;
  }

  /** Starts it with no call waiting, but ever less often if it keeps dying. A call does not wait for that pause. */
  async keepUp(): Promise<void> {
    if (Date.now() >= this.#lives.since + pauseAfter(this.#lives.count)) await this.connection().catch(() => {});
  }

  /** Once this resolves, `found` is what the running server says. */
  async connection(principal?: string): Promise<Connection> {
    const earlier = this.#connections.get(principal);
    const live = await earlier?.catch(() => undefined);
    if (live && !live.closed) return live;
    if (this.#closing.signal.aborted) throw new ToolError("The server has been unmounted.", "CANCELLED");
    if (this.#fault && Date.now() < this.#fault.until) throw this.#fault.error;
    if (this.#connections.get(principal) === earlier) this.#connections.set(principal, this.#connect());
    return this.#connections.get(principal)!;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#closing.abort();
    await Promise.allSettled(Array.from(this.#connections.values(), async (connection) => (await connection).close()));
  }

  async #connect(): Promise<Connection> {
    const { workspace, reaper, onChange } = this.places;
    const connection = new (await import("./connection.ts")).Connection(this.server, workspace, reaper);
    const close = () => connection.close();
    this.#closing.signal.addEventListener("abort", close);
    if (!this.wasCached && this.#listing === "") this.#take([]);
    try {
      this.places.beforeStart?.();
      await connection.open(this.#closing.signal);
      connection.onToolsChanged = () => connection.list().then((listing) => this.#take(listing), () => {});
      this.#take(await connection.list());
      if (this.#fault) onChange();
      this.#fault = undefined;
      const diedYoung = Date.now() - this.#lives.since < 2 * LONGEST_PAUSE_MS;
      this.#lives = { count: diedYoung ? this.#lives.count + 1 : 0, since: Date.now() };
      return connection;
    } catch (cause) {
      await close();
      const count = (this.#fault?.count ?? 0) + 1;
      const error = cause instanceof ToolError
        ? cause
        : new ToolError(`The server ${this.server.name} could not start: ${messageOf(cause)}`);
      this.#fault = { error, count, until: Date.now() + pauseAfter(count) };
      onChange();
      throw error;
    } finally {
      this.#closing.signal.removeEventListener("abort", close);
    }
  }

  #take(listing: unknown[]): void {
    const text = JSON.stringify(listing);
    if (text === this.#listing) return;
    [this.#listing, this.#found] = [text, toolsOf(this.server, listing)];
    this.places.onChange();
    try {
      writePrivateFile(this.places.cacheFile, text);
      pruneCache(dirname(this.places.cacheFile));
    } catch {
      // The next start lists these tools a little later, no more.
    }
  }
}

function pauseAfter(failures: number): number {
  return Math.min(250 * 2 ** failures, LONGEST_PAUSE_MS);
}
