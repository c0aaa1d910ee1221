import { basename, dirname, join } from "node:path";
import { defaultNameOf } from "../catalog/describe.ts";
import { isShipped } from "../sandbox/installation.ts";
import { ConfigError } from "../shared/config_error.ts";
import { makePrivateFolder } from "../shared/private_file.ts";
import type { GateParts } from "./gate.ts";
import { lookUp } from "./look_up.ts";

/** Enables, disables or removes a tool, and says what was done. */
export async function manageTool(
  parts: GateParts,
  verb: "enable" | "disable" | "remove",
  name: string,
): Promise<string> {
  const { catalog, switches, sandbox, home } = parts;
  const found = await catalog.find(name);
  const broken = verb === "remove" && !found && catalog.problems.find(({ file }) => defaultNameOf(file) === name);
  const { file } = broken ||
    (await lookUp(catalog, name, () => catalog.tools.map(({ manifest }) => manifest.name))).tool;
  if (verb !== "remove") {
    switches.set(name, verb === "enable");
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
  switches.set(name, undefined);
  return `Removed ${file}. A copy is in ${kept}.`;
}
