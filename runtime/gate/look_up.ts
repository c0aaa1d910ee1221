import type { Catalog } from "../catalog/catalog.ts";
import { defaultNameOf } from "../catalog/describe.ts";
import type { Tool } from "../catalog/tool.ts";
import type { Subject } from "../policy/policy.ts";
import { ToolError } from "../shared/result.ts";
import { didYouMean } from "../shared/suggest.ts";
import { subjectOf } from "./subject.ts";

/** The tool of that name as it is on disk now, and what it draws on. `listed` gives the names that a miss may suggest. */
export async function lookUp(
  catalog: Catalog,
  name: unknown,
  listed: () => string[],
): Promise<{ tool: Tool; subject: Subject }> {
  if (typeof name !== "string") throw new ToolError(`A tool's name is a string, not ${typeof name}.`, "UNKNOWN_TOOL");
  const tool = await catalog.find(name) ?? miss(catalog, name, listed());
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
  const broken = catalog.problems.find(({ file }) => defaultNameOf(file) === name);
  if (broken) {
    throw new ToolError(
      `The tool ${quoted} could not be loaded from ${broken.file}. ${broken.message}`,
      "UNKNOWN_TOOL",
    );
  }
  const hint = didYouMean(name, listed) || " List the tools to see which there are.";
  throw new ToolError(`There is no tool named ${quoted}.${hint}`, "UNKNOWN_TOOL");
}
