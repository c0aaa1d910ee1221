import { relativeTo } from "../core/files/relative_path.ts";
import { LIMITS } from "../core/limits.ts";
import { bypassesFlags } from "../core/manifest.ts";
import { ToolError } from "../core/result.ts";
import { deniedChanges, guardsStartupFiles } from "../policy/decide.ts";
import type { Subject } from "../policy/policy.ts";
import { NO_PROTECTED_PATHS, type ProtectedPaths } from "../sandbox/confinement.ts";
import type { ProcessSpec, Run } from "../sandbox/sandbox.ts";
import type { Findings } from "../sandbox/scan/workspace_scan.ts";
import type { WorkspaceContext } from "./context.ts";

/** The parts of a call that decide what is protected from it. */
interface CallFacts {
  context: WorkspaceContext;
  subject: Subject;
  spec: Pick<ProcessSpec, "grants" | "isBuiltIn">;
  caller: { feature?: string };
}

interface Options {
  confirmed?: boolean;
  isOverlaid?: boolean;
  alsoDenied?: string[];
}

/**
 * What a call's process must be kept from, as the workspace is now. `confirmed` says that a person has approved this
 * very call, which opens the startup files to it. `isOverlaid` says that the gate judges its writes before they count.
 * `alsoDenied` holds more globs that it may not change.
 */
export function protectedPathsOf(call: CallFacts, options: Options = {}): Promise<Run["protectedPaths"]> {
  return call.spec.grants.folders ? withOpenedFolders(call, options) : inWorkspace(call, options);
}

/** Each folder that the policy opens is scanned as a workspace is. No overlay covers it, and no yes opens more of it. */
async function withOpenedFolders(call: CallFacts, options: Options): Promise<Run["protectedPaths"]> {
  const { secretsNamedAbove } = await import("./opened_folders.ts");
  const { grants } = call.spec;
  const { read, write } = grants.folders!;
  const inFolders = [...read, ...write].map((folder) => {
    const context = call.context.ofFolder(folder, secretsNamedAbove(folder));
    const rawWrite = write.some((one) => relativeTo(one, folder) !== undefined);
    return inWorkspace({ ...call, context, spec: { grants: { ...grants, rawWrite } } }, {});
  });
  const all = await Promise.all([inWorkspace(call, options), ...inFolders]);
  const lists = Object.keys(NO_PROTECTED_PATHS).filter((key) => key !== "links") as Exclude<
    keyof ProtectedPaths,
    "links"
  >[];
  return {
    ...NO_PROTECTED_PATHS,
    ...Object.fromEntries(lists.map((key) => [key, all.flatMap((paths) => paths[key])])),
    links: { hidden: all.flatMap(({ links }) => links.hidden), readOnly: all.flatMap(({ links }) => links.readOnly) },
    version: all.map(({ version }) => version).join(" "),
  };
}

async function inWorkspace(
  call: CallFacts,
  { confirmed = false, isOverlaid = false, alsoDenied = [] }: Options,
): Promise<Run["protectedPaths"]> {
  const { context, subject, spec: { grants, isBuiltIn }, caller } = call;
  const startsPrograms = bypassesFlags(grants);
  if (grants.access === "none") return { ...NO_PROTECTED_PATHS, version: 0 };

  // For a tool that writes by itself, the paths that the policy's rules forbid it to change are protected too.
  const writesDirectly = grants.rawWrite && !isOverlaid;
  const denied = writesDirectly ? [...deniedChanges(context.policy, subject), ...alsoDenied] : [];
  const maxAgeMs = startsPrograms ? LIMITS.scanAgeMs : undefined;
  const quick = await context.scan("quick", denied).current(maxAgeMs);
  // A built-in tool checks each path by its name, so it can work where no scan has been.
  const checksItself = isBuiltIn && !startsPrograms;
  const findings = quick.complete || checksItself ? quick : await context.scan("whole", denied).current(maxAgeMs);
  checkUsable(findings, context.workspace.path, checksItself);

  const guardsStartup = writesDirectly && !confirmed && guardsStartupFiles(context.policy, caller.feature);
  const { protectedPaths, startup, version } = findings;
  if (checksItself && !grants.rawWrite && findings.hiddenInodes !== undefined) {
    return { ...protectedPaths, version: `${version} ${findings.hiddenInodes}`, mayMaskOnly: true };
  }
  const unseen = checksItself ? { paths: [], links: [] } : findings.unseen;
  if (!guardsStartup && unseen.paths.length === 0) return { ...protectedPaths, version };
  return {
    ...protectedPaths,
    hidden: [...protectedPaths.hidden, ...unseen.paths],
    unseen: unseen.paths,
    startup: guardsStartup ? startup.paths : [],
    links: {
      hidden: [...protectedPaths.links.hidden, ...unseen.links],
      readOnly: [...protectedPaths.links.readOnly, ...guardsStartup ? startup.links : []],
    },
    anchored: [...protectedPaths.anchored, ...guardsStartup ? startup.anchored : []],
    version: `${version} ${guardsStartup}`,
  };
}

function checkUsable({ protectedPaths, unseen }: Findings, root: string, checksItself?: boolean): void {
  if (protectedPaths.hidden.includes(root)) {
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
