import type { Call } from "../calls/call.ts";
import type { Choice } from "../calls/caller.ts";
import type { ChangeSet } from "../changes/change_set.ts";
import type { Diff } from "../changes/diff.ts";
import { canonicalJson } from "../core/json.ts";
import { printableLine } from "../core/printable.ts";
import { idOf } from "../core/sha256.ts";
import { grantsInWords } from "../sandbox/grants.ts";
import type { Approval } from "./remembered.ts";
import { scopeFor, scopeInWords } from "./scope.ts";

/** What a yes to this call would be bound to, with the narrower scope that suits it. */
export function approvalOf(call: Call, rules: string[], changed: string[]): Approval {
  const { tool, subject, spec, context } = call;
  return {
    tool: subject.name,
    workspace: context.workspace.path,
    principal: call.caller.principal,
    sourceHash: tool.sourceHash,
    reach: idOf(canonicalJson([spec.grants, subject.classes])),
    grants: grantsInWords(spec.grants, context.workspace.path),
    rules,
    scope: scopeFor(call, changed),
    since: "",
  };
}

/** A built-in rule guards files that make other programs run code, so each such change needs a yes of its own. */
export function needsOwnYes(rules: readonly string[]): boolean {
  return rules.some((rule) => rule.startsWith("builtin:"));
}

export const VIEW: Choice = { answer: "view", key: "v", label: "view all of it" };

export function choicesFor({ rules, scope }: Approval): Choice[] {
  const once: Choice[] = [{ answer: "yes", key: "y", label: "yes" }, { answer: "no", key: "n", label: "no" }];
  if (needsOwnYes(rules)) return once;
  return [
    ...once,
    { answer: "session", key: "s", label: "yes, for this session" },
    ...scope
      ? [{ answer: scope.kind, key: scope.kind[0], label: printableLine(`always, ${scopeInWords(scope)}`) }]
      : [],
    { answer: "always", key: "a", label: "always, for this tool" },
  ];
}

/** How the tool differs from the one that `earlier` was given for. */
export function changesSince(earlier: Approval, now: Approval): string {
  const gained = now.grants.filter((grant) => !earlier.grants.includes(grant));
  const changes = [
    earlier.sourceHash !== now.sourceHash && "its code or its description has changed",
    earlier.reach !== now.reach && (gained.length > 0 ? `it can now ${gained.join("; ")}` : "its grants have changed"),
  ];
  return `You approved ${now.tool} on ${earlier.since.slice(0, 10)}, but since then ${
    changes.filter(Boolean).join(", and ")
  }.`;
}

export async function diffOf(changes: ChangeSet | undefined, clean?: (text: string) => string): Promise<Diff> {
  return changes ? (await import("../changes/diff.ts")).compare(changes.draft, clean) : { brief: "" };
}
