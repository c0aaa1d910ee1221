import type { Call } from "../calls/call.ts";
import type { Caller } from "../calls/caller.ts";
import type { codeOf } from "../calls/modules.ts";
import type { HookName, Plugin } from "../catalog/plugins/plugin.ts";
import { isObject, type JsonObject } from "../core/json.ts";
import { LIMITS } from "../core/limits.ts";
import { type CallResult, failureOf, messageOf, ToolError } from "../core/result.ts";
import { areUnchanged } from "../sandbox/sources.ts";
import type { GateParts } from "./gate.ts";

const known = new WeakMap<Plugin, Awaited<ReturnType<typeof codeOf>>>();

/** Throws `DENIED` if a plugin vetoes the call. */
export function beforeCall(parts: GateParts, call: Call): Promise<void> | undefined {
  return parts.plugins.all.length === 0 ? undefined : runHooks(parts, "beforeCall", eventOf(call), call.caller);
}

export function afterCall(parts: GateParts, call: Call, result: CallResult): Promise<void> | undefined {
  return parts.plugins.all.length === 0
    ? undefined
    : runHooks(parts, "afterCall", { ...eventOf(call), result }, call.caller);
}

/** A run is a script, a plugin's command or a turn of a chat. */
export async function aroundRun<T>(
  parts: GateParts,
  run: JsonObject,
  caller: Caller,
  work: () => Promise<T>,
): Promise<T> {
  await runHooks(parts, "beforeRun", run, caller);
  const outcome = await Promise.try(work).then((value) => ({ value }), (error) => ({ error }));
  await runHooks(
    parts,
    "afterRun",
    { ...run, ..."error" in outcome ? failureOf(outcome.error) : { success: true } },
    caller,
  );
  if ("error" in outcome) throw outcome.error;
  return outcome.value;
}

function eventOf({ subject, args, context, through, caller }: Call): JsonObject {
  return {
    tool: subject.name,
    classes: subject.classes,
    args,
    workspace: context.workspace.name,
    through,
    frontend: caller.frontend,
  };
}

/** A hook that comes before and fails counts as a veto. What one that comes after does is of no consequence. */
async function runHooks(parts: GateParts, hook: HookName, event: JsonObject, caller: Caller): Promise<void> {
  const mayVeto = hook.startsWith("before");
  const lost = mayVeto && parts.plugins.all.find(({ hooksLost }) => hooksLost);
  if (lost) {
    throw new ToolError(
      `The hooks of the plugin in ${lost.folder} cannot be loaded, which counts as a veto. ${lost.problem}`,
      "DENIED",
    );
  }
  for (const plugin of parts.plugins.all.filter(({ hooks }) => hooks.includes(hook))) {
    const refusal = await runHook(parts, plugin, hook, event, caller).then(
      (said) => mayVeto ? vetoIn(said, plugin) : undefined,
      (error) =>
        `The ${hook} hook of ${plugin.name} failed${mayVeto ? ", which counts as a veto" : ""}: ${messageOf(error)}`,
    );
    if (!mayVeto) {
      if (refusal && !caller.signal?.aborted) parts.warn(refusal);
    } else if (caller.signal?.aborted) throw new ToolError("The call was cancelled.", "CANCELLED");
    else if (refusal) throw new ToolError(refusal, "DENIED");
  }
}

function vetoIn(said: unknown, { name }: Plugin): string | undefined {
  const veto = isObject(said) ? said.veto : said === false;
  if (!veto) return undefined;
  const why = typeof veto === "string" ? veto : JSON.stringify(veto);
  return `The plugin ${name} vetoes this${veto === true ? "." : `: ${why.slice(0, 1000)}`}`;
}

async function runHook(
  parts: GateParts,
  plugin: Plugin,
  entry: HookName,
  input: JsonObject,
  caller: Caller,
): Promise<unknown> {
  const { codeOf, runModule } = await import("../calls/modules.ts");
  if (!known.has(plugin) || !areUnchanged(known.get(plugin)!)) {
    known.set(plugin, await codeOf(parts, plugin.modules.hooks!));
  }
  const code = known.get(plugin)!;
  return (await runModule(parts, {
    name: plugin.name,
    code,
    entry,
    input,
    limits: { timeoutMs: LIMITS.hookMs },
    caller,
    warmAs: code.hash,
  })).data;
}
