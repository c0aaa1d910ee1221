import { type Call, onlyReads, throwIfCancelled } from "../calls/call.ts";
import { type Answer, type Caller, type Confirm, Dismissed } from "../calls/caller.ts";
import type { ExecutionResult } from "../calls/executor.ts";
import type { Diff } from "../changes/diff.ts";
import { canonicalJson } from "../core/json.ts";
import { bypassesFlags, type Classification } from "../core/manifest.ts";
import { idOf, sha256 } from "../core/sha256.ts";
import { type Auth, consoleUrlOf } from "../policy/auth.ts";
import type { Verdict } from "../policy/decide.ts";
import { gapsFor, grantsInWords } from "../sandbox/grants.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import type { HomeFolders } from "../state/home.ts";
import type { Store } from "../state/store.ts";
import { Parked, type Reply } from "./parked.ts";
import { askPerson, choicesFor, Declined, diffOf, needsOwnYes, type RequestFacts } from "./prompt.ts";
import type { Redactor } from "./redactor.ts";
import { type Approval, Remembered, type Stored } from "./remembered.ts";
import { approvableArguments, commandInWords, covers, isEnforceable, type Scope, scopeFor } from "./scope.ts";

/** Why a call may go ahead. */
export interface Authorization {
  by: string;
  /** The principal of the approver who said yes, in a team's console. */
  approver?: string;
  /** It holds for whatever the tool can do, so that the tool's process may serve the next call too. */
  isGeneral: boolean;
  /** A person was shown this very call. */
  isOwnYes?: boolean;
  /** A person was waited for, so the tool or the policy may have changed meanwhile. */
  waited?: boolean;
  /** The folder, host or command to which the approval is limited. */
  scope?: Scope;
  /** The id of the remembered approval, if nobody was asked about this very call. */
  remembered?: string;
}

/** A call that the policy has judged, and what else decides how a person is asked about it. */
export interface Asking {
  call: Call;
  verdict: Verdict;
  /** What the tool has already done, if it has run. */
  staged?: ExecutionResult;
  /** No approval for a folder or a host will do. */
  unscoped?: boolean;
  /** For a command that has run: the id of the layer that holds its changes. */
  layer?: string;
  /** The class by which a command is judged, once it is known what it does. */
  judgedAs?: Classification;
  /** The question is only whether the command may connect to this host. */
  host?: string;
  beforeWaiting?: () => void;
}

/** Finds an approval for a call: a remembered one, a person's, or one given to a parked call. */
export class Approvals implements AsyncDisposable {
  readonly remembered: Remembered;
  readonly #parked: Parked;
  /** The session of each approval that is to end with one. */
  readonly #sessions = new Map<string, string>();
  readonly #used = new Set<string>();
  /** By a call's arguments, the keys of the parked yeses that it has spent. If it is parked again, it needs those too. */
  readonly #spent = new WeakMap<Call["given"], string[]>();
  /** For each open prompt, a function that closes it if the answer to another prompt has covered its call. */
  readonly #open = new Set<() => Promise<void>>();
  /** The revocations and announcements that no call waits for. */
  readonly #underWay = new Set<Promise<unknown>>();

  constructor(
    private readonly store: Store,
    private readonly home: HomeFolders,
    private readonly sandbox: Sandbox,
    private readonly warn: (line: string) => void,
    /** That of the policy which admits remote callers. */
    private readonly auth: () => Auth | undefined,
  ) {
    this.remembered = new Remembered(store);
    this.#parked = new Parked(store, home);
  }

  /** Throws unless the call may go ahead. Call it through `Authorizer.authorize`. */
  async obtain(asking: Asking): Promise<Authorization> {
    const { call, verdict, staged } = asking;
    if (verdict.permission === "APPROVE") return { by: "policy", isGeneral: verdict.base.permission === "APPROVE" };
    const { teamConsole, approverAt } = this.#teamOf(call.caller);
    const isCommanded = call.caller.commanded && verdict.asking.length === 0 && !approverAt;
    if (isCommanded) return { by: "user (command)", isGeneral: false };
    // The approver's console is part of a parked call's key, so no yes that the caller gave earlier fits this call.
    const plain = {
      ...approvalOf(call, verdict.asking, changedBy(asking), asking.host),
      ...approverAt && { approverAt },
    };
    const found = await this.#findRemembered(asking, plain);
    if (found) return this.#authorizationBy(found);

    if (!staged && call.tool.manifest.refined) await this.sandbox.check(call.tool.code, call.given, call.caller.signal);
    const { Redactor } = await import("./redactor.ts");
    const redactor = new Redactor(call);
    const wanted = { ...plain, scope: await this.#scopeToOffer(asking, plain.scope, redactor) };
    const diff = staged && await diffOf(staged.changes);
    const facts = await this.#facts(asking, wanted, diff);
    const { patience } = call.caller;
    const confirm = approverAt ? undefined : call.caller.confirm;
    if (confirm && !patience) return await this.#ask(asking, confirm, wanted, facts, diff);

    const key = await this.#digestOf(canonicalJson([wanted, call.given, diff?.whole?.() ?? diff?.brief]));
    // Older releases used a plain digest, of the diff as it was shown. That binds a yes only if nothing was cut.
    const kept = await this.#parked.take(key) ??
      (diff?.whole ? undefined : await this.#parked.take(sha256(canonicalJson([plain, call.given, diff?.brief]))));
    if (kept) return await this.#accept(call, wanted, key, kept);
    try {
      // The person is asked anew. Left in the list, the call could get a second yes, or a yes after their no.
      if (confirm) await this.#parked.withdraw(key);
      if (confirm) return await this.#ask(asking, confirm, wanted, facts, diff);
    } catch (error) {
      if (!(error instanceof Dismissed)) throw error;
    }

    const { parkCall } = await import("./park_call.ts");
    const isCovered = async () => await this.#findRemembered(asking, wanted) !== undefined;
    const question = {
      key,
      spentKeys: this.#spent.get(call.given) ?? [],
      approval: wanted,
      facts,
      redactor,
      isCovered,
      teamConsole,
    };
    const parking = { parked: this.#parked, store: this.store, home: this.home, announce: this.#announce };
    const reply = await parkCall(parking, asking, question);
    if (reply) return { ...await this.#accept(call, wanted, key, reply), waited: true };
    // Another answer has covered this call. That approval may have been revoked already.
    return { ...await this.obtain(asking), waited: true };
  }

  /** How many parked calls have no answer yet. */
  async countParked(): Promise<number> {
    return (await this.#parked.list()).length;
  }

  /** The ids of the layers of parked commands. */
  parkedLayers(): Promise<string[]> {
    return this.#parked.layers();
  }

  /** The key under which this call keeps its layer while it is parked. */
  layerKeyOf(call: Call): Promise<string> {
    return this.#digestOf(canonicalJson([approvalOf(call, [], []), call.given]));
  }

  /** Whether an approval that a call has relied on is gone, since this was last asked. */
  async wasAnyRevoked(): Promise<boolean> {
    // A server's list is read even then, since that keeps the receipts of its approvals up to date.
    if (this.#used.size === 0 && !this.store.isShared) return false;
    const used = new Set(this.#used);
    const gone = used.difference(new Set((await this.remembered.list()).map(({ id }) => id)));
    for (const id of gone) this.#used.delete(id);
    return gone.size > 0;
  }

  /** An approval that cannot be revoked now serves no other session, and ends with this process. */
  endSession(ended: string): void {
    for (const [id, session] of this.#sessions) {
      if (session !== ended) continue;
      this.#inBackground(this.remembered.revoke(id));
      this.#sessions.delete(id);
      this.#used.delete(id);
    }
  }

  async [Symbol.asyncDispose](): Promise<void> {
    for (const session of new Set(this.#sessions.values())) this.endSession(session);
    await Promise.all(this.#underWay);
  }

  /** The team's console in which this caller's calls are answered. `approverAt` is set if only an approver can. */
  #teamOf({ principal, person }: Caller): { teamConsole?: string; approverAt?: string } {
    const auth = principal === undefined ? undefined : this.auth();
    if (!auth?.console) return {};
    const url = consoleUrlOf(auth);
    return auth.approvers ? { teamConsole: url, approverAt: url } : { teamConsole: person && url };
  }

  #inBackground(work: Promise<unknown>): void {
    const settled: Promise<unknown> = work.catch(() => {}).then(() => this.#underWay.delete(settled));
    this.#underWay.add(settled);
  }

  readonly #announce = (call: Call, id: string, link: string | undefined): void => {
    const { webhook } = call.context.policy;
    if (!webhook) return;
    this.#inBackground(import("./webhook.ts").then(({ announce }) => announce(webhook, { call, id, link }, this.warn)));
  };

  /**
   * A digest of arguments, for the store. A plain or salted one would give a short secret away to anyone who tries
   * every value, so it has a random key. If that key is lost, no digest matches and the person is asked again.
   */
  async #digestOf(text: string): Promise<string> {
    // Loaded only now, since node:crypto would slow every start.
    // deno-lint-ignore no-process-global
    const { createHmac } = process.getBuiltinModule("node:crypto");
    return createHmac("sha256", await this.store.secret("approvals")).update(text).digest("hex");
  }

  async #findRemembered(asking: Asking, wanted: Approval): Promise<Stored | undefined> {
    const { call } = asking;
    if (wanted.approverAt) return undefined;
    if (needsOwnYes(wanted.rules) || (call.caller.distrusted && !onlyReads(call))) return undefined;
    const current = (await this.#matching(asking, wanted)).filter((one) => isCurrent(one, wanted, call));
    // One without a scope comes first, since the call then runs with all its grants.
    return current.find(({ scope }) => !scope) ?? current[0];
  }

  #authorizationBy({ id, session, scope }: Stored): Authorization {
    this.#used.add(id);
    if (session) this.#sessions.set(id, session.id);
    const by = `remembered approval ${id} (${session ? "session" : scope?.kind ?? "always"})`;
    return { by, isGeneral: !scope, scope, remembered: id };
  }

  /** The approvals that cover this call, or would if the tool were still the same. */
  async #matching(asking: Asking, wanted: Approval): Promise<Stored[]> {
    const { call, unscoped } = asking;
    const ofTool = (await this.remembered.list()).filter(({ tool, workspace, session, rules, principal, host }) =>
      principal === wanted.principal && host === wanted.host &&
      tool === wanted.tool && workspace === wanted.workspace && (!session || session.id === call.caller.session) &&
      wanted.rules.every((rule) => rules.includes(rule))
    );
    const digests = ofTool.some(({ scope }) => scope?.kind === "command") ? await this.#commandDigests(call) : [];
    return ofTool.filter(({ scope }) => {
      if (!scope) return true;
      if (scope.kind === "command") return digests.includes(scope.digest);
      return !unscoped && isEnforceable(scope, call) && covers(scope, call, changedBy(asking));
    });
  }

  /** The digests that an approval of this command may have. */
  async #commandDigests(call: Call): Promise<string[]> {
    const texts = approvableArguments(call).map((args) => canonicalJson(args));
    return [...await Promise.all(texts.map((text) => this.#digestOf(text))), ...texts.map((text) => sha256(text))];
  }

  /** The scope in the form that may be stored, or nothing if it could not be enforced or would give a secret away. */
  async #scopeToOffer(
    { call, unscoped }: Asking,
    scope: Scope | undefined,
    redactor: Redactor,
  ): Promise<Scope | undefined> {
    if (!scope || unscoped || !isEnforceable(scope, call)) return undefined;
    if (scope.kind !== "command") return redactor.isSecret(scope.value) ? undefined : scope;
    const digest = await this.#digestOf(canonicalJson(call.args));
    return { kind: "command", value: commandInWords(call, redactor.args), digest };
  }

  async #facts(asking: Asking, wanted: Approval, diff?: Diff): Promise<RequestFacts> {
    const { call, verdict: { reason } } = asking;
    const outdated = (await this.#matching(asking, wanted)).findLast((one) => !isCurrent(one, wanted, call));
    const warnings = [
      ...outdated ? [changesSince(outdated, wanted)] : [],
      ...bypassesFlags(call.spec.grants) ? await this.#gapsFor(call) : [],
      ...call.caller.principal ? [`The caller is ${call.caller.person?.name ?? call.caller.principal}.`] : [],
      ...call.through.length > 0 ? [`This call is made by ${call.through.join(" > ")}.`] : [],
    ];
    const { tool, workspace, grants } = wanted;
    const classes = asking.judgedAs ? [asking.judgedAs] : call.subject.classes;
    const ran = asking.staged?.ran;
    return {
      tool,
      classes,
      args: call.args,
      workspace,
      grants,
      reason,
      warnings,
      diff: diff?.brief,
      ...ran && { ran },
    };
  }

  async #gapsFor({ spec, context }: Call): Promise<string[]> {
    const [wall, { spellingGaps }] = await Promise.all([this.sandbox.wall(), import("../sandbox/folding_disk.ts")]);
    return [...gapsFor(spec.grants, wall), ...spellingGaps(wall, context.workspace.path)];
  }

  async #ask(
    asking: Asking,
    confirm: Confirm,
    wanted: Approval,
    facts: RequestFacts,
    diff?: Diff,
  ): Promise<Authorization> {
    const { call } = asking;
    asking.beforeWaiting?.();
    const covered = new AbortController();
    const signal = AbortSignal.any([covered.signal, ...call.caller.signal ? [call.caller.signal] : []]);
    const closeIfCovered = async () => {
      if (await this.#findRemembered(asking, wanted)) covered.abort();
    };
    this.#open.add(closeIfCovered);
    const reply = await askPerson(confirm, { facts, wholeDiff: diff?.whole, choices: choicesFor(wanted), signal })
      .finally(() => this.#open.delete(closeIfCovered));
    throwIfCancelled(call);
    const meanwhile = covered.signal.aborted && await this.#findRemembered(asking, wanted);
    if (meanwhile) return { ...this.#authorizationBy(meanwhile), waited: true };
    return { ...await this.#authorizationFrom(call, wanted, reply, reply.answer), waited: true };
  }

  /** Acts on the answer to a parked call. */
  #accept(call: Call, wanted: Approval, key: string, reply: Reply): Promise<Authorization> {
    const { answer, by = "toolcrib approve" } = reply;
    if (answer === "yes") this.#spent.set(call.given, [key, ...this.#spent.get(call.given) ?? []]);
    return this.#authorizationFrom(call, wanted, reply, answer === "yes" ? by : `${answer}, ${by}`);
  }

  /** Throws for a no. `how` is for the log. */
  async #authorizationFrom(
    call: Call,
    wanted: Approval,
    { answer, message, approver }: Reply,
    how: string,
  ): Promise<Authorization> {
    if (answer === "no") throw new Declined(`this call of ${wanted.tool}`, message, approver?.person.name);
    if (approver) {
      return { by: `${approver.person.name} (${how})`, approver: approver.principal, isGeneral: false, isOwnYes: true };
    }
    const scope = answer === wanted.scope?.kind ? wanted.scope : undefined;
    if (answer !== "yes") await this.#remember(call, wanted, answer);
    const isGeneral = answer === "session" || answer === "always";
    return { by: `user (${how})`, isGeneral, isOwnYes: true, scope };
  }

  async #remember({ caller }: Call, approval: Approval, answer: Answer): Promise<void> {
    const session = answer === "session" ? await this.remembered.sessionOf(caller.session) : undefined;
    const id = await this.remembered.addAnswer(approval, answer, session);
    this.#used.add(id);
    if (session) this.#sessions.set(id, caller.session);
    await Promise.allSettled(Array.from(this.#open, (closeIfCovered) => closeIfCovered()));
  }
}

/** What a yes to this call would be bound to, with the narrower scope that suits it. */
function approvalOf(call: Call, rules: string[], changed: string[], host?: string): Approval {
  const { tool, subject, spec, context } = call;
  return {
    tool: subject.name,
    workspace: context.workspace.path,
    principal: call.caller.principal,
    sourceHash: tool.sourceHash,
    reach: idOf(canonicalJson([spec.grants, subject.classes, ...host ? [host] : []])),
    grants: grantsInWords(spec.grants, context.workspace.path),
    rules,
    scope: scopeFor(call, changed),
    ...host && { host },
    since: "",
  };
}

/** How the tool differs from the one that `earlier` was given for. */
function changesSince(earlier: Approval, now: Approval): string {
  const changes: string[] = [];
  if (earlier.sourceHash !== now.sourceHash) changes.push("its code or its description has changed");
  if (earlier.reach !== now.reach) {
    const gained = now.grants.filter((grant) => !earlier.grants.includes(grant));
    changes.push(gained.length > 0 ? `it can now ${gained.join("; ")}` : "its grants have changed");
  }
  return `You approved ${now.tool} on ${earlier.since.slice(0, 10)}, but since then ${changes.join(", and ")}.`;
}

function changedBy({ staged }: Asking): string[] {
  return [...staged?.changes?.paths ?? []];
}

/** A built-in tool's code changes with each upgrade, and whoever runs toolcrib trusts that code already. */
function isCurrent(earlier: Approval, now: Approval, { spec }: Call): boolean {
  return earlier.reach === now.reach && (spec.isBuiltIn || earlier.sourceHash === now.sourceHash);
}
