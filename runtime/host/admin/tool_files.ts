// What the commands that create, switch and remove a user's tool files need from the host.
import { basename, dirname, join } from "node:path";
import type { Catalog } from "../../catalog/catalog.ts";
import { defaultNameOf } from "../../catalog/describe.ts";
import type { EnabledTools } from "../../catalog/enabled_tools.ts";
import { lookUp } from "../../catalog/look_up.ts";
import { isToolFile, LOCK_NAME, type Tool } from "../../catalog/tool.ts";
import { infoAt } from "../../core/files/disk.ts";
import { ConfigError } from "../../core/result.ts";
import { didYouMean } from "../../core/wording.ts";
import { installation, isShipped } from "../../sandbox/installation.ts";
import type { HomeFolders } from "../../state/home.ts";
import { makePrivateFolder } from "../../state/private_file.ts";

/** Says what was done. */
export async function setEnabled(
  catalog: Catalog,
  enabledTools: EnabledTools,
  name: string,
  isOn: boolean,
): Promise<string> {
  await existingTool(catalog, name);
  enabledTools.set(name, isOn);
  return `${name} is ${isOn ? "enabled" : "disabled"}, in every workspace.`;
}

/** Deletes one of the user's own tool files, even a broken one, and keeps a copy. Says what was done. */
export async function removeTool(
  catalog: Catalog,
  enabledTools: EnabledTools,
  home: HomeFolders,
  name: string,
): Promise<string> {
  const found = await catalog.find(name);
  const isOwn = ({ file }: { file: string }) => !catalog.locks?.pinOf(file)?.source && basename(file) !== LOCK_NAME;
  const broken = catalog.problems.filter(isOwn).find(({ file }) => defaultNameOf(file) === name);
  if (found ? !isOwn(found) : !broken) {
    const sources = catalog.locks?.sources ?? [];
    const owner = sources.find(({ tools }) => Object.hasOwn(tools, name));
    if (owner) return await (await import("../sharing/remove.ts")).removeAdded(owner, home, name);
    if (sources.some((source) => source.name === name)) return await removeSource(catalog, home, name);
  }
  const { file } = found ?? broken ?? await existingTool(catalog, name);
  if (found?.manifest.mounted) {
    throw new ConfigError(`${name} belongs to ${file} in the policy. Remove it there, or disable it.`);
  }
  if (isShipped(file)) {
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

/** A workspace's source goes before one of the user's own that has the same name. Says what was done. */
export async function removeSource({ locks }: Catalog, home: HomeFolders, name: string): Promise<string> {
  await locks?.refresh();
  const { sources = [], problems = [] } = locks ?? {};
  const source = sources.findLast((one) => one.name === name);
  if (source) return await (await import("../sharing/remove.ts")).removeAdded(source, home);
  const faults = problems.map(({ file, message }) => ` ${file} cannot be used. ${message}`).join("");
  const hint = faults || didYouMean(name, sources.map((one) => one.name));
  throw new ConfigError(`No lock file in force has a source ${JSON.stringify(name)}.${hint}`);
}

/** Throws `UNKNOWN_TOOL`, and then may suggest a tool that is disabled or denied. */
async function existingTool(catalog: Catalog, name: string): Promise<Tool> {
  const tool = await lookUp(catalog, name, () => catalog.tools.map(({ manifest }) => manifest.name));
  return tool;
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
