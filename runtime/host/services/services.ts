import type { Remembered } from "../../approvals/remembered.ts";
import { boundsOf, type Call, type HandleCall } from "../../calls/call.ts";
import type { Jobs } from "../../calls/jobs.ts";
import type { ModuleRunner } from "../../calls/modules.ts";
import { NestedCalls, type Waiting } from "../../calls/nested_calls.ts";
import { requireCapability, type RunningCall, type Services } from "../../calls/services.ts";
import { permissionToRead } from "../../calls/verdict.ts";
import { Journal } from "../../changes/journal.ts";
import { untilAborted } from "../../core/async.ts";
import { isStringList, type JsonObject } from "../../core/json.ts";
import { type CallResult, ToolError } from "../../core/result.ts";
import type { StepGate } from "../../gate/step_gate.ts";
import type { HomeFolders } from "../../state/home.ts";
import type { WorkspaceRegistry } from "../../workspace/registry.ts";
import { isAccessible } from "../../workspace/workspace.ts";
import { authorizeFetch } from "./fetch.ts";
import { judgeAs } from "./judge_as.ts";

interface Dependencies {
  handleCall: HandleCall;
  stepGate: StepGate;
  modules: ModuleRunner;
  workspaces: WorkspaceRegistry;
  remembered: Remembered;
  jobs: Jobs;
  home: HomeFolders;
}

/** What a running tool can ask of the host, through its `ctx`. The small services are in this file. */
export function createServices(
  { handleCall, stepGate, modules, workspaces, remembered, jobs, home }: Dependencies,
): Services {
  return {
    ask: ({ call }, input, waiting) => ask(call, input, waiting),
    call: (running, input, waiting) => callTool(handleCall, running, input, waiting),
    changes: ({ call }, input) => changedFiles(call, input),
    fetch: ({ call }, input, waiting) => authorizeFetch(stepGate, call, input, waiting),
    judgeAs: ({ call }, input, waiting) => judgeAs(stepGate, remembered, call, input, waiting),
    readable: ({ call }, input) => Promise.resolve(readable(call, input)),
    undo: (running, input) => undo(home, running, input),
    vaults: ({ call }) => Promise.resolve(listVaults(workspaces, call)),
    async vaultSettings({ call }, input) {
      const { vaultSettings } = await import("./vault_settings.ts");
      return vaultSettings(call, input);
    },
    async jobs({ call }, input, waiting) {
      const { followJobs } = await import("./jobs.ts");
      return await followJobs(jobs, call, input, waiting);
    },
    async keepOutput(running) {
      const { keepOutput } = await import("./jobs.ts");
      return keepOutput(jobs, running);
    },
    async open({ call }, input, waiting) {
      const { open } = await import("./open.ts");
      return await open(stepGate, workspaces.all, call, input, waiting);
    },
    async script(running, input, waiting) {
      const { runScript } = await import("./script.ts");
      return await runScript(modules, home, running, input, waiting);
    },
  };
}

async function ask(call: Call, input: JsonObject, { signal, deadline }: Waiting): Promise<CallResult> {
  const { caller, subject } = call;
  if (!caller.ask) throw new ToolError("This client cannot put a question to the user. Ask in your own reply instead.");
  if (input.fields !== undefined) return await askWithFields(call, input, { signal, deadline });
  const options = isStringList(input.options) &&
    { options: input.options.slice(0, 100).map((one) => one.slice(0, 200)) };
  const question = { tool: subject.name, question: String(input.question).slice(0, 10_000), ...options, signal };
  const answer = await deadline.hold(() => untilAborted(Promise.try(caller.ask!, question), signal));
  if (typeof answer !== "string") throw new ToolError("The user gave no answer.", "DECLINED");
  return { success: true, data: answer };
}

async function askWithFields(
  { caller, subject }: Call,
  { question, fields }: JsonObject,
  { signal, deadline }: Waiting,
): Promise<CallResult> {
  const { putForm, readForm } = await import("../../calls/form.ts");
  const form = readForm({ message: question, requestedSchema: fields });
  if (typeof form === "string") throw new ToolError(`ctx.ask cannot show this form: ${form}.`);
  if (form.fields.length === 0) throw new ToolError("ctx.ask takes the schema of an object with at least one field.");
  const answer = await deadline.hold(() => putForm(caller, { ...form, tool: subject.name, signal }));
  if (answer.action !== "accept") throw new ToolError("The user gave no answer.", "DECLINED");
  return { success: true, data: answer.content };
}

async function callTool(
  handleCall: HandleCall,
  running: RunningCall,
  input: JsonObject,
  waiting: Waiting,
): Promise<CallResult> {
  const { caller, subject: { name }, spec, context, through } = running.call;
  if (typeof input.tool !== "string" || !spec.grants.call.includes(input.tool)) {
    const problem = `${name} may not call ${JSON.stringify(input.tool)}: that needs permissions.call.`;
    throw new ToolError(problem, "NOT_PERMITTED");
  }
  running.nested ??= new NestedCalls(handleCall, caller, [...through, name], context.workspace.name);
  return await running.nested.call(input, waiting);
}

/** Tells `ctx.files` which of the files that it has cached have changed. It names only files that a tool may list. */
async function changedFiles({ spec, context }: Call, { since }: JsonObject): Promise<CallResult> {
  if (spec.grants.access === "none") return { success: true, data: null };
  const feed = await context.changeFeed();
  return { success: true, data: await feed.since(since) ?? null };
}

/** Tells a tool which files its caller could read unasked, and so what an error or a report may show of them. */
function readable(call: Call, { paths }: JsonObject): CallResult {
  if (!isStringList(paths)) throw new ToolError("ctx.files.readable takes a list of paths.", "INVALID_INPUT");
  // The answer would tell a tool that has no workspace where a link leads.
  if (call.spec.grants.access === "none") return { success: true, data: [] };
  return { success: true, data: paths.filter((path) => permissionToRead(call, path) === "APPROVE") };
}

/** Stages the undoing of a change. The gate judges and commits it when the call has ended. */
async function undo(home: HomeFolders, running: RunningCall, { id }: JsonObject): Promise<CallResult> {
  const { call } = running;
  requireCapability(call, "undo");
  if (running.undo) throw new ToolError("One call can undo one change.");
  const { stageUndo } = await import("../../changes/undo.ts");
  const which = { id: id === undefined ? undefined : String(id), principal: call.caller.principal };
  const { changes, undone } = await stageUndo(new Journal(home, call.context.workspace.path), boundsOf(call), which);
  running.undo = changes;
  return { success: true, data: undone };
}

function listVaults({ entries }: WorkspaceRegistry, call: Call): CallResult {
  requireCapability(call, "vaults");
  const data = entries.filter(({ isVault }) => isVault)
    .map(({ workspace }) => ({ name: workspace.name, path: workspace.path, isAccessible: isAccessible(workspace) }));
  return { success: true, data };
}
