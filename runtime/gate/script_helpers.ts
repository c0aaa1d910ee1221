import { relativeTo } from "../shared/files/relative_path.ts";
import { messageOf, ToolError } from "../shared/result.ts";
import { explain } from "./explain.ts";
import type { GateParts } from "./gate.ts";

/**
 * Throws unless a script may import these files. To import is to read, and a script lies among the user's files, not in a
 * folder of its own: so the policy judges each as it would `read_file`, and outside the workspaces only code passes.
 */
export async function vetHelpers(parts: GateParts, helpers: string[], feature?: string): Promise<void> {
  for (const file of helpers) {
    const refusal = (why: string) => new ToolError(`The script may not import ${file}: ${why}`, "NOT_PERMITTED");
    const places = parts.sites.workspaces.map(({ name, path }) => ({ workspace: name, path: relativeTo(path, file) }))
      .filter(({ path }) => path !== undefined);
    if (places.length === 0 && !/\.[cm]?[tj]sx?$/.test(file)) throw refusal("it is data, and outside the workspace.");
    for (const args of places) {
      const { verdict } = await explain(parts, "read_file", args, feature)
        .catch((error) => Promise.reject(refusal(messageOf(error))));
      if (verdict.permission === "APPROVE") continue;
      throw refusal(`the policy does not approve read_file for it (${verdict.reason}).`);
    }
  }
}
