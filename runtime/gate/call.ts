import type { Tool } from "../catalog/tool.ts";
import type { Bounds } from "../changes/change_set.ts";
import type { Subject } from "../policy/policy.ts";
import type { Job } from "../sandbox/sandbox.ts";
import { ToolError } from "../shared/result.ts";
import type { Arguments } from "./arguments.ts";
import type { Caller } from "./caller.ts";
import type { Site } from "./site.ts";

/** A call whose tool is found and whose arguments are valid. */
export interface Call extends Arguments {
  tool: Tool;
  subject: Subject;
  site: Site;
  job: Job;
  caller: Caller;
  /** The tools through which it was made, outermost first. */
  through: string[];
  /** For one request of a running call: the host that it goes to, whatever the other arguments name. */
  destination?: string;
  /** The host of the remembered approval under which it runs. `isConfined` if the sandbox allows no other. */
  approvedHost?: { host: string; isConfined: boolean };
}

/** Whether the tool can run before it is approved: it can change files, but only by staging them. */
export function isPreviewed({ tool, job }: Call): boolean {
  return tool.manifest.preview && (job.grants.access === "write" || job.grants.access === "remove");
}

export function onlyReads({ subject }: Call): boolean {
  return subject.classes.every((one) => one === "READ");
}

/** The values of the variables that the tool is granted. They are kept out of all that it says. */
export function secretsOf({ job, tool }: Call): string[] {
  return (tool.manifest.mounted?.secrets ?? job.grants.env).flatMap((name) => Deno.env.get(name) || []);
}

export function throwIfCancelled({ caller }: Call): void {
  if (caller.signal?.aborted) throw new ToolError("The call was cancelled.", "CANCELLED");
}

export function boundsOf({ site, job }: Call): Bounds {
  return { root: site.workspace.path, access: job.grants.access, protection: site.protection };
}
