// What the gate tells telemetry. Without telemetry there is no observer, and a caller has no `span`.
import type { AuditRecord } from "../audit/entry.ts";
import type { RecordListener } from "../audit/log.ts";

/** A call may skip a stage, or pass it more than once. */
export type Stage = "resolve" | "policy" | "hooks" | "rate_limit" | "queue" | "approval" | "execute" | "commit";

/** The MCP request that made a call. Nothing in it has been checked. */
export interface McpOrigin {
  method?: string;
  revision?: string;
  /** The request's `_meta`, which may hold the caller's trace context. */
  meta?: Record<string, unknown>;
  /** The HTTP request's headers, which may hold one too. */
  headers?: Headers;
}

/** One call, as it is observed. It is given only what the audit log has redacted, and no method throws or waits. */
export interface CallSpan {
  /** The stage lasts until it is disposed of. */
  stage(name: Stage): Disposable;
  /** Gets the call's audit record, and those of its steps and its job. */
  onRecord: RecordListener;
  /** The fields of `_meta` by which a mounted server can continue the trace. */
  traceContext(): Record<string, string>;
  end(record: AuditRecord): void;
}

export interface CallObserver {
  /** A caller that has a `span` already is a running call, which makes this one. */
  begin(caller: { frontend: string; mcp?: McpOrigin; span?: CallSpan }): CallSpan;
}
