import { fold, type Matcher, textGlob } from "../core/glob.ts";
import { isObject, isStringList, type JsonObject } from "../core/json.ts";
import type { Condition, Rule, Subject } from "./policy.ts";
import { approving, pathMatcher, restricting, type ValueMatcher } from "./value_pattern.ts";

export interface CallFacts {
  /** Validated, with defaults filled in and path arguments normalised. */
  args: JsonObject;
  /** Each path argument, and where it really leads through symlinks. The workspace is ".". */
  paths: ReadonlyMap<string, string>;
  /** Every path that the call stages. Nothing if that is not known, yet or ever. */
  changes?: Iterable<string>;
  /** Those of `changes` that make another program run code. */
  startupFiles?: string[];
}

interface Compiled {
  tools?: Matcher[];
  when: (Condition & { matchers: ValueMatcher[] })[];
  changes?: Matcher[];
}

/** Kept beside the policy, which stays plain data so that two can be compared. */
const compiledRules = new WeakMap<Rule, Compiled>();

function compiled(rule: Rule): Compiled {
  const wide = rule.permission !== "APPROVE";
  const result = compiledRules.get(rule) ?? {
    tools: rule.tools?.map((glob) => textGlob(glob, { ignoreCase: true })),
    when: rule.when.map((one) => ({ ...one, matchers: one.patterns.map(wide ? restricting : approving) })),
    changes: rule.changes?.map((glob) => pathMatcher(glob, wide)),
  };
  compiledRules.set(rule, result);
  return result;
}

/** Whether a rule is about this tool at all. */
export function selects(rule: Rule, { name, classes, category }: Subject): boolean {
  if (compiled(rule).tools?.some((matches) => matches(name)) === false) return false;
  if (rule.categories && !rule.categories.some((one) => category && fold(one) === fold(category))) return false;
  return !rule.classes || enough(rule, classes, (drawn) => rule.classes!.includes(drawn));
}

/** Whether a rule's `when` and `changes` hold for a call. */
export function holds(rule: Rule, subject: Subject, facts: CallFacts & { changes?: readonly string[] }): boolean {
  const { when, changes } = compiled(rule);
  const wide = rule.permission !== "APPROVE";
  const met = when.every(({ argument, matchers }) => {
    const command = isCommand(subject, argument);
    const address = /(^|[._-])(url|uri|href|endpoint)s?$/i.test(argument) || /[a-z](Url|URL|Uri)s?$/.test(argument);
    const values = valuesAt(facts.args, argument, wide).flatMap((value) =>
      wide ? leaves(value, command) : items(value)
    );
    return enough(rule, values, (value) => {
      const real = typeof value === "string" ? facts.paths.get(value) : undefined;
      return matchers.some((matches) => matches(value, { real, command, address }));
    });
  });
  return met && (!changes || enough(rule, facts.changes ?? [], (path) => changes.some((matches) => matches(path))));
}

/** A tool that starts programs may hand any of its arguments to a shell. */
export function isCommand({ classes }: Subject, argument: string): boolean {
  return (classes.includes("DESTRUCTIVE") && classes.includes("EXTERNAL")) ||
    /(^|[._-])(command|cmd|script)s?$/i.test(argument);
}

/** One match is enough to restrict. Approval takes all, and all of nothing is not enough. */
function enough<T>({ permission }: Rule, values: readonly T[], matches: (value: T) => boolean): boolean {
  return permission === "APPROVE" ? values.length > 0 && values.every(matches) : values.some(matches);
}

/** What a dotted name reaches, through lists too. An item that lacks it gives `undefined`, which no rule approves. */
function valuesAt(value: unknown, name: string, anyCase: boolean): unknown[] {
  if (Array.isArray(value)) return value.flatMap((item) => valuesAt(item, name, anyCase));
  const normal = anyCase ? fold : (text: string) => text;
  const wanted = normal(name);
  const found = Object.entries(isObject(value) ? value : {}).flatMap(([typed, item]) => {
    const key = normal(typed);
    if (key === wanted) return [item];
    return wanted.startsWith(`${key}.`) ? valuesAt(item, wanted.slice(key.length + 1), anyCase) : [];
  });
  return found.length > 0 ? found : [undefined];
}

function items(value: unknown): unknown[] {
  return Array.isArray(value) ? value.flatMap(items) : [value ?? null];
}

function leaves(value: unknown, command: boolean): unknown[] {
  if (value === undefined || value === null) return [];
  if (typeof value !== "object") return [value];
  const inner = Object.values(value).flatMap((item) => leaves(item, command));
  // A list of words may be one command.
  return command && isStringList(value) && value.length > 1 ? [...inner, value.join(" ")] : inner;
}
