import { basename, resolve } from "node:path";
import { ownCommand, powerShellLine, shellWord } from "../../approvals/invocation.ts";
import { own } from "../../core/json.ts";
import { PLATFORM } from "../../core/platform.ts";
import { printableLine } from "../../core/printable.ts";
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
  /** The words of the client's own command that adds the entry. */
  add?(server: ServerEntry): string[];
  /** What that command cannot do. */
  afterAdding?: string;
}

const BRACED = /\$\{[^}]*\}/;

/** Without `required`, Codex starts its turn before the tools are there. It ignores progress, and a build takes long. */
const CODEX_SETTINGS = ["required = true", "tool_timeout_sec = 1800"];

export const CLIENTS: Record<string, ClientFormat> = {
  "claude-desktop": {
    place: claudeDesktopFile(),
    render: json("mcpServers"),
  },
  "claude-code": {
    place: ".mcp.json in the project",
    variable: BRACED,
    render: json("mcpServers", { type: "stdio" }),
    add: (server) => ["claude", "mcp", "add", "--scope", "project", "toolcrib", ...envAndCommand(server)],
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
    add: (server) => ["code", "--add-mcp", JSON.stringify({ name: "toolcrib", ...server })],
    afterAdding: "That command adds it to your user profile, so it is offered in every project.",
  },
  codex: {
    place: "~/.codex/config.toml, or .codex/config.toml in a trusted project",
    render: toml,
    add: (server) => ["codex", "mcp", "add", "toolcrib", ...envAndCommand(server)],
    afterAdding: `Then put these lines under [mcp_servers.toolcrib] in ~/.codex/config.toml: ${
      CODEX_SETTINGS.join(" and ")
    }.`,
  },
  gemini: {
    place: ".gemini/settings.json in the project, or ~/.gemini/settings.json",
    variable: /\$(\w+|\{[^}]*\})/,
    render: json("mcpServers"),
    add: ({ command, args, env }) => ["gemini", "mcp", "add", "toolcrib", command, ...envOptions(env), "--", ...args],
  },
  opencode: {
    place: "opencode.json in the project, or ~/.config/opencode/opencode.json",
    variable: /\{(env|file):[^}]*\}/,
    render: ({ command, args, env }) =>
      jsonText({ mcp: { toolcrib: { type: "local", command: [command, ...args], environment: env } } }),
    add: (server) => ["opencode", "mcp", "add", "toolcrib", ...envAndCommand(server)],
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
  if (PLATFORM === "darwin") return "~/Library/Application Support/Claude/claude_desktop_config.json";
  if (PLATFORM === "windows") return "%APPDATA%\\Claude\\claude_desktop_config.json";
  return "claude_desktop_config.json (Settings > Developer > Edit Config)";
}

function json(key: string, fields: Record<string, string> = {}): ClientFormat["render"] {
  return (server) => jsonText({ [key]: { toolcrib: { ...fields, ...server } } });
}

function jsonText(value: unknown): string {
  return escapeControls(JSON.stringify(value, null, 2));
}

function envAndCommand({ command, args, env }: ServerEntry): string[] {
  return [...envOptions(env), "--", command, ...args];
}

function envOptions(env: ServerEntry["env"] = {}): string[] {
  return Object.entries(env).flatMap(([name, value]) => ["--env", `${name}=${value}`]);
}

/** No quoting gets these whole through Windows PowerShell 5 and the `.cmd` file of a client. */
const LOST_ON_WINDOWS = /["%&<>^|]|\s.*\\$/;

/**
 * The client's own command, for a POSIX shell or for PowerShell. There is none if a path holds what a terminal would not
 * show, or what would not reach the client as it is.
 */
export function addCommand(client: ClientFormat, server: ServerEntry, platform = PLATFORM): string | undefined {
  const words = client.add?.(server);
  if (!words || words.some((word) => printableLine(word) !== word)) return undefined;
  if (platform !== "windows") return words.map(shellWord).join(" ");
  return words.some((word) => LOST_ON_WINDOWS.test(word)) ? undefined : powerShellLine(words);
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
    ...CODEX_SETTINGS,
    "# Codex asks before a destructive tool, and then toolcrib does. To leave it to toolcrib:",
    '# default_tools_approval_mode = "approve"',
  ].join("\n");
}

/** Escapes DEL and the C1 controls. JSON leaves them alone, but TOML forbids DEL and terminals act on the rest. */
function escapeControls(text: string): string {
  return text.replace(/[\x7f-\x9f]/g, (control) => `\\u00${control.charCodeAt(0).toString(16)}`);
}
