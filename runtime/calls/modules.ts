import { DEFAULT_RULES } from "../core/files/protection.ts";
import type { GuestConfig } from "../core/frames.ts";
import { LIMITS } from "../core/limits.ts";
import type { ToolLimits } from "../core/manifest.ts";
import { type Success, ToolError } from "../core/result.ts";
import { NO_PROTECTED_PATHS } from "../sandbox/confinement.ts";
import { type Code, NO_GRANTS } from "../sandbox/grants.ts";
import type { CallHandlers } from "../sandbox/process/exchange.ts";
import type { ProcessSpec, Sandbox } from "../sandbox/sandbox.ts";
import { readSources } from "../sandbox/sources.ts";
import type { HandleCall } from "./call.ts";
import type { Caller } from "./caller.ts";
import { NestedCalls } from "./nested_calls.ts";

const ENDED_EARLY = "It ended before all its tool calls did, and those were cancelled. " +
  'Await each call, and each function that makes one, as in "await main()".';

export interface ModuleRun {
  /** What the log and the prompts call it. */
  name: string;
  code: Code;
  /** The export to call. Without one, it is a script. */
  entry?: string;
  input: unknown;
  limits: ToolLimits;
  caller: Caller;
  /** Absent if it may call no tool. */
  calls?: { through: string[]; workspace?: string };
  /** Keeps the process for the next run that gives the same key. */
  reuseKey?: string;
}

export type ModuleCode = Code & Pick<ReturnType<typeof readSources>, "hash" | "stamps">;

/** Runs code that is not a tool: a script, or a plugin's command or hook. Its process has no grants at all. */
export class ModuleRunner {
  constructor(private readonly sandbox: Sandbox, private readonly handleCall: HandleCall) {}

  /** Finds a module's helpers and fetches its packages. `checkHelpers` may refuse the helpers. */
  async load(file: string, checkHelpers?: (helpers: string[]) => Promise<void>): Promise<ModuleCode> {
    const { files, usesPackages, nodeUse, hash, stamps } = readSources(file);
    await checkHelpers?.(files.slice(1));
    const packages = usesPackages ? await this.sandbox.fetchPackages(files[0]) : undefined;
    return { files, hash, stamps, packages, nodeUse };
  }

  /** Throws if the module fails. */
  async run(module: ModuleRun): Promise<Success> {
    const { name, code, entry, input, caller, calls, reuseKey } = module;
    const nested = calls && new NestedCalls(this.handleCall, caller, [...calls.through, name], calls.workspace);
    const run = {
      args: { entry, input },
      config: {},
      protectedPaths: { ...NO_PROTECTED_PATHS, version: 0 },
      owner: [caller.session, code.files[0]].join("\n"),
      warm: reuseKey !== undefined,
      nested: true,
    };
    const { result } = await this.sandbox.run(specOf(module), run, handlersOf(module, nested));
    if (!result.success) throw new ToolError(result.error, result.code);
    const data = (result.data as { value?: unknown } | null)?.value ?? null;
    const notice = [result.notice, nested?.unanswered && ENDED_EARLY].filter(Boolean).join(" ");
    return { success: true, data, ...notice && { notice } };
  }
}

function specOf({ name, code, limits, reuseKey }: ModuleRun): ProcessSpec {
  const { timeoutMs = LIMITS.timeoutMs, memoryMb = LIMITS.memoryMb, outputBytes = LIMITS.outputBytes } = limits;
  const guestConfig: GuestConfig = {
    tool: name,
    classification: "READ",
    preview: false,
    access: "none",
    programs: [],
    workspace: "",
    cacheDir: "",
    protection: DEFAULT_RULES,
  };
  return {
    code: { ...code, isModule: true },
    grants: NO_GRANTS,
    guestConfig,
    externalPaths: NO_PROTECTED_PATHS,
    limits: { timeoutMs, memoryMb, outputBytes },
    stateful: false,
    fingerprint: reuseKey ?? "",
  };
}

function handlersOf({ name, caller, calls }: ModuleRun, nested: NestedCalls | undefined): CallHandlers {
  const isRunByUser = calls?.through.length === 0;
  return {
    signal: caller.signal,
    // What such a script or command prints is its result, so none of it is dropped.
    logBytes: isRunByUser ? Infinity : undefined,
    log: (level, message) => Promise.try(() => caller.onLog?.({ tool: name, level, message })).catch(() => {}),
    async serve({ service, input }, signal, deadline) {
      if (service !== "call" || !nested) throw new ToolError(`${name} may not call tools.`, "NOT_PERMITTED");
      return await nested.call(input, { signal, deadline });
    },
  };
}
