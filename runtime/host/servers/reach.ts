// The files that a confined server can reach, and what is protected among them. A folder outside the workspaces is
// scanned as a workspace is.
import { join, resolve } from "node:path";
import { canonicalPath } from "../../core/files/canonical_path.ts";
import { leadsToFolder, realPathOf } from "../../core/files/disk.ts";
import { outermost } from "../../core/files/relative_path.ts";
import { expandBraces, fold } from "../../core/glob.ts";
import { ToolError } from "../../core/result.ts";
import { deniedChanges } from "../../policy/decide.ts";
import type { Policy, Server, StdioServer, Subject } from "../../policy/policy.ts";
import { NO_PROTECTED_PATHS, type ProtectedPaths } from "../../sandbox/confinement.ts";
import { classesOfSandbox, type Grants, NO_GRANTS } from "../../sandbox/grants.ts";
import { GitSession } from "../../sandbox/git_session.ts";
import { type Guard, guardPaths } from "../../sandbox/guard_paths.ts";
import { companionsOf } from "../../sandbox/servers/own_code.ts";
import type { Surroundings } from "../../sandbox/servers/walled_program.ts";
import { isInside } from "../../sandbox/toolchain/readable_paths.ts";
import type { HomeFolders } from "../../state/home.ts";
import { WorkspaceContext } from "../../workspace/context.ts";
import { overlap, realGrant } from "../../workspace/opened_folders.ts";
import { protectedPathsOf } from "../../workspace/protected_paths.ts";
import type { WorkspaceRegistry } from "../../workspace/registry.ts";
import { serverScripts } from "../../workspace/server_scripts.ts";
import { isAccessible } from "../../workspace/workspace.ts";

export interface Reach {
  /** As the entry names them. The rest are real paths. */
  named: string[];
  read: string[];
  write: string[];
  folders: ScannedFolder[];
}

interface ScannedFolder {
  context: WorkspaceContext;
  paths: ProtectedPaths;
}

/** Throws if a path of the entry cannot be granted. */
export async function reachOf(server: StdioServer, workspaces: WorkspaceRegistry, home: HomeFolders): Promise<Reach> {
  const sandbox = server.sandbox!;
  const first = await workspaces.current(workspaces.all[0].name);
  const root = first.workspace.path;
  const changeable = [...workspaces.all.map(({ path }) => path), ...sandbox.write];
  const real = (paths: string[]) => paths.map((path) => realGrant("Its sandbox", path, changeable));
  const write = [...sandbox.workspace === "write" ? [root] : [], ...real(sandbox.write)];
  const code = (sandbox.code ?? []).flatMap((path) => [path, ...companionsOf(path)]);
  const granted = [...sandbox.workspace === "read" ? [root] : [], ...real(sandbox.read)];
  const read = [...granted, ...code.filter((path) => realPathOf(path) === path)];

  refuseIfProtected(granted, write, first.externalPaths);
  // A wall opens what it is given even beneath a hidden folder, as it must for the server's home.
  const cwd = server.cwd === undefined ? [] : [canonicalPath(resolve(root, server.cwd))];
  const closed = [...read, ...cwd].find((path) => first.externalPaths.hidden.some((one) => isInside(path, one)));
  if (closed) throw new ToolError(`It would be started from ${closed}, which is protected.`, "NOT_PERMITTED");

  const all = [...read, ...write];
  const reached = workspaces.all.filter(isAccessible).filter(({ path }) => all.some((one) => overlap(one, path)));
  const others = outermost(all.filter(leadsToFolder)).filter((one) => !reached.some(({ path }) => isInside(one, path)));
  const contexts = [
    ...await Promise.all(reached.map((workspace) => workspaces.current(workspace.name))),
    ...others.map((folder) => contextOf(folder, first, home)),
  ];
  const folders = await Promise.all(contexts.map(async (context) => {
    const { path } = context.workspace;
    const rawWrite = write.some((one) => overlap(one, path));
    const grants: Grants = { ...NO_GRANTS, access: "read", run: [server.name], rawWrite };
    const call = { context, subject: subjectOf(server), spec: { grants }, caller: {} };
    context.expireScans();
    const paths = await protectedPathsOf(call, { alsoDenied: deniedToServer(context.policy, server) });
    // A file outside the workspaces that the entry names by itself is meant for the server.
    const hidden = others.includes(path) ? paths.hidden.filter((one) => !all.includes(one)) : paths.hidden;
    return { context, paths: { ...paths, hidden } };
  }));
  const { hidden, readOnly, startup } = joined(folders);
  refuseIfProtected(granted, write, { hidden, readOnly: [...readOnly, ...startup] });
  return { named: [...sandbox.read, ...sandbox.write], read, write, folders };
}

/** The globs that DENY rules keep any of the server's tools from changing, since one process serves them all. */
export function deniedToServer(policy: Policy, server: Server): string[] {
  const rules = policy.rules
    .filter(({ changes, tools = ["*"] }) => changes && tools.some((glob) => mayStartWith(glob, `${server.name}_`)))
    .map((rule) => ({ ...rule, tools: undefined }));
  return deniedChanges({ ...policy, rules }, subjectOf(server));
}

/** Whether a glob could match a name with this prefix. A server's tools are not known before it starts. */
function mayStartWith(glob: string, prefix: string): boolean {
  return expandBraces(fold(glob)).some((pattern) => {
    const [head] = pattern.split(/[\\*?[]/);
    return head.startsWith(fold(prefix)) || (head !== pattern && fold(prefix).startsWith(head));
  });
}

/** The first protected path that the server could write, were it not for a mount. */
export function firstUncovered({ write, folders }: Reach, { hidden, readOnly }: Surroundings["externalPaths"]) {
  const found = folders.flatMap(({ paths }) => [...paths.hidden, ...paths.readOnly, ...paths.startup]);
  const paths = [...found.filter(realPathOf), ...hidden, ...readOnly];
  return paths.find((path) => write.some((folder) => isInside(path, folder)));
}

/** Guards what no mount can cover in the folders that the server can write. */
export function guardsOf({ write, folders }: Reach, surroundings: Surroundings, state: string): Guard[] {
  const { install, externalPaths, wall } = surroundings;
  const guards: Guard[] = [];
  try {
    for (const workspace of outermost(write).filter(leadsToFolder)) {
      const protectedPaths = { ...NO_PROTECTED_PATHS, ...joined(folders) };
      const subject = { install, workspace, grants: NO_GRANTS, protectedPaths, externalPaths };
      guards.push(guardPaths(subject, state, wall.masksPaths));
    }
    return guards;
  } catch (error) {
    for (const guard of guards) guard.release();
    throw error;
  }
}

/** A folder with settings that let git commit as the user, and leave the hidden files alone. */
export async function gitHomeOf({ folders }: Reach, surroundings: Surroundings, state: string): Promise<string> {
  const { workspace, externalPaths, cache, wall } = surroundings;
  const subject = {
    workspace,
    externalPaths,
    protectedPaths: folders.find(({ context }) => context.workspace.path === workspace)?.paths ?? NO_PROTECTED_PATHS,
    grants: { ...NO_GRANTS, access: "read", isReadingMode: true } as const,
    packages: { folder: join(cache, "packages", "servers") },
    code: {},
  };
  await using git = await GitSession.begin(subject, { args: {}, isJob: true }, { state, masksPaths: wall.masksPaths });
  return git.access.home;
}

export function joined(folders: ScannedFolder[]) {
  const all = (
    key: "hidden" | "readOnly" | "startup" | "masked" | "anchored",
  ) => [...new Set(folders.flatMap(({ paths }) => paths[key]))];
  return {
    hidden: all("hidden"),
    readOnly: all("readOnly"),
    startup: all("startup"),
    masked: all("masked"),
    anchored: all("anchored"),
  };
}

/** Stands for all of a server's tools: it has the classes that the grants enforce, and those that the entry states. */
function subjectOf({ name, sandbox, classification, classified }: Server): Subject {
  const stated = [classification ?? [], classified.map(([, one]) => one)].flat();
  return { name: `${name}_`, category: name, classes: [...classesOfSandbox(sandbox!), ...stated], alwaysAsk: false };
}

function contextOf(folder: string, first: WorkspaceContext, home: HomeFolders): WorkspaceContext {
  const scripts = serverScripts(first.policy.servers, first.workspace.path, folder);
  const workspace = { name: folder, path: folder, declaredVault: false };
  return new WorkspaceContext(workspace, first.policy, home, first.ownFiles, scripts, () => false);
}

function refuseIfProtected(read: string[], write: string[], { hidden, readOnly }: Surroundings["externalPaths"]): void {
  const within = (paths: string[], closed: string[]) => paths.find((path) => closed.some((one) => isInside(path, one)));
  const path = within(read, hidden) ?? within(write, [...hidden, ...readOnly]);
  if (path !== undefined) throw new ToolError(`Its sandbox names ${path}, which is protected.`, "NOT_PERMITTED");
}
