import { leadsToFolder } from "../../../core/files/disk.ts";
import { LIMITS } from "../../../core/limits.ts";
import type { CallResult } from "../../../core/result.ts";
import type { Host } from "../../../host/host.ts";
import type { Workspace } from "../../../workspace/workspace.ts";
import type { WorkspaceRow } from "../api.ts";
import { RouteError } from "../route.ts";
import { OWNER } from "../viewer.ts";
import { type ConsoleCall, consolePatience, type Workspaces } from "../workspaces.ts";

/** The workspaces of a team's server. The console uses that server's own host, and opens no other folder. */
export class ServedWorkspaces implements Workspaces, Disposable {
  toolsVersion = 0;
  readonly #unwatch: () => void;
  /** Each person's session, with its calls under way and the timer that ends it. */
  readonly #sessions = new Map<string, { calls: number; idle?: ReturnType<typeof setTimeout> }>();
  readonly #id = crypto.randomUUID();

  constructor(private readonly host: Host, private readonly onIdle: (principal: string) => void) {
    this.#unwatch = host.onChange(() => this.toolsVersion++);
  }

  async rows(): Promise<WorkspaceRow[]> {
    const { trusted } = await this.host.overview();
    return this.host.workspaces.map(({ path }) => ({ path, trusted, exists: leadsToFolder(path) }));
  }

  withHost<T>(path: string, use: (host: Host) => Promise<T>): Promise<T> {
    this.#find(path);
    return use(this.host);
  }

  async call(
    path: string,
    name: string,
    args: Record<string, unknown>,
    { viewer, commanded, ...options }: ConsoleCall,
  ): Promise<CallResult> {
    if (viewer === OWNER) throw new Error("A team's console has no owner.");
    const { principal, person, feature, featureName, needsApprover } = viewer;
    const workspace = this.#find(path).name;
    const where = this.host.workspaces.length > 1 && args.workspace === undefined ? { workspace } : {};
    using session = this.#sessionOf(principal);
    return await this.host.call(name, { ...args, ...where }, {
      ...options,
      frontend: "console",
      session: session.id,
      principal,
      person,
      feature,
      featureName,
      commanded: commanded && !needsApprover,
      patience: consolePatience(),
    });
  }

  [Symbol.dispose](): void {
    this.#unwatch();
    for (const { idle } of this.#sessions.values()) clearTimeout(idle);
    this.#sessions.clear();
  }

  #find(path: string): Workspace {
    const found = this.host.workspaces.find((workspace) => workspace.path === path);
    if (!found) throw new RouteError("NOT_FOUND", `This server does not serve ${JSON.stringify(path)}.`);
    return found;
  }

  #sessionOf(principal: string): Disposable & { id: string } {
    const id = `console-${this.#id}-${principal}`;
    const session = this.#sessions.get(principal) ?? { calls: 0 };
    this.#sessions.set(principal, session);
    clearTimeout(session.idle);
    session.calls++;
    const end = () => {
      this.#sessions.delete(principal);
      this.host.endSession(id);
      this.onIdle(principal);
    };
    const leave = () => {
      const isIdle = --session.calls === 0 && this.#sessions.has(principal);
      if (isIdle) session.idle = setTimeout(end, LIMITS.httpIdleMinutes * 60_000);
    };
    return { id, [Symbol.dispose]: leave };
  }
}
