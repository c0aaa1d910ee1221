import { join } from "node:path";
import type { Answer } from "../calls/caller.ts";
import { canonicalJson } from "../core/json.ts";
import { idOf } from "../core/sha256.ts";
import type { HomeFolders } from "../state/home.ts";
import { RecordFolder } from "../state/private_file.ts";
import type { Scope } from "./scope.ts";

/** A yes that outlasts its call. It holds only for the code and the grants that the person saw. */
export interface Approval {
  tool: string;
  workspace: string;
  /** The remote caller that it was given to. It serves no other. */
  principal?: string;
  sourceHash: string;
  /** A digest of its grants and classes. */
  reach: string;
  /** Its grants in words. */
  grants: string[];
  /** The policy's ASK_USER rules that the person answered. It lifts no other. */
  rules: string[];
  scope?: Scope;
  /** If set, all that it approves is that the command of its scope connects to this host. */
  host?: string;
  /** Absent if it is for always. */
  session?: { id: string; pid: number };
  since: string;
}

export type Stored = Approval & { id: string };

/** Remembered approvals. Those for a session are on disk too, so that another terminal can list and revoke them. */
export class Remembered {
  readonly #records: RecordFolder<Approval>;

  constructor(home: HomeFolders) {
    this.#records = new RecordFolder(join(home.state, "approvals"), 1);
  }

  get folder(): string {
    return this.#records.folder;
  }

  list(): Stored[] {
    const current: Stored[] = [];
    for (const approval of this.#records.list()) {
      if (approval.session && !isRunning(approval.session.pid)) this.revoke(approval.id);
      else current.push(approval);
    }
    return current.sort((a, b) => a.since < b.since ? -1 : 1);
  }

  /** Stores an answer that outlasts its call. `offered` has the scope that the prompt offered, if it offered one. */
  addAnswer(offered: Approval, answer: Answer, sessionId = "", pid = Deno.pid): string {
    const scope = answer === offered.scope?.kind || offered.host ? offered.scope : undefined;
    const session = answer === "session" ? { id: sessionId, pid } : undefined;
    return this.add({ ...offered, scope, session });
  }

  /** Replaces an earlier approval of the same thing, as for an older version of the tool. */
  add(approval: Approval): string {
    const { tool, workspace, scope, rules, session, principal, host } = approval;
    const id = idOf(canonicalJson([tool, workspace, scope, rules, session, principal, ...host ? [host] : []])).slice(
      0,
      12,
    );
    this.#records.put(id, { ...approval, since: new Date().toISOString() });
    return id;
  }

  revoke(id: string): boolean {
    return this.#records.remove(id);
  }
}

/** Which of its tool's calls an approval is for: `every call`, `folder notes`. */
export function coverageOf({ scope, host }: Approval): string {
  return scope ? `${host ? `connections to ${host} by ` : ""}${scope.kind} ${scope.value}` : "every call";
}

function isRunning(pid: number): boolean {
  try {
    if (pid !== Deno.pid) Deno.kill(pid, 0);
    return true;
  } catch (error) {
    return !(error instanceof Deno.errors.NotFound);
  }
}
