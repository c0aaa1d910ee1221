import type { Caller, Patience } from "../../calls/caller.ts";
import { journalledWorkspaces } from "../../changes/journal.ts";
import { leadsToFolder, realPathOf } from "../../core/files/disk.ts";
import { LIMITS } from "../../core/limits.ts";
import type { CallResult } from "../../core/result.ts";
import { type Host, type HostOptions, openHost } from "../../host/host.ts";
import { type HomeFolders, userHome } from "../../state/home.ts";
import { Trust } from "../../workspace/trust.ts";
import { type Workspace, workspacesOf } from "../../workspace/workspace.ts";
import type { ActivityIndex } from "./activity_index.ts";
import type { WorkspaceRow } from "./api.ts";
import { isoTime, RouteError } from "./route.ts";
import type { Viewer } from "./viewer.ts";

export type ConsoleCall = Pick<Caller, "dryRun" | "tag" | "commanded" | "onDiff"> & {
  signal: AbortSignal;
  viewer: Viewer;
};

/** The folders that a console works in. */
export interface Workspaces {
  /** Counts the changes to their tools. */
  readonly toolsVersion: number;
  rows(): Promise<WorkspaceRow[]>;
  /** Throws `NOT_FOUND` for a folder that is not listed, and a `ConfigError` if its host cannot be opened. */
  withHost<T>(path: string, use: (host: Host) => Promise<T>): Promise<T>;
  /** A call through the gate, as the viewer. */
  call(path: string, name: string, args: Record<string, unknown>, options: ConsoleCall): Promise<CallResult>;
}

/** A call from the page that needs approval is parked, and waits for as long as it can stay so. */
export function consolePatience(): Patience {
  return { until: Date.now() + LIMITS.parkedMs, during: (wait) => wait(), isWithdrawn: () => true };
}

/** A host that nobody has used for this long is closed, with the servers that it has mounted. */
const IDLE_MS = 30 * 60_000;

interface Opened {
  host: Promise<Host>;
  users: number;
  /** A job would end with its host. */
  hasJobs?: boolean;
  idle?: ReturnType<typeof setTimeout>;
}

/** The folders that toolcrib has worked in. One gets a host only when the page looks at its tools, or calls one. */
export class LocalWorkspaces implements Workspaces, AsyncDisposable {
  /** Those that the console was started with. */
  readonly #given: Workspace[];
  toolsVersion = 0;
  readonly #opened = new Map<string, Opened>();
  readonly #session = `console-${crypto.randomUUID()}`;
  #isClosed = false;

  constructor(
    private readonly options: HostOptions,
    private readonly home: HomeFolders,
    private readonly activity: ActivityIndex,
  ) {
    this.#given = workspacesOf(options);
  }

  async rows(): Promise<WorkspaceRow[]> {
    await this.activity.refresh().catch(() => {});
    const trust = new Trust(this.home);
    const lastUsed = new Map([...journalledWorkspaces(this.home), ...this.activity.workspaces()]);
    const paths = new Set([...this.#given.map(({ path }) => path), ...lastUsed.keys(), ...trust.list()]);
    return [...paths].sort((a, b) => (lastUsed.get(b) ?? 0) - (lastUsed.get(a) ?? 0)).map((path) => ({
      path,
      trusted: trust.has(path),
      exists: leadsToFolder(path),
      lastUsed: lastUsed.has(path) ? isoTime(lastUsed.get(path)!) : undefined,
    }));
  }

  /** A terminal opens in the home folder, which is no workspace unless it was named as one. */
  async firstToShow(): Promise<string> {
    const [{ path }] = this.#given;
    if (this.options.workspace !== undefined || path !== realPathOf(userHome() ?? "")) return path;
    return (await this.rows()).find(({ exists }) => exists)?.path ?? path;
  }

  async withHost<T>(path: string, use: (host: Host) => Promise<T>): Promise<T> {
    const isKnown = this.#opened.has(path) || this.#given.some((one) => one.path === path) ||
      (await this.rows()).some((row) => row.path === path);
    if (!isKnown) throw new RouteError("NOT_FOUND", `toolcrib has not worked in ${JSON.stringify(path)}.`);
    if (this.#isClosed) throw new RouteError("UNAVAILABLE", "The console is stopping.");
    const opened = this.#opened.get(path) ?? this.#open(path);
    clearTimeout(opened.idle);
    opened.users++;
    try {
      return await use(await opened.host);
    } finally {
      const isIdle = --opened.users === 0 && !opened.hasJobs && this.#opened.get(path) === opened;
      if (isIdle) opened.idle = setTimeout(() => this.#close(path), IDLE_MS);
    }
  }

  call(
    path: string,
    name: string,
    args: Record<string, unknown>,
    { viewer: _owner, ...options }: ConsoleCall,
  ): Promise<CallResult> {
    return this.withHost(path, (host) => {
      if (args.background === true) this.#opened.get(path)!.hasJobs = true;
      return host.call(name, args, {
        ...options,
        frontend: "console",
        session: this.#session,
        patience: consolePatience(),
      });
    });
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#isClosed = true;
    await Promise.all(Array.from(this.#opened.keys(), (path) => this.#close(path)));
  }

  #open(path: string): Opened {
    const isVault = this.#given.some((one) => one.path === path && one.declaredVault);
    const host = openHost({ ...this.options, workspace: path, vaults: isVault ? [path] : [], watch: true });
    const opened = { host, users: 0 };
    this.#opened.set(path, opened);
    host.then((host) => host.onChange(() => this.toolsVersion++), () => this.#opened.delete(path));
    return opened;
  }

  async #close(path: string): Promise<void> {
    const { host, idle } = this.#opened.get(path)!;
    this.#opened.delete(path);
    clearTimeout(idle);
    await host.then((host) => host[Symbol.asyncDispose](), () => {});
  }
}
