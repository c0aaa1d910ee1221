import { dirname, join } from "node:path";
import { Approvals } from "../approvals/approvals.ts";
import { AuditLog } from "../audit/log.ts";
import type { HandleCall } from "../calls/call.ts";
import { Executor } from "../calls/executor.ts";
import { Jobs } from "../calls/jobs.ts";
import { ModuleRunner } from "../calls/modules.ts";
import { Catalog } from "../catalog/catalog.ts";
import { DescriptionCache } from "../catalog/description_cache.ts";
import { EnabledTools } from "../catalog/enabled_tools.ts";
import { Plugins } from "../catalog/plugins/plugins.ts";
import type { ProjectImports } from "../catalog/project/project_imports.ts";
import { Locks } from "../catalog/sharing/locks.ts";
import { hasUnfinishedCheckpoints } from "../changes/checkpoint/unfinished.ts";
import { Journal } from "../changes/journal.ts";
import { canonicalPath } from "../core/files/canonical_path.ts";
import { infoAt } from "../core/files/disk.ts";
import { ConfigError, messageOf } from "../core/result.ts";
import { didYouMean } from "../core/wording.ts";
import { Authorizer } from "../gate/authorizer.ts";
import type { CommandGate } from "../gate/command_gate.ts";
import { Gate } from "../gate/gate.ts";
import { Hooks } from "../gate/hooks.ts";
import type { NetworkGate } from "../gate/network_gate.ts";
import { StepGate } from "../gate/step_gate.ts";
import { checkFeature } from "../policy/decide.ts";
import { isPresetName } from "../policy/policy.ts";
import { clearPlaceholders, marksLedgerOf } from "../sandbox/guard_paths.ts";
import { installation } from "../sandbox/installation.ts";
import { Sandbox } from "../sandbox/sandbox.ts";
import { Snapshots } from "../sandbox/snapshots.ts";
import { type HomeFolders, homeFolders } from "../state/home.ts";
import type { Store } from "../state/store.ts";
import { Enforcement } from "../workspace/enforcement.ts";
import { WorkspaceRegistry } from "../workspace/registry.ts";
import { ToolList } from "../workspace/tool_list.ts";
import { Trust } from "../workspace/trust.ts";
import { workspacesOf } from "../workspace/workspace.ts";
import { type Notices, untrustedIn } from "./notices.ts";
import { storeFor } from "./open_store.ts";
import { type HostOptions, namedPolicyOf, toolFoldersOf } from "./options.ts";
import { createServices } from "./services/services.ts";
import { StartAhead } from "./start_ahead.ts";
import type { Gauges } from "./telemetry/metrics.ts";
import { wantedSignals } from "./telemetry/settings.ts";
import type { Telemetry } from "./telemetry/telemetry.ts";

/** The long-lived objects of one host. Only the `Host` and its `Reloader` hold them all; the rest take what they use. */
export interface Components {
  home: HomeFolders;
  store: Store;
  workspaces: WorkspaceRegistry;
  plugins: Plugins;
  sandbox: Sandbox;
  catalog: Catalog;
  enabledTools: EnabledTools;
  tools: ToolList;
  approvals: Approvals;
  audit: AuditLog;
  modules: ModuleRunner;
  hooks: Hooks;
  executor: Executor;
  jobs: Jobs;
  gate: Gate;
  /** Only in a host that starts processes before their calls. */
  ahead?: StartAhead;
  /** Only if the `OTEL_*` variables ask for it. */
  telemetry?: Telemetry;
}

/** Throws a `ConfigError` if the options or the policy are not valid. Tools are described later, as they are needed. */
export async function assemble(options: HostOptions, notices: Notices): Promise<Components> {
  const { hasOneClient = false } = options;
  const home = homeFolders(options.home);
  const toolFolders = [...installation().toolFolders, join(home.config, "tools"), ...toolFoldersOf(options)];
  if (options.offerTrust) await offerTrust(options, home, toolFolders);
  const workspaces = await openWorkspaces(options, home, notices);
  const plugins = await openPlugins(options, home, workspaces);
  const sandbox = await openSandbox(options, home, workspaces);
  sandbox.mayBurst = hasOneClient;
  const isHeldBack = options.inspecting && untrustedPolicyFolder(options, home) !== undefined;
  const store = await storeFor(isHeldBack ? undefined : workspaces.entries[0].policy.known.store, home);
  const catalog = new Catalog(
    () => allToolFolders(toolFolders, workspaces, plugins),
    sandbox,
    new DescriptionCache(home.cache, installation().buildId),
  );
  catalog.locks = new Locks(home, sandbox, () => workspaces.trusted);
  if (options.inspecting) await holdBackUntrustedServers(options, home, workspaces, catalog);
  let projectImports: Promise<ProjectImports> | undefined;
  catalog.projectImports = () => projectImports ??= openProjectImports(options, home, workspaces, sandbox);
  workspaces.toolFiles = () => [
    ...installation().ownFiles,
    ...toolFolders,
    ...pluginFolders(home, workspaces),
    ...plugins.all.map(({ folder }) => folder),
    ...catalog.files,
  ];

  const enabledTools = new EnabledTools(home);
  const enforcement = new Enforcement(workspaces, {
    wall: () => sandbox.wall(),
    whyNoOverlay: async (path) => (await import("../calls/overlay_run.ts")).whyNoOverlay(sandbox, home, path),
  });
  const tools = new ToolList(catalog, enabledTools, plugins, workspaces, enforcement);
  const audit = new AuditLog(join(home.state, "audit"), { groupsReads: hasOneClient });
  const warn = (line: string) => notices.update("latest", [line]);
  const approvals = new Approvals(store, home, sandbox, warn, () => workspaces.entries[0].policy.known.auth);
  const gauges = { processes: () => sandbox.countProcesses(), parked: () => approvals.countParked() };
  const telemetry = options.inspecting ? undefined : await openTelemetry(gauges, notices);
  audit.onRecord = telemetry && ((record, line) => telemetry.emit(record, line));

  // Tools and scripts make calls of their own, which go through the same gate.
  const handleCall: HandleCall = (request) => gate.handleCall(request);
  const modules = new ModuleRunner(sandbox, handleCall);
  const hooks = new Hooks(plugins, modules, warn);
  const authorizer = new Authorizer(approvals, catalog, workspaces);
  const stepGate = new StepGate(authorizer, audit, store, warn);
  const jobs = new Jobs();
  const services = createServices({
    handleCall,
    stepGate,
    modules,
    workspaces,
    remembered: approvals.remembered,
    jobs,
    home,
  });
  const executor = new Executor(sandbox, catalog, services, hasOneClient ? () => audit.catchUp() : undefined);
  const loadJobGate = async () => {
    const { JobGate } = await import("../gate/job_gate.ts");
    return new JobGate({ authorizer, executor, sandbox, home, workspaces, jobs, warn });
  };
  let commandGate: Promise<CommandGate> | undefined;
  const loadCommandGate = () =>
    commandGate ??= import("../gate/command_gate.ts").then(({ CommandGate }) =>
      new CommandGate({ authorizer, approvals, executor, sandbox, home, warn })
    );
  let networkGate: Promise<NetworkGate> | undefined;
  const loadNetworkGate = () =>
    networkGate ??= import("../gate/network_gate.ts").then(({ NetworkGate }) =>
      new NetworkGate({ authorizer, sandbox, audit, warn })
    );
  const gate: Gate = new Gate(
    tools,
    hooks,
    authorizer,
    executor,
    audit,
    home,
    store,
    warn,
    loadJobGate,
    loadCommandGate,
    loadNetworkGate,
    telemetry,
  );
  const renewCommand = () => commandGate?.then(({ next }) => next.renew());
  const ahead = startsAhead(options) ? new StartAhead([renewCommand, () => sandbox.renewSpare()]) : undefined;
  return {
    home,
    store,
    workspaces,
    plugins,
    sandbox,
    catalog,
    enabledTools,
    tools,
    approvals,
    audit,
    modules,
    hooks,
    executor,
    jobs,
    gate,
    ahead,
    telemetry,
  };
}

function startsAhead({ watch = false, startsAhead = false }: HostOptions): boolean {
  const wanted = Deno.env.get("TOOLCRIB_AHEAD");
  return watch && (wanted ? wanted !== "0" : startsAhead);
}

async function openTelemetry(gauges: Gauges, notices: Notices): Promise<Telemetry | undefined> {
  const wanted = wantedSignals();
  notices.update("telemetry", wanted.problems);
  if (wanted.protocols.size === 0) return undefined;
  const { Telemetry } = await import("./telemetry/telemetry.ts");
  return new Telemetry(wanted, gauges, notices);
}

async function openWorkspaces(options: HostOptions, home: HomeFolders, notices: Notices): Promise<WorkspaceRegistry> {
  const { notify = () => {} } = options;
  const workspaces = await WorkspaceRegistry.open(workspacesOf(options), {
    named: namedPolicyOf(options),
    home,
    notify,
  });
  for (const { policy } of workspaces.entries) checkFeature(policy.known, options.feature);
  for (const { path } of workspaces.all) notices.update(path, await recoverWorkspace(home, path));
  return workspaces;
}

async function openPlugins(options: HostOptions, home: HomeFolders, workspaces: WorkspaceRegistry): Promise<Plugins> {
  const plugins = new Plugins(() => pluginFolders(home, workspaces), options.skills, new Snapshots(home.state));
  await plugins.refresh();
  for (const skill of options.skills ?? []) checkSkill(plugins, skill);
  return plugins;
}

async function openProjectImports(
  options: HostOptions,
  home: HomeFolders,
  workspaces: WorkspaceRegistry,
  sandbox: Sandbox,
): Promise<ProjectImports> {
  const { ProjectImports } = await import("../catalog/project/project_imports.ts");
  const { projectOf } = await import("../workspace/projects.ts");
  return new ProjectImports(home, sandbox, (file) => projectOf(file, workspaces, options.trustHome ?? home));
}

function pluginFolders(home: HomeFolders, { trusted }: WorkspaceRegistry): string[] {
  return [join(home.config, "plugins"), ...trusted.map((path) => join(path, ".toolcrib", "plugins"))];
}

function allToolFolders(given: string[], workspaces: WorkspaceRegistry, plugins: Plugins): string[] {
  const ofPlugins = plugins.all.flatMap(({ toolFolders }) => toolFolders);
  return [...new Set([...given, ...workspaces.toolFolders, ...ofPlugins].map(canonicalPath))];
}

async function holdBackUntrustedServers(
  options: HostOptions,
  home: HomeFolders,
  workspaces: WorkspaceRegistry,
  catalog: Catalog,
): Promise<void> {
  const folder = untrustedPolicyFolder(options, home);
  if (folder === undefined) return;
  const { Mounts } = await import("../catalog/mounted/mounts.ts");
  const why = `its policy is in ${folder}, which is not trusted. Run "toolcrib trust" there to start it.`;
  catalog.mounts = new Mounts(workspaces.all[0].path, home, why);
}

/** The folder of a policy file that was named, unless that folder is trusted or the file is the user's own or baked in. */
function untrustedPolicyFolder(options: HostOptions, home: HomeFolders): string | undefined {
  const file = namedPolicyOf(options);
  if (typeof file !== "string" || isPresetName(file) || file === installation().bakedPolicy) return undefined;
  const folder = canonicalPath(dirname(file));
  return folder === canonicalPath(home.config) || new Trust(home).has(folder) ? undefined : folder;
}

export function checkSkill({ skills }: Plugins, name: string): void {
  const names = skills.map((skill) => skill.name);
  if (names.includes(name)) return;
  throw new ConfigError(
    `There is no skill ${JSON.stringify(name)}.${didYouMean(name, names) || ` There are: ${names.join(", ")}.`}`,
  );
}

async function openSandbox(options: HostOptions, home: HomeFolders, workspaces: WorkspaceRegistry): Promise<Sandbox> {
  const required = () => workspaces.entries.some(({ policy }) => policy.known.sandbox.requireKernelWall);
  const wanted = options.wall ?? (Deno.env.get("TOOLCRIB_WALL") || undefined);
  const overlay = options.overlay ?? Deno.env.get("TOOLCRIB_OVERLAY") !== "0";
  const sandbox = new Sandbox(installation(), home, { wanted, required, overlay });
  try {
    if (wanted || required()) await (options.evenWithoutWall ? sandbox.wall() : sandbox.sufficientWall());
    return sandbox;
  } catch (error) {
    await sandbox[Symbol.asyncDispose]();
    throw new ConfigError(messageOf(error));
  }
}

/** Asks about each workspace whose own policy or tools would otherwise be ignored. */
async function offerTrust(options: HostOptions, home: HomeFolders, toolFolders: string[]): Promise<void> {
  const trust = new Trust(home);
  const named = namedPolicyOf(options);
  for (const { path } of workspacesOf(options)) {
    const ignored = untrustedIn(path, [...toolFolders, ...typeof named === "string" ? [named] : []]);
    if (ignored.length === 0 || trust.has(path) || trust.wasRefused(path)) continue;
    const summary = await (await import("./admin/trust_summary.ts")).trustSummary(path);
    const answer = await options.offerTrust?.(path, ignored, summary);
    if (answer === "yes") trust.add(path);
    if (answer === "never") trust.refuse(path);
  }
}

/** Cleans up what a killed toolcrib has left in a workspace. Gives the warnings for the user. */
export async function recoverWorkspace(home: HomeFolders, workspace: string): Promise<string[]> {
  clearPlaceholders(workspace, join(home.state, "locks"));
  const journal = new Journal(home, workspace);
  try {
    const remarks = infoAt(journal.plan) ? await (await import("../changes/commit.ts")).recoverAtStart(journal) : [];
    const marks = marksLedgerOf(workspace, join(home.state, "locks"));
    if (infoAt(marks)?.size) await (await import("../sandbox/git_session.ts")).recoverMarks(marks);
    if (!hasUnfinishedCheckpoints(home, workspace)) return remarks;
    const { recoverCheckpoints } = await import("../changes/checkpoint/checkpoint.ts");
    return [...remarks, ...await recoverCheckpoints(home, journal)];
  } catch (error) {
    return [`An interrupted change to ${workspace} could not be rolled back: ${messageOf(error)}`];
  }
}
