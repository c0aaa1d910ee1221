import { isObject } from "../core/json.ts";
import type { ErrorCode } from "../core/result.ts";

export const FORMAT_VERSION = 1;

/** One call, allowed or not, before redaction. */
export interface Attempt {
  frontend: string;
  /** The name that an MCP client gives itself. */
  client?: string;
  session: string;
  /** The name of the token that the caller came with, or the id of the person who signed in. */
  principal?: string;
  /** That person's name at the time. */
  person?: string;
  tool: string;
  /** The tools whose calls led to this one. */
  through?: string[];
  workspace?: string;
  feature?: string;
  sourceHash?: string;
  /** As sent: it may be huge, cyclic or not JSON. */
  args: unknown;
  dryRun?: boolean;
  decision?: "APPROVE" | "ASK_USER" | "DENY";
  reason?: string;
  approvedBy?: string;
  /** The principal of the approver whom `approvedBy` names. */
  approver?: string;
  grants?: string[];
  changed?: string[];
  changeId?: string;
  /** A background call has two records with the id of its job, for the start and for the end. */
  job?: string;
  jobEvent?: "start" | "end";
  /** The exit status of a job that has ended. */
  status?: number;
  outcome?: "success" | ErrorCode;
  error?: string;
  durationMs?: number;
  /** How many failed sign-ins the record stands for. */
  count?: number;
}

/** What redaction must remove from an attempt, besides what looks like a secret. */
export interface Hidden {
  /** The tool's `sensitive` names, which may be dotted. */
  fields: readonly string[];
  /** The values of the secrets that were granted. */
  values: readonly string[];
  /** The tool starts programs, so any of its arguments may be a command line. */
  startsPrograms?: boolean;
}

/** An attempt after redaction. */
export interface Entry extends Omit<Attempt, "outcome"> {
  outcome?: Attempt["outcome"] | "interrupted" | "running";
  /** How many paths changed, when `changed` holds only the first. */
  changedCount?: number;
}

export interface AuditRecord extends Entry {
  v: number;
  time: string;
  /** The HTTP server that made the attempt. */
  replica?: string;
  /** Only for an attempt that was logged as pending before it ran. */
  id?: string;
  /** These three are missing while the attempt is not in a chain yet. */
  seq?: number;
  prev?: string;
  hash?: string;
}

let replica: string | undefined;

/** Names this process in all the records that it writes from now on. */
export function signRecordsAs(name: string): void {
  replica = name;
}

export function stamped(entry: Entry, id?: string, at = Date.now()): AuditRecord {
  return { v: FORMAT_VERSION, time: timeText(at), id, replica, ...entry };
}

let second = { start: NaN, text: "" };

/** In ISO 8601. Formatting a date is slow, so it is done once a second. */
function timeText(at: number): string {
  const start = at - at % 1000;
  if (start !== second.start) second = { start, text: new Date(start).toISOString().slice(0, -"000Z".length) };
  return `${second.text}${String(at - start).padStart(3, "0")}Z`;
}

export function parseRecord(line: string): AuditRecord | undefined {
  try {
    const value: unknown = JSON.parse(line);
    if (isObject(value) && typeof value.time === "string") return value as unknown as AuditRecord;
  } catch {
    // The line is incomplete or damaged. `verifyLog` reports it.
  }
}
