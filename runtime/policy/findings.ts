import { hasGlobSyntax } from "../core/glob.ts";
import type { JsonSchema } from "../core/json.ts";
import { PATH_FORMAT } from "../core/manifest.ts";
import { printableLine } from "../core/printable.ts";
import { valuesOf } from "../core/schema/branches.ts";
import { didYouMean } from "../core/wording.ts";
import { argumentShape } from "./argument_schemas.ts";
import { binds } from "./decide.ts";
import { effectivePermission, STRICTNESS } from "./effective.ts";
import type { Condition, Policy, Rule, Subject } from "./policy.ts";
import { isCommand, selects } from "./rule_match.ts";
import { quote } from "./source.ts";
import { unknownToolWarnings } from "./unknown_tools.ts";
import { approving, restricting } from "./value_pattern.ts";

export interface KnownTool {
  subject: Subject;
  inputSchema: JsonSchema;
}

/** What a valid policy says to no effect, a line each. The user's own rules are checked with the user's own file. */
export function findings(policy: Policy, tools: readonly KnownTool[]): string[] {
  return [
    ...unknownToolWarnings(policy, tools.map(({ subject }) => subject.name)),
    ...policy.rules.filter(({ pinned }) => !pinned).flatMap((rule) =>
      problemsOf(rule, policy, tools).map((problem) => printableLine(`${rule.place}: ${rule.name} ${problem}`))
    ),
  ];
}

function problemsOf(rule: Rule, policy: Policy, tools: readonly KnownTool[]): string[] {
  const names = tools.map(({ subject }) => subject.name);
  const unknown = (rule.tools ?? []).filter((glob) => {
    const alone = { ...rule, tools: [glob], classes: undefined, categories: undefined };
    return !tools.some(({ subject }) => selects(alone, subject));
  });
  if (unknown.length > 0) return unknown.map((glob) => `names no tool with ${quote(glob)}.${didYouMean(glob, names)}`);
  const selected = tools.filter(({ subject }) => selects(rule, subject));
  if (selected.length === 0) return [`selects no tool.${selectorAdvice(rule, tools)}`];
  const unmet = rule.when.flatMap((condition) => conditionProblems(rule, condition, selected));
  if (unmet.length > 0) return unmet;
  const able = selected.filter((tool) => rule.when.every(({ argument }) => shapeIn(tool, rule, argument).schemas[0]));
  if (able.length === 0) return ["can never match: no one tool has all the arguments in its when."];
  const idle = whyIdle(rule, policy, able.map(({ subject }) => subject));
  return idle ? [idle] : [];
}

function selectorAdvice({ categories, classes, permission }: Rule, tools: readonly KnownTool[]): string {
  const known = [...new Set(tools.flatMap(({ subject }) => subject.category ?? []))];
  if (categories) return ` The categories are: ${known.join(", ") || "none"}.`;
  return classes && permission === "APPROVE" ? " To approve, it must list every class that a tool draws on." : "";
}

function shapeIn({ inputSchema }: KnownTool, { permission }: Rule, argument: string) {
  return argumentShape(inputSchema, argument, permission !== "APPROVE");
}

function conditionProblems(rule: Rule, { argument, patterns }: Condition, tools: KnownTool[]): string[] {
  const shapes = tools.map((tool) => ({ subject: tool.subject, ...shapeIn(tool, rule, argument) }));
  const having = shapes.filter(({ schemas }) => schemas.length > 0);
  if (having.length === 0) {
    const advice = didYouMean(argument, shapes.flatMap(({ nearby }) => nearby));
    return [`can never match: no tool that it selects has the argument ${quote(argument)}.${advice}`];
  }
  return patterns.flatMap((pattern) => {
    const reasons = having.map(({ schemas, subject }) =>
      whyNever(rule, pattern, schemas, isCommand(subject, argument))
    );
    return reasons.every(Boolean) ? [`can never match ${argument} with ${quote(pattern)}: ${reasons[0]}.`] : [];
  });
}

function whyNever({ permission }: Rule, pattern: string, schemas: JsonSchema[], command: boolean): string | undefined {
  const approves = permission === "APPROVE";
  if (/^\^|\.[*+]\$$/.test(pattern)) return "patterns are globs, not regular expressions";
  const leaves = schemas.filter((schema) => schema.type !== "array" && !(schema.anyOf ?? schema.oneOf ?? schema.$ref));
  if (leaves.length === 0) return undefined;
  if (leaves.every(({ format }) => format === PATH_FORMAT)) {
    if (/^(\/|~\/|[a-z]:[\\/])|(^|\/)\.\.(\/|$)/i.test(pattern)) return "paths are judged relative to the workspace";
    if (/\\(?![[\]{}!*?])/.test(pattern)) return `folders are separated with "/", on Windows too`;
    if (/\*.*, /.test(pattern) && !pattern.includes("{")) return "alternatives go in a list";
  }
  if (approves && command && hasGlobSyntax(pattern) && /[;&|<>`$]/.test(pattern)) {
    return "a glob approves only a single plain command";
  }
  const listed = leaves.map((schema) => schema.type === "boolean" ? [true, false] : valuesOf(schema));
  if (listed.every((values) => values !== undefined)) {
    const matches = (approves ? approving : restricting)(pattern);
    const values = listed.flat();
    if (!values.some((value) => matches(value, { command: false, address: false }))) {
      return `its values are ${values.join(", ")}`;
    }
  }
  const numeric = leaves.every(({ type }) => type === "number" || type === "integer");
  if (numeric && Number.isNaN(Number(pattern)) && !hasGlobSyntax(pattern)) return "it is a number, matched exactly";
}

function whyIdle(rule: Rule, policy: Policy, subjects: Subject[]): string | undefined {
  if (rule.changes && subjects.every(({ classes }) => classes.every((c) => c === "READ" || c === "EXTERNAL"))) {
    return "can never match: no tool that it selects changes files.";
  }
  const twin = policy.rules.slice(0, policy.rules.indexOf(rule)).find(({ id }) => id === rule.id);
  if (twin) return `repeats ${twin.name}.`;
  // A second lock on a door is no mistake, so only a rule that promises more than a DENY is held to what follows.
  if (rule.permission === "DENY") return undefined;
  const features = [undefined, ...policy.features.keys()];
  const open = subjects.filter((subject) =>
    features.some((feature) => effectivePermission(policy, subject, feature).permission !== "DENY")
  );
  if (open.length === 0) return `never takes effect: ${effectivePermission(policy, subjects[0]).reason}.`;
  const bound = open.filter((subject) => binds(rule, subject));
  if (bound.length === 0) return `never takes effect: ${open[0].name} always asks, unless a rule names it exactly.`;
  const stricter = policy.rules.filter((other) =>
    STRICTNESS[other.permission] > STRICTNESS[rule.permission] && covers(other, rule)
  );
  const winners = bound.map((subject) => stricter.find((other) => selects(other, subject)));
  return winners.every(Boolean) ? `never takes effect: wherever it matches, ${winners[0]!.reason}.` : undefined;
}

/** Whether `outer` surely holds wherever `inner` does. It knows equal patterns, and those within a prefix. */
function covers(outer: Rule, inner: Rule): boolean {
  const within = (wide: string[], narrow: string[] | undefined) =>
    narrow?.every((one) =>
      wide.some((glob) => {
        const [, prefix] = /^([^*?[{\\]*)\*{1,2}$/.exec(glob) ?? [];
        return glob === one || (prefix !== undefined && one.startsWith(prefix));
      })
    ) ?? false;
  return (!outer.changes || within(outer.changes, inner.changes)) &&
    outer.when.every(({ argument, patterns }) =>
      within(patterns, inner.when.find((condition) => condition.argument === argument)?.patterns)
    );
}
