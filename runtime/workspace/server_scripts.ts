import { resolve } from "node:path";
import { withVariables } from "../catalog/mounted/variables.ts";
import { canonicalPath } from "../core/files/canonical_path.ts";
import { targetInfoAt } from "../core/files/disk.ts";
import { relativeTo } from "../core/files/relative_path.ts";
import { sandboxOf, type Server } from "../policy/policy.ts";
import { SCRIPT } from "../sandbox/servers/own_code.ts";

const PYTHON = /(^|\/)python[\d.]*$/;
const READS_PACKAGE_JSON = /(^|\/)(npm|pnpm|yarn|bun)$/;

/**
 * The files that the policy's stdio servers are started from, relative to the workspace at `root`. Whoever changes
 * one of them runs code as the user, or with a confined server's grants. `firstWorkspace` is where servers start.
 */
export function serverScripts(servers: Server[], firstWorkspace: string, root: string): string[] {
  const files = servers.filter(({ plugin }) => !plugin).flatMap((server) => filesOfServer(server, firstWorkspace));
  const places = files.flatMap((file) => [file, canonicalPath(file)]).map((file) => relativeTo(root, file));
  return [...new Set(places.filter((place): place is string => Boolean(place)))];
}

/** The absolute paths of the files that a server's command names or implies. */
export function filesOfServer(written: Server, firstWorkspace: string): string[] {
  const server = filledIn(written, firstWorkspace);
  if (server.transport !== "stdio") return [];
  const cwd = resolve(firstWorkspace, server.cwd ?? ".");
  const given = [server.command, ...server.args];
  // A word may be a whole command for `sh -c`, or an option with its value.
  const words = given.flatMap((word) => word.split(/[\s"'=;&|]+/)).filter(Boolean);
  // Another file that a confined server is given, such as a database, must stay writable to it.
  const mayRun = (path: string) => SCRIPT.test(path) || (!sandboxOf(server) && isFile(path));
  const named = [...given, ...words].map((word) => resolve(cwd, word)).filter(mayRun);
  return [...named, ...implied(words).map((name) => resolve(cwd, name))];
}

/** What a command runs without naming it as an existing file. */
function implied(words: string[]): string[] {
  const option = words.some((word) => PYTHON.test(word)) ? words.indexOf("-m") : -1;
  const module = option < 0 ? undefined : words.at(option + 1)?.replaceAll(".", "/");
  return [
    ...module ? [`${module}.py`, `${module}/__main__.py`, `${module}/__init__.py`] : [],
    ...words.some((word) => READS_PACKAGE_JSON.test(word)) ? ["package.json"] : [],
    ...words[0]?.includes("/") ? [words[0]] : [],
  ];
}

/** A server that lacks a variable cannot start, but the files that it names plainly still count. */
function filledIn(server: Server, workspace: string): Server {
  try {
    return withVariables(server, workspace);
  } catch {
    return server;
  }
}

function isFile(path: string): boolean {
  return targetInfoAt(path)?.isFile ?? false;
}
