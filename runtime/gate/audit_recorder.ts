import { type Attempt, type AuditRecord, type Hidden, stamped } from "../audit/entry.ts";
import type { AuditLog, PendingAttempt } from "../audit/log.ts";
import { redact } from "../audit/redact.ts";
import { withoutSecrets } from "../audit/secrets.ts";
import { type Call, type CallRequest, onlyReads, secretsOf } from "../calls/call.ts";
import type { Tool } from "../catalog/tool.ts";
import { type CallResult, messageOf } from "../core/result.ts";
import { grantsInWords } from "../sandbox/grants.ts";

/** Gathers the audit record of one call as that passes the gate, and then writes it. */
export class AuditRecorder {
  /** Set once the tool is found and the arguments are valid. */
  call?: Call;
  readonly #began = performance.now();
  readonly #attempt: Attempt;
  readonly #hidden: Hidden = { fields: [], values: [] };
  #ticket?: PendingAttempt;

  constructor(private readonly log: AuditLog, private readonly request: CallRequest) {
    const { name, caller, through } = request;
    const { frontend, client, session, principal, person, feature, featureName, dryRun } = caller;
    const tool = typeof name === "string" ? name : `(${typeof name})`;
    this.#attempt = {
      frontend,
      client,
      session,
      principal,
      person: person?.name,
      tool,
      feature: featureName ?? feature,
      dryRun,
      args: null,
      through: through.length > 0 ? through : undefined,
    };
  }

  note(facts: Partial<Attempt>): void {
    Object.assign(this.#attempt, facts);
  }

  /** Only now can the arguments be kept: until the tool is known, any of them may be sensitive. */
  found({ manifest, sourceHash }: Tool, args: unknown): void {
    this.#hidden.fields = manifest.sensitive;
    this.#hidden.startsPrograms = Boolean(manifest.permissions.run?.length);
    this.note({ sourceHash, args });
  }

  resolved(call: Call): void {
    this.call = call;
    this.#hidden.values = secretsOf(call);
    this.note({ args: call.given, grants: grantsInWords(call.spec.grants, call.context.workspace.path) });
  }

  /** Logs that the call is about to have effects. Throws if it cannot, which stops the call. */
  begin(): void {
    this.#ticket ??= this.log.begin(this.#attempt, this.#hidden);
  }

  /** Begins a second record, for the job that this call starts. Throws if it cannot, which stops the call. */
  forJob(): AuditRecorder {
    const recorder = new AuditRecorder(this.log, this.request);
    Object.assign(recorder.#hidden, this.#hidden);
    recorder.note({ ...this.#attempt, jobEvent: "end" });
    recorder.begin();
    this.note({ jobEvent: "start" });
    return recorder;
  }

  /** What is known so far, as the log would keep it. */
  redacted(): AuditRecord {
    return stamped(redact(this.#attempt, this.#hidden));
  }

  /** Writes the record, and gives the result as the caller may see it. */
  end(result: CallResult, warn: (line: string) => void): CallResult {
    const outcome = result.success ? { outcome: "success" as const } : { outcome: result.code, error: result.error };
    this.note({ ...outcome, durationMs: performance.now() - this.#began });
    const { span } = this.request.caller;
    const isPlainRead = result.success && this.call && onlyReads(this.call) && this.#attempt.approvedBy === "policy";
    try {
      if (isPlainRead && !this.#ticket && !span) this.log.recordRead(this.#attempt, this.#hidden, warn);
      else this.log.record(this.#attempt, this.#hidden, this.#ticket, span?.onRecord);
    } catch (error) {
      warn(messageOf(error));
    }
    return withoutSecrets(result, this.#hidden.values);
  }
}
