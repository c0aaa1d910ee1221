import type { RecordListener } from "../audit/log.ts";
import type { Caller } from "../calls/caller.ts";
import type { JobQuery, RemoteJobs, Whose } from "../calls/jobs.ts";
import { permissionToRead } from "../calls/verdict.ts";
import type { OnListChanged } from "../catalog/mounted/mount.ts";
import type { Agent, Plugin, Skill } from "../catalog/plugins/plugin.ts";
import type { Problem, Tool } from "../catalog/tool.ts";
import type { JobInfo, JobPage } from "../core/frames.ts";
import type { JsonObject, JsonSchema } from "../core/json.ts";
import { type CallResult, ConfigError } from "../core/result.ts";
import type { Store } from "../state/store.ts";
import type { Permission, Policy, Server, Subject } from "../policy/policy.ts";
import type { ToolEntry, ToolInfo, ToolReport } from "../workspace/tool_list.ts";
import type { Workspace } from "../workspace/workspace.ts";
import type { Explanation } from "./admin/explain.ts";
import type { Health } from "./admin/health.ts";
import type { Logins } from "./admin/logins.ts";
import { assemble, checkSkill, type Components, recoverWorkspace } from "./assemble.ts";
import { InFlight } from "./in_flight.ts";
import { Notices } from "./notices.ts";
import type { HostOptions } from "./options.ts";
import type { ServerReport } from "./admin/servers.ts";
import { Reloader } from "./reloader.ts";
import type { Program } from "./scripts.ts";
import type { ServerLists } from "./server_lists.ts";
import type { Sharing } from "./sharing/sharing.ts";

export type { Agent, HostOptions, Plugin, Skill };

/** Throws a `ConfigError` if the options or the policy are not valid. */
export async function openHost(options: HostOptions = {}): Promise<Host> {
  const notices = new Notices(options.notify);
  const components = await assemble(options, notices);
  return new Host(components, new Reloader(components, notices, options.watch ?? false), options.feature);
}

/** The API that every front end uses. Code that only some commands need is loaded when they ask for it. */
export class Host implements AsyncDisposable {
  readonly #calls = new InFlight();

  /** `feature` is for the calls and listings that name none. */
  constructor(
    private readonly components: Components,
    private readonly reloader: Reloader,
    private readonly feature?: string,
  ) {}

  /** What this host shares with other processes. The first workspace's policy chose it, when the host was opened. */
  get store(): Store {
    return this.components.store;
  }

  get workspaces(): Workspace[] {
    return this.components.workspaces.all;
  }

  /** The names of the workspaces that are vaults. */
  get vaults(): string[] {
    return this.components.workspaces.entries.filter(({ isVault }) => isVault).map(({ workspace }) => workspace.name);
  }

  get policyLabel(): string {
    return [...new Set(this.components.workspaces.entries.map(({ policy }) => policy.known.label))].join(", ");
  }

  /** Sends on an audit record that is written apart from the host's own, if there is telemetry. */
  get onRecord(): RecordListener | undefined {
    return this.components.audit.onRecord;
  }

  /** Resolves once `list` reflects the disk as it is now. */
  settled(): Promise<void> {
    return this.reloader.settled();
  }

  /** Calls `listener` whenever `list` may have changed. Gives the function that stops that. */
  onChange(listener: () => void): () => void {
    return this.reloader.onChange(listener);
  }

  /** The names of the servers that the policy mounts. */
  get servers(): string[] {
    return this.components.workspaces.entries[0].policy.known.servers.map(({ name }) => name);
  }

  /** The resources and prompts of those servers. */
  async serverLists(): Promise<ServerLists> {
    const { ServerLists } = await import("./server_lists.ts");
    const { catalog, tools, workspaces } = this.components;
    return new ServerLists(catalog, tools, workspaces);
  }

  /** Calls `listener` when a server says that those have changed. Gives the function that stops that. */
  onServerListChanged(listener: OnListChanged): () => void {
    return this.reloader.onListChanged(listener);
  }

  /** The tools that the policy does not deny, by name. A session's active skills may offer more. */
  list(feature = this.feature, session?: string): ToolInfo[] {
    return this.components.tools.list(feature, session);
  }

  /** Throws `UNKNOWN_TOOL`. */
  describe(name: string, feature = this.feature, principal?: string): Promise<ToolReport> {
    const { tools, sandbox } = this.components;
    return tools.report(name, { feature, principal }, sandbox);
  }

  /** A tool's arguments, for reading them from a command line; nothing if there is no such tool. */
  async outline(name: string): Promise<Pick<ToolReport, "inputSchema" | "sensitive"> | undefined> {
    const tool = await this.components.catalog.find(name).catch(() => undefined);
    return tool &&
      { inputSchema: this.components.tools.info(tool, this.feature).inputSchema, sensitive: tool.manifest.sensitive };
  }

  /** A tool's input schema as it declared it. The one in `list` is made for models, and marks no path. */
  declaredSchema(name: string): JsonSchema {
    return this.components.catalog.get(name)?.manifest.inputSchema ?? {};
  }

  call(name: string, args: unknown, caller: Caller): Promise<CallResult> {
    return this.#track(caller, (caller) => this.components.gate.handleCall({ name, args, caller, through: [] }));
  }

  /** Runs a script or a plugin's command. Throws a `ConfigError` if there is none of that name. */
  run(program: Program, caller: Caller): Promise<CallResult> {
    return this.#track(caller, async (caller) => {
      const { Scripts } = await import("./scripts.ts");
      const { modules, hooks, plugins, workspaces, tools } = this.components;
      return await new Scripts(modules, hooks, plugins, workspaces, tools).run(program, caller);
    });
  }

  /** Runs the plugins' hooks around `work`. Throws `DENIED` if one vetoes. */
  around<T>(run: JsonObject, caller: Caller, work: () => Promise<T>): Promise<T> {
    return this.components.hooks.aroundRun(run, caller, work);
  }

  /** Ends the processes, jobs, approvals and skills of a caller that has left. */
  endSession(session: string): void {
    this.components.sandbox.retireIdle(`${session}\n`);
    this.components.jobs.endSession(session);
    this.components.approvals.endSession(session);
    this.components.plugins.endSession(session);
  }

  /** Lets callers follow the jobs of other replicas, which ask this host through `listJobs` and `followJob`. */
  shareJobs(remote: RemoteJobs): void {
    this.components.jobs.remote = remote;
  }

  listJobs(whose: Whose): JobInfo[] {
    return this.components.jobs.list(whose).map(({ info }) => info);
  }

  async followJob(query: JobQuery, signal: AbortSignal): Promise<JobPage | undefined> {
    return await this.components.jobs.find(query)?.follow(query, signal);
  }

  /** Cleans up after another host that was killed, as a start does. Gives the warnings for the user. */
  async recover(): Promise<string[]> {
    const { home, sandbox, workspaces } = this.components;
    const remarks = sandbox.snapshots.recover();
    for (const { path } of workspaces.all) remarks.push(...await recoverWorkspace(home, path));
    return remarks;
  }

  /** Lets go of what is kept in memory for a remote caller who has left, such as its own mounted servers. */
  async release(principal: string): Promise<void> {
    const { workspaces, catalog } = this.components;
    workspaces.forget(principal);
    await Promise.all(catalog.mounts?.all.map((mount) => mount.release(principal)) ?? []);
  }

  /** Adds one tool file, from anywhere. Throws a `ConfigError` if it is not a sound tool. */
  async register(file: string): Promise<ToolInfo> {
    const outcome = await this.components.catalog.register(file);
    if ("message" in outcome) throw new ConfigError(`${outcome.file}: ${outcome.message}`);
    await this.components.tools.reviewNew();
    return this.components.tools.info(outcome, this.feature);
  }

  plugins(): Plugin[] {
    return this.components.plugins.all;
  }

  agents(): Agent[] {
    return this.components.plugins.agents;
  }

  skills(): Skill[] {
    return this.components.plugins.skills;
  }

  activeSkills(session: string): Skill[] {
    return this.components.plugins.activeSkills(session);
  }

  /** Throws a `ConfigError` if there is no such skill. */
  activate(session: string, skill: string): void {
    checkSkill(this.components.plugins, skill);
    this.components.plugins.activate(session, skill);
    this.reloader.changed();
  }

  /** The first workspace's policy, as it is now. Throws while that is invalid. */
  policy(): Promise<Policy> {
    return this.components.workspaces.entries[0].policy.current();
  }

  /** The `auth` of that policy, as it last was valid. */
  get auth(): Policy["auth"] {
    return this.components.workspaces.entries[0].policy.known.auth;
  }

  /** What the policy says to reading a file of the workspace at `root`. */
  async permissionToRead(root: string, path: string, feature: string): Promise<Permission> {
    const workspace = this.workspaces.find((one) => one.path === root);
    if (!workspace) return "DENY";
    const context = await this.components.workspaces.current(workspace.name);
    await context.refresh();
    return permissionToRead({ context, caller: { feature } }, path);
  }

  /** What the policy would say to a call, or with no `args` to the tool. Nothing is asked, logged or changed. */
  async explain(name: string, args: unknown, feature = this.feature): Promise<Explanation> {
    const { explainCall, explainTool } = await import("./admin/explain.ts");
    const { tools, workspaces, executor } = this.components;
    if (args === undefined) return await explainTool(tools, workspaces, name, feature);
    return await explainCall(tools, executor, name, args, feature);
  }

  /** The catalog's own records. */
  async sources(): Promise<{ tools: Tool[]; problems: Problem[] }> {
    await this.settled();
    return { tools: this.components.catalog.tools, problems: this.components.catalog.problems };
  }

  /** Every tool, and all that keeps one from being offered in the first workspace. */
  async overview(feature = this.feature): Promise<
    { policy: string; trusted: boolean; tools: ToolEntry[]; problems: Problem[]; notices: string[] }
  > {
    await this.settled();
    const { tools, catalog, workspaces: { entries: [{ policy }] } } = this.components;
    return {
      policy: policy.known.label,
      trusted: policy.trusted,
      tools: tools.entries(feature),
      problems: catalog.problems,
      notices: this.reloader.ruleNotices(),
    };
  }

  /** The first workspace's policy, every tool, denied ones too, and the servers whose tools were not asked for. */
  async inventory(): Promise<
    { policy: Policy; tools: { subject: Subject; inputSchema: JsonSchema }[]; notStarted: Server[] }
  > {
    await this.settled();
    const tools = this.components.catalog.withReaders.map((tool) => ({
      subject: this.components.tools.subjectOf(tool),
      inputSchema: this.components.tools.info(tool, undefined).inputSchema,
    }));
    return {
      policy: (await this.components.workspaces.any()).policy,
      tools,
      notStarted: this.components.catalog.mounts?.notStarted ?? [],
    };
  }

  /** Says what was done. */
  async manage(verb: "enable" | "disable" | "remove", name: string): Promise<string> {
    const { removeTool, setEnabled } = await import("./admin/tool_files.ts");
    const { catalog, enabledTools, home } = this.components;
    if (verb === "remove") return await removeTool(catalog, enabledTools, home, name);
    return await setEnabled(catalog, enabledTools, name, verb === "enable");
  }

  /** Takes a source out of the lock file that has it. Says what was done. */
  async removeSource(name: string): Promise<string> {
    const { removeSource } = await import("./admin/tool_files.ts");
    return await removeSource(this.components.catalog, this.components.home, name);
  }

  /** Adds and updates the sources of the lock file in `root`. */
  async sharing(root: string): Promise<Sharing> {
    const [{ Sharing }] = await Promise.all([import("./sharing/sharing.ts"), this.settled()]);
    return new Sharing(root, { ...this.components, policy: (await this.components.workspaces.any()).policy });
  }

  /** The mounted servers, once each has been started or has failed to. */
  async serverReports(): Promise<ServerReport[]> {
    await this.settled();
    const { catalog, sandbox, workspaces, home } = this.components;
    const mounts = catalog.mounts?.all ?? [];
    if (mounts.length === 0) return [];
    const { reportOf } = await import("./admin/servers.ts");
    const confined = mounts.filter(({ server }) => server.sandbox);
    await Promise.allSettled(confined.map((mount) => mount.connection()));
    const wall = await sandbox.wall();
    return mounts.map((mount) => reportOf(mount, wall, { workspace: workspaces.all[0].path, state: home.state }));
  }

  /** Fetches the packages of the named servers again, or of all. Yields what became of each. */
  async updateServers(names: string[]): Promise<AsyncIterable<{ line: string; failed: boolean }>> {
    const { catalog, workspaces, home } = this.components;
    const why = catalog.mounts?.whyNotStarted;
    if (why !== undefined) throw new ConfigError(`No server is updated: ${why}`);
    const { updatePackages } = await import("./admin/servers.ts");
    const place = { workspace: workspaces.all[0].path, state: home.state };
    return updatePackages(this.reloader.servers, names, await this.reloader.confinedServers(), place);
  }

  /** The logins to the policy's servers. It starts none of them. */
  async logins(): Promise<Logins> {
    const { Logins } = await import("./admin/logins.ts");
    const { home, catalog } = this.components;
    return new Logins(this.reloader.servers, home.state, catalog.mounts?.whyNotStarted);
  }

  async health(): Promise<Health> {
    await this.settled();
    const { healthOf } = await import("./admin/health.ts");
    const { sandbox, workspaces, catalog, tools, home } = this.components;
    const judged = catalog.tools.map((tool) => ({ manifest: tool.manifest, subject: tools.subjectOf(tool) }));
    return await healthOf(sandbox, workspaces, judged, home, this.store);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    const { sandbox, catalog, approvals, audit, workspaces, jobs } = this.components;
    this.reloader[Symbol.dispose]();
    const parts = [this.#calls, jobs, sandbox, catalog.mounts, this.components.ahead];
    await Promise.all(parts.map((part) => part?.[Symbol.asyncDispose]()));
    await workspaces.close();
    catalog.save();
    await approvals[Symbol.asyncDispose]();
    audit[Symbol.dispose]();
    await this.components.telemetry?.[Symbol.asyncDispose]();
    await this.store[Symbol.asyncDispose]();
  }

  async #track(caller: Caller, work: (caller: Caller) => Promise<CallResult>): Promise<CallResult> {
    const feature = caller.feature ?? this.feature;
    this.components.ahead?.callBegan();
    try {
      return await this.#calls.run(caller.signal, (signal) => work({ ...caller, feature, signal }));
    } finally {
      this.components.ahead?.callEnded();
    }
  }
}
