import { join } from "node:path";
import type { AuditRecord } from "../../audit/entry.ts";
import { readLog } from "../../audit/read.ts";
import { type HistoryEntry, Journal, summaryOf } from "../../changes/journal.ts";
import { isObject } from "../../core/json.ts";
import type { HomeFolders } from "../../state/home.ts";
import type { Workspace } from "../../workspace/workspace.ts";

export interface HistoryRow {
  id: string;
  time: string;
  tool: string;
  principal?: string;
  /** These three come from the audit log, and are missing once it has dropped the call's record. */
  frontend?: string;
  through?: string[];
  /** The command that made the change, as the log has it. */
  command?: string;
  summary: string;
  undone: boolean;
  paths: string[];
  workspace: string;
}

/** The latest changes to a workspace, newest first. */
export function historyOf(home: HomeFolders, { path }: Workspace, most: number): HistoryRow[] {
  const entries = new Journal(home, path).history().take(most).toArray();
  const records = recordsOf(entries, home, path);
  return entries.map((entry) => {
    const record = records.get(String(entry.id));
    const command = isObject(record?.args) && entry.command ? record.args.command : undefined;
    return {
      id: String(entry.id),
      time: entry.time,
      tool: entry.tool,
      principal: entry.principal,
      frontend: record?.frontend,
      through: record?.through,
      command: typeof command === "string" ? command : undefined,
      summary: summaryOf(entry),
      undone: entry.undone,
      paths: [...new Set(entry.steps.flatMap((step) => step.op === "move" ? [step.from, step.path] : [step.path]))],
      workspace: path,
    };
  });
}

/** The records of the calls that made the changes, by the change's id. */
function recordsOf(
  entries: HistoryEntry[],
  home: HomeFolders,
  workspace: string,
): Map<string | undefined, AuditRecord> {
  const oldest = entries.at(-1);
  if (!oldest) return new Map();
  const matches = (record: AuditRecord) => record.changeId !== undefined && record.workspace === workspace;
  try {
    const records = readLog(join(home.state, "audit"), { matches, since: Date.parse(oldest.time) });
    return new Map(records.map((record) => [record.changeId, record]));
  } catch {
    // The changes can still be listed and undone. `toolcrib audit` says what is wrong with the log.
    return new Map();
  }
}
