import type { Remembered } from "../../approvals/remembered.ts";
import { covers } from "../../approvals/scope.ts";
import { placePath } from "../../calls/arguments.ts";
import { type Call, isPreviewed } from "../../calls/call.ts";
import type { Waiting } from "../../calls/nested_calls.ts";
import { asksMore, verdictOn } from "../../calls/verdict.ts";
import { isObject, isStringList, type JsonObject } from "../../core/json.ts";
import { type CallResult, ToolError } from "../../core/result.ts";
import { ALLOWED, type StepGate } from "../../gate/step_gate.ts";
import { STRICTNESS, type Verdict } from "../../policy/decide.ts";

/**
 * Judges a running call on the files that its arguments turned out to name. A name is treated like a symbolic link:
 * a rule that restricts matches the name or the file, and an approval must cover both. The host cannot check what
 * the tool says a name means, so that can make the verdict stricter and never milder.
 */
export async function judgeAs(
  stepGate: StepGate,
  remembered: Remembered,
  call: Call,
  { names, omitted }: JsonObject,
  waiting: Waiting,
): Promise<CallResult> {
  const files = filesNamed(names, call);
  const chosen = filesChosen(omitted, call);
  for (const file of chosen.values()) files.set(file, file);
  const linked = { ...call, paths: withLinks(call.paths, files), omitted: new Map([...call.omitted, ...chosen]) };
  const args = { ...Object.fromEntries(chosen), ...replaced(call.args, files) as JsonObject };
  const spelledOut = { ...linked, args };
  const [before, after] = [verdictOn(call), verdictOn(linked)];
  const step = { changed: differing(call.args, spelledOut.args), paths: linked.paths };

  if (verdictOn(spelledOut).permission === "DENY") return stepGate.handleStep(call, step, waiting);
  if (after.permission === "DENY") return stepGate.handleStep(call, { ...step, changed: {} }, waiting);
  if (!isPreviewed(call)) {
    const isNew = await outgrowsApproval(remembered, call, linked, before, after);
    const judged = await stepGate.handleStep(call, { ...step, isNew, cause: causeOf(files) }, waiting);
    if (!judged.success) return judged;
    // The gate judges the call once more before it commits, and would put the same question again.
    if (isNew || asksMore(after, before)) return ALLOWED;
  }
  // A previewed call is put to the user when it has finished, so the gate asks once, and with the diff.
  const isMilder = STRICTNESS[after.permission] < STRICTNESS[before.permission] || asksMore(before, after);
  if (isMilder) return ALLOWED;
  for (const [name, place] of linked.paths) call.paths.set(name, place);
  for (const [argument, file] of chosen) call.omitted.set(argument, file);
  return ALLOWED;
}

/** Each name with the real path of its file. Throws if one is outside the workspace, or protected. */
function filesNamed(names: unknown, { context }: Call): Map<string, string> {
  if (!Array.isArray(names) || !names.every((pair) => isStringList(pair) && pair.length === 2)) {
    throw new ToolError("ctx.files.judgeAs takes a list of [name, path] pairs.", "INVALID_INPUT");
  }
  return new Map(names.map(([name, path]) => [name, placePath(path, context).real]));
}

/** Each argument that the caller left out, with the real path of the file that the tool chose for it. */
function filesChosen(omitted: unknown, call: Call): Map<string, string> {
  if (omitted === undefined) return new Map();
  if (!isObject(omitted) || !isStringList(Object.values(omitted))) {
    throw new ToolError("ctx.files.judgeAs takes the omitted arguments as { argument: path }.", "INVALID_INPUT");
  }
  return filesNamed(Object.entries(omitted).filter(([argument]) => !Object.hasOwn(call.args, argument)), call);
}

function withLinks(paths: Call["paths"], files: Map<string, string>): Call["paths"] {
  const linked = new Map(paths);
  for (const [name, file] of files) {
    // A folder approval must still cover the place that the name led to before.
    for (const place of [paths.get(name), file]) if (place && !linked.has(place)) linked.set(place, place);
    linked.set(name, file);
  }
  return linked;
}

function replaced(value: unknown, files: Map<string, string>): unknown {
  if (typeof value === "string") return files.get(value) ?? value;
  if (Array.isArray(value)) return value.map((item) => replaced(item, files));
  if (!isObject(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, replaced(item, files)]));
}

function differing(before: JsonObject, after: JsonObject): JsonObject {
  const differs = (key: string) => JSON.stringify(before[key]) !== JSON.stringify(after[key]);
  return Object.fromEntries(Object.entries(after).filter(([key]) => differs(key)));
}

/** Whether the call was let through by a rule or a folder approval that covers the names, and not the files. */
async function outgrowsApproval(
  remembered: Remembered,
  call: Call,
  linked: Call,
  before: Verdict,
  after: Verdict,
): Promise<boolean> {
  if (after.permission !== "ASK_USER" || (call.caller.commanded && after.asking.length === 0)) return false;
  if (before.permission === "APPROVE") return true;
  return (await remembered.list()).some(({ tool, workspace, scope }) =>
    tool === call.subject.name && workspace === call.context.workspace.path && scope?.kind === "folder" &&
    covers(scope, call, []) && !covers(scope, linked, [])
  );
}

/** A step with a cause gets its own record in the log. A name that lacks only its `.md` is clear enough without. */
function causeOf(files: Map<string, string>): string | undefined {
  const isClear = [...files].every(([name, file]) => file === `${name}.md`);
  return isClear ? undefined : "the call's arguments name this file";
}
