// A startup file makes another program run a command: an editor's task, an agent's hook, an MCP server's entry. That
// command runs outside every sandbox, so a person must approve a change to such a file. See also docs/security.md.
import { fold } from "../glob.ts";
import { ancestorsOf } from "./relative_path.ts";

const inFolder = (folder: string, ...names: string[]) => names.map((name) => `${folder}/${name}`);

/** These match at any depth, since any folder can be opened as a project. A folder includes all that is in it. */
export const STARTUP_PATHS = [
  ".mcp.json",
  ".claude.json",
  ...inFolder(".claude", "settings.json", "settings.local.json", "hooks", "agents", "commands", "skills"),
  ...inFolder(".codex", "config.toml", "hooks.json", "rules"),
  ...inFolder(".cursor", "mcp.json", "hooks.json", "hooks", "environment.json", "cli.json"),
  ...inFolder(".gemini", "settings.json", "commands", "extensions", "hooks"),
  ...inFolder(".opencode", "opencode.json", "opencode.jsonc", "plugin", "plugins", "tool", "tools"),
  "opencode.json",
  "opencode.jsonc",
  ...inFolder(".vscode", "mcp.json", "tasks.json", "launch.json", "settings.json"),
  ...inFolder(".zed", "settings.json", "tasks.json", "debug.json"),
  ...inFolder(".idea", "workspace.xml", "runConfigurations", "watcherTasks.xml"),
  ...inFolder(".kiro", "settings/mcp.json", "hooks"),
  ".amazonq/mcp.json",
  ".continue/mcpServers",
  ".github/hooks",
  ".roo/mcp.json",
  ".windsurf/hooks.json",
  ".aider.conf.yml",
  ".devcontainer.json",
  ".devcontainer",
  "claude_desktop_config.json",
  // Git runs these as hooks, once their manager is installed.
  ".husky",
  ".githooks",
  ".pre-commit-config.yaml",
  ...["lefthook", ".lefthook", "lefthook-local", ".lefthook-local"].flatMap((name) => [`${name}.yml`, `${name}.yaml`]),
  ".lefthook",
];

const alternatives = STARTUP_PATHS.map(fold).join("|").replaceAll(".", "\\.");
const STARTUP_FILE = new RegExp(`(?:(?:^|/)(?:${alternatives})|\\.code-workspace)(?:/|$)`);

/** Whether a link at `path` would decide what a startup file holds, as `.vscode` would. `path` is folded. */
export function leadsToStartupPaths(path: string): boolean {
  return STARTUP_PATHS.flatMap(ancestorsOf).some((folder) => `/${path}`.endsWith(`/${folder}`));
}

/** `path` must have been through `foldPath`. */
export function isStartupPath(path: string): boolean {
  return STARTUP_FILE.test(path);
}
