import { basename } from "node:path";
import type { Caller } from "../calls/caller.ts";
import type { ModuleRunner } from "../calls/modules.ts";
import { verdictOn } from "../calls/verdict.ts";
import type { Plugins } from "../catalog/plugins/plugins.ts";
import { infoAt } from "../core/files/disk.ts";
import { relativeTo } from "../core/files/relative_path.ts";
import { LIMITS } from "../core/limits.ts";
import { type CallResult, ConfigError, failureOf, messageOf, ToolError } from "../core/result.ts";
import type { Hooks } from "../gate/hooks.ts";
import { resolveCall } from "../gate/resolve_call.ts";
import type { WorkspaceRegistry } from "../workspace/registry.ts";
import type { ToolList } from "../workspace/tool_list.ts";

/** A script file, or a plugin's command, with the words that follow it. */
export interface Program {
  kind: "script" | "command";
  name: string;
  args: string[];
}

const CODE_FILE = /\.[cm]?[tj]sx?$/;

/** Runs the scripts and plugin commands that the user asks for. They can do nothing but call tools, through the gate. */
export class Scripts {
  constructor(
    private readonly modules: ModuleRunner,
    private readonly hooks: Hooks,
    private readonly plugins: Plugins,
    private readonly workspaces: WorkspaceRegistry,
    private readonly tools: ToolList,
  ) {}

  /** Throws a `ConfigError` if there is no such program. */
  async run(program: Program, caller: Caller): Promise<CallResult> {
    const { kind, args: input } = program;
    const file = this.#fileOf(program);
    const name = basename(program.name);
    const entry = kind === "command" ? program.name : undefined;
    const checkHelpers = kind === "script" ? (helpers: string[]) => this.#checkHelpers(helpers, caller) : undefined;
    try {
      const { policy } = await this.workspaces.any();
      const limits = { ...policy.limits, timeoutMs: policy.limits.timeoutMs ?? LIMITS.scriptMs };
      return await this.hooks.aroundRun({ kind, name, input }, caller, async () => {
        const code = await this.modules.load(file, checkHelpers);
        return await this.modules.run({ name, code, entry, input, limits, caller, calls: { through: [] } });
      });
    } catch (error) {
      return failureOf(error);
    }
  }

  #fileOf({ kind, name }: Program): string {
    const plugin = this.plugins.all.find(({ commands }) => commands.includes(name));
    const file = kind === "script" ? name : plugin?.modules.commands;
    if (!file || !infoAt(file)) throw new ConfigError(`There is no ${kind} ${JSON.stringify(name)}.`);
    if (infoAt(file)?.isDirectory) throw new ConfigError(`${JSON.stringify(file)} is a folder, not a ${kind}.`);
    return file;
  }

  /**
   * Throws unless a script may import these files. Importing a file reads it, and a script lies among the user's own
   * files. So the policy judges each helper as it would `read_file`, and outside the workspaces only code passes.
   */
  async #checkHelpers(helpers: string[], caller: Caller): Promise<void> {
    for (const file of helpers) {
      const refusal = (why: string) => new ToolError(`The script may not import ${file}: ${why}`, "NOT_PERMITTED");
      const places = this.workspaces.all
        .map(({ name, path }) => ({ workspace: name, path: relativeTo(path, file) }))
        .filter(({ path }) => path !== undefined);
      if (places.length === 0 && !CODE_FILE.test(file)) throw refusal("it is data, and outside the workspace.");
      for (const args of places) {
        const read = await resolveCall(this.tools, { name: "read_file", args, caller, through: [] })
          .catch((error) => Promise.reject(refusal(messageOf(error))));
        const { permission, reason } = verdictOn(read);
        if (permission !== "APPROVE") throw refusal(`the policy does not approve read_file for it (${reason}).`);
      }
    }
  }
}
