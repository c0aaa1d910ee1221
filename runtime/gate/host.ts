import { join } from "node:path";
import { AuditLog } from "../audit/log.ts";
import { Catalog } from "../catalog/catalog.ts";
import { DescriptionCache } from "../catalog/description_cache.ts";
import { Switches } from "../catalog/switches.ts";
import type { Tool } from "../catalog/tool.ts";
import { checkFeature, effectivePermission } from "../policy/effective.ts";
import type { Policy, Subject } from "../policy/policy.ts";
import { grantsInWords } from "../sandbox/grants.ts";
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
import { infoOf } from "./listing.ts";
import { lookUp, subjectIn } from "./look_up.ts";
import { catalogNotices, Notices, policyNotices, unknownToolNotices } from "./notices.ts";
import { type HostOptions, toolFoldersOf, type Workspace } from "./options.ts";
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

  get policyLabel(): string {
    return [...new Set(this.sites.entries.map(({ policy }) => policy.known.label))].join(", ");
  }

  /** Resolves once `list` reflects the disk as it is now. */
  async settled(): Promise<void> {
    await Promise.all(this.sites.entries.map(({ policy }) => policy.refresh()));
    this.#parts.switches.refresh();
    await this.#catalog.refresh();
    if (this.#sandbox.closed) return;
    this.#notices.update("catalog", catalogNotices(this.#catalog));
    this.#notices.update("names", unknownToolNotices(this.sites, this.#catalog));
  }

  /** The tools that the policy does not deny, by name. */
  list(feature = this.options.feature): ToolInfo[] {
    return this.#catalog.tools.filter((tool) => this.#parts.switches.isOn(tool)).map((tool) =>
      this.#info(tool, feature)
    ).filter(({ permission }) => permission !== "DENY")
      .sort((a, b) => a.name < b.name ? -1 : 1);
  }

  /** Throws `UNKNOWN_TOOL`. With several workspaces, the report is for the first. */
  async describe(name: string, feature = this.options.feature): Promise<ToolReport> {
    const { tool, subject } = await lookUp(this.#catalog, name, () => this.list(feature).map(({ name }) => name));
    const site = await this.sites.current(this.workspaces[0].name);
    const job = site.jobOf(tool);
    const { permission, reason } = effectivePermission(site.policy, subject, feature);
    return {
      ...this.#info(tool, feature),
      permission,
      reason,
      file: tool.file,
      sourceHash: tool.sourceHash,
      sensitive: tool.manifest.sensitive,
      classes: subject.classes,
      grants: grantsInWords(job.grants, site.workspace.path),
      flags: await this.#sandbox.flags(job, await site.scanFor(subject, job.grants.rawWrite).current()),
      limits: job.limits,
    };
  }

  /** A tool's arguments, for reading them from a command line; nothing if there is no such tool. */
  async outline(name: string): Promise<Pick<ToolReport, "inputSchema" | "sensitive"> | undefined> {
    const tool = await this.#catalog.find(name);
    return tool &&
      { inputSchema: this.#info(tool, this.options.feature).inputSchema, sensitive: tool.manifest.sensitive };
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
    await this.#catalog.refresh();
    const tools = this.#catalog.tools.map((tool) => ({
      subject: subjectIn(this.#catalog, tool),
      inputSchema: this.#info(tool, undefined).inputSchema,
    }));
    return { policy: (await this.sites.current(this.workspaces[0].name)).policy, tools };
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
    return this.#info(outcome, this.options.feature);
  }

  /** Calls `listener` whenever `list` may have changed. Gives the function that stops that. */
  onChange(listener: () => void): () => void {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    clearTimeout(this.#poll);
    this.#listeners.clear();
    await Promise.all([this.#calls[Symbol.asyncDispose](), this.#sandbox[Symbol.asyncDispose]()]);
    this.#catalog.save();
    this.#parts.approvals[Symbol.dispose]();
    this.#parts.audit[Symbol.dispose]();
  }

  get #folders(): string[] {
    return [...new Set([...this.fixedFolders, ...this.sites.toolFolders].map(realPlaceOf))];
  }

  #info(tool: Tool, feature: string | undefined): ToolInfo {
    const subject = subjectIn(this.#catalog, tool);
    const open = this.sites.entries
      .map(({ workspace, policy }) => ({
        name: workspace.name,
        ...effectivePermission(policy.known, subject, feature),
      }))
      .filter(({ permission }) => permission !== "DENY");
    const permission = (open.find(({ permission }) => permission === "ASK_USER") ?? open.at(0))?.permission ?? "DENY";
    return infoOf(
      tool.manifest,
      subject,
      permission,
      this.workspaces.length > 1 ? open.map(({ name }) => name) : undefined,
    );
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
