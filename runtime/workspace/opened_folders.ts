// Which folders outside the workspace a policy can open to a tool or a server.
import { leadsToFolder } from "../core/files/disk.ts";
import { Protection, type ProtectionRules, SECRET_PATHS } from "../core/files/protection.ts";
import { ancestorsOf, namesOf } from "../core/files/relative_path.ts";
import { isStartupPath, leadsToStartupPaths } from "../core/files/startup_files.ts";
import { foldPath } from "../core/files/spelling.ts";
import { ToolError } from "../core/result.ts";
import { forTool, type Policy } from "../policy/policy.ts";
import { writableOutside } from "../sandbox/grants.ts";
import type { ProcessSpec } from "../sandbox/sandbox.ts";
import { isInside, routeTo } from "../sandbox/toolchain/readable_paths.ts";

/** The parts of a `WorkspaceContext` that matter here. */
interface Place {
  workspace: { path: string };
  policy: Policy;
  protection: { rules: ProtectionRules };
  absolute(path: string): string;
}

const KERNEL_FOLDERS = ["/proc", "/sys", "/dev"];

/** Throws unless each folder that the policy opens to this tool is still where it was, and is fit to be opened. */
export function checkFolders(tool: string, { grants, externalPaths }: ProcessSpec, place: Place): void {
  const owner = `The policy's folders.${tool}`;
  const workspace = place.workspace.path;
  const { read, write } = grants.folders!;
  const named = forTool(place.policy.folders, tool)!;
  const changeable = [workspace, ...writableOutside(grants)];
  const real = [...named.read, ...named.write].map((path) => place.absolute(path))
    .filter((path) => !isInside(path, workspace) || !isInside(routeTo(path)?.real ?? path, workspace))
    .map((path) => realGrant(owner, path, changeable));
  const protection = new Protection({ ...place.protection.rules, hidden: [], readOnly: [] });

  const problemWith = (folder: string): string | undefined => {
    if (!real.includes(folder)) return "has been moved or replaced since the policy was read";
    if (!leadsToFolder(folder)) return "is not a folder";
    if (isInside(workspace, folder)) return "holds the workspace";
    const isWritten = write.includes(folder);
    const own = [...externalPaths.hidden, ...isWritten ? externalPaths.readOnly : []].find((one) =>
      overlap(one, folder)
    );
    if (own) return `would open ${own}`;
    const path = namesOf(folder).join("/");
    const restriction = protection.restrictionOn(path);
    if (restriction === "hidden" || (restriction && isWritten)) return "is protected";
    const runsCode = isStartupPath(foldPath(path)) || leadsToStartupPaths(foldPath(path));
    return isWritten && runsCode ? "holds settings that make another program run code" : undefined;
  };
  for (const folder of [...read, ...write]) {
    const problem = problemWith(folder);
    if (problem) throw new ToolError(`${owner} names ${folder}, which ${problem}.`, "NOT_PERMITTED");
  }
}

/** The secrets in `folder` that are known by a name above them, as `credentials` is in `~/.aws`. They are globs. */
export function secretsNamedAbove(folder: string): string[] {
  return SECRET_PATHS.flatMap((secret) =>
    ancestorsOf(secret).filter((above) => foldPath(folder).endsWith(`/${above}`))
      .map((above) => `./${secret.slice(above.length + 1)}`)
  );
}

/** `owner` names the setting. `changeable` are the folders in which a tool or a server could have made a link. */
export function realGrant(owner: string, path: string, changeable: string[]): string {
  const route = routeTo(path);
  if (!route) throw new ToolError(`${owner} names ${path}, which does not exist.`);
  if (route.real === "/" || KERNEL_FOLDERS.some((folder) => isInside(route.real, folder))) {
    throw new ToolError(`${owner} cannot open ${path}. Name the folders that it needs.`, "NOT_PERMITTED");
  }
  const link = route.links.find((link) => changeable.some((folder) => link !== folder && isInside(link, folder)));
  if (link === undefined) return route.real;
  throw new ToolError(
    `${owner} names ${path}, but a tool could point the link ${link} anywhere. Name the real path.`,
    "NOT_PERMITTED",
  );
}

export function overlap(a: string, b: string): boolean {
  return isInside(a, b) || isInside(b, a);
}
