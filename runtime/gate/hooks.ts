import type { Call } from "../calls/call.ts";
import type { Caller } from "../calls/caller.ts";
import type { ModuleCode, ModuleRunner } from "../calls/modules.ts";
import type { HookName, Plugin } from "../catalog/plugins/plugin.ts";
import type { Plugins } from "../catalog/plugins/plugins.ts";
import { isObject, type JsonObject } from "../core/json.ts";
import { LIMITS } from "../core/limits.ts";
import { type CallResult, failureOf, messageOf, ToolError } from "../core/result.ts";
import { areUnchanged } from "../sandbox/sources.ts";

const LONGEST_VETO = 1_000;

/** Runs the plugins' hooks. A hook that runs before can veto, and its failure counts as a veto. */
export class Hooks {
  readonly #code = new WeakMap<Plugin, ModuleCode>();

  constructor(
    private readonly plugins: Plugins,
    private readonly modules: ModuleRunner,
    private readonly warn: (line: string) => void,
  ) {}

  /** Throws `DENIED` if a plugin vetoes the call. */
  async beforeCall(call: Call): Promise<void> {
    if (this.plugins.all.length > 0) await this.#runBefore("beforeCall", eventOf(call), call.caller);
  }

  async afterCall(call: Call, result: CallResult): Promise<void> {
    if (this.plugins.all.length > 0) await this.#runAfter("afterCall", { ...eventOf(call), result }, call.caller);
  }

  /** A run is a script, a plugin's command or a turn of a chat. Throws `DENIED` if a plugin vetoes it. */
  async aroundRun<T>(run: JsonObject, caller: Caller, work: () => Promise<T>): Promise<T> {
    await this.#runBefore("beforeRun", run, caller);
    let value: T;
    try {
      value = await work();
    } catch (error) {
      await this.#runAfter("afterRun", { ...run, ...failureOf(error) }, caller);
      throw error;
    }
    await this.#runAfter("afterRun", { ...run, success: true }, caller);
    return value;
  }

  async #runBefore(hook: HookName, event: JsonObject, caller: Caller): Promise<void> {
    const broken = this.plugins.all.find(({ hooksLost }) => hooksLost);
    if (broken) {
      const problem = `The hooks of the plugin in ${broken.folder} cannot be loaded, which counts as a veto.`;
      throw new ToolError(`${problem} ${broken.problem}`, "DENIED");
    }
    for (const plugin of this.#pluginsWith(hook)) {
      const veto = await this.#runHook(plugin, hook, event, caller).then(
        (answer) => vetoIn(answer, plugin),
        (error) => `The ${hook} hook of ${plugin.name} failed, which counts as a veto: ${messageOf(error)}`,
      );
      if (caller.signal?.aborted) throw new ToolError("The call was cancelled.", "CANCELLED");
      if (veto) throw new ToolError(veto, "DENIED");
    }
  }

  async #runAfter(hook: HookName, event: JsonObject, caller: Caller): Promise<void> {
    for (const plugin of this.#pluginsWith(hook)) {
      try {
        await this.#runHook(plugin, hook, event, caller);
      } catch (error) {
        if (!caller.signal?.aborted) this.warn(`The ${hook} hook of ${plugin.name} failed: ${messageOf(error)}`);
      }
    }
  }

  #pluginsWith(hook: HookName): Plugin[] {
    return this.plugins.all.filter(({ hooks }) => hooks.includes(hook));
  }

  async #runHook(plugin: Plugin, entry: HookName, input: JsonObject, caller: Caller): Promise<unknown> {
    using _stage = caller.span?.stage("hooks");
    let code = this.#code.get(plugin);
    if (!code || !areUnchanged(code)) {
      code = await this.modules.load(plugin.modules.hooks!);
      this.#code.set(plugin, code);
    }
    const limits = { timeoutMs: LIMITS.hookMs };
    const run = { name: plugin.name, code, entry, input, limits, caller, reuseKey: code.hash };
    return (await this.modules.run(run)).data;
  }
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

function vetoIn(answer: unknown, { name }: Plugin): string | undefined {
  const veto = isObject(answer) ? answer.veto : answer === false;
  if (!veto) return undefined;
  if (veto === true) return `The plugin ${name} vetoes this.`;
  const why = typeof veto === "string" ? veto : JSON.stringify(veto);
  return `The plugin ${name} vetoes this: ${why.slice(0, LONGEST_VETO)}`;
}
