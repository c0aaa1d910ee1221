/** @jsxImportSource preact */
// Which workspace a view shows.
import type { VNode } from "preact";
import type { WorkspaceRow } from "../../api.ts";
import { session } from "../connection.ts";
import { useQuery } from "../query.ts";
import { replaceRoute, route } from "../route.ts";
import { Loaded, Select } from "./parts.tsx";

export interface WorkspaceProps {
  workspace: string;
  /** The control that chooses another. */
  picker: VNode;
}

/** It holds from view to view, so that a call elsewhere never changes what is shown. */
let settled: string | undefined;

export function InWorkspace({ view: View }: { view(props: WorkspaceProps): VNode }): VNode {
  const query = useQuery("GET /api/workspaces", {}, { topic: "changes" });
  const { view, params } = route.value;
  const own = session.value!.workspace;
  const draw = ({ workspaces }: { workspaces: WorkspaceRow[] }) => {
    // The console is often started in a folder in which no client works.
    const used = workspaces.filter(({ lastUsed, exists }) => lastUsed && exists).map(({ path }) => path);
    settled = params.workspace ?? settled ?? (used.includes(own) ? own : used.at(0));
    const workspace = settled ?? own;
    const picker = (
      <Select
        label="Workspace"
        value={workspace}
        options={workspaces.map(({ path }) => path).sort().map((path) => [path, folderLabel(path)])}
        onChange={(workspace) => replaceRoute({ view, params: { workspace } })}
      />
    );
    return <View workspace={workspace} picker={picker} />;
  };
  return <Loaded query={query}>{draw}</Loaded>;
}

/** `notes (/srv)`, so that a narrow box still shows the part that tells folders apart. */
export function folderLabel(path: string): string {
  const at = Math.max(path.lastIndexOf("/"), path.lastIndexOf("\\"));
  return at > 0 ? `${path.slice(at + 1)} (${path.slice(0, at)})` : path;
}
