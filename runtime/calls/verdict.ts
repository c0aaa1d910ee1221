import { isStringList, type JsonObject } from "../core/json.ts";
import { type CallResult, ToolError } from "../core/result.ts";
import type { GateParts } from "../gate/gate.ts";
import { decide, type Verdict } from "../policy/decide.ts";
import type { Permission } from "../policy/policy.ts";
import { placePath } from "./arguments.ts";
import type { Call } from "./call.ts";
import type { RunningCall } from "./services.ts";

/** Tells a tool which files its caller could read unasked, and so what an error or a report may show of them. */
export function readable({ call, parts }: RunningCall, { paths }: JsonObject): Promise<CallResult> {
  if (!isStringList(paths)) throw new ToolError("ctx.files.readable takes a list of paths.", "INVALID_INPUT");
  // Where a link leads is none of the business of a tool that has no workspace.
  const asked = call.spec.grants.access === "none" ? [] : paths;
  const data = asked.filter((path) => permissionToRead(parts, call, path) === "APPROVE");
  return Promise.resolve({ success: true, data });
}

/**
 * What the policy says to this caller reading a file: the mildest verdict among the tools that read it, unless a rule
 * restricts one of them.
 */
export function permissionToRead({ workspaces }: GateParts, call: Call, path: string): Permission {
  const isInVault = workspaces.entries.some(({ workspace, isVault }) =>
    isVault && workspace.path === call.context.workspace.path
  );
  const readers = (isInVault && /\.md$/i.test(path) ? ["read_file", "read_note"] : ["read_file"])
    .filter((name) => call.caller.only?.includes(name) ?? true);
  try {
    const verdicts = readers.map((name) => verdictOnReading(call, name, path));
    const byRules = verdicts.flatMap(({ matched }) => matched.map(({ permission }) => permission));
    const byTools = verdicts.map(({ permission }) => permission);
    if (byRules.includes("DENY") || byTools.every((permission) => permission === "DENY")) return "DENY";
    return byTools.includes("APPROVE") && !byRules.includes("ASK_USER") ? "APPROVE" : "ASK_USER";
  } catch (error) {
    // The path is protected, or outside the workspace.
    if (error instanceof ToolError) return "DENY";
    throw error;
  }
}

function verdictOnReading({ context, caller }: Call, name: string, path: string): Verdict {
  const { normal, real } = placePath(path, context);
  const subject = { name, classes: ["READ" as const], category: "read_only", alwaysAsk: false };
  return decide(context.policy, subject, { args: { path: normal }, paths: new Map([[normal, real]]) }, caller.feature);
}
