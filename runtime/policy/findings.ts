// For `toolcrib policy check`: finds settings and rules that are valid but have no effect.
import { hasGlobSyntax } from "../core/glob.ts";
import { isObject, type JsonObject, type JsonSchema } from "../core/json.ts";
import { PATH_FORMAT } from "../core/manifest.ts";
import { printableLine } from "../core/printable.ts";
import { alternativesOf, propertiesOf, referent, requiredOf, schemasIn, valuesOf } from "../core/schema/branches.ts";
import { didYouMean } from "../core/wording.ts";
import { canDecide, effectivePermission, STRICTNESS } from "./decide.ts";
import type { Condition, Policy, Rule, Subject } from "./policy.ts";
import { approving, isCommand, restricting, selects } from "./rule_match.ts";
import { quote } from "./source.ts";

const DEEPEST_PLACEHOLDER = 8;

export interface KnownTool {
  subject: Subject;
  inputSchema: JsonSchema;
}

/** One line for each finding. Rules from the user's own policy are skipped: they are checked with that file. */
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
  const idle = whyNoEffect(rule, policy, able.map(({ subject }) => subject));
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
      whyNeverMatches(rule, pattern, schemas, isCommand(subject, argument))
    );
    return reasons.every(Boolean) ? [`can never match ${argument} with ${quote(pattern)}: ${reasons[0]}.`] : [];
  });
}

function whyNeverMatches(
  { permission }: Rule,
  pattern: string,
  schemas: JsonSchema[],
  command: boolean,
): string | undefined {
  const approves = permission === "APPROVE";
  if (/^\^|\.[*+]\$$/.test(pattern)) return "patterns are globs, not regular expressions";
  const leaves = schemas.filter((schema) => schema.type !== "array" && !(schema.anyOf ?? schema.oneOf ?? schema.$ref));
  if (leaves.length === 0) return undefined;
  if (leaves.every(({ format }) => format === PATH_FORMAT)) {
    if (/^(\/|~\/|[a-z]:[\\/])|(^|\/)\.\.(\/|$)/i.test(pattern)) return "paths are judged relative to the workspace";
    if (/\\(?![[\]{}!*?])/.test(pattern)) return `folders are separated with "/", on Windows too`;
    if (/\*.*, /.test(pattern) && !pattern.includes("{")) return "alternatives go in a list";
  }
  if (approves && command && hasGlobSyntax(pattern) && /[;&|<>`$]/.test(pattern.replace(/'[^']*'|"[^"]*"/g, ""))) {
    return "a glob approves one command of a list or pipeline at a time";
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

function whyNoEffect(rule: Rule, policy: Policy, subjects: Subject[]): string | undefined {
  if (rule.changes && subjects.every(({ classes }) => classes.every((c) => c === "READ" || c === "EXTERNAL"))) {
    return "can never match: no tool that it selects changes files.";
  }
  const twin = policy.rules.slice(0, policy.rules.indexOf(rule)).find(({ id }) => id === rule.id);
  if (twin) return `repeats ${twin.name}.`;
  // A redundant DENY is harmless, so the remaining checks are only for the other permissions.
  if (rule.permission === "DENY") return undefined;
  const features = [undefined, ...policy.features.keys()];
  const open = subjects.filter((subject) =>
    features.some((feature) => effectivePermission(policy, subject, feature).permission !== "DENY")
  );
  if (open.length === 0) return `never takes effect: ${effectivePermission(policy, subjects[0]).reason}.`;
  const bound = open.filter((subject) => canDecide(rule, subject));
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

/**
 * A warning for each setting that names none of `tools`: a DENY for a misspelt name denies nothing. It is no error,
 * since one policy serves workspaces with different tools, and a tool may be added later.
 */
export function unknownToolWarnings(policy: Policy, tools: readonly string[]): string[] {
  const known = new Set(tools.map((name) => name.toLowerCase()));
  return policy.mentions.filter(({ tool }) => !known.has(tool.toLowerCase())).map(({ tool, place }) =>
    `${place}: No tool is named ${quote(tool)}, so this setting has no effect.${didYouMean(tool, tools)}`
  );
}

/** What a tool's input schema says of the argument with some dotted name. */
interface ArgumentShape {
  /** Every schema that may apply to it, or to its items. Empty if the tool takes no such argument. */
  schemas: JsonSchema[];
  /** The names that exist where the search ended, for a suggestion. */
  nearby: string[];
}

function argumentShape(root: JsonSchema, name: string, anyCase: boolean): ArgumentShape {
  const normal = (text: string) => anyCase ? text.toLowerCase() : text;
  const nearby: string[] = [];
  function search(schema: JsonSchema, wanted: string, prefix: string): JsonSchema[] {
    const parts = reach(root, schema);
    const named = parts.flatMap((part) => Object.entries(propertiesOf(part)));
    nearby.push(...named.map(([key]) => prefix + key));
    const found = named.flatMap(([key, inner]) => {
      if (normal(key) === wanted) return isObject(inner) ? reach(root, inner) : [{}];
      const deeper = wanted.startsWith(`${normal(key)}.`) && isObject(inner);
      return deeper ? search(inner, wanted.slice(key.length + 1), `${prefix}${key}.`) : [];
    });
    // An object that lists no properties, such as a request's headers, takes any.
    const open = named.length === 0 &&
      parts.some((part) => part.type === "object" && part.additionalProperties !== false);
    return open ? [{}] : found;
  }
  return { schemas: search(root, normal(name), ""), nearby };
}

/** `schema` with all its branches and items. */
function reach(root: JsonSchema, schema: JsonSchema): JsonSchema[] {
  const found = new Set([schema]);
  for (const part of found) {
    const target = typeof part.$ref === "string" ? referent(root, part.$ref) : undefined;
    const others = schemasIn([target, part.items, part.prefixItems, part.allOf].flat());
    for (const next of [...others, ...alternativesOf(part)]) found.add(next);
  }
  return [...found];
}

/** Dummy values for the required arguments that `args` leaves out, so that a policy test can give only a path. */
export function placeholders(root: JsonSchema, args: JsonObject): JsonObject {
  function missing(schema: JsonSchema, given: JsonObject, depth: number): JsonObject {
    const names = requiredOf(schema).filter((name) => !Object.hasOwn(given, name));
    return Object.fromEntries(names.map((name) => [name, sample(propertiesOf(schema)[name], depth + 1)]));
  }
  function sample(schema: unknown, depth: number): unknown {
    if (!isObject(schema) || depth > DEEPEST_PLACEHOLDER) return null;
    const other = typeof schema.$ref === "string" ? referent(root, schema.$ref) : alternativesOf(schema)[0];
    const [listed] = valuesOf(schema) ?? [];
    if (listed !== undefined) return listed;
    if (other) return sample(other, depth + 1);
    const least = (key: string) => Math.min(Number(schema[key] ?? 0), 100);
    switch ([schema.type].flat()[0]) {
      case "object":
        return missing(schema, {}, depth);
      case "array":
        return least("minItems") > 0 ? [sample(schema.items, depth + 1)] : [];
      case "integer":
      case "number":
        return Math.max(1, Number(schema.minimum ?? 1));
      case "boolean":
        return false;
      default:
        return "placeholder".padEnd(least("minLength"), "_");
    }
  }
  return missing(root, args, 0);
}
