import type { Tool } from "../catalog/tool.ts";
import { effectivePermission } from "../policy/effective.ts";
import { grantsInWords } from "../sandbox/grants.ts";
import type { GateParts } from "./gate.ts";
import { infoOf } from "./listing.ts";
import { lookUp, subjectIn } from "./look_up.ts";
import { offLimitsOf } from "./off_limits.ts";
import type { ToolInfo, ToolReport } from "./tool_info.ts";

type Parts = Pick<GateParts, "catalog" | "switches" | "plugins" | "sites" | "sandbox">;

/** The tools that are enabled, have a workspace to work in and are not denied there, by name. */
export function listTools(parts: Parts, feature: string | undefined, session?: string): ToolInfo[] {
  return parts.catalog.tools.filter((tool) => isOffered(parts, tool, session))
    .map((tool) => toolInfo(parts, tool, feature))
    .filter(({ permission }) => permission !== "DENY")
    .sort((a, b) => a.name < b.name ? -1 : 1);
}

/** An active skill offers its tools even if they are disabled. The policy has its say afterwards. */
export function isOffered({ plugins, switches }: Parts, tool: Tool, session?: string): boolean {
  return plugins.offers(tool, session) ?? switches.isOn(tool);
}

export function toolInfo({ catalog, sites }: Parts, tool: Tool, feature: string | undefined): ToolInfo {
  const subject = subjectIn(catalog, tool);
  const suited = sites.suitedTo(tool.manifest);
  const open = suited
    .map(({ workspace, policy }) => ({ name: workspace.name, ...effectivePermission(policy.known, subject, feature) }))
    .filter(({ permission }) => permission !== "DENY");
  const permission = (open.find(({ permission }) => permission === "ASK_USER") ?? open.at(0))?.permission ?? "DENY";
  const choice = { names: open.map(({ name }) => name), required: suited.length > 1 && !spansWorkspaces(tool) };
  return infoOf(tool, subject, permission, sites.entries.length > 1 ? choice : undefined);
}

/** Such a tool is about the workspaces themselves, so its call need not name one. */
export function spansWorkspaces({ manifest }: Tool): boolean {
  return manifest.permissions.host?.includes("vaults") ?? false;
}

/** Throws `UNKNOWN_TOOL`. With several workspaces, the report is for the first that suits the tool. */
export async function toolReport(parts: Parts, name: string, feature: string | undefined): Promise<ToolReport> {
  const { catalog, sites, sandbox } = parts;
  const { tool, subject } = await lookUp(catalog, name, () => listTools(parts, feature).map(({ name }) => name));
  const site = await sites.any(tool.manifest);
  const job = site.jobOf(tool);
  const { permission, reason } = effectivePermission(site.policy, subject, feature);
  return {
    ...toolInfo(parts, tool, feature),
    permission,
    reason,
    file: tool.file,
    sourceHash: tool.sourceHash,
    sensitive: tool.manifest.sensitive,
    classes: subject.classes,
    grants: grantsInWords(job.grants, site.workspace.path),
    flags: tool.manifest.mounted
      ? []
      : await sandbox.flags(job, await offLimitsOf({ site, subject, job, caller: { feature } })),
    limits: job.limits,
  };
}
