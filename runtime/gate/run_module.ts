import { readSources } from "../catalog/sources.ts";
import { NOTHING_OFF_LIMITS } from "../sandbox/confinement.ts";
import type { Attendant } from "../sandbox/exchange.ts";
import type { Setting } from "../sandbox/frames.ts";
import { type Code, NO_GRANTS } from "../sandbox/grants.ts";
import type { Job } from "../sandbox/sandbox.ts";
import { LIMITS } from "../shared/limits.ts";
import type { ToolLimits } from "../shared/manifest.ts";
import { type Success, ToolError } from "../shared/result.ts";
import type { Caller } from "./caller.ts";
import { type GateParts, pass } from "./gate.ts";
import { NestedCalls } from "./services/nested_calls.ts";

const ENDED_EARLY = "It ended before all its tool calls did, and those were cancelled. " +
  'Await each call, and each function that makes one, as in "await main()".';

/** Code that is no tool: a script, or a plugin's command or hook. It has no grants at all. */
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
  /** Keeps the process for the next run of the same source. */
  warmAs?: string;
}

/** A module that the user has put there, with its helpers and packages. `vet` may refuse the helpers. */
export async function codeOf(
  { sandbox }: GateParts,
  file: string,
  vet?: (helpers: string[]) => Promise<void>,
): Promise<Code & { hash: string; stamps: ReturnType<typeof readSources>["stamps"] }> {
  const { files, usesPackages, hash, stamps } = readSources(file);
  await vet?.(files.slice(1));
  return { files, hash, stamps, packages: usesPackages ? await sandbox.fetchPackages(files[0]) : undefined };
}

/** Throws if it fails. */
export async function runModule(parts: GateParts, run: ModuleRun): Promise<Success> {
  const { name, entry, input, caller, calls, warmAs } = run;
  const { timeoutMs = LIMITS.timeoutMs, memoryMb = LIMITS.memoryMb, outputBytes = LIMITS.outputBytes } = run.limits;
  const protection = { protect: [], unprotect: [], pinned: [], hidden: [], frozen: [], denied: [] };
  const setting: Setting = {
    tool: name,
    classification: "READ",
    preview: false,
    access: "none",
    programs: [],
    workspace: "",
    cacheDir: "",
    protection,
  };
  const job: Job = {
    code: { ...run.code, isModule: true },
    grants: NO_GRANTS,
    setting,
    elsewhere: NOTHING_OFF_LIMITS,
    limits: { timeoutMs, memoryMb, outputBytes },
    stateful: false,
    fingerprint: warmAs ?? "",
  };
  const nested = calls &&
    new NestedCalls((request) => pass(parts, request), caller, [...calls.through, name], calls.workspace);
  const attendant: Attendant = {
    signal: caller.signal,
    // What a script or command prints is its result, when the user has run it.
    logBytes: calls?.through.length === 0 ? Infinity : undefined,
    log: (level, message) => Promise.try(() => caller.onLog?.({ tool: name, level, message })).catch(() => {}),
    serve: ({ service, input }, signal, deadline) =>
      service === "call" && nested
        ? nested.call(input, { signal, deadline })
        : Promise.reject(new ToolError(`${name} may not call tools.`, "NOT_PERMITTED")),
  };
  const owner = [caller.session, job.code.files[0]].join("\n");
  const offLimits = { ...NOTHING_OFF_LIMITS, version: 0 };
  const { result } = await parts.sandbox.run(job, {
    args: { entry, input },
    config: {},
    offLimits,
    owner,
    warm: warmAs !== undefined,
    nested: true,
  }, attendant);
  if (!result.success) throw new ToolError(result.error, result.code);
  const notice = [result.notice, nested?.unanswered && ENDED_EARLY].filter(Boolean).join(" ");
  return { success: true, data: (result.data as { value?: unknown } | null)?.value ?? null, ...notice && { notice } };
}
