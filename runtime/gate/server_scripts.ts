import { isAbsolute, resolve } from "node:path";
import { withVariables } from "../catalog/mounted/variables.ts";
import type { Server } from "../policy/policy.ts";
import { targetInfoAt } from "../shared/files/disk.ts";
import { realPlaceOf } from "../shared/files/real_place.ts";
import { relativeTo } from "../shared/files/relative_path.ts";

const SCRIPT = /\.([cm]?[jt]s|py|rb|php|pl|lua|(ba|z)?sh|ps1|jar|go)$/i;
const READS_PACKAGE_JSON = /(^|\/)(npm|pnpm|yarn|bun)$/;

/**
 * The files that the policy's stdio servers are started from, relative to the workspace at `root`. A server runs with
 * no sandbox, so whoever changes one of them runs code as the user. `firstWorkspace` is where servers start.
 */
export function serverScripts(servers: Server[], firstWorkspace: string, root: string): string[] {
  const files = servers.filter(({ plugin }) => !plugin).map(filledIn).flatMap((server) => {
    if (server.transport !== "stdio") return [];
    const cwd = resolve(firstWorkspace, server.cwd ?? ".");
    const given = [server.command, ...server.args];
    // A word may be a whole command for `sh -c`, or an option with its value.
    const words = [...new Set([...given, ...given.flatMap((word) => word.split(/[\s"'=;&|]+/))])].filter(Boolean);
    const named = words.map((word) => resolve(cwd, word)).filter((path) => SCRIPT.test(path) || isFile(path));
    return [...named, ...implied(given).map((name) => resolve(cwd, name))];
  });
  const places = files.flatMap((file) => [file, realPlaceOf(file)]).map((file) => relativeTo(root, file));
  return [...new Set(places.filter((place): place is string => Boolean(place)))];
}

/** What a command runs without naming it as a file. */
function implied([command, ...args]: string[]): string[] {
  const module = /python[\d.]*$/.test(command) || args.includes("python") ? args[args.indexOf("-m") + 1] : undefined;
  const path = module && args.includes("-m") ? module.replaceAll(".", "/") : undefined;
  return [
    ...path ? [`${path}.py`, `${path}/__main__.py`, `${path}/__init__.py`] : [],
    ...READS_PACKAGE_JSON.test(command) ? ["package.json"] : [],
    ...!isAbsolute(command) && command.includes("/") ? [command] : [],
  ];
}

/** A server that lacks a variable cannot start, but the files that it names plainly still count. */
function filledIn(server: Server): Server {
  try {
    return withVariables(server);
  } catch {
    return server;
  }
}

function isFile(path: string): boolean {
  return targetInfoAt(path)?.isFile ?? false;
}
