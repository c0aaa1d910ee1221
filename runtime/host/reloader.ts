import { join } from "node:path";
import { APPROVALS } from "../approvals/remembered.ts";
import type { OnListChanged } from "../catalog/mounted/mount.ts";
import type { Plugins } from "../catalog/plugins/plugins.ts";
import { LOCK_NAME } from "../catalog/tool.ts";
import { FileWatch } from "../core/files/file_watch.ts";
import { LIMITS } from "../core/limits.ts";
import { messageOf } from "../core/result.ts";
import type { Policy, Server } from "../policy/policy.ts";
import { serviceVariablesOf, variableUsedBy } from "../policy/service_format.ts";
import type { Components } from "./assemble.ts";
import {
  catalogNotices,
  folderNotices,
  type Notices,
  pluginNotices,
  policyNotices,
  serverNotices,
  storeNotices,
  unknownToolNotices,
} from "./notices.ts";
import type { ConfinedServers } from "./servers/confined_servers.ts";
import { prepareFirstCall } from "./start_ahead.ts";

const POLL_MS = 300;

/** Reloads policies, plugins, tools and servers when their files change, and warns the user of what is wrong with them. */
export class Reloader implements Disposable {
  readonly #listeners = new Set<() => void>();
  readonly #listListeners = new Set<OnListChanged>();
  readonly #approvalsWatch: FileWatch;
  /** The policy's `store` when the host was opened. */
  readonly #storeSetting: Policy["store"];
  #isCheckingApprovals = false;
  #servers = "[]";
  #confinedServers?: Promise<ConfinedServers>;
  #timer?: ReturnType<typeof setTimeout>;

  /** With `watch` it also does so between calls. */
  constructor(
    private readonly components: Components,
    private readonly notices: Notices,
    private readonly watch: boolean,
  ) {
    const { catalog, enabledTools, workspaces, plugins, home } = components;
    this.#approvalsWatch = new FileWatch([join(home.state, APPROVALS)]);
    this.#storeSetting = workspaces.entries[0].policy.known.store;
    catalog.beforeMiss = () => this.#useServers();
    catalog.onChange = enabledTools.onChange = () => this.changed();
    plugins.onChange = () => this.#rulesChanged();
    for (const { policy } of workspaces.entries) policy.onChange = () => this.#rulesChanged();
    this.#warnOfRules();
    if (!watch) return;
    this.#poll().then(() => this.#prepare()).catch(() => {});
  }

  /** Resolves once a listing reflects the disk as it is now. */
  async settled(): Promise<void> {
    const { catalog, enabledTools, workspaces, plugins, sandbox, tools } = this.components;
    await Promise.all(workspaces.entries.map(({ policy }) => policy.refresh()));
    await plugins.refresh();
    enabledTools.refresh();
    if (workspaces.refreshVaults()) this.changed();
    await Promise.all([catalog.refresh(), this.#startServers()]);
    if (sandbox.closed) return;
    if (await tools.reviewNew()) this.changed();
    this.notices.update("catalog", catalogNotices(catalog));
    this.notices.update("names", unknownToolNotices(workspaces, catalog));
    this.notices.update("folders", folderNotices(workspaces, catalog));
  }

  /** `servers`, each with what its sandbox really grants. */
  async resolvedServers(): Promise<Server[]> {
    if (!this.servers.some(({ sandbox }) => sandbox)) return this.servers;
    const { workspaces: { all: [first] }, home } = this.components;
    const { withResolvedSandbox } = await import("./servers/resolve_sandbox.ts");
    return this.servers.map((server) => withResolvedSandbox(server, first.path, home.state));
  }

  confinedServers(): Promise<ConfinedServers> {
    const warn = (line: string) => this.notices.update("latest", [line]);
    return this.#confinedServers ??= import("./servers/confined_servers.ts")
      .then(({ ConfinedServers }) => new ConfinedServers({ ...this.components, warn }));
  }

  onChange(listener: () => void): () => void {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  onListChanged(listener: OnListChanged): () => void {
    this.#listListeners.add(listener);
    return () => void this.#listListeners.delete(listener);
  }

  changed(): void {
    this.components.workspaces.expire();
    for (const listener of this.#listeners) listener();
  }

  [Symbol.dispose](): void {
    clearTimeout(this.#timer);
    this.#listeners.clear();
    this.#listListeners.clear();
  }

  #rulesChanged(): void {
    this.components.sandbox.retireIdle();
    this.components.catalog.rescan();
    this.#warnOfRules();
    this.changed();
  }

  #warnOfRules(): void {
    this.notices.update("policy", this.ruleNotices());
  }

  /** What the user should know of the policy, the plugins and the servers. */
  ruleNotices(): string[] {
    const { workspaces, home, catalog, plugins } = this.components;
    const inUse = [...catalog.folders(), join(home.config, "plugins"), join(home.config, LOCK_NAME)];
    return [
      ...policyNotices(workspaces, home, inUse),
      ...pluginNotices(plugins, workspaces),
      ...storeNotices(workspaces, this.#storeSetting),
      ...this.servers.flatMap(serverNotices),
    ];
  }

  /** The servers of the first workspace's policy, with those that it takes from plugins. */
  get servers(): Server[] {
    const { workspaces: { entries: [{ policy }] }, plugins } = this.components;
    const own = serviceVariablesOf(policy.known);
    return policy.known.servers.flatMap((entry) => {
      if (!entry.plugin) return entry;
      const server = serverOfPlugin(plugins, entry);
      return server && !variableUsedBy(server, own) ? server : [];
    });
  }

  /** Mounts the policy's servers. Most policies name none, and then that code is never loaded. */
  async #useServers(): Promise<void> {
    const { workspaces: { entries: [{ workspace }] }, catalog, sandbox, home } = this.components;
    const servers = await this.resolvedServers();
    if (JSON.stringify(servers) === this.#servers) return;
    const { Mounts } = await import("../catalog/mounted/mounts.ts");
    const { filesOfServer } = await import("../workspace/server_scripts.ts");
    if (sandbox.closed) return;
    catalog.mounts ??= new Mounts(workspace.path, home);
    catalog.mounts.beforeStart = (server) => sandbox.snapshots.refuseIfTampered(filesOfServer(server, workspace.path));
    catalog.mounts.startConfined = async (launch) => (await this.confinedServers()).start(launch);
    catalog.mounts.onChange = () => catalog.changed();
    catalog.mounts.onListChanged = (...change) => this.#listListeners.forEach((listener) => listener(...change));
    this.#servers = JSON.stringify(servers);
    catalog.mounts.use(servers);
  }

  /** A client that lists only once should see a quick server's tools, but must not wait for a slow one's. */
  async #startServers(): Promise<void> {
    await this.#useServers();
    const [cached, fresh] = this.watch ? [0, 1_000] : [1_000, 10_000];
    // A command that ended sooner would take the fetch of a confined server's packages with it.
    const firstWait = ({ sandbox }: Server) => sandbox && !this.watch ? LIMITS.serverFetchMs : fresh;
    await this.components.catalog.mounts?.start(({ wasCached, server }) => wasCached ? cached : firstWait(server));
  }

  /** Does what the first call would wait for, once the first listing is out of the way. */
  async #prepare(): Promise<void> {
    const { workspaces, sandbox, ahead } = this.components;
    await new Promise((resolve) => Deno.unrefTimer(setTimeout(resolve)));
    if (!sandbox.closed) await sandbox.prepare();
    for (const { name } of workspaces.all) if (!sandbox.closed) await (await workspaces.current(name)).refresh();
    ahead?.run(() => prepareFirstCall(this.components));
  }

  /** Polls, since a watcher misses folders that do not exist yet, links and network disks. No round waits for the last. */
  #poll(): Promise<void> {
    const round = this.settled().catch(() => {});
    this.#checkApprovals();
    Deno.unrefTimer(this.#timer = setTimeout(() => this.#poll(), POLL_MS));
    return round;
  }

  /** A process that was kept under an approval ends when that is revoked. A server is asked each time. */
  async #checkApprovals(): Promise<void> {
    const { store, approvals, sandbox } = this.components;
    if (this.#isCheckingApprovals || !(store.isShared || this.#approvalsWatch.changed())) return;
    this.#isCheckingApprovals = true;
    try {
      if (await approvals.wasAnyRevoked()) sandbox.retireIdle();
      this.notices.update("store", []);
    } catch (error) {
      if (!sandbox.closed) this.notices.update("store", [messageOf(error)]);
    } finally {
      this.#isCheckingApprovals = false;
    }
  }
}

/** The server that a policy's entry takes from a plugin. Only the policy may classify its tools. */
function serverOfPlugin(plugins: Plugins, entry: Server): Server | undefined {
  const { plugin, name, classification, classified, timeoutMs, shared, sandbox } = entry;
  const owner = plugins.all.find((one) => one.name === plugin);
  const server = owner?.servers.find((one) => one.name === name);
  if (!owner || !server) return undefined;
  const chosen = { classification, classified, timeoutMs: timeoutMs ?? server.timeoutMs, shared };
  const { includeTools = server.includeTools, excludeTools = server.excludeTools } = entry;
  return {
    ...server,
    includeTools,
    excludeTools,
    ...server.transport === "stdio" && { cwd: owner.folder },
    ...chosen,
    ...sandbox && { sandbox },
  };
}
