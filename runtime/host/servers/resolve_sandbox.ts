import { resolve } from "node:path";
import { withVariables } from "../../catalog/mounted/variables.ts";
import type { ServerSandbox } from "../../core/manifest.ts";
import { ToolError } from "../../core/result.ts";
import { sandboxOf, type Server, type StdioServer } from "../../policy/policy.ts";
import { ownCodeOf } from "../../sandbox/servers/own_code.ts";
import { packagesFolder, type Pin, readPin } from "../../sandbox/servers/pins.ts";
import { packageRunOf, programOf } from "../../sandbox/servers/runners.ts";
import { isInside } from "../../sandbox/toolchain/readable_paths.ts";
import { userHome } from "../../state/home.ts";

/**
 * A server whose `sandbox` says what it really gets: absolute paths, its own code, and which update of its packages.
 * Prompts show that, and an approval ends when it changes.
 */
export function withResolvedSandbox(server: Server, workspace: string, state: string): Server {
  if (!sandboxOf(server)) return server;
  const filled = unlessFaulty(() => withVariables(server, workspace) as StdioServer);
  if (!filled) return server;
  const written = filled.sandbox!;
  const absolute = (path: string) => resolve(workspace, path.replace(/^~(?=\/|$)/, () => userHome() ?? "~"));
  const sandbox: ServerSandbox = { ...written, read: written.read.map(absolute), write: written.write.map(absolute) };

  const run = unlessFaulty(() => packageRunOf(filled.command, filled.args));
  const start = run ? { command: programOf(run), args: run.args } : filled;
  const granted = [...sandbox.workspace === "none" ? [] : [workspace], ...sandbox.read, ...sandbox.write];
  const code = ownCodeOf({ ...start, cwd: resolve(workspace, filled.cwd ?? ".") }, workspace)
    .filter((path) => !granted.some((folder) => isInside(path, folder)));
  return { ...server, sandbox: { ...sandbox, code, updates: pinOf(server, workspace, state)?.updates ?? 0 } };
}

/** `undefined` if the server is started from no package, or its packages have not been fetched. */
export function pinOf(server: Server, workspace: string, state: string): Pin | undefined {
  return unlessFaulty(() => {
    const { command, args, env } = withVariables(server, workspace) as StdioServer;
    const run = packageRunOf(command, args);
    return run && readPin(packagesFolder(state, run, env));
  });
}

/** A fault in an entry is reported when its server starts. */
function unlessFaulty<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch (error) {
    if (!(error instanceof ToolError)) throw error;
  }
}
