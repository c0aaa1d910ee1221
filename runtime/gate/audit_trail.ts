import { join, resolve } from "node:path";
import type { AuditRecord } from "../audit/entry.ts";
import { readLog } from "../audit/read.ts";
import { type Verdict, verifyLog } from "../audit/verify.ts";
import { ConfigError } from "../shared/config_error.ts";
import { realPathOf } from "../shared/files/disk.ts";
import { homeFolders } from "../shared/home.ts";
import { ERROR_CODES, messageOf } from "../shared/result.ts";
import type { HostOptions } from "./options.ts";

export type { AuditRecord, Verdict };

export const OUTCOMES = ["success", ...ERROR_CODES, "interrupted", "running"] as const;

export interface AuditFilter extends Pick<HostOptions, "home" | "workspace" | "feature"> {
  tool?: string;
  outcome?: typeof OUTCOMES[number];
  frontend?: string;
  /** In milliseconds since 1970. */
  since?: number;
  limit?: number;
}

/** The newest records that match, oldest first. It needs no host, so it works while the policy is broken. */
export function auditRecords(filter: AuditFilter = {}): AuditRecord[] {
  const { workspace = {} } = filter;
  // A workspace that has since been deleted still has records.
  const paths = (typeof workspace === "string" ? [workspace] : Object.values(workspace))
    .map((path) => realPathOf(resolve(path)) ?? resolve(path));
  const keys = (["tool", "outcome", "frontend", "feature"] as const).filter((key) => filter[key] !== undefined);
  const matches = (record: AuditRecord) =>
    keys.every((key) => record[key] === filter[key]) && (paths.length === 0 || paths.includes(record.workspace ?? ""));
  return inAuditFolder(filter.home, (folder) => readLog(folder, { matches, since: filter.since, limit: filter.limit }));
}

export function verifyAudit(home?: string): Verdict {
  return inAuditFolder(home, verifyLog);
}

function inAuditFolder<T>(home: string | undefined, read: (folder: string) => T): T {
  const folder = join(homeFolders(home).state, "audit");
  try {
    return read(folder);
  } catch (error) {
    throw new ConfigError(`The audit log in ${folder} cannot be read: ${messageOf(error)}`);
  }
}
