import { join } from "node:path";
import { ConfigError } from "../shared/config_error.ts";
import { realPlaceOf } from "../shared/files/real_place.ts";
import { relativeTo } from "../shared/files/relative_path.ts";
import type { HomeFolders } from "../shared/home.ts";
import { ToolError } from "../shared/result.ts";
import { didYouMean } from "../shared/suggest.ts";
import { LivePolicy, POLICY_NAME } from "./live_policy.ts";
import { type HostOptions, namedPolicyOf, type Workspace, workspacesOf } from "./options.ts";
import { protectionRules, Site } from "./site.ts";
import { Trust } from "./trust.ts";

interface Entry {
  workspace: Workspace;
  policy: LivePolicy;
  site?: Site;
  isDue?: boolean;
}

/** A host's workspaces, each under its own policy. */
export class Sites {
  /** The files of the tools in use. */
  toolFiles: () => string[] = () => [];

  private constructor(readonly entries: Entry[], private readonly home: HomeFolders, private readonly trust: Trust) {}

  static async open(options: HostOptions, home: HomeFolders): Promise<Sites> {
    const trust = new Trust(home);
    const named = namedPolicyOf(options);
    const entries = await Promise.all(
      workspacesOf(options).map(async (workspace) => {
        if ([home.state, home.cache].some((folder) => relativeTo(realPlaceOf(folder), workspace.path) !== undefined)) {
          throw new ConfigError(`The workspace ${workspace.path} lies within toolcrib's own state. Choose another.`);
        }
        return { workspace, policy: await LivePolicy.open({ named, workspace: workspace.path, home, trust }) };
      }),
    );
    return new Sites(entries, home, trust);
  }

  get workspaces(): Workspace[] {
    return this.entries.map(({ workspace }) => workspace);
  }

  /** The tool folders of those workspaces that are trusted. */
  get toolFolders(): string[] {
    return this.entries.filter(({ policy }) => policy.trusted).map(({ workspace }) => join(workspace.path, "tools"));
  }

  /** The site of the workspace that a call names, as the policy stands at this moment. */
  async current(name: unknown): Promise<Site> {
    const entry = this.#named(name);
    const policy = await entry.policy.current();
    if (entry.site?.policy === policy && !entry.isDue) return entry.site;
    const { home, trust } = this;
    // Any trusted folder may lie within this workspace, and its tools count wherever it is the workspace.
    const trusted = trust.list().map((folder) => join(folder, "tools"));
    const fixed = [...this.toolFiles(), ...trusted, join(home.config, POLICY_NAME)];
    const rules = protectionRules(entry.workspace.path, policy, home, fixed);
    entry.isDue = false;
    if (entry.site?.policy === policy && JSON.stringify(entry.site.protection.rules) === JSON.stringify(rules)) {
      return entry.site;
    }
    return entry.site = new Site(entry.workspace, policy, home, rules);
  }

  /** Says that `toolFiles` may give other files now. */
  expire(): void {
    for (const entry of this.entries) entry.isDue = true;
  }

  #named(name: unknown): Entry {
    const { entries } = this;
    const entry = entries.find(({ workspace }) => workspace.name === name);
    if (entry || (entries.length === 1 && (name === undefined || name === null))) return entry ?? entries[0];
    const names = entries.map(({ workspace }) => workspace.name);
    const choice = names.map((one) => JSON.stringify(one)).join(", ");
    const fault = typeof name === "string"
      ? `There is no workspace ${JSON.stringify(name.slice(0, 100))}.${didYouMean(name, names)}`
      : '"workspace" must name a workspace.';
    throw new ToolError(`${fault} Give one of ${choice}.`, "INVALID_INPUT");
  }
}
