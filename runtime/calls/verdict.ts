// What the policy says to a call. Nothing here asks, logs or throws for a DENY: that is the gate's job.
import { resolve } from "node:path";
import type { PendingChanges } from "../changes/change_set.ts";
import { abovePackages, ownFileTest } from "../changes/command_paths.ts";
import { infoAt, quietInfoAt, targetInfoAt } from "../core/files/disk.ts";
import { absoluteOf, relativeTo } from "../core/files/relative_path.ts";
import { printableLine } from "../core/printable.ts";
import { ToolError } from "../core/result.ts";
import { decide, type Verdict, withOwnYes } from "../policy/decide.ts";
import type { Permission, Rule } from "../policy/policy.ts";
import { selects } from "../policy/rule_match.ts";
import { asksForJob, placePath } from "./arguments.ts";
import { type Call, runsCommands } from "./call.ts";

/** What a call has staged, or only the paths that stand for that. */
type Changes = Pick<PendingChanges, "paths"> & Partial<Pick<PendingChanges, "draft" | "command" | "wasPutBack">>;

export function verdictOn(call: Call, changes?: Changes): Verdict {
  const verdict = verdictOfPolicy(call, changes);
  const { changedCode } = call;
  if (!changedCode || changedCode.isAccepted || verdict.permission === "DENY") return verdict;
  const why = changedCodeInWords(changedCode.files);
  const reason = verdict.permission === "APPROVE" ? why : `${verdict.reason}; ${why}`;
  return { ...verdict, permission: "ASK_USER", reason, asking: [...verdict.asking, "changed project code"] };
}

const NAMED_FILES = 20;

/** The project's own files come first, so that an update of packages cannot push one of them out of sight. */
function changedCodeInWords(files: string[]): string {
  const packageOf = (file: string) => /^.*node_modules\/(@[^/]+\/)?[^/]+\//.exec(file)?.[0];
  const names = [...files.filter((file) => !packageOf(file)), ...new Set(files.flatMap((one) => packageOf(one) ?? []))];
  if (names.length === 0) return "its imports now lead to other files of the project";
  const more = names.length > NAMED_FILES ? ` and ${names.length - NAMED_FILES} more` : "";
  return `code that it imports has changed: ${names.slice(0, NAMED_FILES).map(printableLine).join(", ")}${more}`;
}

function verdictOfPolicy(call: Call, changes?: Changes): Verdict {
  if (changes?.command) return verdictOnCommand(call, changes);
  const isLink = (path: string) => changes?.draft?.get(path)?.kind === "symlink";
  const verdict = verdictOnPaths(call, changes?.paths, isLink);
  const writesUnstaged = !changes && call.spec.grants.rawWrite && call.paths.size > 0;
  if (verdict.permission === "DENY") return verdict;
  const whole = (writesUnstaged ? verdictOnRawWrites(call) : undefined) ?? verdict;
  return asksForJob(call.tool.manifest, call.given) ? verdictOnJob(call, whole) : whole;
}

/** A job's changes are never put back, so without a person's yes it would be a way round the rules on `changes`. */
function verdictOnJob(call: Call, verdict: Verdict): Verdict {
  const rules = runsCommands(call) ? restrictionsOnChanges(call) : [];
  if (rules.length === 0 || verdict.permission === "DENY") return verdict;
  const why = "a job's changes are not put back, so the policy's rules on changes may not hold for it";
  const reason = verdict.permission === "APPROVE" ? why : `${verdict.reason}; ${why}`;
  const asking = [...verdict.asking, ...rules.map(({ id }) => `job:${id}`)];
  return { ...verdict, permission: "ASK_USER", reason, asking };
}

/** The rules that may deny, or ask about, what this call's tool changes. */
export function restrictionsOnChanges({ context, subject }: Call): Rule[] {
  return context.policy.rules.filter((rule) => rule.changes && rule.permission !== "APPROVE" && selects(rule, subject));
}

/** What a command did, or its undo, can reach files that no tool may stage. Only a person can allow that. */
function verdictOnCommand(call: Call, { paths, draft, wasPutBack }: Changes): Verdict {
  const { context, subject, args, caller, spec } = call;
  // With no draft, the changes are on the disk already.
  const isLink = (path: string) =>
    draft
      ? draft.get(path)?.kind === "symlink"
      : quietInfoAt(resolve(context.workspace.path, path))?.isSymlink === true;
  const startupFiles = context.startupFilesAmong(paths, isLink, abovePackages);
  const exists = (path: string) => mayExist(context.workspace.path, path);
  const facts = { args, paths: call.paths, changes: paths, startupFiles, exists };
  const verdict = decide(context.policy, subject, facts, caller.feature);
  if (wasPutBack && spec.grants.host.includes("undo")) {
    return withOwnYes(verdict, "it brings back what a command was not allowed to do", ["put back"]);
  }
  const isOwnFile = ownFileTest(context.protection);
  const isFolder = (path: string) => (draft?.get(path)?.kind ?? "directory") === "directory";
  const own = [...paths].filter((path) => isOwnFile(path, isFolder(path)));
  if (own.length === 0) return verdict;
  const shown = printableLine(own.find((path) => !isFolder(path)) ?? own[0]);
  return withOwnYes(verdict, `it changes ${shown}, which decides what toolcrib runs or allows`, ["own files"]);
}

/** Raw writes are never staged, so the path arguments stand in for them. Gives nothing if no rule objects. */
function verdictOnRawWrites(call: Call): Verdict | undefined {
  const named = [...call.paths.values()];
  const missing = named.filter((path) => !infoAt(absoluteOf(call.context.workspace.path, path)));
  // The tool may only mean to read a file that exists, and a deny flag keeps it from writing there.
  const onMissing = verdictOnPaths(call, missing);
  if (onMissing.permission === "DENY") return onMissing;
  const verdicts = [verdictOnPaths(call, named), onMissing];
  return verdicts.find(({ permission, asking }) => permission === "ASK_USER" && asking.length > 0);
}

function verdictOnPaths(call: Call, changes?: Iterable<string>, isLink?: (path: string) => boolean): Verdict {
  const { context, subject, args, paths, omitted, caller } = call;
  const startupFiles = changes && context.startupFilesAmong(changes, isLink);
  const exists = (path: string) => mayExist(context.workspace.path, path);
  return decide(context.policy, subject, { args, paths, omitted, changes, startupFiles, exists }, caller.feature);
}

/** A verdict must not tell what lies outside the workspace, so anything may exist there. */
function mayExist(root: string, path: string): boolean {
  const place = resolve(root, path);
  return relativeTo(root, place) === undefined || targetInfoAt(place) !== undefined;
}

/** Whether a rule asks in `verdict` that does not ask in `than`. */
export function asksMore(verdict: Verdict, than: Verdict): boolean {
  return verdict.asking.some((rule) => !than.asking.includes(rule));
}

type Reader = Pick<Call, "context"> & { caller: Pick<Call["caller"], "feature" | "only"> };

/**
 * What the policy says to this caller reading a file: the mildest verdict among the tools that read it, unless a rule
 * restricts one of them.
 */
export function permissionToRead(call: Reader, path: string): Permission {
  const isNote = call.context.isVault() && /\.md$/i.test(path);
  const readers = (isNote ? ["read_file", "read_note"] : ["read_file"])
    .filter((name) => call.caller.only?.includes(name) ?? true);
  try {
    const verdicts = readers.map((name) => verdictOnReading(call, name, path));
    const byRules = verdicts.flatMap(({ matched }) => matched.map(({ permission }) => permission));
    const byTools = verdicts.map(({ permission }) => permission);
    if (byRules.includes("DENY") || byTools.every((permission) => permission === "DENY")) return "DENY";
    return byTools.includes("APPROVE") && !byRules.includes("ASK_USER") ? "APPROVE" : "ASK_USER";
  } catch (error) {
    // The path is protected, or outside the workspace.
    if (error instanceof ToolError) return "DENY";
    throw error;
  }
}

function verdictOnReading({ context, caller }: Reader, name: string, path: string): Verdict {
  const { normal, real } = placePath(path, context);
  const subject = { name, classes: ["READ" as const], category: "read_only", alwaysAsk: false };
  const facts = { args: { path: normal }, paths: new Map([[normal, real]]) };
  return decide(context.policy, subject, facts, caller.feature);
}
