import { join } from "node:path";
import { idOf } from "../../core/sha256.ts";
import type { Server } from "../../policy/policy.ts";
import { Reaper } from "../../sandbox/process/reaper.ts";
import type { HomeFolders } from "../../state/home.ts";
import type { Problem, Tool } from "../tool.ts";
import { Mount, type OnListChanged } from "./mount.ts";
import { READER_KINDS, readerName } from "./names.ts";
import type { StartConfined } from "./stdio_link.ts";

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
