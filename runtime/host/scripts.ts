import { basename } from "node:path";
import type { Caller } from "../calls/caller.ts";
import { codeOf, runModule } from "../calls/modules.ts";
import { infoAt } from "../core/files/disk.ts";
import { relativeTo } from "../core/files/relative_path.ts";
import { LIMITS } from "../core/limits.ts";
import { type CallResult, ConfigError, failureOf, messageOf, ToolError } from "../core/result.ts";
import type { GateParts } from "../gate/gate.ts";
import { aroundRun } from "../gate/hooks.ts";
import { explain } from "./admin/explain.ts";

/** A script file, or a plugin's command, with the words that follow it. */
export interface Program {
  kind: "script" | "command";
  name: string;
  args: string[];
}

/** Runs what the user has asked for by name. Its only reach is the tools, through the gate. */
export async function runNamed(parts: GateParts, program: Program, caller: Caller): Promise<CallResult> {
  const { kind, name, args } = program;
  const file = kind === "script"
    ? name
    : parts.plugins.all.find(({ commands }) => commands.includes(name))?.modules.commands;
  if (!file || !infoAt(file)) throw new ConfigError(`There is no ${kind} ${JSON.stringify(name)}.`);
  if (infoAt(file)?.isDirectory) throw new ConfigError(`${JSON.stringify(file)} is a folder, not a ${kind}.`);
  const vet = (helpers: string[]) => vetHelpers(parts, helpers, caller.feature);
  try {
    const { limits } = (await parts.workspaces.any()).policy;
    return await aroundRun(parts, { kind, name: basename(name), input: args }, caller, async () =>
      runModule(parts, {
        name: basename(name),
        code: await codeOf(parts, file, kind === "script" ? vet : undefined),
        entry: kind === "command" ? name : undefined,
        input: args,
        limits: { ...limits, timeoutMs: limits.timeoutMs ?? LIMITS.scriptMs },
        caller,
        calls: { through: [] },
      }));
  } catch (error) {
    return failureOf(error);
  }
}

/**
 * Throws unless a script may import these files. To import is to read, and a script lies among the user's files, not in a
 * folder of its own: so the policy judges each as it would `read_file`, and outside the workspaces only code passes.
 */
export async function vetHelpers(parts: GateParts, helpers: string[], feature?: string): Promise<void> {
  for (const file of helpers) {
    const refusal = (why: string) => new ToolError(`The script may not import ${file}: ${why}`, "NOT_PERMITTED");
    const places = parts.workspaces.workspaces.map(({ name, path }) => ({
      workspace: name,
      path: relativeTo(path, file),
    }))
      .filter(({ path }) => path !== undefined);
    if (places.length === 0 && !/\.[cm]?[tj]sx?$/.test(file)) throw refusal("it is data, and outside the workspace.");
    for (const args of places) {
      const { verdict } = await explain(parts, "read_file", args, feature)
        .catch((error) => Promise.reject(refusal(messageOf(error))));
      if (verdict.permission === "APPROVE") continue;
      throw refusal(`the policy does not approve read_file for it (${verdict.reason}).`);
    }
  }
}
