import { join } from "node:path";
import { LOCK_NAME } from "../catalog/tool.ts";
import { canonicalPath } from "../core/files/canonical_path.ts";
import { outermost, relativeTo } from "../core/files/relative_path.ts";
import type { Manifest } from "../core/manifest.ts";
import { ConfigError, ToolError } from "../core/result.ts";
import { didYouMean } from "../core/wording.ts";
import { Snapshots } from "../sandbox/snapshots.ts";
import type { HomeFolders } from "../state/home.ts";
import { WorkspaceContext } from "./context.ts";
import { LivePolicy, POLICY_NAME, type PolicyPlaces } from "./live_policy.ts";
import { Trust } from "./trust.ts";
import { isAccessible, isVault, type Workspace } from "./workspace.ts";

interface Entry {
  workspace: Workspace;
  policy: LivePolicy;
  /** As last seen. A vault that has become unavailable still counts as one. */
  isVault: boolean;
  context?: WorkspaceContext;
  /** The policy's `reloads` when the context was last found to be up to date. */
  checkedAt?: number;
}

const OWN_NAMES = [POLICY_NAME, LOCK_NAME, ".toolcrib"];

/** A host's workspaces, each under its own policy. */
export class WorkspaceRegistry {
  /** The files of the tools in use. */
  toolFiles: () => string[] = () => [];

  private constructor(readonly entries: Entry[], private readonly home: HomeFolders, private readonly trust: Trust) {}

  /** Throws a `ConfigError` if a policy is not valid. */
  static async open(
    workspaces: Workspace[],
    { named, home, notify }: Pick<PolicyPlaces, "named" | "home" | "notify">,
  ): Promise<WorkspaceRegistry> {
    const trust = new Trust(home);
    for (const line of new Snapshots(home.state).recover()) notify(line);
    const entries = await Promise.all(workspaces.map(async (workspace) => {
      refuseIfInState(workspace, home);
      const policy = await LivePolicy.open({ named, workspace: workspace.path, home, trust, notify });
      return { workspace, isVault: isVault(workspace), policy };
    }));
    return new WorkspaceRegistry(entries, home, trust);
  }

  get all(): Workspace[] {
    return this.entries.map(({ workspace }) => workspace);
  }

  /** The paths of the workspaces that are trusted. */
  get trusted(): string[] {
    return this.entries.filter(({ policy }) => policy.trusted).map(({ workspace }) => workspace.path);
  }

  /** The tool folders of the workspaces that are trusted. */
  get toolFolders(): string[] {
    return this.trusted.map((path) => join(path, this.trust.toolFolderNameOf(path)));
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

  /** The context of the first workspace that is available, if possible one that suits the tool. */
  any(manifest?: Manifest): Promise<WorkspaceContext> {
    const candidates = [...this.suitedTo(manifest), ...this.entries];
    return this.#contextOf(candidates.find(({ workspace }) => isAccessible(workspace)) ?? candidates[0]);
  }

  /** The context of the workspace that a call names, as the policy stands at this moment. */
  async current(name: unknown, manifest?: Manifest): Promise<WorkspaceContext> {
    return await this.#contextOf(this.#named(name, manifest));
  }

  async #contextOf(entry: Entry): Promise<WorkspaceContext> {
    const { workspace } = entry;
    if (!isAccessible(workspace)) throw new ToolError(unavailable(workspace), "NOT_FOUND");
    const policy = await entry.policy.current();
    const serverScripts = await this.#serverScripts(entry);
    const known = entry.context && isSameList(entry.context.serverScripts, serverScripts) ? entry.context : undefined;
    if (known && entry.checkedAt === entry.policy.reloads) return known;

    const ownFiles = this.ownFiles();
    entry.checkedAt = entry.policy.reloads;
    if (known?.policy === policy && isSameList(known.ownFiles, ownFiles)) return known;
    entry.context?.close();
    entry.context = new WorkspaceContext(workspace, policy, this.home, ownFiles, serverScripts, () => entry.isVault);
    return entry.context;
  }

  /** The files that decide what toolcrib runs. Those of every trusted folder count, as one may lie in a workspace. */
  ownFiles(): string[] {
    const folders = [...this.trust.list(), this.home.config];
    const inFolders = folders.flatMap((folder) => OWN_NAMES.map((name) => join(folder, name)));
    const toolFolders = this.trust.list().map((folder) => join(folder, this.trust.toolFolderNameOf(folder)));
    return outermost([...this.toolFiles(), ...inFolders, ...toolFolders, join(this.home.config, "tools")]);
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

  forget(principal: string): void {
    for (const { context } of this.entries) context?.forget(principal);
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
    if (entry) return entry;
    if (entries.length === 1 && (name === undefined || name === null)) return entries[0];
    const names = entries.map(({ workspace }) => workspace.name);
    throw unknownWorkspaceError(name, names, manifest?.vault ? "vault" : "workspace");
  }
}

function unknownWorkspaceError(name: unknown, names: string[], kind: string): ToolError {
  const problem = typeof name === "string"
    ? `There is no ${kind} ${JSON.stringify(name.slice(0, 100))}.${didYouMean(name, names)}`
    : '"workspace" must name a workspace.';
  const choices = names.map((one) => JSON.stringify(one)).join(", ");
  return new ToolError(`${problem} Give one of ${choices}.`, "INVALID_INPUT");
}

function refuseIfInState({ path }: Workspace, home: HomeFolders): void {
  if ([home.state, home.cache].every((folder) => relativeTo(canonicalPath(folder), path) === undefined)) return;
  throw new ConfigError(`The workspace ${path} lies within toolcrib's own state. Choose another.`);
}

function isSameList(a: string[], b: string[]): boolean {
  return a.length === b.length && a.every((item, i) => item === b[i]);
}

export function unavailable({ name, path }: Workspace): string {
  return `The workspace ${JSON.stringify(name)} is not available: there is no folder at ${path}.`;
}
