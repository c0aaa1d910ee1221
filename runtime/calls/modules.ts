import type { GuestConfig } from "../core/frames.ts";
import { LIMITS } from "../core/limits.ts";
import type { ToolLimits } from "../core/manifest.ts";
import { type Success, ToolError } from "../core/result.ts";
import { type GateParts, handleCall } from "../gate/gate.ts";
import { NO_PROTECTED_PATHS } from "../sandbox/confinement.ts";
import { type Code, NO_GRANTS } from "../sandbox/grants.ts";
import type { CallHandlers } from "../sandbox/process/exchange.ts";
import type { ProcessSpec } from "../sandbox/sandbox.ts";
import { readSources } from "../sandbox/sources.ts";
import type { Caller } from "./caller.ts";
import { NestedCalls } from "./nested_calls.ts";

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
  const protection = { protect: [], unprotect: [], pinned: [], hidden: [], readOnly: [], denied: [] };
  const guestConfig: GuestConfig = {
    tool: name,
    classification: "READ",
    preview: false,
    access: "none",
    programs: [],
    workspace: "",
    cacheDir: "",
    protection,
  };
  const spec: ProcessSpec = {
    code: { ...run.code, isModule: true },
    grants: NO_GRANTS,
    guestConfig,
    externalPaths: NO_PROTECTED_PATHS,
    limits: { timeoutMs, memoryMb, outputBytes },
    stateful: false,
    fingerprint: warmAs ?? "",
  };
  const nested = calls &&
    new NestedCalls((request) => handleCall(parts, request), caller, [...calls.through, name], calls.workspace);
  const handlers: CallHandlers = {
    signal: caller.signal,
    // What a script or command prints is its result, when the user has run it.
    logBytes: calls?.through.length === 0 ? Infinity : undefined,
    log: (level, message) => Promise.try(() => caller.onLog?.({ tool: name, level, message })).catch(() => {}),
    serve: ({ service, input }, signal, deadline) =>
      service === "call" && nested
        ? nested.call(input, { signal, deadline })
        : Promise.reject(new ToolError(`${name} may not call tools.`, "NOT_PERMITTED")),
  };
  const owner = [caller.session, spec.code.files[0]].join("\n");
  const protectedPaths = { ...NO_PROTECTED_PATHS, version: 0 };
  const { result } = await parts.sandbox.run(spec, {
    args: { entry, input },
    config: {},
    protectedPaths,
    owner,
    warm: warmAs !== undefined,
    nested: true,
  }, handlers);
  if (!result.success) throw new ToolError(result.error, result.code);
  const notice = [result.notice, nested?.unanswered && ENDED_EARLY].filter(Boolean).join(" ");
  return { success: true, data: (result.data as { value?: unknown } | null)?.value ?? null, ...notice && { notice } };
}
