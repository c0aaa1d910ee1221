import { dirname, join } from "node:path";
import { Approvals } from "../approvals/approvals.ts";
import { AuditLog } from "../audit/log.ts";
import { Catalog } from "../catalog/catalog.ts";
import { DescriptionCache } from "../catalog/description_cache.ts";
import { EnabledTools } from "../catalog/enabled_tools.ts";
import { Plugins } from "../catalog/plugins/plugins.ts";
import { Journal } from "../changes/journal.ts";
import { infoAt } from "../core/files/disk.ts";
import { realPlaceOf } from "../core/files/real_place.ts";
import { ConfigError, messageOf } from "../core/result.ts";
import { didYouMean } from "../core/wording.ts";
import type { GateParts } from "../gate/gate.ts";
import { WriteQueue } from "../gate/write_queue.ts";
import { checkFeature } from "../policy/decide.ts";
import { isPresetName } from "../policy/policy.ts";
import { clearPlaceholders } from "../sandbox/guard_paths.ts";
import { installation } from "../sandbox/installation.ts";
import { Sandbox } from "../sandbox/sandbox.ts";
import { Snapshots } from "../sandbox/snapshots.ts";
import { type HomeFolders, homeFolders } from "../state/home.ts";
import { WorkspaceRegistry } from "../workspace/registry.ts";
import { listTools } from "../workspace/tool_list.ts";
import { Trust } from "../workspace/trust.ts";
import { workspacesOf } from "../workspace/workspace.ts";
import { type Notices, untrustedIn } from "./notices.ts";
import { type HostOptions, namedPolicyOf, toolFoldersOf } from "./options.ts";

/** Throws a `ConfigError` if the options or the policy are not valid. Tools are described later, as they are needed. */
export async function assembleParts(options: HostOptions, notices: Notices): Promise<GateParts> {
  const [home, install] = [homeFolders(options.home), installation()];
  const fixed = [...install.toolFolders, join(home.config, "tools"), ...toolFoldersOf(options)];
  if (options.offerTrust) await offerTrust(options, home, fixed);
  const workspaces = await WorkspaceRegistry.open(options, home);
  for (const { policy } of workspaces.entries) checkFeature(policy.known, options.feature);
  for (const { path } of workspaces.workspaces) notices.update(path, await recoverWorkspace(home, path));

  const pluginPlaces =
    () => [join(home.config, "plugins"), ...workspaces.trusted.map((path) => join(path, ".toolcrib", "plugins"))];
  const plugins = new Plugins(pluginPlaces, options.skills, new Snapshots(home.state));
  await plugins.refresh();
  for (const skill of options.skills ?? []) checkSkill(plugins, skill);

  const sandbox = await openSandbox(options, workspaces, home);
  const folders = () => [
    ...new Set(
      [
        ...fixed,
        ...workspaces.trusted.map((path) => join(path, "tools")),
        ...plugins.all.flatMap(({ toolFolders }) => toolFolders),
      ].map(realPlaceOf),
    ),
  ];
  const catalog = new Catalog(folders, sandbox, new DescriptionCache(home.cache, install.buildId));
  const untrusted = options.inspecting ? untrustedPolicyFolder(options, home) : undefined;
  if (untrusted !== undefined) {
    const { Mounts } = await import("../catalog/mounted/mounts.ts");
    const why = `its policy is in ${untrusted}, which is not trusted. Run "toolcrib trust" there to start it.`;
    catalog.mounts = new Mounts(workspaces.workspaces[0].path, home.cache, why);
  }
  workspaces.toolFiles = () => [
    ...install.ownFiles,
    ...fixed,
    ...pluginPlaces(),
    ...plugins.all.map(({ folder }) => folder),
    ...catalog.files,
  ];
  const parts: GateParts = {
    ...{ home, catalog, plugins, workspaces, sandbox },
    enabledTools: new EnabledTools(home),
    approvals: new Approvals(home, sandbox),
    writeQueue: new WriteQueue(home),
    audit: new AuditLog(join(home.state, "audit")),
    listed: (feature) => listTools(parts, feature).map(({ name }) => name),
    warn: (line) => notices.update("latest", [line]),
  };
  return parts;
}

/** The folder of a policy file that was named, unless that folder is trusted or the file is the user's own or baked in. */
function untrustedPolicyFolder(options: HostOptions, home: GateParts["home"]): string | undefined {
  const file = namedPolicyOf(options);
  if (typeof file !== "string" || isPresetName(file) || file === installation().bakedPolicy) return undefined;
  const folder = realPlaceOf(dirname(file));
  return folder === realPlaceOf(home.config) || new Trust(home).has(folder) ? undefined : folder;
}

export function checkSkill({ skills }: Plugins, name: string): void {
  const names = skills.map((skill) => skill.name);
  if (names.includes(name)) return;
  throw new ConfigError(
    `There is no skill ${JSON.stringify(name)}.${didYouMean(name, names) || ` There are: ${names.join(", ")}.`}`,
  );
}

async function openSandbox(
  options: HostOptions,
  workspaces: WorkspaceRegistry,
  home: GateParts["home"],
): Promise<Sandbox> {
  const required = () => workspaces.entries.some(({ policy }) => policy.known.sandbox.requireKernelWall);
  const wanted = options.wall ?? (Deno.env.get("TOOLCRIB_WALL") || undefined);
  const sandbox = new Sandbox(installation(), home, { wanted, required });
  try {
    if (wanted || required()) await (options.evenWithoutWall ? sandbox.wall() : sandbox.sufficientWall());
    return sandbox;
  } catch (error) {
    await sandbox[Symbol.asyncDispose]();
    throw new ConfigError(messageOf(error));
  }
}

/** Asks about each workspace whose own policy or tools would otherwise be ignored. */
export async function offerTrust(options: HostOptions, home: HomeFolders, toolFolders: string[]): Promise<void> {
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

/** Settles what a killed toolcrib has left in a workspace. Gives what the user should hear. */
export async function recoverWorkspace(home: HomeFolders, workspace: string): Promise<string[]> {
  clearPlaceholders(workspace, join(home.state, "locks"));
  const journal = new Journal(home, workspace);
  try {
    return infoAt(journal.plan) ? await (await import("../changes/commit.ts")).recoverAtStart(journal) : [];
  } catch (error) {
    return [`An interrupted change to ${workspace} could not be rolled back: ${messageOf(error)}`];
  }
}
