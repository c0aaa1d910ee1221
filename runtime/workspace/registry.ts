import { join } from "node:path";
import { realPlaceOf } from "../core/files/real_place.ts";
import { outermost, relativeTo } from "../core/files/relative_path.ts";
import type { Manifest } from "../core/manifest.ts";
import { ConfigError, ToolError } from "../core/result.ts";
import { didYouMean } from "../core/wording.ts";
import { type HostOptions, namedPolicyOf } from "../host/options.ts";
import { Snapshots } from "../sandbox/snapshots.ts";
import type { HomeFolders } from "../state/home.ts";
import { WorkspaceContext } from "./context.ts";
import { LivePolicy, POLICY_NAME } from "./live_policy.ts";
import { Trust } from "./trust.ts";
import { isAccessible, isVault, type Workspace, workspacesOf } from "./workspace.ts";

interface Entry {
  workspace: Workspace;
  policy: LivePolicy;
  /** As last seen. One that has become unavailable stays what it was. */
  isVault: boolean;
  context?: WorkspaceContext;
  /** The policy's `reloads` when the site was last found to be right. */
  checkedAt?: number;
}

const OWN_NAMES = [POLICY_NAME, "tools", ".toolcrib"];

/** A host's workspaces, each under its own policy. */
export class WorkspaceRegistry {
  /** The files of the tools in use. */
  toolFiles: () => string[] = () => [];

  private constructor(readonly entries: Entry[], private readonly home: HomeFolders, private readonly trust: Trust) {}

  static async open(options: HostOptions, home: HomeFolders): Promise<WorkspaceRegistry> {
    const trust = new Trust(home);
    const named = namedPolicyOf(options);
    const notify = options.notify ?? (() => {});
    for (const line of new Snapshots(home.state).recover()) notify(line);
    const entries = await Promise.all(
      workspacesOf(options).map(async (workspace) => {
        if ([home.state, home.cache].some((folder) => relativeTo(realPlaceOf(folder), workspace.path) !== undefined)) {
          throw new ConfigError(`The workspace ${workspace.path} lies within toolcrib's own state. Choose another.`);
        }
        return {
          workspace,
          isVault: isVault(workspace),
          policy: await LivePolicy.open({ named, workspace: workspace.path, home, trust, notify }),
        };
      }),
    );
    return new WorkspaceRegistry(entries, home, trust);
  }

  get workspaces(): Workspace[] {
    return this.entries.map(({ workspace }) => workspace);
  }

  /** The paths of the workspaces that are trusted. */
  get trusted(): string[] {
    return this.entries.filter(({ policy }) => policy.trusted).map(({ workspace }) => workspace.path);
  }

  /** The workspaces in which a tool can work. */
  suitedTo(manifest?: Manifest): Entry[] {
    if (manifest?.mounted) return this.entries.slice(0, 1);
    return manifest?.vault ? this.entries.filter((entry) => entry.isVault) : this.entries;
  }

  /** Looks again at which are vaults, and says whether that has changed. */
  refreshVaults(): boolean {
    const changed = this.entries.filter(({ workspace, isVault: was }) =>
      was !== isVault(workspace) && isAccessible(workspace)
    );
    for (const entry of changed) entry.isVault = !entry.isVault;
    return changed.length > 0;
  }

  /** The site of the first workspace that is there, if possible one that suits the tool. */
  any(manifest?: Manifest): Promise<WorkspaceContext> {
    const candidates = [...this.suitedTo(manifest), ...this.entries];
    return this.#contextOf(candidates.find(({ workspace }) => isAccessible(workspace)) ?? candidates[0]);
  }

  /** The site of the workspace that a call names, as the policy stands at this moment. */
  async current(name: unknown, manifest?: Manifest): Promise<WorkspaceContext> {
    return await this.#contextOf(this.#named(name, manifest));
  }

  async #contextOf(entry: Entry): Promise<WorkspaceContext> {
    if (!isAccessible(entry.workspace)) throw new ToolError(unavailable(entry.workspace), "NOT_FOUND");
    const policy = await entry.policy.current();
    const scripts = await this.#serverScripts(entry);
    const hasSameScripts = entry.context?.scripts.join("\n") === scripts.join("\n");
    if (entry.context && hasSameScripts && entry.checkedAt === entry.policy.reloads) return entry.context;
    const { home, trust } = this;
    // Any trusted folder may lie within this workspace, and its files count wherever it is the workspace.
    const own = [...trust.list(), home.config].flatMap((folder) => OWN_NAMES.map((name) => join(folder, name)));
    const fixed = outermost([...this.toolFiles(), ...own]);
    entry.checkedAt = entry.policy.reloads;
    const isSame = entry.context?.policy === policy && hasSameScripts &&
      entry.context.fixed.join("\n") === fixed.join("\n");
    if (entry.context && isSame) return entry.context;
    entry.context?.close();
    return entry.context = new WorkspaceContext(entry.workspace, policy, home, fixed, scripts);
  }

  /** The first workspace's policy mounts the servers, but their files may lie in any. */
  async #serverScripts({ workspace }: Entry): Promise<string[]> {
    const [{ policy: { known: { servers } }, workspace: first }] = this.entries;
    if (servers.length === 0) return [];
    return (await import("./server_scripts.ts")).serverScripts(servers, first.path, workspace.path);
  }

  async close(): Promise<void> {
    await Promise.all(this.entries.map(({ context }) => context?.close()));
  }

  /** Says that `toolFiles` may give other files now. */
  expire(): void {
    for (const entry of this.entries) entry.checkedAt = undefined;
  }

  #named(name: unknown, manifest?: Manifest): Entry {
    if (manifest?.vault && !this.entries.every((entry) => entry.isVault)) this.refreshVaults();
    const entries = this.suitedTo(manifest);
    if (entries.length === 0) {
      throw new ToolError(
        `${manifest!.name} works only in a vault: a workspace that holds .obsidian, or one given with --vault.`,
        "UNKNOWN_TOOL",
      );
    }
    const entry = entries.find(({ workspace }) => workspace.name === name);
    if (entry || (entries.length === 1 && (name === undefined || name === null))) return entry ?? entries[0];
    const names = entries.map(({ workspace }) => workspace.name);
    const choice = names.map((one) => JSON.stringify(one)).join(", ");
    const fault = typeof name === "string"
      ? `There is no ${manifest?.vault ? "vault" : "workspace"} ${JSON.stringify(name.slice(0, 100))}.${
        didYouMean(name, names)
      }`
      : '"workspace" must name a workspace.';
    throw new ToolError(`${fault} Give one of ${choice}.`, "INVALID_INPUT");
  }
}

export function unavailable({ name, path }: Workspace): string {
  return `The workspace ${JSON.stringify(name)} is not available: there is no folder at ${path}.`;
}
