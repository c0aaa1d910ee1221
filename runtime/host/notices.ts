import { join } from "node:path";
import type { Catalog } from "../catalog/catalog.ts";
import type { Plugins } from "../catalog/plugins/plugins.ts";
import { isToolFile, LOCK_NAME } from "../catalog/tool.ts";
import { infoAt, realPathOf } from "../core/files/disk.ts";
import { unknownToolWarnings } from "../policy/findings.ts";
import { forTool, type Policy, sandboxOf, type Server } from "../policy/policy.ts";
import { serviceVariablesOf, variableUsedBy } from "../policy/service_format.ts";
import type { HomeFolders } from "../state/home.ts";
import { whyNoFolders } from "../workspace/context.ts";
import { POLICY_NAME } from "../workspace/live_policy.ts";
import { unavailable, type WorkspaceRegistry } from "../workspace/registry.ts";
import { toolFolderNameIn } from "../workspace/trust.ts";
import { isAccessible } from "../workspace/workspace.ts";

const NEAR_MISSES = ["toolcrib.yml", "toolcrib.json", ".toolcrib.yaml", ".toolcrib.yml"];

/** Shows each warning once. One that clears and comes back is shown again. */
export class Notices {
  readonly #told = new Map<string, Set<string>>();

  constructor(private readonly notify: (line: string) => void = () => {}) {}

  /** `lines` holds all the current warnings on `topic`. */
  update(topic: string, lines: string[]): void {
    const told = this.#told.get(topic);
    this.#told.set(topic, new Set(lines));
    for (const line of new Set(lines)) if (!told?.has(line)) this.notify(line);
  }
}

export function catalogNotices({ problems }: Catalog): string[] {
  return problems.map(({ file, message }) => `${file}: ${message}`);
}

export function unknownToolNotices({ entries }: WorkspaceRegistry, { withReaders: tools, mounts }: Catalog): string[] {
  // A server that is not up yet has no tools to be named.
  const isPending = (tool: string) => mounts?.owning(tool).some(({ found }) => !found.some((one) => "manifest" in one));
  return entries.flatMap(({ policy: { known } }) =>
    unknownToolWarnings(
      { ...known, mentions: known.mentions.filter(({ tool }) => !isPending(tool)) },
      tools.map(({ manifest }) => manifest.name),
    )
  );
}

export function folderNotices({ entries }: WorkspaceRegistry, { tools }: Catalog): string[] {
  return tools.flatMap((tool) => {
    const { name } = tool.manifest;
    const why = entries.some(({ policy }) => forTool(policy.known.folders, name)) && whyNoFolders(tool);
    return why ? `folders.${name} opens nothing, since ${why}.` : [];
  });
}

export function pluginNotices({ all }: Plugins, { entries: [{ policy }] }: WorkspaceRegistry): string[] {
  const isBrought = (plugin: string, server: string) =>
    all.some(({ name, servers }) => name === plugin && servers.some(({ name }) => name === server));
  return [
    ...all.filter(({ problem }) => problem).map(({ folder, problem }) =>
      `The plugin in ${folder} is not loaded. ${problem}`
    ),
    ...policy.known.servers.filter(({ name, plugin }) => plugin && !isBrought(plugin, name))
      .map(({ name, plugin }) => `servers.${name}: No plugin named ${plugin} brings a server of that name.`),
    ...policy.known.servers.flatMap(({ name, plugin }) => {
      const server = all.find((one) => one.name === plugin)?.servers.find((one) => one.name === name);
      const variable = server && variableUsedBy(server, serviceVariablesOf(policy.known));
      return variable
        ? `servers.${name} is not mounted: its plugin gives it ${variable}, which is toolcrib's own.`
        : [];
    }),
  ];
}

/** `inUse` is the setting by which the host's store was opened. */
export function storeNotices({ entries }: WorkspaceRegistry, inUse: Policy["store"]): string[] {
  return entries.flatMap(({ policy: { known: { store, label } } }, i) => {
    if (JSON.stringify(store) === JSON.stringify(inUse)) return [];
    if (i === 0) return `The store of ${label} has changed. That takes effect when toolcrib is started anew.`;
    return store ? `The store of ${label} is not used: the first workspace's policy chooses the store.` : [];
  });
}

/** Warns of what an entry says to no effect. */
export function serverNotices(server: Server): string[] {
  const texts = Object.entries(server.transport === "stdio" ? server.env : server.headers);
  const bare = texts.filter(([, text]) => /^(\w+ )?\$[A-Z_][A-Z\d_]*$/.test(text));
  return [
    ...server.sandbox && !sandboxOf(server)
      ? ["It runs unconfined, since no wall here can hold it. Remove its sandbox."]
      : [],
    ...bare.map(([name]) => `${name} is passed on as it is written. For a variable, write \${NAME} with its braces.`),
  ].map((sentence) => `servers.${server.name}: ${sentence}`);
}

/** Warns of files that the user may believe to be in force, and that are not. `inUse` holds the real paths of tool folders. */
export function policyNotices({ entries }: WorkspaceRegistry, home: HomeFolders, inUse: string[]): string[] {
  const misnamed = (folder: string, names: string[]) =>
    names.map((name) => join(folder, name)).filter((file) =>
      !entries.some(({ policy }) => policy.known.files.includes(file))
    )
      .filter(exists).map((file) => `${file} is not read. Name it ${POLICY_NAME}, or give it with --policy.`);
  return [
    ...misnamed(home.config, [...NEAR_MISSES, "policy.yaml", "policy.yml", "policy.json"]),
    ...entries.filter(({ workspace }) => !isAccessible(workspace)).map(({ workspace }) => unavailable(workspace)),
    ...entries.flatMap(({ workspace: { path }, policy }) => {
      const ignored = policy.trusted ? [] : untrustedIn(path, [...inUse, ...policy.known.files]);
      const line = `Ignoring ${ignored.join(" and ")} in ${path} until you run "toolcrib trust" there.`;
      const fault = policy.fault ? [`No call runs until the policy is valid again. ${policy.fault}`] : [];
      return [...ignored.length > 0 ? [line] : [], ...misnamed(path, NEAR_MISSES), ...fault];
    }),
  ];
}

/** What trusting a workspace would bring in. */
export function untrustedIn(workspace: string, inUse: string[]): string[] {
  const toolsName = toolFolderNameIn(workspace);
  const [policy, tools] = [join(workspace, POLICY_NAME), join(workspace, toolsName)];
  const isNew = (path: string) => exists(path) && !inUse.some((used) => realPathOf(used) === realPathOf(path));
  return [
    ...isNew(policy) ? [POLICY_NAME] : [],
    ...isNew(join(workspace, LOCK_NAME)) ? [LOCK_NAME] : [],
    ...isNew(tools) && holdsTools(tools) ? [`${toolsName}/`] : [],
    ...isNew(join(workspace, ".toolcrib", "plugins")) ? [".toolcrib/plugins/"] : [],
  ];
}

function exists(path: string): boolean {
  try {
    return infoAt(path) !== undefined;
  } catch {
    return false;
  }
}

function holdsTools(folder: string): boolean {
  try {
    return [...Deno.readDirSync(folder)].some(({ name }) => isToolFile(name));
  } catch {
    return false;
  }
}
