import type { CallResult } from "../../shared/result.ts";
import { isAccessible } from "../workspaces.ts";
import { need, type Serving } from "./serving.ts";

export function vaults({ call, parts }: Serving): Promise<CallResult> {
  need(call, "vaults");
  const data = parts.sites.entries.filter(({ isVault }) => isVault)
    .map(({ workspace }) => ({ name: workspace.name, path: workspace.path, isAccessible: isAccessible(workspace) }));
  return Promise.resolve({ success: true, data });
}
