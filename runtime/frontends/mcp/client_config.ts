import { basename, resolve } from "node:path";
import { ownCommand } from "../../approvals/invocation.ts";
import { own } from "../../core/json.ts";
import { type HostOptions, namedPolicyOf } from "../../host/options.ts";
import { pathFolders, pathForClient } from "../../sandbox/programs.ts";

/** The command that starts a server with these options from any folder. The paths in them must be absolute. */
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
  const home = Deno.env.get("TOOLCRIB_HOME");
  const ambientPolicy = namedPolicyOf({});
  const path = pathForClient(pathFolders(undefined).outside);
  if (path) env.PATH = path;
  if (home) env.TOOLCRIB_HOME = resolve(home);
  if (typeof ambientPolicy === "string") env.TOOLCRIB_POLICY = ambientPolicy;
  return { command, args, ...Object.keys(env).length > 0 && { env } };
}

function workspaceValues(workspace: string | Record<string, string>): [path: string, value: string][] {
  if (typeof workspace === "string") return [[workspace, workspace]];
  return Object.entries(workspace).map(([name, path]) => {
    // NAME=DIR cannot express a name that holds `=`. If the name is the folder's own, the server derives it again.
    const omitName = name === basename(path) && !/^[^=\\]+$/.test(name);
    return [path, omitName ? path : `${name}=${path}`];
  });
}

function option(name: string, value: HostOptions["policy"]): string[] {
  if (typeof value !== "string") return [];
  return value.startsWith("-") ? [`--${name}=${value}`] : [`--${name}`, value];
}

/** How a client starts a server. */
export interface ServerEntry {
  command: string;
  args: string[];
  env?: Record<string, string>;
}

export interface ClientFormat {
  /** Where the user must put the configuration, in words. */
  place: string;
  /** Matches text that the client would expand as a variable, even inside a path. */
  variable?: RegExp;
  render(server: ServerEntry): string;
}

const BRACED = /\$\{[^}]*\}/;

export const CLIENTS: Record<string, ClientFormat> = {
  "claude-desktop": {
    place: claudeDesktopFile(),
    render: json("mcpServers"),
  },
  "claude-code": {
    place: ".mcp.json in the project",
    variable: BRACED,
    render: json("mcpServers", { type: "stdio" }),
  },
  cursor: {
    place: ".cursor/mcp.json in the project, or ~/.cursor/mcp.json",
    variable: BRACED,
    render: json("mcpServers"),
  },
  vscode: {
    place: ".vscode/mcp.json in the project",
    variable: BRACED,
    render: json("servers", { type: "stdio" }),
  },
  codex: { place: "~/.codex/config.toml, or .codex/config.toml in a trusted project", render: toml },
  gemini: {
    place: ".gemini/settings.json in the project, or ~/.gemini/settings.json",
    variable: /\$(\w+|\{[^}]*\})/,
    render: json("mcpServers"),
  },
};

const ALIASES: Record<string, string> = { visualstudiocode: "vscode", openaicodex: "codex" };

/** The client that `written` names, whatever its case and separators, and with or without "CLI". */
export function clientNamed(written: string): ClientFormat | undefined {
  const squeeze = (name: string) => name.toLowerCase().replace(/[\s_-]/g, "").replace(/cli$/, "");
  const wanted = own(ALIASES, squeeze(written)) ?? squeeze(written);
  return Object.entries(CLIENTS).find(([name]) => squeeze(name) === wanted)?.[1];
}

function claudeDesktopFile(): string {
  if (Deno.build.os === "darwin") return "~/Library/Application Support/Claude/claude_desktop_config.json";
  if (Deno.build.os === "windows") return "%APPDATA%\\Claude\\claude_desktop_config.json";
  return "claude_desktop_config.json (Settings > Developer > Edit Config)";
}

function json(key: string, fields: Record<string, string> = {}): ClientFormat["render"] {
  return (server) => escapeControls(JSON.stringify({ [key]: { toolcrib: { ...fields, ...server } } }, null, 2));
}

function toml({ command, args, env }: ServerEntry): string {
  // Every escape that JSON writes means the same in a TOML basic string.
  const quote = (text: string) => escapeControls(JSON.stringify(text));
  const variables = Object.entries(env ?? {}).map(([name, value]) => `${name} = ${quote(value)}`);
  return [
    "[mcp_servers.toolcrib]",
    `command = ${quote(command)}`,
    `args = [${args.map(quote).join(", ")}]`,
    ...env ? [`env = { ${variables.join(", ")} }`] : [],
  ].join("\n");
}

/** Escapes DEL and the C1 controls. JSON leaves them alone, but TOML forbids DEL and terminals act on the rest. */
function escapeControls(text: string): string {
  return text.replace(/[\x7f-\x9f]/g, (control) => `\\u00${control.charCodeAt(0).toString(16)}`);
}
