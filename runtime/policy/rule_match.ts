// Whether a rule matches a call. A tool may read a value as text, a path, a URL or a command, and the policy cannot
// tell which. So a rule that restricts matches if any reading does, and one that approves only if every likely reading
// does.
import { anySpellingGlob } from "../core/files/spelling.ts";
import { fold, type Matcher, pathGlob, textGlob } from "../core/glob.ts";
import { isObject, isStringList, type JsonObject } from "../core/json.ts";
import { PLATFORM } from "../core/platform.ts";
import { percentDecoded } from "../core/url.ts";
import { bareText, hasParentStep, isPlainCommand, simpleCommands, spaced } from "./command_match.ts";
import { commandRules, shellLineOf } from "./commands/on_demand.ts";
import type { Condition, Rule, Subject } from "./policy.ts";
import { asUrl, lexicalPath, plainUri, urlMatcher } from "./urls.ts";

export interface CallFacts {
  /** Validated, with defaults filled in and path arguments normalised. */
  args: JsonObject;
  /** Each path argument, and where it really leads through symlinks. The workspace is ".". */
  paths: ReadonlyMap<string, string>;
  /** The files that the tool says it chose for omitted arguments. Only rules that restrict take its word. */
  omitted?: ReadonlyMap<string, string>;
  /** Every path that the call changes. Absent before the changes are staged, and for a tool that stages none. */
  changes?: Iterable<string>;
  /** Those of `changes` that make another program run code. */
  startupFiles?: string[];
  /** Whether a file is there, which tells `git checkout FILE` from `git checkout BRANCH`. If absent, any may be. */
  exists?: (path: string) => boolean;
}

type ListedFacts = CallFacts & { changes?: readonly string[] };

interface Compiled {
  tools?: Matcher[];
  when: (Condition & { matchers: ValueMatcher[] })[];
  changes?: Matcher[];
}

const COMMAND_NAME = /(^|[._-])(command|cmd|script)s?$/i;

/** The matchers are cached outside the policy, which must stay plain data so that two policies can be compared. */
const compiledRules = new WeakMap<Rule, Compiled>();

function compiled(rule: Rule): Compiled {
  const wide = rule.permission !== "APPROVE";
  const matcherOf = wide ? restricting : approving;
  const result = compiledRules.get(rule) ?? {
    tools: rule.tools?.map((glob) => textGlob(glob, { ignoreCase: true })),
    when: rule.when.map((one) => ({ ...one, matchers: one.patterns.map((pattern) => matcherOf(pattern)) })),
    changes: rule.changes?.map((glob) => pathMatcher(glob, wide)),
  };
  compiledRules.set(rule, result);
  return result;
}

/** Whether a rule is about this tool at all. */
export function selects(rule: Rule, subject: Subject): boolean {
  const { name, category } = subject;
  const classes = judgedClassesOf(subject);
  if (compiled(rule).tools?.some((matches) => matches(name)) === false) return false;
  if (rule.categories && !rule.categories.some((one) => category && fold(one) === fold(category))) return false;
  return !rule.classes || enoughMatch(rule, classes, (drawn) => rule.classes!.includes(drawn));
}

export function judgedClassesOf({ classes, judgedAs }: Subject): Subject["classes"] {
  return judgedAs ? [judgedAs] : classes;
}

/** Whether a rule's `when` and `changes` hold for a call. */
export function conditionsHold(rule: Rule, subject: Subject, facts: ListedFacts): boolean {
  return allHold(rule, compiled(rule).when, subject, facts);
}

/** Those of `rules` that between them approve each command in the call's list or pipeline. None if one is left over. */
export function approvingEachCommand(rules: Rule[], subject: Subject, facts: ListedFacts): Rule[] {
  const line = shellLineOf(subject, facts.args);
  if (line === undefined) return [];
  const shares = rules.flatMap((rule) => {
    const { when } = compiled(rule);
    const onLine = when.find(({ argument }) => argument === "command");
    if (!onLine || rule.permission !== "APPROVE") return [];
    if (!allHold(rule, when.filter((condition) => condition !== onLine), subject, facts)) return [];
    const approved = commandRules().approvedIn(line, onLine.patterns);
    return approved.includes(true) ? [{ rule, approved }] : [];
  });
  const isComplete = shares[0]?.approved.every((_, at) => shares.some(({ approved }) => approved[at]));
  return isComplete ? shares.map(({ rule }) => rule) : [];
}

/** Whether matching a rule against these arguments may take the shell parser. */
export function needsParser(rule: Rule, subject: Subject, args: JsonObject): boolean {
  if (rule.permission === "APPROVE") return shellLineOf(subject, args) !== undefined && names(rule, "command");
  return rule.when.some(({ argument }) =>
    isCommand(subject, argument) && valuesAt(args, argument, true).some((value) => value !== undefined)
  );
}

function names({ when }: Rule, name: string): boolean {
  return when.some(({ argument }) => argument === name);
}

/** Whoever approves a command means it to run in the workspace's root and to end with its call, unless they say more. */
function approvesUnnamed(rule: Rule, subject: Subject, args: JsonObject): boolean {
  if (rule.permission !== "APPROVE" || shellLineOf(subject, args) === undefined || !names(rule, "command")) {
    return false;
  }
  const { cwd = ".", background = false } = args;
  return (cwd !== "." && !names(rule, "cwd")) || (background !== false && !names(rule, "background"));
}

/** Text that is one plain command to sh can be several to PowerShell, or an expression. */
function approvesUnreadable({ permission, when }: Rule, { usesPowerShell }: Subject): boolean {
  return permission === "APPROVE" && usesPowerShell === true &&
    when.some(({ argument }) => COMMAND_NAME.test(argument));
}

function allHold(rule: Rule, conditions: Compiled["when"], subject: Subject, facts: ListedFacts): boolean {
  if (approvesUnnamed(rule, subject, facts.args) || approvesUnreadable(rule, subject)) return false;
  const { changes } = compiled(rule);
  const wide = rule.permission !== "APPROVE";
  const line = shellLineOf(subject, facts.args);
  const args = wide && facts.omitted?.size ? { ...Object.fromEntries(facts.omitted), ...facts.args } : facts.args;
  const met = conditions.every(({ argument, matchers }) => {
    const command = isCommand(subject, argument);
    const address = /(^|[._-])(url|uri|href|endpoint)s?$/i.test(argument) || /[a-z](Url|URL|Uri)s?$/.test(argument);
    const values = valuesAt(args, argument, wide).flatMap((value) => wide ? leaves(value, command) : items(value));
    return enoughMatch(rule, values, (value) => {
      const real = typeof value === "string" ? facts.paths.get(value) : undefined;
      const reading = { real, command, address, isShellLine: value === line, isPowerShell: subject.usesPowerShell };
      return matchers.some((matches) => matches(value, reading));
    });
  });
  return met &&
    (!changes || enoughMatch(rule, facts.changes ?? [], (path) => changes.some((matches) => matches(path))));
}

/** A tool that starts programs may hand any of its arguments to a shell. */
export function isCommand({ classes }: Subject, argument: string): boolean {
  return (classes.includes("DESTRUCTIVE") && classes.includes("EXTERNAL")) || COMMAND_NAME.test(argument);
}

/** A rule that restricts needs one value to match. A rule that approves needs all, and at least one. */
function enoughMatch<T>({ permission }: Rule, values: readonly T[], matches: (value: T) => boolean): boolean {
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

/** The ways in which a tool may read a value, besides as text. */
export interface Reading {
  /** Where the value really leads, if it is a path argument. */
  real?: string;
  command: boolean;
  /** It is known to go to a POSIX shell as it is, so what it has in quotes is data. */
  isShellLine?: boolean;
  isPowerShell?: boolean;
  /** The argument's name says that it is a URL, even if it has no scheme. */
  address: boolean;
}

type ValueMatcher = (value: unknown, reading: Reading) => boolean;

/** As in `protect`, a glob covers all beneath what it names, and one with no slash matches at any depth. */
export function widenedGlobs(glob: string): string[] {
  const trimmed = glob.replace(/\/+$/, "");
  const roots = trimmed.includes("/") || trimmed === "**" ? [trimmed] : [trimmed, `**/${trimmed}`];
  return roots.map((root) => /(^|\/)\*\*$/.test(root) ? root : `${root}/**`);
}

/** `wide` is for rules that restrict: the match takes any spelling and uses `widenedGlobs`. */
export function pathMatcher(glob: string, wide: boolean, platform = PLATFORM): Matcher {
  if (!wide) return pathGlob(glob.endsWith("/") ? `${glob}**` : glob, { ignoreCase: false });
  // Widened, these would match every path.
  if (/^[./]*$/.test(glob)) return pathGlob(glob);
  const matchers = widenedGlobs(glob).map((widened) => anySpellingGlob(widened, platform));
  return (path) => matchers.some((matches) => matches(path));
}

/** For DENY and ASK_USER. */
export function restricting(pattern: string, platform = PLATFORM): ValueMatcher {
  const text = textGlob(pattern, { ignoreCase: true });
  const commandGlob = textGlob(bareText(pattern), { ignoreCase: true });
  // `git push *` is also meant for a `git push` with no arguments.
  const command = (words: string) => commandGlob(words) || commandGlob(`${words} `);
  const path = pathMatcher(pattern, true, platform);
  const pathAnywhere = /^[./]*$/.test(pattern) ? path : pathMatcher(`**/${pattern}`, true, platform);
  const url = urlMatcher(pattern, true);
  const uri = textGlob(percentDecoded(pattern), { ignoreCase: true });
  return (value, reading) => {
    if (typeof value !== "string") return sameLiteral(pattern, value) || text(String(value));
    if (fold(value) === fold(pattern)) return true;
    if (reading.real !== undefined && (path(value) || path(reading.real))) return true;
    if (text(value.trim())) return true;
    if (reading.address && spellingsOfUri(value).filter(isOtherScheme).some(uri)) return true;
    if (reading.command && spellingsOf(value, reading).some(command)) return true;
    const address = url && addressIn(value, reading);
    if (address && url(address)) return true;
    const lexical = lexicalPath(platform === "windows" ? value.replace(/^[a-z]:/i, "$&/") : value);
    // The workspace's location is not known here, so in a path that starts outside it the pattern may match at any
    // depth.
    const startsOutside = !asUrl(value) && /^(\/|\.\.\/|~\/|[a-z]:\/)/i.test(lexical);
    return startsOutside ? pathAnywhere(lexical) : path(lexical);
  };
}

/** Whether a URI or a pattern has a scheme that `urlMatcher` does not know, as a mounted server's resources do. */
function isOtherScheme(text: string): boolean {
  return /^(?!https?:)[a-z][a-z\d+.-]*:/i.test(text);
}

/** A server may ignore a query and a fragment. */
function spellingsOfUri(uri: string): string[] {
  return [plainUri(uri), plainUri(uri.replace(/[?#].*/s, ""))];
}

function spellingsOf(command: string, { isShellLine, isPowerShell }: Reading): string[] {
  // To PowerShell, a backslash separates folders and a backtick escapes.
  const texts = isPowerShell ? [command, command.replaceAll("\\", "/").replace(/`\r?\n?/g, "")] : [command];
  return texts.flatMap((text) => [
    bareText(text),
    ...commandRules().spellingsIn(text),
    ...isShellLine ? [] : simpleCommands(text),
  ]);
}

/** For APPROVE. */
export function approving(pattern: string): ValueMatcher {
  const text = textGlob(pattern);
  const command = textGlob(spaced(pattern));
  const path = pathMatcher(pattern, false);
  const url = urlMatcher(pattern, false);
  const everything = /^\*+$/.test(pattern);
  const otherScheme = /^(?!https?:)[a-z][a-z\d+.-]*:\/\//i.test(pattern);
  return (value, reading) => {
    if (typeof value !== "string") return typeof value !== "object" && (sameLiteral(pattern, value) || everything);
    if (reading.real !== undefined && !(path(value) && path(reading.real))) return false;
    if (value === pattern) return true;
    if (reading.command && !isPlainCommand(value)) return false;
    if (hasParentStep(reading.command ? bareText(value) : value) && !asUrl(value)) return false;
    if (everything) return true;
    if (reading.address && isOtherScheme(pattern) && hasParentStep(percentDecoded(value.replace(/[\t\r\n]/g, "")))) {
      return false;
    }
    if (!otherScheme && (reading.address || asUrl(value) || /^https?:/i.test(pattern))) {
      const address = addressIn(value, reading);
      // Parsers disagree on where the host ends in a URL with spaces, backslashes or controls.
      return !/[\s\\\p{Cc}]/u.test(value) && address !== undefined && url !== undefined && url(address);
    }
    return reading.real !== undefined || (reading.command ? command(spaced(value)) : text(value));
  };
}

function addressIn(value: string, { address }: Reading): URL | undefined {
  return asUrl(value) ?? (address ? asUrl(`https://${value.trim()}`) : undefined);
}

function sameLiteral(pattern: string, value: unknown): boolean {
  if (typeof value === "number") return pattern.trim() !== "" && Number(pattern) === value;
  return typeof value === "boolean" && (value ? /^(true|yes|on)$/i : /^(false|no|off)$/i).test(pattern);
}
