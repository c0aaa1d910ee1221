import { join } from "node:path";
import { FileWatch } from "../core/files/file_watch.ts";
import type { GateParts } from "../gate/gate.ts";
import type { Server } from "../policy/policy.ts";
import { catalogNotices, type Notices, pluginNotices, policyNotices, unknownToolNotices } from "./notices.ts";

const POLL_MS = 300;

/** Keeps the gate's parts in step with the disk and with one another, and tells the user what is amiss. */
export class Reloader implements Disposable {
  readonly #listeners = new Set<() => void>();
  readonly #approvalsWatch: FileWatch;
  #servers = "[]";
  #poll?: ReturnType<typeof setTimeout>;

  /** With `watch` it also does so between calls. */
  constructor(private readonly parts: GateParts, private readonly notices: Notices, private readonly watch: boolean) {
    const { catalog, enabledTools, workspaces, plugins, approvals } = parts;
    this.#approvalsWatch = new FileWatch([approvals.remembered.folder]);
    catalog.beforeMiss = () => this.#useServers();
    catalog.onChange = enabledTools.onChange = () => this.changed();
    plugins.onChange = () => this.#rulesChanged();
    for (const { policy } of workspaces.entries) policy.onChange = () => this.#rulesChanged();
    this.#tellOfRules();
    if (!watch) return;
    this.#follow().then(() => this.#prepare()).catch(() => {});
  }

  /** Resolves once a listing reflects the disk as it is now. */
  async settled(): Promise<void> {
    const { catalog, enabledTools, workspaces, plugins, sandbox } = this.parts;
    await Promise.all(workspaces.entries.map(({ policy }) => policy.refresh()));
    await plugins.refresh();
    enabledTools.refresh();
    if (workspaces.refreshVaults()) this.changed();
    await Promise.all([catalog.refresh(), this.#startServers()]);
    if (sandbox.closed) return;
    this.notices.update("catalog", catalogNotices(catalog));
    this.notices.update("names", unknownToolNotices(workspaces, catalog));
  }

  onChange(listener: () => void): () => void {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  changed(): void {
    this.parts.workspaces.expire();
    for (const listener of this.#listeners) listener();
  }

  [Symbol.dispose](): void {
    clearTimeout(this.#poll);
    this.#listeners.clear();
  }

  #rulesChanged(): void {
    this.parts.sandbox.retireIdle();
    this.parts.catalog.rescan();
    this.#tellOfRules();
    this.changed();
  }

  #tellOfRules(): void {
    const { workspaces, home, catalog, plugins } = this.parts;
    const inUse = [...catalog.folders(), join(home.config, "plugins")];
    this.notices.update("policy", [...policyNotices(workspaces, home, inUse), ...pluginNotices(plugins, workspaces)]);
  }

  /** Most policies mount none, and then none of that code is loaded. */
  async #useServers(): Promise<void> {
    const { workspaces: { entries: [{ policy, workspace }] }, catalog, plugins, sandbox, home } = this.parts;
    const brought = ({ plugin, ...named }: Server): Server[] => {
      const owner = plugins.all.find(({ name }) => name === plugin);
      const server = owner?.servers.find(({ name }) => name === named.name);
      // The classes are the user's word alone.
      const { classification, classified } = named;
      return owner && server
        ? [{ ...server, ...server.transport === "stdio" && { cwd: owner.folder }, classification, classified }]
        : [];
    };
    const servers = policy.known.servers.flatMap((server) => server.plugin ? brought(server) : [server]);
    if (JSON.stringify(servers) === this.#servers) return;
    const { Mounts } = await import("../catalog/mounted/mounts.ts");
    const { filesOfServer } = await import("../workspace/server_scripts.ts");
    if (sandbox.closed) return;
    catalog.mounts ??= new Mounts(workspace.path, home.cache);
    catalog.mounts.beforeStart = (server) => sandbox.snapshots.refuseIfTampered(filesOfServer(server, workspace.path));
    catalog.mounts.onChange = () => catalog.changed();
    this.#servers = JSON.stringify(servers);
    catalog.mounts.use(servers);
  }

  /** A client that lists only once should see a quick server's tools, but must not wait for a slow one's. */
  async #startServers(): Promise<void> {
    await this.#useServers();
    const [cached, fresh] = this.watch ? [0, 1_000] : [1_000, 10_000];
    await this.parts.catalog.mounts?.start(({ wasCached }) => wasCached ? cached : fresh);
  }

  /** Does what the first call would wait for, once the first listing is out of the way. */
  async #prepare(): Promise<void> {
    const { workspaces, sandbox } = this.parts;
    await new Promise((resolve) => Deno.unrefTimer(setTimeout(resolve)));
    if (!sandbox.closed) await sandbox.prepare();
    for (const { name } of workspaces.workspaces) if (!sandbox.closed) await (await workspaces.current(name)).refresh();
  }

  /** Polls, since a watcher misses folders that do not exist yet, links and network disks. No round waits for the last. */
  #follow(): Promise<void> {
    const round = this.settled().catch(() => {});
    // A process that was kept under an approval ends when that is revoked.
    if (this.#approvalsWatch.changed() && this.parts.approvals.wasAnyRevoked()) this.parts.sandbox.retireIdle();
    Deno.unrefTimer(this.#poll = setTimeout(() => this.#follow(), POLL_MS));
    return round;
  }
}
