import { join } from "node:path";
import { AuditLog } from "../audit/log.ts";
import { Catalog } from "../catalog/catalog.ts";
import { DescriptionCache } from "../catalog/description_cache.ts";
import { Switches } from "../catalog/switches.ts";
import { checkFeature } from "../policy/effective.ts";
import type { Policy, Server, Subject, Token } from "../policy/policy.ts";
import { installation } from "../sandbox/installation.ts";
import { Sandbox } from "../sandbox/sandbox.ts";
import { ConfigError } from "../shared/config_error.ts";
import { FileWatch } from "../shared/files/file_watch.ts";
import { realPlaceOf } from "../shared/files/real_place.ts";
import { type HomeFolders, homeFolders } from "../shared/home.ts";
import type { JsonSchema } from "../shared/json.ts";
import { type CallResult, messageOf } from "../shared/result.ts";
import { Approvals } from "./approvals/approvals.ts";
import type { Caller } from "./caller.ts";
import type { Explanation } from "./explain.ts";
import { type GateParts, pass } from "./gate.ts";
import type { Health } from "./health.ts";
import { InFlight } from "./in_flight.ts";
import { subjectIn } from "./look_up.ts";
import { catalogNotices, Notices, policyNotices, unknownToolNotices } from "./notices.ts";
import { type HostOptions, toolFoldersOf } from "./options.ts";
import type { Workspace } from "./workspaces.ts";
import { listTools, toolInfo, toolReport } from "./shelf.ts";
import { Sites } from "./sites.ts";
import { tidyUp } from "./tidy_up.ts";
import type { ToolInfo, ToolReport } from "./tool_info.ts";
import { Turns } from "./turns.ts";

export type { HostOptions };

const POLL_MS = 300;

/** Throws a `ConfigError` if the options or the policy are not valid. Tools are described later, as they are needed. */
export async function openHost(options: HostOptions = {}): Promise<Host> {
  const home = homeFolders(options.home);
  const folders = [...installation().toolFolders, join(home.config, "tools"), ...toolFoldersOf(options)];
  if (options.offerTrust) await (await import("./offer_trust.ts")).offerTrust(options, home, folders);
  const sites = await Sites.open(options, home);
  for (const { policy } of sites.entries) checkFeature(policy.known, options.feature);
  for (const workspace of sites.workspaces) {
    (await tidyUp(home, workspace.path)).forEach((line) => options.notify?.(line));
  }
  const required = () => sites.entries.some(({ policy }) => policy.known.sandbox.requireKernelWall);
  const wanted = options.wall ?? (Deno.env.get("TOOLCRIB_WALL") || undefined);
  const sandbox = new Sandbox(installation(), home, { wanted, required });
  if (wanted || required()) {
    await (options.evenWithoutWall ? sandbox.wall() : sandbox.sufficientWall()).catch(async (error) => {
      await sandbox[Symbol.asyncDispose]();
      throw new ConfigError(messageOf(error));
    });
  }
  return new Host(options, home, sites, sandbox, folders);
}

/** The runtime, as every front end holds it. */
export class Host implements AsyncDisposable {
  readonly #sandbox: Sandbox;
  readonly #catalog: Catalog;
  readonly #parts: GateParts;
  readonly #approvalsWatch: FileWatch;
  readonly #notices: Notices;
  readonly #listeners = new Set<() => void>();
  readonly #calls = new InFlight();
  #servers?: Server[];
  #poll?: ReturnType<typeof setTimeout>;

  constructor(
    private readonly options: HostOptions,
    private readonly home: HomeFolders,
    private readonly sites: Sites,
    sandbox: Sandbox,
    private readonly fixedFolders: string[],
  ) {
    const install = installation();
    this.#sandbox = sandbox;
    const catalog = this.#catalog = new Catalog(
      () => this.#folders,
      sandbox,
      new DescriptionCache(home.cache, install.edition),
    );
    const listed = (feature?: string) => this.list(feature).map(({ name }) => name);
    const [approvals, audit] = [new Approvals(home, sandbox), new AuditLog(join(home.state, "audit"))];
    const warn = (line: string) => this.#notices.update("audit", [line]);
    const switches = new Switches(home);
    switches.onChange = () => this.#changed();
    this.#parts = { home, catalog, switches, sites, sandbox, approvals, turns: new Turns(home), audit, listed, warn };
    this.#approvalsWatch = new FileWatch([approvals.remembered.folder]);
    this.#notices = new Notices(options.notify);
    sites.toolFiles = () => [...install.ownFiles, ...fixedFolders, ...catalog.files];
    catalog.beforeMiss = () => this.#useServers();
    catalog.onChange = () => this.#changed();
    for (const { policy } of sites.entries) policy.onChange = () => this.#policyChanged();
    this.#notices.update("policy", policyNotices(sites, home, this.#folders));
    if (!options.watch) return;
    this.#follow();
    this.#prepare().catch(() => {});
  }

  get workspaces(): Workspace[] {
    return this.sites.workspaces;
  }

  /** The names of the workspaces that are vaults. */
  get vaults(): string[] {
    return this.sites.entries.filter(({ isVault }) => isVault).map(({ workspace }) => workspace.name);
  }

  /** The bearer tokens of the first workspace's policy, as it is now. Throws while that is invalid. */
  async tokens(): Promise<Token[]> {
    return (await this.sites.entries[0].policy.current()).tokens;
  }

  /** Ends the processes and the session approvals of a caller that has left. */
  endSession(session: string): void {
    this.#sandbox.retireIdle(`${session}\n`);
    this.#parts.approvals.endSession(session);
  }

  get policyLabel(): string {
    return [...new Set(this.sites.entries.map(({ policy }) => policy.known.label))].join(", ");
  }

  /** Resolves once `list` reflects the disk as it is now. */
  async settled(): Promise<void> {
    await Promise.all(this.sites.entries.map(({ policy }) => policy.refresh()));
    this.#parts.switches.refresh();
    if (this.sites.refreshVaults()) this.#changed();
    await Promise.all([this.#catalog.refresh(), this.#startServers()]);
    if (this.#sandbox.closed) return;
    this.#notices.update("catalog", catalogNotices(this.#catalog));
    this.#notices.update("names", unknownToolNotices(this.sites, this.#catalog));
  }

  /** The tools that the policy does not deny, by name. */
  list(feature = this.options.feature): ToolInfo[] {
    return listTools(this.#parts, feature);
  }

  /** Throws `UNKNOWN_TOOL`. */
  describe(name: string, feature = this.options.feature): Promise<ToolReport> {
    return toolReport(this.#parts, name, feature);
  }

  /** A tool's arguments, for reading them from a command line; nothing if there is no such tool. */
  async outline(name: string): Promise<Pick<ToolReport, "inputSchema" | "sensitive"> | undefined> {
    const tool = await this.#catalog.find(name);
    return tool &&
      {
        inputSchema: toolInfo(this.#parts, tool, this.options.feature).inputSchema,
        sensitive: tool.manifest.sensitive,
      };
  }

  call(name: string, args: unknown, caller: Caller): Promise<CallResult> {
    const feature = caller.feature ?? this.options.feature;
    return this.#calls.run(
      caller.signal,
      (signal) => pass(this.#parts, { name, args, caller: { ...caller, feature, signal }, through: [] }),
    );
  }

  async explain(name: string, args: unknown, feature = this.options.feature): Promise<Explanation> {
    return (await import("./explain.ts")).explain(this.#parts, name, args, feature);
  }

  /** The first workspace's policy, and every tool, denied ones too. */
  async inventory(): Promise<{ policy: Policy; tools: { subject: Subject; inputSchema: JsonSchema }[] }> {
    await this.settled();
    const tools = this.#catalog.tools.map((tool) => ({
      subject: subjectIn(this.#catalog, tool),
      inputSchema: toolInfo(this.#parts, tool, undefined).inputSchema,
    }));
    return { policy: (await this.sites.any()).policy, tools };
  }

  async manage(verb: "enable" | "disable" | "remove", name: string): Promise<string> {
    return (await import("./manage_tools.ts")).manageTool(this.#parts, verb, name);
  }

  async health(): Promise<Health> {
    await this.settled();
    return (await import("./health.ts")).healthOf(this.#parts);
  }

  /** Adds one tool file, from anywhere. Throws a `ConfigError` if it is not a sound tool. */
  async register(file: string): Promise<ToolInfo> {
    const outcome = await this.#catalog.register(file);
    if ("message" in outcome) throw new ConfigError(`${outcome.file}: ${outcome.message}`);
    return toolInfo(this.#parts, outcome, this.options.feature);
  }

  /** Calls `listener` whenever `list` may have changed. Gives the function that stops that. */
  onChange(listener: () => void): () => void {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    clearTimeout(this.#poll);
    this.#listeners.clear();
    await Promise.all([
      this.#calls[Symbol.asyncDispose](),
      this.#sandbox[Symbol.asyncDispose](),
      this.#catalog.mounts?.[Symbol.asyncDispose](),
    ]);
    this.#catalog.save();
    this.#parts.approvals[Symbol.dispose]();
    this.#parts.audit[Symbol.dispose]();
  }

  get #folders(): string[] {
    return [...new Set([...this.fixedFolders, ...this.sites.toolFolders].map(realPlaceOf))];
  }

  /** Most policies mount none, and then none of this code is loaded. */
  async #useServers(): Promise<void> {
    const [{ policy, workspace }] = this.sites.entries;
    if (this.#servers === policy.known.servers || (!this.#catalog.mounts && policy.known.servers.length === 0)) return;
    const { Mounts } = await import("../catalog/mounted/mounts.ts");
    if (this.#sandbox.closed) return;
    const mounts = this.#catalog.mounts ??= new Mounts(workspace.path, this.home.cache);
    mounts.onChange = () => this.#catalog.changed();
    mounts.use(this.#servers = policy.known.servers);
  }

  /** A client that lists only once should see a quick server's tools, but must not wait for a slow one's. */
  async #startServers(): Promise<void> {
    await this.#useServers();
    const [cached, fresh] = this.options.watch ? [0, 1_000] : [1_000, 10_000];
    await this.#catalog.mounts?.start(({ wasCached }) => wasCached ? cached : fresh);
  }

  #policyChanged(): void {
    this.#sandbox.retireIdle();
    this.#catalog.rescan();
    this.#notices.update("policy", policyNotices(this.sites, this.home, this.#folders));
    this.#changed();
  }

  #changed(): void {
    this.sites.expire();
    for (const listener of this.#listeners) listener();
  }

  /** Does what the first call would wait for, once the first listing is out of the way. */
  async #prepare(): Promise<void> {
    await this.settled();
    await new Promise((resolve) => Deno.unrefTimer(setTimeout(resolve, POLL_MS)));
    for (const { name } of this.workspaces) {
      if (!this.#sandbox.closed) await (await this.sites.current(name)).scanFor().current();
    }
  }

  /** Polls, since a watcher misses folders that do not exist yet, links and network disks. No round waits for the last. */
  #follow(): void {
    this.settled().catch(() => {});
    // A process that was kept under an approval ends when that is revoked.
    if (this.#approvalsWatch.changed() && this.#parts.approvals.wasAnyRevoked()) this.#sandbox.retireIdle();
    Deno.unrefTimer(this.#poll = setTimeout(() => this.#follow(), POLL_MS));
  }
}
