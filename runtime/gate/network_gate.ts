// Decides which hosts a call's programs may reach. The proxy asks here about each connection.
import { Declined } from "../approvals/prompt.ts";
import type { AuditLog } from "../audit/log.ts";
import { asksForJob } from "../calls/arguments.ts";
import type { Call, CallNetwork } from "../calls/call.ts";
import { ownerOf } from "../calls/jobs.ts";
import { innerCaller, type Waiting } from "../calls/nested_calls.ts";
import { canonicalJson } from "../core/json.ts";
import { LIMITS } from "../core/limits.ts";
import { type CallResult, type Failure, failureOf, hasFailed, ToolError } from "../core/result.ts";
import { idOf } from "../core/sha256.ts";
import type { Verdict } from "../policy/decide.ts";
import { type Egress, type HostGrant, loopbackOf, type Target } from "../sandbox/network/egress.ts";
import { allowsName, isListed, portsFor, shellHosts } from "../sandbox/network_grant.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import { AuditRecorder } from "./audit_recorder.ts";
import { type Authorizer, withGrants } from "./authorizer.ts";
import { hostGrant, nameOf } from "./host_grant.ts";

interface Dependencies {
  authorizer: Authorizer;
  sandbox: Sandbox;
  audit: AuditLog;
  warn(line: string): void;
}

/** The options before a subcommand, as in `git -C app pull`. */
const OPTIONS = String.raw`(\s+-\S+(\s+[^\s'-]([^\s']|'[^']*')*)?){0,4}\s+`;
/** Commands that are of no use without a network. One that this misses is asked about when it is repeated. */
const USES_NETWORK = new RegExp(
  String.raw`\b(curl|wget|npx|uvx|gh|(npm|pnpm|yarn|bun|deno|pip3?|uv|poetry|cargo|go|gem|bundle|composer)${OPTIONS}` +
    String
      .raw`(i|ci|add|install|update|upgrade|fetch|get|sync|lock|download|publish|audit|outdated|view|mod|dlx|create)|` +
    String.raw`git${OPTIONS}(clone|fetch|pull|push|ls-remote|(submodule|remote)\s+update))(?![\w-])`,
);
const NO_NETWORK_ERROR = /resolve host|name resolution|getaddrinfo|EAI_AGAIN|connect|socket|network/i;
/** These count even if the command ends well, as one does that is piped into `tail`. */
const PLAIN_NETWORK_ERROR = /not resolve host|failure in name resolution|EAI_AGAIN|failed to connect to/i;
const REMEMBERED_COMMANDS = 1_000;

export class NetworkGate {
  /** The calls that have failed for want of a network, behind a wall that has no proxy. */
  readonly #needNetwork = new Set<string>();

  constructor(private readonly parts: Dependencies) {}

  /** The call with its network, and its verdict. That asks if the wall can only give more than the policy lists. */
  async admit(call: Call, verdict: Verdict): Promise<{ call: Call; verdict: Verdict }> {
    const { shell } = call.spec.grants;
    const wall = await this.parts.sandbox.wall();
    if (shell?.network === true) return { call, verdict };
    const mayServe = wall.isKernel && shell?.ports && asksForJob(call.tool.manifest, call.given);
    if (wall.forcesProxy && (wall.hasOwnNetwork || !mayServe)) {
      return { call: { ...call, network: new Connections(call, verdict, this.parts) }, verdict };
    }
    const { listed, asks } = shellHosts(shell?.network);
    const hasHosts = asks || listed.length > 0;
    if (!shell || !(hasHosts || mayServe)) return { call, verdict };

    const key = idOf(canonicalJson([call.subject.name, call.context.workspace.path, call.given.command ?? call.given]));
    if (wall.isKernel && !mayServe && !usesNetwork(call) && !this.#needNetwork.has(key)) {
      return { call: { ...call, network: { noticesOn: (result) => this.#adviceOn(call, result, key) } }, verdict };
    }
    const why = "only bubblewrap can hold a command to some hosts and ports, so a yes gives it the whole network";
    // The yes also answers whatever else is asked, such as about changed code.
    const reason = verdict.asking.length > 0 ? `${verdict.reason}; ${why}` : why;
    return {
      call: withGrants(call, { shell: { ...shell, network: true } }),
      verdict: { ...verdict, permission: "ASK_USER", reason, asking: [...verdict.asking, "whole network"] },
    };
  }

  #adviceOn(call: Call, result: CallResult, key: string): string[] {
    const pattern = hasFailed(result) ? NO_NETWORK_ERROR : PLAIN_NETWORK_ERROR;
    if (!pattern.test(errorOutputOf(call, result))) return [];
    if (this.#needNetwork.size >= REMEMBERED_COMMANDS) this.#needNetwork.clear();
    this.#needNetwork.add(key);
    return [
      "It had no network. If it needs one, repeat it in this session, and the user is asked for the whole network.",
    ];
  }
}

/** One host that a call has tried to reach. */
interface Attempted {
  recorder?: AuditRecorder;
  grant: Promise<HostGrant>;
  refusal?: Failure;
}

/** The connections of one call. Each host is judged, asked about and logged once. */
class Connections implements CallNetwork, Egress {
  readonly egress = this;
  readonly portsOf: Egress["portsOf"];
  readonly loopback: Egress["loopback"];
  readonly mayFetch: boolean;
  waiting?: Waiting;
  hasConnected = false;
  /** The hosts that it may reach, or be asked about, as the policy and the tool list them. */
  readonly #entries: string[];
  readonly #hosts = new Map<string, Attempted>();
  #lastFailure?: string;
  /** The hosts whose question has had no answer. */
  readonly #unanswered = new Set<string>();
  /** A person is asked about one host at a time. */
  #lastQuestion: Promise<unknown> = Promise.resolve();

  constructor(public call: Call, private readonly verdict: Verdict, private readonly parts: Dependencies) {
    const { spec: { grants: { net, shell } }, context: { policy: { network: { allowPrivate } } } } = call;
    const ofTool = net?.allow === "public" ? net.opened : net?.allow ?? [];
    const { listed, asks } = shellHosts(shell?.network);
    this.#entries = [...ofTool, ...listed, ...asks ? allowPrivate : []];
    this.loopback = loopbackOf(this.#entries, allowPrivate);
    const isAnyHost = asks || net?.allow === "public";
    if (isAnyHost || this.#entries.length > 0) this.portsOf = (host) => portsFor(host, this.#entries, isAnyHost);
    this.mayFetch = asks ? usesNetwork(call) : listed.length > 0;
  }

  get ports(): Egress["ports"] {
    const { spec: { grants: { shell } }, caller, job } = this.call;
    if (!shell || !(shell.ports || job) || caller.dryRun) return undefined;
    const tellJob = job && ((sentence: string) => job.output.append(`toolcrib: ${sentence}\n`));
    return { listed: shell.ports ?? [], owner: ownerOf(caller), tellJob };
  }

  authorize(target: Target): Promise<HostGrant> {
    const key = this.#keyOf(target);
    const known = this.#hosts.get(key);
    // A job may try again after the user has approved its parked question.
    if (known && known.refusal?.code !== "APPROVAL_REQUIRED") return known.grant;
    if (this.#hosts.size >= LIMITS.hostsPerCall) {
      return Promise.reject(new ToolError(`One call may reach ${LIMITS.hostsPerCall} hosts at most.`, "LIMIT"));
    }
    const recorder = this.#recorderFor(nameOf(target));
    const attempted: Attempted = { recorder, grant: this.#decide(target, recorder) };
    this.#hosts.set(key, attempted);
    attempted.grant.catch((error) => this.#settle(attempted, failureOf(error)));
    return attempted.grant;
  }

  report(target: Target, refusal?: string): void {
    if (refusal === undefined) this.hasConnected = true;
    const attempted = this.#hosts.get(this.#keyOf(target));
    if (attempted) this.#settle(attempted, refusal === undefined ? undefined : failureOf(refused(refusal)));
  }

  failed(sentence: string): void {
    this.#lastFailure = sentence;
  }

  noticesOn(result: CallResult): string[] {
    for (const attempted of this.#hosts.values()) this.#settle(attempted, undefined);
    const refusals = [...this.#hosts.values()].flatMap(({ refusal }) => refusal ?? []);
    const parked = refusals.find(({ code }) => code === "APPROVAL_REQUIRED");
    if (parked && hasFailed(result) && !this.call.job) throw new ToolError(parked.error, parked.code);
    const sentences = refusals.filter(({ code }) => code !== "CANCELLED").map(({ error }) => error);
    for (const host of this.#unanswered) sentences.push(`It ended while the user was being asked about ${host}.`);
    if (sentences.length === 0 && this.#lastFailure && hasFailed(result)) return [this.#lastFailure];
    const more = sentences.length - LIMITS.reportedProblems;
    return [...sentences.slice(0, LIMITS.reportedProblems), ...more > 0 ? [`${more} more hosts were refused.`] : []];
  }

  /** The web's two ports share one verdict, unless an entry for the host tells them apart. */
  #keyOf(target: Target): string {
    const { allowPrivate, allowOnly = [] } = this.call.context.policy.network;
    const differs = (entry: string) => isListed([entry], target.host, 80) !== isListed([entry], target.host, 443);
    return [...this.#entries, ...allowPrivate, ...allowOnly].some(differs)
      ? `${target.host}:${target.port}`
      : nameOf(target);
  }

  async #decide(target: Target, recorder: AuditRecorder): Promise<HostGrant> {
    const { spec: { grants: { net, shell } }, context: { policy }, caller } = this.call;
    const name = nameOf(target);
    const allow = (grant: HostGrant, reason: string) => {
      recorder.note({ decision: "APPROVE", reason });
      return grant;
    };
    recorder.note({ decision: "DENY" });
    if (caller.dryRun) throw refused(`A dry run has no network, so it did not reach ${name}.`);
    if (net && allowsName(net, target)) return allow(net, "the tool's permissions.net");
    if (!shell) throw refused(`${name} was refused: it is not in the tool's permissions.net.`);

    const { listed, asks } = shellHosts(shell.network);
    const isWanted = isListed(listed, target.host, target.port);
    const lineFor = (entry: string) => `sandbox: { shell: { network: [${entry}] } }`;
    const addresses = hostGrant(target, policy.network, isWanted || asks ? undefined : lineFor);
    const grant = { ...addresses, isNamed: true };
    if (isWanted) return allow(grant, "sandbox.shell.network lists it");

    const question = this.#lastQuestion.then(() => this.#ask(name, recorder));
    this.#lastQuestion = question.catch(() => {});
    await question;
    return grant;
  }

  async #ask(host: string, recorder: AuditRecorder): Promise<void> {
    const reason = `it connects to ${host}, and sandbox.shell.network says ask`;
    recorder.note({ decision: "ASK_USER", reason });
    const { caller } = this.call;
    const call = { ...this.call, caller: this.waiting ? innerCaller(caller, this.waiting) : caller };
    const verdict: Verdict = { ...this.verdict, permission: "ASK_USER", reason, asking: ["network"] };
    this.#unanswered.add(host);
    try {
      await this.parts.authorizer.authorize({ call, verdict, recorder, host, judgedAs: "EXTERNAL" });
      this.#unanswered.delete(host);
    } catch (error) {
      if (failureOf(error).code !== "CANCELLED") this.#unanswered.delete(host);
      throw error instanceof Declined ? new Declined(`its connection to ${host}`, error.said, error.approver) : error;
    }
  }

  #recorderFor(host: string): AuditRecorder {
    const { call } = this;
    const { name } = call.subject;
    const recorder = new AuditRecorder(this.parts.audit, { ...call, name, through: [...call.through, name] });
    recorder.found(call.tool, { host });
    recorder.resolved({ ...call, given: { host } });
    recorder.note({ workspace: call.context.workspace.path, grants: undefined });
    return recorder;
  }

  /** Logs the first outcome for a host. */
  #settle(attempted: Attempted, refusal: Failure | undefined): void {
    attempted.refusal ??= refusal;
    attempted.recorder?.end(refusal ?? { success: true, data: null }, this.parts.warn);
    attempted.recorder = undefined;
  }
}

function usesNetwork({ tool, given }: Call): boolean {
  return USES_NETWORK.test(JSON.stringify([tool.code.template, given]).replaceAll("\\n", " "));
}

function errorOutputOf({ given }: Call, result: CallResult): string {
  if (!result.success) return result.error;
  const { stdout, stderr } = Object(result.data) as { stdout?: unknown; stderr?: unknown };
  return /2>&1|\|&/.test(String(given.command)) ? `${stdout}\n${stderr}` : String(stderr);
}

function refused(message: string): ToolError {
  return new ToolError(message, "NOT_PERMITTED");
}
