import { decide, type Verdict } from "../../policy/decide.ts";
import { isStringList, type JsonObject } from "../../shared/json.ts";
import { type CallResult, ToolError } from "../../shared/result.ts";
import { placePath } from "../arguments.ts";
import type { Call } from "../call.ts";
import type { Serving } from "./serving.ts";

/** Tells a tool which files its caller could read unasked, and so what an error or a report may show of them. */
export function readable({ call, parts }: Serving, { paths }: JsonObject): Promise<CallResult> {
  if (!isStringList(paths)) throw new ToolError("ctx.files.readable takes a list of paths.", "INVALID_INPUT");
  const isVault = parts.sites.entries.some(({ workspace, isVault }) =>
    isVault && workspace.path === call.site.workspace.path
  );
  // Where a link leads is none of the business of a tool that has no workspace.
  const data = call.job.grants.access === "none" ? [] : paths.filter((path) => mayRead(call, path, isVault));
  return Promise.resolve({ success: true, data });
}

/** One of the tools that read a file must be approved for it, and no rule may keep either of them from it. */
export function mayRead(call: Call, path: string, isVault = false): boolean {
  const readers = isVault && /\.md$/i.test(path) ? ["read_file", "read_note"] : ["read_file"];
  try {
    const verdicts = readers.map((name) => ({ name, ...verdictOnReading(call, name, path) }));
    const isRestricted = verdicts.some(({ matched }) => matched.some(({ permission }) => permission !== "APPROVE"));
    const isOffered = (name: string) => call.caller.only?.includes(name) ?? true;
    return !isRestricted && verdicts.some(({ name, permission }) => permission === "APPROVE" && isOffered(name));
  } catch (error) {
    // The path is protected, or outside the workspace.
    if (error instanceof ToolError) return false;
    throw error;
  }
}

function verdictOnReading({ site, caller }: Call, name: string, path: string): Verdict {
  const { normal, real } = placePath(path, site);
  const subject = { name, classes: ["READ" as const], category: "read_only", alwaysAsk: false };
  return decide(site.policy, subject, { args: { path: normal }, paths: new Map([[normal, real]]) }, caller.feature);
}
