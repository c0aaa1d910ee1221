import { basename, dirname, join } from "node:path";
import { defaultNameOf } from "../../catalog/describe.ts";
import { lookUp } from "../../catalog/look_up.ts";
import { isToolFile } from "../../catalog/tool.ts";
import { infoAt } from "../../core/files/disk.ts";
import { ConfigError } from "../../core/result.ts";
import type { GateParts } from "../../gate/gate.ts";
import { installation, isShipped } from "../../sandbox/installation.ts";
import { makePrivateFolder } from "../../state/private_file.ts";

/** Enables, disables or removes a tool, and says what was done. */
export async function manageTool(
  parts: GateParts,
  verb: "enable" | "disable" | "remove",
  name: string,
): Promise<string> {
  const { catalog, enabledTools, sandbox, home } = parts;
  const found = await catalog.find(name);
  const broken = verb === "remove" && !found && catalog.problems.find(({ file }) => defaultNameOf(file) === name);
  const { file } = broken ||
    (await lookUp(catalog, name, () => catalog.tools.map(({ manifest }) => manifest.name))).tool;
  if (verb !== "remove") {
    enabledTools.set(name, verb === "enable");
    return `${name} is ${verb}d, in every workspace.`;
  }
  if (found?.manifest.mounted) {
    throw new ConfigError(`${name} belongs to ${file} in the policy. Remove it there, or disable it.`);
  }
  if (isShipped(file, sandbox.install)) {
    throw new ConfigError(
      `${name} is among toolcrib's own tools, in ${dirname(file)}. "toolcrib disable ${name}" unlists it.`,
    );
  }
  const kept = join(home.state, "removed", `${Date.now()}-${basename(file)}`);
  makePrivateFolder(dirname(kept));
  Deno.copyFileSync(file, kept);
  Deno.removeSync(file);
  enabledTools.set(name, undefined);
  return `Removed ${file}. A copy is in ${kept}.`;
}

export { isToolFile };

/** How code outside the sandbox, which is editors and tests, reaches this toolcrib. */
export function authoringKit(): { deno: string; imports: Record<string, string>; shippedFolders: string[] } {
  const { deno, authorImports, toolFolders } = installation();
  return { deno, imports: authorImports, shippedFolders: toolFolders };
}

/** The tool file in `folder` that claims `name` by its own name. */
export function fileNamed(folder: string, name: string): string | undefined {
  return (infoAt(folder) ? [...Deno.readDirSync(folder)] : []).map((entry) => entry.name)
    .find((file) => isToolFile(file) && defaultNameOf(file).toLowerCase() === name.toLowerCase());
}
