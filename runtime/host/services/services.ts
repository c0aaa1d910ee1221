import { boundsOf } from "../../calls/call.ts";
import { NestedCalls } from "../../calls/nested_calls.ts";
import { need, type RunningCall, type Waiting } from "../../calls/services.ts";
import { Journal } from "../../changes/journal.ts";
import { untilAborted } from "../../core/async.ts";
import { isStringList, type JsonObject } from "../../core/json.ts";
import { type CallResult, ToolError } from "../../core/result.ts";
import { isAccessible } from "../../workspace/workspace.ts";

export async function ask(
  { call: { caller, subject } }: RunningCall,
  input: JsonObject,
  { signal, deadline }: Waiting,
): Promise<CallResult> {
  if (!caller.ask) throw new ToolError("This client cannot put a question to the user. Ask in your own reply instead.");
  const options = isStringList(input.options) &&
    { options: input.options.slice(0, 100).map((one) => one.slice(0, 200)) };
  const question = { tool: subject.name, question: String(input.question).slice(0, 10_000), ...options, signal };
  const answer = await deadline.hold(() => untilAborted(Promise.try(caller.ask!, question), signal));
  if (typeof answer !== "string") throw new ToolError("The user gave no answer.", "DECLINED");
  return { success: true, data: answer };
}

export async function callOther(running: RunningCall, input: JsonObject, waiting: Waiting): Promise<CallResult> {
  const { caller, subject: { name }, spec, context, through } = running.call;
  if (typeof input.tool !== "string" || !spec.grants.call.includes(input.tool)) {
    throw new ToolError(
      `${name} may not call ${JSON.stringify(input.tool)}: that needs permissions.call.`,
      "NOT_PERMITTED",
    );
  }
  running.nested ??= new NestedCalls(running.handleCall, caller, [...through, name], context.workspace.name);
  return await running.nested.call(input, waiting);
}

/** What `ctx.files` asks, to know how much of what it remembers still holds. It names only files that a tool may list. */
export async function changes({ call: { spec, context } }: RunningCall, { since }: JsonObject): Promise<CallResult> {
  const answer = spec.grants.access === "none" ? undefined : await (await context.changeFeed()).since(since);
  return { success: true, data: answer ?? null };
}

export async function undo(running: RunningCall, { id }: JsonObject): Promise<CallResult> {
  const { call, parts } = running;
  need(call, "undo");
  if (running.undo) throw new ToolError("One call can undo one change.");
  const { stageUndo } = await import("../../changes/undo.ts");
  const which = { id: id === undefined ? undefined : String(id), principal: call.caller.principal };
  const { changes, undone } = await stageUndo(
    new Journal(parts.home, call.context.workspace.path),
    boundsOf(call),
    which,
  );
  running.undo = changes;
  return { success: true, data: undone };
}

export function vaults({ call, parts }: RunningCall): Promise<CallResult> {
  need(call, "vaults");
  const data = parts.workspaces.entries.filter(({ isVault }) => isVault)
    .map(({ workspace }) => ({ name: workspace.name, path: workspace.path, isAccessible: isAccessible(workspace) }));
  return Promise.resolve({ success: true, data });
}
