import type { Verdict } from "../../policy/decide.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import { gapsOf } from "../../sandbox/walls/wall.ts";
import type { HomeFolders } from "../../shared/home.ts";
import { canonicalJson } from "../../shared/json.ts";
import { LIMITS } from "../../shared/limits.ts";
import { ToolError } from "../../shared/result.ts";
import { sha256 } from "../../shared/sha256.ts";
import { untilAborted } from "../../shared/until_aborted.ts";
import { type Call, onlyReads, throwIfCancelled } from "../call.ts";
import type { Choice } from "../caller.ts";
import { typedCommand } from "../invocation.ts";
import type { Done } from "../run_call.ts";
import { Parked } from "./parked.ts";
import { type Approval, Remembered, type Stored } from "./remembered.ts";
import { approvalOf, changesSince, choicesFor, diffOf } from "./request.ts";
import { type RequestFacts, requestText } from "./request_text.ts";
import { covers } from "./scope.ts";

/** Why a call may go ahead. */
export interface Leave {
  by: string;
  /** It holds for whatever the tool can do, so that the tool's process may serve the next call too. */
  isGeneral: boolean;
  /** Someone was waited for, and the world may have changed meanwhile. */
  waited?: boolean;
}

/** Finds an approval for a call: a remembered one, a person's, or one given at a terminal for a parked call. */
export class Approvals implements Disposable {
  readonly remembered: Remembered;
  readonly #parked: Parked;
  /** The session of each approval that is to end with one. */
  readonly #sessions = new Map<string, string>();
  readonly #used = new Set<string>();
  /** For each open prompt, what closes it if an answer to another has covered its call. */
  readonly #open = new Set<() => void>();

  constructor(private readonly home: HomeFolders, private readonly sandbox: Sandbox) {
    this.remembered = new Remembered(home);
    this.#parked = new Parked(home);
  }

  /** Throws unless the call may go ahead. `staged` is what the tool has already done, if it has run. */
  async obtain(call: Call, verdict: Verdict, staged?: Done, beforeWaiting?: () => void): Promise<Leave> {
    if (verdict.permission === "APPROVE") return { by: "policy", isGeneral: verdict.base.permission === "APPROVE" };
    if (call.caller.commanded && verdict.asking.length === 0) return { by: "user (command)", isGeneral: false };
    const changed = [...staged?.changes?.paths ?? []];
    const wanted = approvalOf(call, verdict.asking, changed);
    const standing = () =>
      this.#earlier(call, changed, wanted).find((one) =>
        isCurrent(one, wanted) && (!call.caller.distrusted || onlyReads(call))
      );
    const found = standing();
    if (found) {
      this.#used.add(found.id);
      return leaveBy(found);
    }

    if (!staged && call.tool.manifest.refined) await this.sandbox.check(call.tool.code, call.given, call.caller.signal);
    const facts = await this.#facts(call, verdict, wanted, changed, staged);
    const choices = choicesFor(wanted.scope);
    if (!call.caller.confirm) return this.#passOrPark(call, facts, choices, wanted);

    beforeWaiting?.();
    const covered = new AbortController();
    const signal = AbortSignal.any([covered.signal, ...call.caller.signal ? [call.caller.signal] : []]);
    const closeIfCovered = () => standing() && covered.abort();
    this.#open.add(closeIfCovered);
    const request = { ...structuredClone(facts), text: requestText(facts), choices: structuredClone(choices), signal };
    const said = await untilAborted(Promise.try(call.caller.confirm, request), signal)
      .finally(() => this.#open.delete(closeIfCovered));
    throwIfCancelled(call);
    const meanwhile = covered.signal.aborted && standing();
    if (meanwhile) return { ...leaveBy(meanwhile), waited: true };
    const answer = said === true ? "yes" : choices.find((choice) => choice.answer === said)?.answer ?? "no";
    if (answer === "no") throw new ToolError(`The user declined this call of ${wanted.tool}.`, "DECLINED");
    if (answer !== "yes") this.#remember(call, wanted, answer);
    return { by: `user (${answer})`, isGeneral: answer === "session" || answer === "always", waited: true };
  }

  /** Whether an approval that a call has relied on is gone, since this was last asked. */
  wasAnyRevoked(): boolean {
    const gone = this.#used.difference(
      new Set(this.#used.size === 0 ? [] : this.remembered.list().map(({ id }) => id)),
    );
    for (const id of gone) this.#used.delete(id);
    return gone.size > 0;
  }

  endSession(ended: string): void {
    for (const [id, session] of this.#sessions) {
      if (session !== ended) continue;
      this.remembered.revoke(id);
      this.#sessions.delete(id);
      this.#used.delete(id);
    }
  }

  [Symbol.dispose](): void {
    for (const id of this.#sessions.keys()) this.remembered.revoke(id);
  }

  /** The approvals that cover this call, or would if the tool were still the same. */
  #earlier(call: Call, changed: string[], wanted: Approval): Stored[] {
    return this.remembered.list().filter(({ tool, workspace, session, rules, scope, principal }) =>
      principal === wanted.principal &&
      tool === wanted.tool && workspace === wanted.workspace && (!session || session.id === call.caller.session) &&
      wanted.rules.every((rule) => rules.includes(rule)) && (!scope || covers(scope, call, changed))
    );
  }

  async #facts(
    call: Call,
    { reason }: Verdict,
    wanted: Approval,
    changed: string[],
    staged?: Done,
  ): Promise<RequestFacts> {
    const outdated = this.#earlier(call, changed, wanted).findLast((one) => !isCurrent(one, wanted));
    const warnings = [
      ...outdated ? [changesSince(outdated, wanted)] : [],
      ...call.job.grants.run.length > 0 ? gapsOf((await this.sandbox.wall()).name) : [],
      ...call.caller.principal ? [`The caller is ${call.caller.principal}.`] : [],
      ...call.through.length > 0 ? [`This call is made by ${call.through.join(" > ")}.`] : [],
    ];
    const { tool, workspace, grants } = wanted;
    const diff = staged && await diffOf(staged.changes);
    return { tool, classes: call.subject.classes, args: call.args, workspace, grants, reason, warnings, diff };
  }

  #remember({ caller }: Call, wanted: Approval, answer: Choice["answer"]): void {
    const session = answer === "session" ? { id: caller.session, pid: Deno.pid } : undefined;
    const id = this.remembered.add({
      ...wanted,
      session,
      scope: answer === wanted.scope?.kind ? wanted.scope : undefined,
    });
    this.#used.add(id);
    if (session) this.#sessions.set(id, session.id);
    for (const closeIfCovered of this.#open) closeIfCovered();
  }

  #passOrPark(call: Call, facts: RequestFacts, offered: Choice[], approval: Approval): Leave {
    const key = sha256(canonicalJson([approval, call.given, facts.diff]));
    if (this.#parked.take(key)) return { by: "user (toolcrib approve)", isGeneral: false };
    // A parked call lies on disk, where a sensitive value must not.
    const sensitive = call.tool.manifest.sensitive.map((name) => name.split(".")[0]).filter((name) =>
      name in facts.args
    );
    const args = { ...facts.args, ...Object.fromEntries(sensitive.map((name) => [name, "[sensitive]"])) };
    const choices = offered.filter(({ answer }) => answer !== "session");
    const command = typedCommand(this.home);
    const id = this.#parked.park({ key, text: requestText({ ...facts, args }), choices, approval });
    throw new ToolError(
      `${facts.tool} needs the user's approval (${facts.reason}), and this client cannot ask. Tell the user to run ` +
        `"toolcrib approve ${id}" in a terminal within ${
          LIMITS.parkedMs / 60_000
        } minutes, then repeat this very call.` +
        (command === "toolcrib" ? "" : ` Here, "toolcrib" is: ${command}`),
      "APPROVAL_REQUIRED",
    );
  }
}

function isCurrent(earlier: Approval, now: Approval): boolean {
  return earlier.sourceHash === now.sourceHash && earlier.reach === now.reach;
}

function leaveBy({ id, session, scope }: Stored): Leave {
  return { by: `remembered approval ${id} (${session ? "session" : scope?.kind ?? "always"})`, isGeneral: !scope };
}
