import { NOTHING_OFF_LIMITS } from "../sandbox/confinement.ts";
import type { Run } from "../sandbox/sandbox.ts";
import type { Findings } from "../sandbox/workspace_scan.ts";
import { deniedChanges } from "../policy/decide.ts";
import { guardsStartupFiles } from "../policy/effective.ts";
import { LIMITS } from "../shared/limits.ts";
import { ToolError } from "../shared/result.ts";
import type { Call } from "./call.ts";

type Facts = Pick<Call, "site" | "subject" | "job"> & { caller: { feature?: string } };

/**
 * What a call's process must be kept from, as the workspace is now. `confirmed` says that a person has approved this
 * very call, which opens the startup files to it.
 */
export async function offLimitsOf(call: Facts, confirmed = false): Promise<Run["offLimits"]> {
  const { site, subject, job: { grants, isBuiltIn }, caller } = call;
  const startsPrograms = grants.run.length > 0;
  if (grants.access === "none") return { ...NOTHING_OFF_LIMITS, version: 0 };

  // For a tool that writes by itself, what the policy's rules forbid it to change is off limits too.
  const denied = grants.rawWrite ? deniedChanges(site.policy, subject) : [];
  const maxAgeMs = startsPrograms ? LIMITS.scanAgeMs : undefined;
  const quick = await site.scan("quick", denied).current(maxAgeMs);
  // A built-in tool checks each path by its name, so it can work where no scan has been.
  const checksItself = isBuiltIn && !startsPrograms;
  const findings = quick.complete || checksItself ? quick : await site.scan("whole", denied).current(maxAgeMs);
  checkUsable(findings, site.workspace.path, checksItself);

  const guardsStartup = grants.rawWrite && !confirmed && guardsStartupFiles(site.policy, caller.feature);
  const { offLimits, startup, version } = findings;
  const unseen = checksItself ? { paths: [], links: [] } : findings.unseen;
  if (!guardsStartup && unseen.paths.length === 0) return { ...offLimits, version };
  return {
    ...offLimits,
    hidden: [...offLimits.hidden, ...unseen.paths],
    unseen: unseen.paths,
    startup: guardsStartup ? startup.paths : [],
    links: {
      hidden: [...offLimits.links.hidden, ...unseen.links],
      frozen: [...offLimits.links.frozen, ...guardsStartup ? startup.links : []],
    },
    anchored: [...offLimits.anchored, ...guardsStartup ? startup.anchored : []],
    version: `${version} ${guardsStartup}`,
  };
}

function checkUsable({ offLimits, unseen }: Findings, root: string, checksItself?: boolean): void {
  if (offLimits.hidden.includes(root)) {
    throw new ToolError(`The workspace ${root} cannot be listed, so its secrets cannot be found.`, "NOT_PERMITTED");
  }
  if (!checksItself && unseen.paths.includes(root)) throw new ToolError(unseenNotice([root]), "LIMIT");
}

export function unseenNotice(folders: string[]): string {
  const more = folders.length > 3 ? ` and ${folders.length - 3} more` : "";
  return `The search for secrets stopped at its bound of ${LIMITS.scanEntries} entries or ${LIMITS.scanFindings} ` +
    `protected paths, so programs and your own tools are kept out of ${folders.slice(0, 3).join(", ")}${more}. ` +
    "Name large folders that they do not need in the policy's protect, or choose a smaller workspace.";
}
