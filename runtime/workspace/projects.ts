import { join } from "node:path";
import type { FindProject, Project } from "../catalog/project/project.ts";
import { canonicalPath } from "../core/files/canonical_path.ts";
import { targetInfoAt } from "../core/files/disk.ts";
import type { ProtectionRules } from "../core/files/protection.ts";
import { relativeTo } from "../core/files/relative_path.ts";
import { loadPolicy } from "../policy/load.ts";
import { type Sources, stampAt } from "../sandbox/sources.ts";
import type { HomeFolders } from "../state/home.ts";
import { WorkspaceContext } from "./context.ts";
import { POLICY_NAME } from "./live_policy.ts";
import type { WorkspaceRegistry } from "./registry.ts";
import { Trust } from "./trust.ts";
import { isAccessible } from "./workspace.ts";

/**
 * A tool's project is the outermost trusted folder that its file lies in. That need not be a workspace, so a file is
 * protected if the policy of any such folder says so, or that of any workspace.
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
  // A tool that was added from elsewhere lies in toolcrib's own folders, and a trusted folder may lie around those.
  const isAdded = [home.cache, home.state].some((folder) => relativeTo(canonicalPath(folder), toolFile) !== undefined);
  if (folders.length === 0 || isAdded) return { settings: ofTrust };
  const [root] = folders;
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
  return { project: { root, protections }, settings: [...ofTrust, ...ofPolicies] };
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
