import { basename, resolve } from "node:path";
import { ownCommand } from "../../approvals/invocation.ts";
import { type HostOptions, namedPolicyOf } from "../../host/options.ts";
import type { ServerEntry } from "./client_config_formats.ts";

/** What starts a server with these options from any folder. Workspaces and tool folders must already be absolute. */
export function serverEntry(
  { workspace = Deno.cwd(), vaults = [], tools = [], policy, feature, skills = [] }: HostOptions,
  { compact = false } = {},
): ServerEntry {
  const [command, ...leading] = ownCommand();
  const args = [
    ...leading,
    "mcp",
    ...workspaceValues(workspace).flatMap(([path, value]) =>
      option(vaults.includes(path) ? "vault" : "workspace", value)
    ),
    ...tools.flatMap((folder) => option("tools", folder)),
    ...option("policy", policy && namedPolicyOf({ policy })),
    ...option("feature", feature),
    ...skills.flatMap((skill) => option("skill", skill)),
    ...compact ? ["--compact"] : [],
  ];
  // A client does not pass on the environment of the user's shell.
  const env: Record<string, string> = {};
  const [home, ambientPolicy] = [Deno.env.get("TOOLCRIB_HOME"), namedPolicyOf({})];
  if (home) env.TOOLCRIB_HOME = resolve(home);
  if (typeof ambientPolicy === "string") env.TOOLCRIB_POLICY = ambientPolicy;
  return { command, args, ...Object.keys(env).length > 0 && { env } };
}

function workspaceValues(workspace: string | Record<string, string>): [path: string, value: string][] {
  if (typeof workspace === "string") return [[workspace, workspace]];
  // A name taken from a folder may hold `=`, which NAME=DIR cannot say. Left out, it is taken from the folder again.
  return Object.entries(workspace).map((
    [name, path],
  ) => [path, name === basename(path) && !/^[^=\\]+$/.test(name) ? path : `${name}=${path}`]);
}

function option(name: string, value: HostOptions["policy"]): string[] {
  if (typeof value !== "string") return [];
  return value.startsWith("-") ? [`--${name}=${value}`] : [`--${name}`, value];
}
