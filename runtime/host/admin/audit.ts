import { join, resolve } from "node:path";
import { type Verdict, verifyLog } from "../../audit/chain.ts";
import type { AuditRecord } from "../../audit/entry.ts";
import { FailedSignIns } from "../../audit/failed_sign_ins.ts";
import { AuditLog, type RecordListener } from "../../audit/log.ts";
import { readLog } from "../../audit/read.ts";
import { realPathOf } from "../../core/files/disk.ts";
import { ConfigError, ERROR_CODES, messageOf } from "../../core/result.ts";
import { homeFolders } from "../../state/home.ts";
import type { HostOptions } from "../options.ts";

export type { AuditRecord, Verdict };

export const OUTCOMES = ["success", ...ERROR_CODES, "interrupted", "running"] as const;

export interface AuditFilter extends Pick<HostOptions, "home" | "workspace" | "feature"> {
  tool?: string;
  outcome?: typeof OUTCOMES[number];
  frontend?: string;
  principal?: string;
  replica?: string;
  /** A tool or script whose call led to this one. */
  through?: string;
  /** In milliseconds since 1970. */
  since?: number;
  limit?: number;
}

/** The newest records that match, oldest first. It needs no host, so it works while the policy is broken. */
export function auditRecords(filter: AuditFilter = {}): AuditRecord[] {
  const { workspace = {}, through, principal } = filter;
  // A workspace that has since been deleted still has records.
  const paths = (typeof workspace === "string" ? [workspace] : Object.values(workspace))
    .map((path) => realPathOf(resolve(path)) ?? resolve(path));
  const keys = (["tool", "outcome", "frontend", "feature", "replica"] as const).filter((key) =>
    filter[key] !== undefined
  );
  const matches = (record: AuditRecord) =>
    keys.every((key) => record[key] === filter[key]) &&
    (principal === undefined || principal === record.principal || principal === record.person) &&
    (paths.length === 0 || paths.includes(record.workspace ?? "")) &&
    (through === undefined || (record.through ?? []).includes(through));
  return inAuditFolder(filter.home, (folder) => readLog(folder, { matches, since: filter.since, limit: filter.limit }));
}

export function verifyAudit(home?: string): Verdict {
  return inAuditFolder(home, verifyLog);
}

interface SignInLog extends Disposable {
  add(address: string, reason: string): void;
}

/** Records the requests that an HTTP server turns away. They are in a chain of their own, apart from the calls. */
export function logFailedSignIns(
  home: string | undefined,
  workspace: string,
  warn: (line: string) => void,
  onRecord?: RecordListener,
): SignInLog {
  const log = new AuditLog(auditFolder(home));
  log.onRecord = onRecord;
  const failures = new FailedSignIns("mcp-http", (attempt) => {
    try {
      log.record({ ...attempt, workspace }, { fields: [], values: [] });
    } catch (error) {
      warn(messageOf(error));
    }
  });
  return {
    add: (address, reason) => failures.add(address, reason),
    [Symbol.dispose]() {
      failures[Symbol.dispose]();
      log[Symbol.dispose]();
    },
  };
}

/** Who made a call, for a table: `mcp-http as ci, through run_script`. */
export function callerInWords(
  { frontend, principal, person, through }: Partial<Pick<AuditRecord, "frontend" | "principal" | "person" | "through">>,
): string {
  const who = [frontend, person ?? principal].filter(Boolean).join(" as ") || "-";
  return through?.length ? `${who}, through ${through.join(" > ")}` : who;
}

function auditFolder(home: string | undefined): string {
  return join(homeFolders(home).state, "audit");
}

function inAuditFolder<T>(home: string | undefined, read: (folder: string) => T): T {
  const folder = auditFolder(home);
  try {
    return read(folder);
  } catch (error) {
    throw new ConfigError(`The audit log in ${folder} cannot be read: ${messageOf(error)}`);
  }
}
