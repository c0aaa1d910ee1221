import { basename } from "node:path";
import { infoAt } from "../shared/files/disk.ts";
import { ConfigError } from "../shared/config_error.ts";
import { LIMITS } from "../shared/limits.ts";
import { type CallResult, failureOf } from "../shared/result.ts";
import type { Caller } from "./caller.ts";
import type { GateParts } from "./gate.ts";
import { aroundRun } from "./hooks.ts";
import { codeOf, runModule } from "./run_module.ts";
import { vetHelpers } from "./script_helpers.ts";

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
    const { limits } = (await parts.sites.any()).policy;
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
