import { basename, sep } from "node:path";
import { isSecretName } from "../../audit/secret_shapes.ts";
import { own } from "../../core/json.ts";
import { ToolError } from "../../core/result.ts";
import type { Server } from "../../policy/policy.ts";
import { placeholderOf } from "../../sandbox/secret_values.ts";
import { userHome } from "../../state/home.ts";

/** `${NAME}`, `${env:NAME}` and `${NAME:-fallback}`, as MCP clients write them. */
const VARIABLE = /\$\{(?:env:)?([A-Za-z_]\w*)(?::-([^}]*))?\}/g;

const CLIENTS_OWN = /\$\{(input|command|config|file):(?!-)[^}"]*\}/;

/** The variables that editors fill in themselves. */
function editorVariables(workspace: string | undefined): Record<string, string | undefined> {
  return {
    workspaceFolder: workspace,
    workspaceRoot: workspace,
    CLAUDE_PROJECT_DIR: workspace,
    workspaceFolderBasename: workspace && basename(workspace),
    userHome: userHome(),
    pathSeparator: sep,
  };
}

/** A host-bound secret gives its placeholder. Throws if another variable is not set. */
export function withVariables<Entry extends Server>(server: Entry, workspace?: string): Entry {
  const [foreign] = CLIENTS_OWN.exec(JSON.stringify(server)) ?? [];
  if (foreign) {
    const advice = 'Write ${NAME} in its place and set that variable, or use "toolcrib import".';
    throw new ToolError(`The server ${server.name} has ${foreign}, which only its client fills in. ${advice}`);
  }
  const fill = (text: string) =>
    text.replace(VARIABLE, (_, name: string, fallback?: string) => {
      if (server.sandbox?.secrets?.some(({ env }) => env === name)) return placeholderOf(name);
      const value = Deno.env.get(name) || (fallback ?? own(editorVariables(workspace), name));
      if (value === undefined) {
        throw new ToolError(`The server ${server.name} needs the variable ${name}, which is not set.`);
      }
      return value;
    });
  return JSON.parse(JSON.stringify(server), (_key, value) => typeof value === "string" ? fill(value) : value);
}

/**
 * The variables in a server's `env`, `headers` and client secret, and those in its `args` or `url` that are named like a
 * secret. Their values are kept out of results and the log.
 */
export function secretNamesOf(server: Server): string[] {
  const texts = Object.values(server.transport === "stdio" ? server.env : server.headers);
  if (server.transport !== "stdio" && server.oauth?.clientSecret) texts.push(server.oauth.clientSecret);
  const namesIn = (text: string) => Array.from(text.matchAll(VARIABLE), ([, name]) => name);
  const others = server.transport === "stdio" ? server.args : [server.url];
  const names = [...texts.flatMap(namesIn), ...others.flatMap(namesIn).filter(isSecretName)];
  names.push(...server.sandbox?.secrets?.map(({ env }) => env) ?? []);
  return names.filter((name) => !/^(HOME|PATH|USER)$/.test(name));
}
