// Decides APPROVE, ASK_USER or DENY: first for the tool, from presets and overrides, then for the call, from rules.
import { fold } from "../core/glob.ts";
import type { JsonObject } from "../core/json.ts";
import { printableLine } from "../core/printable.ts";
import { ConfigError } from "../core/result.ts";
import { didYouMean } from "../core/wording.ts";
import { commandLineOf, commandRules, loadCommandRules } from "./commands/on_demand.ts";
import {
  type Decision,
  type Feature,
  forTool,
  type Permission,
  type Policy,
  type Rule,
  type Subject,
  unenforcedInWords,
} from "./policy.ts";
import {
  approvingEachCommand,
  type CallFacts,
  conditionsHold,
  judgedClassesOf,
  needsParser,
  selects,
  widenedGlobs,
} from "./rule_match.ts";
import { quote } from "./source.ts";

export interface Verdict extends Decision {
  /** The tool's effective permission, before any rule. */
  base: Decision & { layers: Layer[] };
  /** Every rule that matches, in the order written. */
  matched: Decision[];
  /** The id of the rule that decided, if one did. */
  rule?: string;
  /** The ids of all matching rules that say ASK_USER. */
  asking: string[];
}

type MatchedRule = Decision & Pick<Rule, "id" | "tools">;

/** Loads the shell parser, if `decide` will need it for a call with these arguments. Most calls do without. */
export async function prepareToDecide(
  policy: Policy,
  subject: Subject,
  args: JsonObject,
  feature?: string,
): Promise<void> {
  const isNeeded = guardedGitLine(policy, subject, args, feature) !== undefined ||
    policy.rules.some((rule) => needsParser(rule, subject, args));
  if (isNeeded) await loadCommandRules();
}

/** What the policy says to one call. `prepareToDecide` comes first. */
export function decide(policy: Policy, subject: Subject, facts: CallFacts, feature?: string): Verdict {
  const verdict = byRules(policy, subject, facts, feature);
  const { startupFiles = [] } = facts;
  if (verdict.permission === "DENY" || startupFiles.length === 0 || !guardsStartupFiles(policy, feature)) {
    return verdict;
  }
  const others = startupFiles.length > 1 ? ` and ${startupFiles.length - 1} more` : "";
  const reason = `${printableLine(startupFiles[0])}${others} can make another program run code, outside the sandbox`;
  // Each file counts as a rule of its own, so that approving one does not approve the next.
  return withOwnYes(verdict, reason, startupFiles.map((path) => `startup file ${path}`));
}

/** `verdict`, made to ask by built-in rules with these names. No remembered approval answers those. */
export function withOwnYes(verdict: Verdict, reason: string, names: string[]): Verdict {
  if (verdict.permission === "DENY") return verdict;
  const ids = names.map((name) => `builtin:${name}`);
  return {
    ...verdict,
    permission: "ASK_USER",
    reason,
    rule: ids[0],
    matched: [...verdict.matched, { permission: "ASK_USER", reason }],
    asking: [...verdict.asking, ...ids],
  };
}

function byRules(policy: Policy, subject: Subject, facts: CallFacts, feature?: string): Verdict {
  const base = effectivePermission(policy, subject, feature);
  const known = { ...facts, changes: facts.changes && [...facts.changes] };
  const selected = policy.rules.filter((rule) => selects(rule, subject));
  const byParts = approvingEachCommand(selected.filter((rule) => canDecide(rule, subject)), subject, known);
  const rules: MatchedRule[] = [
    ...selected.filter((rule) => byParts.includes(rule) || conditionsHold(rule, subject, known)),
    ...presetRules(policy, subject, facts, feature),
  ];
  const matched = rules.map(({ permission, reason }) => ({ permission, reason }));
  const [winner] = rules.filter((rule) => base.permission !== "DENY" && canDecide(rule, subject))
    .sort((a, b) => STRICTNESS[b.permission] - STRICTNESS[a.permission]);
  const asking = rules.filter(({ permission }) => permission === "ASK_USER").map(({ id }) => id);
  if (!winner) return { permission: base.permission, reason: base.reason, base, matched, asking };
  const { permission, reason } = withinCeiling(winner, policy, subject, feature);
  return { permission, reason, base, matched, asking, rule: winner.id };
}

/** Those rules of the `coding` preset that match. Each git command is one, so that a yes to one is none to the next. */
function presetRules(policy: Policy, subject: Subject, facts: CallFacts, feature?: string): MatchedRule[] {
  const { args, exists = () => true } = facts;
  const line = guardedGitLine(policy, subject, args, feature);
  if (line === undefined) return [];
  const cwd = typeof args.cwd === "string" ? args.cwd : ".";
  return commandRules().discardsIn(line, { cwd, exists }).map(({ kind, effect }) => ({
    id: `coding:git ${kind}`,
    permission: "ASK_USER",
    reason: `git ${kind} ${effect}, so the coding preset asks`,
  }));
}

/** The call's command line, if the rules of the `coding` preset apply to it. */
function guardedGitLine(policy: Policy, subject: Subject, args: JsonObject, feature?: string): string | undefined {
  const ofFeature = featureOf(policy, feature)?.preset;
  const applies = ofFeature === "coding" || (policy.preset === "coding" && ofFeature !== "yolo");
  return applies ? commandLineOf(subject, args) : undefined;
}

/** A tool that always asks, or a server's reader, is approved only by a rule that names it. */
export function canDecide({ permission, tools = [] }: MatchedRule, { name, alwaysAsk, peers }: Subject): boolean {
  const mustBeNamed = alwaysAsk || peers !== undefined;
  return permission !== "APPROVE" || !mustBeNamed || tools.some((tool) => tool.toLowerCase() === name.toLowerCase());
}

/** What this tool may never change, whatever its arguments, as globs for `pathGlob`. */
export function deniedChanges(policy: Policy, subject: Subject): string[] {
  const rules = policy.rules.filter((rule) =>
    rule.permission === "DENY" && rule.when.length === 0 && selects(rule, subject)
  );
  return [...new Set(rules.flatMap(({ changes = [] }) => changes.flatMap(widenedGlobs)))];
}

export interface Layer {
  name: "feature override" | "tool" | "feature preset" | "global preset";
  /** This layer's decision for the tool, before `alwaysAsk` is applied; `undefined` if it has none. */
  said: Decision | undefined;
}

export const STRICTNESS: Record<Permission, number> = { APPROVE: 0, ASK_USER: 1, DENY: 2 };

/** A tool's permission before any rule is applied. `layers` lists all four sources, highest priority first. */
export function effectivePermission(
  policy: Policy,
  subject: Subject,
  feature?: string,
): Decision & { layers: Layer[] } {
  const chosen = featureOf(policy, feature);
  const override = forTool(chosen?.overrides, subject.name);
  const tool = forTool(policy.tools, subject.name);
  const named = forTool(policy.pinnedDenials, subject.name) ?? override ?? tool;
  const own = named ?? byPresets(policy, subject, chosen);
  const bound = named
    ? lastingDenialOfPeers(policy, subject, override ? undefined : feature)
    : boundOfPeers(policy, subject, feature);
  const said = bound && STRICTNESS[bound.permission] > STRICTNESS[own.permission] ? bound : own;
  const { permission, reason: given } = withinCeiling(said, policy, subject, feature);
  const reason = subject.unenforced ? `${given}; ${unenforcedInWords(subject)}` : given;
  const layers: Layer[] = [
    { name: "feature override", said: override },
    { name: "tool", said: tool },
    { name: "feature preset", said: chosen && strictest(subject, chosen.classes) },
    { name: "global preset", said: strictest(subject, policy.classes) },
  ];
  return { permission, reason, layers };
}

/**
 * A server's resources can hold all that its tools would give. So until the policy names their reader, it is denied if
 * every tool is, and it asks unless every call of every tool runs unasked.
 */
function boundOfPeers(policy: Policy, { name, peers = [] }: Subject, feature?: string): Decision | undefined {
  const permissions = peers.map((peer): Permission => {
    const rules = policy.rules.filter((rule) => rule.permission !== "APPROVE" && !rule.changes && selects(rule, peer));
    const { permission } = effectivePermission(policy, peer, feature);
    if (peer.isDisabled || permission === "DENY" || rules.some(deniesEveryCall)) return "DENY";
    return rules.length > 0 ? "ASK_USER" : permission;
  });
  const restricted = peers.find((_, at) => permissions[at] !== "APPROVE");
  if (!restricted) return undefined;
  const unnamed = `there is no entry tools.${name}`;
  return permissions.every((permission) => permission === "DENY")
    ? { permission: "DENY", reason: `all of its server's tools are denied, and ${unnamed}` }
    : { permission: "ASK_USER", reason: `${restricted.name} of the same server is restricted, and ${unnamed}` };
}

/** Naming a reader does not lift what nothing lifts: the user's own denials, and the ceiling of a token. */
function lastingDenialOfPeers(policy: Policy, { peers }: Subject, feature?: string): Decision | undefined {
  const isDenied = (peer: Subject) =>
    forTool(policy.pinnedDenials, peer.name) !== undefined ||
    policy.rules.some((rule) => rule.pinned && deniesEveryCall(rule) && selects(rule, peer)) ||
    withinCeiling({ permission: "APPROVE", reason: "" }, policy, peer, feature).permission === "DENY";
  if (!peers?.every(isDenied)) return undefined;
  return {
    permission: "DENY",
    reason: "all of its server's tools are denied by your own policy or the token's feature",
  };
}

function deniesEveryCall({ permission, when, changes }: Rule): boolean {
  return permission === "DENY" && when.length === 0 && !changes;
}

/** `decision`, or what a token's feature says of the tool if that is stricter. */
function withinCeiling(decision: Decision, policy: Policy, subject: Subject, feature?: string): Decision {
  const chosen = featureOf(policy, feature);
  if (!chosen?.isCeiling) return decision;
  const ceiling = forTool(chosen.overrides, subject.name) ?? strictest(subject, chosen.classes);
  return ceiling && STRICTNESS[ceiling.permission] > STRICTNESS[decision.permission] ? ceiling : decision;
}

/** Whether a change to a file that makes another program run code needs a person's approval. */
export function guardsStartupFiles(policy: Policy, feature?: string): boolean {
  return (featureOf(policy, feature)?.preset ?? policy.preset) !== "yolo";
}

/** Throws a `ConfigError` unless the policy has this feature, or none is asked for. */
export function checkFeature(policy: Policy, feature: string | undefined): void {
  featureOf(policy, feature);
}

function featureOf(policy: Policy, name: string | undefined): Feature | undefined {
  if (name === undefined) return undefined;
  const feature = policy.features.get(fold(name));
  if (feature) return feature;
  const known = Array.from(policy.features.values(), ({ name }) => name);
  const help = known.length > 0
    ? `${didYouMean(name, known)} The features are ${known.join(", ")}.`
    : ` It has none; add one under "features" in a policy file.`;
  throw new ConfigError(printableLine(`The policy (${policy.label}) has no feature ${quote(name)}.${help}`));
}

/** Decides each of the tool's classes separately: by the feature if that sets the class, else by the global preset. */
function byPresets(policy: Policy, subject: Subject, feature: Feature | undefined): Decision {
  const decision = strictest(subject, feature?.classes ?? policy.classes, policy.classes) ??
    { permission: "DENY", reason: `${subject.name} has no classification` };
  if (decision.permission !== "APPROVE" || !subject.alwaysAsk) return decision;
  return { permission: "ASK_USER", reason: `${subject.name} always asks, though ${decision.reason}` };
}

function strictest(subject: Subject, table: Feature["classes"], fallback?: Feature["classes"]): Decision | undefined {
  let worst: Decision | undefined;
  for (const classification of judgedClassesOf(subject)) {
    const said = table[classification] ?? fallback?.[classification];
    if (said && (!worst || STRICTNESS[said.permission] > STRICTNESS[worst.permission])) worst = said;
  }
  return worst;
}
