import { join } from "node:path";
import { ConfigError } from "../shared/config_error.ts";
import { realPlaceOf } from "../shared/files/real_place.ts";
import { outermost, relativeTo } from "../shared/files/relative_path.ts";
import type { HomeFolders } from "../shared/home.ts";
import { ToolError } from "../shared/result.ts";
import { didYouMean } from "../shared/suggest.ts";
import { LivePolicy, POLICY_NAME } from "./live_policy.ts";
import { type HostOptions, namedPolicyOf, type Workspace, workspacesOf } from "./options.ts";
import { Site } from "./site.ts";
import { Trust } from "./trust.ts";

interface Entry {
  workspace: Workspace;
  policy: LivePolicy;
  site?: Site;
  /** The policy's `reloads` when the site was last found to be right. */
  checkedAt?: number;
}

const OWN_NAMES = [POLICY_NAME, "tools"];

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
    if (entry.site && entry.checkedAt === entry.policy.reloads) return entry.site;
    const { home, trust } = this;
    // Any trusted folder may lie within this workspace, and its files count wherever it is the workspace.
    const own = [...trust.list(), home.config].flatMap((folder) => OWN_NAMES.map((name) => join(folder, name)));
    const fixed = outermost([...this.toolFiles(), ...own]);
    entry.checkedAt = entry.policy.reloads;
    if (entry.site?.policy === policy && entry.site.fixed.join("\n") === fixed.join("\n")) return entry.site;
    return entry.site = new Site(entry.workspace, policy, home, fixed);
  }

  /** Says that `toolFiles` may give other files now. */
  expire(): void {
    for (const entry of this.entries) entry.checkedAt = undefined;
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
