import { bypassesFlags, type Classification, type Manifest, reliesOnWall } from "../core/manifest.ts";
import { ToolError } from "../core/result.ts";
import { didYouMean } from "../core/wording.ts";
import { type Subject, withUnenforcedClass } from "../policy/policy.ts";
import { usesPowerShell } from "../sandbox/toolchain/windows_shell.ts";
import type { Catalog } from "./catalog.ts";
import { defaultNameOf } from "./describe.ts";
import type { Tool } from "./tool.ts";

/** The named tool as it is on disk now. `listed` gives the names that an error may suggest. */
export async function lookUp(catalog: Catalog, name: unknown, listed: () => string[]): Promise<Tool> {
  if (typeof name !== "string") throw new ToolError(`A tool's name is a string, not ${typeof name}.`, "UNKNOWN_TOOL");
  const tool = await catalog.find(name) ?? miss(catalog, name, listed());
  // `subjectIn` needs every tool that this one can reach to have been described.
  const called = new Set(tool.manifest.permissions.call);
  for (const other of called) {
    for (const next of (await catalog.find(other))?.manifest.permissions.call ?? []) called.add(next);
  }
  return tool;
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

/** A tool's manifest, and those of all the tools that it can reach through `ctx.call`. */
export function reachedBy(catalog: Catalog, { manifest }: Tool): Manifest[] {
  const reached = new Set([manifest]);
  for (const { permissions: { call = [] } } of reached) {
    for (const called of call.map((name) => catalog.get(name))) if (called) reached.add(called.manifest);
  }
  return [...reached];
}

/** A tool as the policy sees it. `whyUnenforced` is asked about each tool whose class only a wall can enforce. */
export function subjectIn(
  catalog: Catalog,
  tool: Tool,
  whyUnenforced: (manifest: Manifest) => string | undefined,
): Subject {
  const classes = new Set<Classification>();
  let unenforced: string | undefined;
  for (const manifest of reachedBy(catalog, tool)) {
    const { classification, permissions, mounted } = manifest;
    classes.add(classification);
    for (const enforced of mounted?.classes ?? []) classes.add(enforced);
    if (reliesOnWall(manifest)) unenforced ??= whyUnenforced(manifest);
    else if (bypassesFlags(permissions)) classes.add("DESTRUCTIVE").add("EXTERNAL");
    if (permissions.workspace) classes.add(permissions.workspace === "read" ? "READ" : "WRITE");
  }
  const { name, category, alwaysAsk } = tool.manifest;
  const subject: Subject = { name, classes: [...classes], category, alwaysAsk };
  if (usesPowerShell() && reachedBy(catalog, tool).some(mayRunCommands)) subject.usesPowerShell = true;
  return unenforced === undefined ? subject : withUnenforcedClass(subject, unenforced);
}

function mayRunCommands({ permissions }: Manifest): boolean {
  return permissions.run?.includes("sh") ?? false;
}
