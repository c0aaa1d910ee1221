import { join } from "node:path";
import type { FindProject, Project } from "../catalog/project/project.ts";
import { canonicalPath } from "../core/files/canonical_path.ts";
import { targetInfoAt } from "../core/files/disk.ts";
import type { ProtectionRules } from "../core/files/protection.ts";
import { relativeTo } from "../core/files/relative_path.ts";
import { loadPolicy } from "../policy/load.ts";
import { type Sources, stampAt } from "../sandbox/sources.ts";
import { type HomeFolders, userHome } from "../state/home.ts";
import { WorkspaceContext } from "./context.ts";
import { POLICY_NAME } from "./live_policy.ts";
import type { WorkspaceRegistry } from "./registry.ts";
import { Trust } from "./trust.ts";
import { isAccessible } from "./workspace.ts";

const PACKAGE_FILES = ["package.json", "pnpm-workspace.yaml", "deno.json", "deno.jsonc"];

/**
 * A tool's project is the trusted folder that its file lies in, or the monorepo around that. It need not be a workspace,
 * so a file is protected if the policy of any trusted folder around the tool says so, or that of any workspace.
 */
export async function projectOf(
  toolFile: string,
  workspaces: WorkspaceRegistry,
  home: HomeFolders,
): ReturnType<FindProject> {
  const trust = new Trust(home);
  const stamped = (paths: string[]): Sources["stamps"] => [...new Set(paths)].map((path) => [path, stampAt(path)]);
  const ofTrust = stamped([trust.folder]);
  const folders = trust.list().filter((folder) => relativeTo(folder, toolFile) !== undefined);
  // A trusted folder may lie around toolcrib's own, and is no project of the tools in those.
  const isInHome = [home.cache, home.state].some((folder) => relativeTo(canonicalPath(folder), toolFile) !== undefined);
  if (folders.length === 0 || isInHome) return { settings: ofTrust };
  const root = folders.find(isPackageRoot) ?? folders.at(-1)!;
  const overlaps = (path: string) => relativeTo(root, path) !== undefined || relativeTo(path, root) !== undefined;
  const open = workspaces.all.filter((workspace) => overlaps(workspace.path) && isAccessible(workspace));
  const others = folders.filter((folder) => !open.some(({ path }) => path === folder));
  const contexts = await Promise.all([
    ...open.map(({ name }) => workspaces.current(name)),
    ...others.map((folder) => contextOf(folder, home)),
  ]);
  await Promise.all(contexts.map((context) => context.refresh()));
  const protections: Project["protections"] = contexts.map(({ workspace, protection }) => ({
    folder: workspace.path,
    rules: hidingOnly(protection.rules),
  }));
  const policyFiles = [...folders, home.config].map((folder) => join(folder, POLICY_NAME));
  const inForce = contexts.flatMap(({ policy }) => policy.files);
  const ofPolicies = stamped([...policyFiles, ...inForce].flatMap((file) => [file, canonicalPath(file)]));
  const ofOuter = stamped(folders.slice(0, -1).flatMap((folder) => PACKAGE_FILES.map((name) => join(folder, name))));
  return { project: { root, protections }, settings: [...ofTrust, ...ofPolicies, ...ofOuter] };
}

/** Whatever lies in a project, a model can read by editing an import. So a folder that merely holds projects is none. */
function isPackageRoot(folder: string): boolean {
  const isHome = folder === canonicalPath(userHome() ?? "/");
  return !isHome && PACKAGE_FILES.some((name) => targetInfoAt(join(folder, name))?.isFile);
}

async function contextOf(path: string, home: HomeFolders): Promise<WorkspaceContext> {
  const [workspaceFile, userFile] = [path, home.config].map((folder) => join(folder, POLICY_NAME))
    .map((file) => targetInfoAt(file)?.isFile ? file : undefined);
  const policy = await loadPolicy({ workspaceFile, userFile });
  return new WorkspaceContext({ name: path, path, declaredVault: false }, policy, home, [], [], () => false);
}

/** What may not be changed may still be imported. */
function hidingOnly(rules: ProtectionRules): ProtectionRules {
  return { ...rules, readOnly: [], denied: [] };
}
