/** @jsxImportSource preact */
import type { VNode } from "preact";
import { session } from "../connection.ts";
import { useQuery } from "../query.ts";
import { replaceRoute, route } from "../route.ts";
import { Select } from "./parts.tsx";

let lastShown: string | undefined;

/** The one in the address, or else the last that was shown, or else the console's own. */
export function currentWorkspace(): string {
  return lastShown = route.value.params.workspace ?? lastShown ?? session.value!.workspace;
}

/** `notes (/home/ada)`, so that a narrow box still shows the part that tells folders apart. */
export function folderLabel(path: string): string {
  const at = Math.max(path.lastIndexOf("/"), path.lastIndexOf("\\"));
  return at > 0 ? `${path.slice(at + 1)} (${path.slice(0, at)})` : path;
}

export function WorkspacePicker(): VNode {
  const { data } = useQuery("GET /api/workspaces", {}, { topic: "changes" });
  const current = currentWorkspace();
  const paths = new Set([session.value!.workspace, ...data?.workspaces.map(({ path }) => path) ?? [], current]);
  return (
    <Select
      label="Workspace"
      value={current}
      options={[...paths].sort().map((path) => [path, folderLabel(path)])}
      onChange={(workspace) => replaceRoute({ view: route.value.view, params: { workspace } })}
    />
  );
}
