import { join, resolve } from "node:path";
import { userHome } from "../../state/home.ts";

/** The absolute form of a path that a person wrote. No shell expands a `~` in the REPL or an MCP client's settings. */
export function userPath(path: string): string {
  const home = userHome();
  return resolve(home && /^~($|[/\\])/.test(path) ? join(home, path.slice(1)) : path);
}
