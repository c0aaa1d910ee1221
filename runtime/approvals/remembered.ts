import type { Answer } from "../calls/caller.ts";
import { canonicalJson } from "../core/json.ts";
import { idOf } from "../core/sha256.ts";
import type { ProcessId, Records, Store } from "../state/store.ts";
import type { Scope } from "./scope.ts";

/** A yes that outlasts its call. It holds only for the code and the grants that the person saw. */
export interface Approval {
  tool: string;
  workspace: string;
  /** The remote caller that it was given to. It serves no other. */
  principal?: string;
  /** Only for a call that an approver must answer, which is never remembered: the address of their console. */
  approverAt?: string;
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
  session?: { id: string } & ProcessId;
  since: string;
}

export type Stored = Approval & { id: string };

export const APPROVALS = "approvals";

/** Remembered approvals. Those for a session are stored too, so that another terminal can list and revoke them. */
export class Remembered {
  readonly #records: Records<Approval>;

  constructor(private readonly store: Store) {
    this.#records = store.records(APPROVALS, 1, { lasting: true });
  }

  async list(): Promise<Stored[]> {
    const all = await this.#records.list();
    const byProcess = Map.groupBy(all, ({ session }) => session && (session.lease ?? session.pid));
    const current = await Promise.all(Array.from(byProcess.values(), async (approvals) => {
      const [{ session }] = approvals;
      if (!session || await this.store.isRunning(session)) return approvals;
      await Promise.all(approvals.map(({ id }) => this.revoke(id)));
      return [];
    }));
    return current.flat().sort((a, b) => a.since < b.since ? -1 : 1);
  }

  /** Names a session of this process. */
  async sessionOf(id: string): Promise<Approval["session"]> {
    return { id, ...await this.store.thisProcess() };
  }

  /** Stores an answer that outlasts its call. `offered` has the scope that the prompt offered, if it offered one. */
  async addAnswer(offered: Approval, answer: Answer, session?: Approval["session"]): Promise<string> {
    const scope = answer === offered.scope?.kind || offered.host ? offered.scope : undefined;
    session = answer === "session" ? session ?? await this.sessionOf("") : undefined;
    return await this.add({ ...offered, scope, session });
  }

  /** Replaces an earlier approval of the same thing, as for an older version of the tool. */
  async add(approval: Approval): Promise<string> {
    const { tool, workspace, scope, rules, session, principal, host } = approval;
    const identity = canonicalJson([tool, workspace, scope, rules, session, principal, ...host ? [host] : []]);
    const id = idOf(identity).slice(0, 12);
    await this.#records.put(id, { ...approval, since: new Date().toISOString() });
    return id;
  }

  async revoke(id: string): Promise<boolean> {
    return await this.#records.take(id) !== undefined;
  }
}

/** Which of its tool's calls an approval is for: `every call`, `folder notes`. */
export function coverageOf({ scope, host }: Approval): string {
  return scope ? `${host ? `connections to ${host} by ` : ""}${scope.kind} ${scope.value}` : "every call";
}
