import { Journal, summaryOf } from "../changes/journal.ts";
import type { HomeFolders } from "../shared/home.ts";
import type { Workspace } from "./workspaces.ts";

export interface HistoryRow {
  id: string;
  time: string;
  tool: string;
  summary: string;
  undone: boolean;
  paths: string[];
  workspace: string;
}

/** The latest changes to a workspace, newest first. */
export function historyOf(home: HomeFolders, { path }: Workspace, most: number): HistoryRow[] {
  return new Journal(home, path).past().take(most).map((entry) => ({
    id: String(entry.id),
    time: entry.time,
    tool: entry.tool,
    summary: summaryOf(entry),
    undone: entry.undone,
    paths: [...new Set(entry.steps.flatMap((step) => "from" in step ? [step.from, step.path] : [step.path]))],
    workspace: path,
  })).toArray();
}
