import type { Classification, Manifest } from "../core/manifest.ts";
import { ToolError } from "../core/result.ts";
import { didYouMean } from "../core/wording.ts";
import type { Subject } from "../policy/policy.ts";
import type { Catalog } from "./catalog.ts";
import { defaultNameOf } from "./describe.ts";
import type { Tool } from "./tool.ts";

/**
 * The named tool as it is on disk now, and the policy's view of it. `listed` gives the names that an error may suggest.
 */
export async function lookUp(
  catalog: Catalog,
  name: unknown,
  listed: () => string[],
): Promise<{ tool: Tool; subject: Subject }> {
  if (typeof name !== "string") throw new ToolError(`A tool's name is a string, not ${typeof name}.`, "UNKNOWN_TOOL");
  const tool = await catalog.find(name) ?? miss(catalog, name, listed());
  // `subjectIn` needs every tool that this one can reach to have been described.
  const called = new Set(tool.manifest.permissions.call);
  for (const other of called) {
    for (const next of (await catalog.find(other))?.manifest.permissions.call ?? []) called.add(next);
  }
  return { tool, subject: subjectIn(catalog, tool) };
}

export function subjectIn(catalog: Catalog, { manifest }: Tool): Subject {
  return subjectOf(manifest, (name) => catalog.get(name)?.manifest);
}

function miss(catalog: Catalog, name: string, listed: string[]): never {
  const quoted = JSON.stringify(name.slice(0, 100));
  const { problems, locks } = catalog;
  const broken = locks?.whyMissing(name, problems) ?? problems.find(({ file }) => defaultNameOf(file) === name);
  if (broken) {
    throw new ToolError(
      `The tool ${quoted} could not be loaded from ${broken.file}. ${broken.message}`,
      "UNKNOWN_TOOL",
    );
  }
  const hint = didYouMean(name, listed) || " List the tools to see which there are.";
  const faults = locks?.problems.map(({ file, message }) => ` ${file} cannot be used. ${message}`).join("");
  throw new ToolError(`There is no tool named ${quoted}.${faults || hint}`, "UNKNOWN_TOOL");
}

/** A tool as the policy sees it. `find` gives the tools that it may call. */
function subjectOf(manifest: Manifest, find: (name: string) => Manifest | undefined): Subject {
  const classes = new Set<Classification>();
  const reached = new Set([manifest]);
  for (const { classification, permissions: { run = [], workspace, call = [] }, mounted } of reached) {
    classes.add(classification);
    for (const enforced of mounted?.classes ?? []) classes.add(enforced);
    if (run.length > 0) classes.add("DESTRUCTIVE").add("EXTERNAL");
    if (workspace) classes.add(workspace === "read" ? "READ" : "WRITE");
    for (const called of call.map(find)) if (called) reached.add(called);
  }
  const { name, category, alwaysAsk } = manifest;
  return { name, classes: [...classes], category, alwaysAsk };
}
