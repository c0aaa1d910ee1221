import { printableLine } from "../core/printable.ts";
import { capped, effectivePermission, guardsStartupFiles, type Layer, STRICTNESS } from "./effective.ts";
import type { Decision, Policy, Rule, Subject } from "./policy.ts";
import { type CallFacts, holds, selects } from "./rule_match.ts";
import { widenedGlobs } from "./value_pattern.ts";

export type { CallFacts };

export interface Verdict extends Decision {
  /** The tool's effective permission, before any rule. */
  base: Decision & { layers: Layer[] };
  /** Every rule that matches, in the order written. */
  matched: Decision[];
  /** Set when a rule decided. It stands for what that rule says, so it survives a move to another line. */
  rule?: string;
  /** The same for each matching rule that asks. */
  asking: string[];
}

/** What the policy says to one call. */
export function decide(policy: Policy, subject: Subject, facts: CallFacts, feature?: string): Verdict {
  const verdict = byRules(policy, subject, facts, feature);
  const { startupFiles = [] } = facts;
  if (verdict.permission === "DENY" || startupFiles.length === 0 || !guardsStartupFiles(policy, feature)) {
    return verdict;
  }
  const others = startupFiles.length > 1 ? ` and ${startupFiles.length - 1} more` : "";
  const reason = `${printableLine(startupFiles[0])}${others} can make another program run code, outside the sandbox`;
  // Each file counts as a rule of its own, so that a yes to one does not cover the next.
  const ids = startupFiles.map((path) => `builtin:startup file ${path}`);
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
  const rules = policy.rules.filter((rule) => selects(rule, subject) && holds(rule, subject, known));
  const matched = rules.map(({ permission, reason }) => ({ permission, reason }));
  const [winner] = rules.filter((rule) => base.permission !== "DENY" && binds(rule, subject))
    .sort((a, b) => STRICTNESS[b.permission] - STRICTNESS[a.permission]);
  const asking = rules.filter(({ permission }) => permission === "ASK_USER").map(({ id }) => id);
  if (!winner) return { permission: base.permission, reason: base.reason, base, matched, asking };
  const { permission, reason } = capped(winner, policy, subject, feature);
  return { permission, reason, base, matched, asking, rule: winner.id };
}

/** A tool that always asks is approved only by a rule that names it. */
export function binds({ permission, tools = [] }: Rule, { name, alwaysAsk }: Subject): boolean {
  return permission !== "APPROVE" || !alwaysAsk || tools.some((tool) => tool.toLowerCase() === name.toLowerCase());
}

/** What this tool may never change, whatever its arguments, as globs for `pathGlob`. */
export function deniedChanges(policy: Policy, subject: Subject): string[] {
  const rules = policy.rules.filter((rule) =>
    rule.permission === "DENY" && rule.when.length === 0 && selects(rule, subject)
  );
  return [...new Set(rules.flatMap(({ changes = [] }) => changes.flatMap(widenedGlobs)))];
}
