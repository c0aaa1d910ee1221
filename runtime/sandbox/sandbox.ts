import { join } from "node:path";
import { Slots } from "../core/async.ts";
import { infoAt } from "../core/files/disk.ts";
import type { GuestConfig, Request } from "../core/frames.ts";
import type { JsonObject } from "../core/json.ts";
import { LIMITS } from "../core/limits.ts";
import type { ToolLimits } from "../core/manifest.ts";
import { ToolError } from "../core/result.ts";
import type { HomeFolders } from "../state/home.ts";
import { writePrivateFile } from "../state/private_file.ts";
import { denoDirIn, markUsed, trimCache } from "./caches.ts";
import { type Confinement, flagsOf, NO_PROTECTED_PATHS, type ProtectedPaths } from "./confinement.ts";
import { type Code, type Grants, NO_GRANTS } from "./grants.ts";
import { guardPaths } from "./guard_paths.ts";
import { withGuestBundle } from "./guest_bundle.ts";
import type { Installation } from "./installation.ts";
import { arePresent, basePackages, type Packages, toolPackages } from "./packages.ts";
import { type CallHandlers, exchange, type Outcome } from "./process/exchange.ts";
import { launch } from "./process/launch.ts";
import { Pool } from "./process/pool.ts";
import { Reaper } from "./process/reaper.ts";
import { MemoryWatch, ToolProcess } from "./process/tool_process.ts";
import { gitIdentity } from "./programs.ts";
import { Snapshots } from "./snapshots.ts";
import { chooseWall, type Wall } from "./walls/wall.ts";

/** A tool, in one workspace, under one policy. */
export interface ProcessSpec {
  code: Code;
  grants: Grants;
  guestConfig: GuestConfig;
  externalPaths: Confinement["externalPaths"];
  limits: Required<ToolLimits>;
  /** Runs one call at a time, in order, so that one process can hold its state. */
  stateful: boolean;
  /** Its code is toolcrib's own, which reaches files only through `ctx.files`. */
  isBuiltIn?: boolean;
  /** Differs whenever any of the above does. */
  fingerprint: string;
}

export interface Run {
  args: JsonObject;
  config: JsonObject;
  /** Its `version` differs whenever its lists do. */
  protectedPaths: ProtectedPaths & { version: number | string };
  /** Calls share a process only if they have the same owner. */
  owner: string;
  /** Whether the process may serve, or may have served, another call. */
  warm: boolean;
  /** A call made by a tool queues only behind a stateful tool's other calls, or it could wait for its own caller. */
  nested: boolean;
}

/** How often the cache folder of a tool that is in use is marked as such. */
const MARK_MS = 600_000;

/** Starts, reuses and ends the processes in which tool code runs. */
export class Sandbox implements AsyncDisposable {
  closed = false;
  readonly snapshots: Snapshots;
  readonly #pool = new Pool();
  readonly #reaper = new Reaper();
  readonly #memory = new MemoryWatch();
  readonly #live = new Set<ToolProcess>();
  readonly #slots = new Slots(LIMITS.processes);
  readonly #turns = new Map<string, Slots>();
  readonly #fetches = new Set<Promise<unknown>>();
  readonly #markedAt = new WeakMap<ProcessSpec, number>();
  #base?: Promise<Packages>;
  #bundled?: Promise<Installation>;
  #identity?: Promise<string>;
  #wall?: Promise<Wall>;
  #queued = 0;

  /** `wall.required` is asked before each start, since a policy can change. */
  constructor(
    readonly install: Installation,
    private readonly home: HomeFolders,
    private readonly walls: { wanted?: string; required(): boolean },
  ) {
    this.snapshots = new Snapshots(home.state);
  }

  wall(): Promise<Wall> {
    return this.#wall ??= chooseWall(this.walls.wanted);
  }

  /** Does what the first start of a process would wait for. */
  async prepare(): Promise<void> {
    await Promise.all([this.wall(), this.#quick(), this.#packagesOf({ files: [] })]);
  }

  /** Throws if the policy requires a kernel wall and there is none. */
  async sufficientWall(): Promise<Wall> {
    const wall = await this.wall();
    if (wall.isKernel || !this.walls.required()) return wall;
    const why = wall.passedOver.join("; ") || "TOOLCRIB_WALL is flags";
    throw new ToolError(
      `The policy's sandbox.requireKernelWall is set, and there is none here (${why}).`,
      "NOT_PERMITTED",
    );
  }

  async fetchPackages(file: string): Promise<Packages> {
    this.snapshots.refuseIfTampered([file]);
    return await this.#track(toolPackages(this.install, this.home, file));
  }

  /** Loads a tool with no grants at all, and gives its definition as it reports it. */
  async describe(code: Code): Promise<unknown> {
    if (code.packages) return await this.#inert(code, { type: "describe" }, {});
    // Deno's cache takes a megabyte, which is not kept for a tool that may never be called.
    const denoDir = denoDirIn(this.home.cache, crypto.randomUUID());
    try {
      return await this.#inert({ ...code, denoDir }, { type: "describe" }, {});
    } finally {
      await this.#track(Deno.remove(denoDir, { recursive: true })).catch(() => {});
    }
  }

  /** Runs a tool's own checks of its arguments, with no grants at all. Throws if they fail. */
  async check(code: Code, args: JsonObject, signal?: AbortSignal): Promise<void> {
    await this.#inert(code, { type: "check", args }, { signal });
  }

  async flags(spec: ProcessSpec, protectedPaths: ProtectedPaths): Promise<string[]> {
    return flagsOf(await this.#confinement(spec, protectedPaths)).args;
  }

  async run(spec: ProcessSpec, run: Run, handlers: CallHandlers): Promise<Outcome> {
    const { owner, warm, args, config } = run;
    using _turn = run.nested && !spec.stateful ? undefined : await this.#turn(spec, run, handlers.signal);
    const request: Request = { type: "run", args, config, outputBytes: spec.limits.outputBytes };
    this.#keepCache(spec);
    if (spec.grants.run.length > 0) return await this.#runPrograms(spec, run, request, handlers);
    const confinement = `${spec.fingerprint} ${run.protectedPaths.version}`;
    const process = (warm ? this.#pool.take(owner, confinement) : undefined) ??
      this.#start(await this.#confinement(spec, run.protectedPaths), await this.sufficientWall(), spec);
    const outcome = await exchange(process, request, spec.limits.timeoutMs, handlers);
    if (warm && process.usable && !this.closed) this.#pool.put(process, owner, confinement);
    else await process.end();
    return outcome;
  }

  /** Such a process is never kept: its programs must end with the call, and only the mounts made at its start hold them. */
  async #runPrograms(spec: ProcessSpec, run: Run, request: Request, handlers: CallHandlers): Promise<Outcome> {
    const [confinement, wall] = [await this.#confinement(spec, run.protectedPaths), await this.sufficientWall()];
    await (this.#identity ??= gitIdentity(spec.guestConfig.workspace)).then((
      text,
    ) => writePrivateFile(join(confinement.packages.folder, ".gitconfig"), text));
    const canWrite = spec.grants.rawWrite || spec.grants.shell?.write.length || !wall.isKernel;
    const guard = canWrite ? guardPaths(confinement, this.home.state, wall.masksPaths) : undefined;
    let outcome: Outcome, undone: string[];
    try {
      const process = this.#start(confinement, wall, spec, guard?.readOnly);
      outcome = await exchange(process, request, spec.limits.timeoutMs, handlers);
      await process.end();
    } finally {
      undone = guard?.release() ?? [];
    }
    if (undone.length === 0) return outcome;
    const more = undone.length > LIMITS.reportedProblems ? ` That is ${undone.length} paths in all.` : "";
    const said = undone.slice(0, LIMITS.reportedProblems).join(" ");
    throw new ToolError(`The call ran, but: ${said}${more}`, "NOT_PERMITTED");
  }

  /** Keeps this tool's cache folder among the recent ones, and the whole cache within its bounds. */
  #keepCache(spec: ProcessSpec): void {
    if (Date.now() - (this.#markedAt.get(spec) ?? 0) < MARK_MS || this.closed) return;
    this.#markedAt.set(spec, Date.now());
    if (spec.guestConfig.cacheDir) markUsed(spec.guestConfig.cacheDir);
    this.#track(trimCache(this.home.cache)).catch(() => {});
  }

  /** Ends the processes that wait for a call, as they may hold grants that no longer stand. */
  retireIdle(ownerPrefix = ""): void {
    this.#pool.clear(ownerPrefix);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.closed = true;
    this.#pool[Symbol.dispose]();
    await Promise.allSettled([...[...this.#live].map((process) => process.end()), ...this.#fetches]);
    this.#memory[Symbol.dispose]();
    await this.#reaper[Symbol.asyncDispose]();
  }

  async #inert(code: Code, request: Request, handlers: CallHandlers): Promise<unknown> {
    const [install, packages, wall] = await Promise.all([this.#quick(), this.#packagesOf(code), this.sufficientWall()]);
    const bare = { grants: NO_GRANTS, protectedPaths: NO_PROTECTED_PATHS, externalPaths: NO_PROTECTED_PATHS };
    const process = this.#start({ install, code, packages, ...bare }, wall);
    const { result } = await exchange(process, request, LIMITS.describeMs, handlers);
    await process.end();
    if (!result.success) throw new ToolError(result.error, result.code);
    return result.data;
  }

  async #confinement(
    { code, grants, guestConfig, externalPaths }: ProcessSpec,
    protectedPaths: ProtectedPaths,
  ): Promise<Confinement> {
    const [workspace, cacheDir] = [guestConfig.workspace || undefined, guestConfig.cacheDir || undefined];
    const [install, packages] = await Promise.all([this.#quick(), this.#packagesOf(code)]);
    return { install, code, packages, grants, workspace, cacheDir, protectedPaths, externalPaths };
  }

  /** The installation as processes are started from it. Deno's cache can be cleared at any time. */
  async #quick(): Promise<Installation> {
    const earlier = this.#bundled;
    const install = await earlier;
    if (install && infoAt(install.guest)) return install;
    if (this.#bundled === earlier) this.#bundled = this.#track(withGuestBundle(this.install, this.home.cache));
    return this.#bundled!;
  }

  async #packagesOf(code: Code): Promise<Packages> {
    if (this.closed) throw new ToolError("The runtime has been closed.", "CANCELLED");
    if (code.packagesFor && !code.packages) {
      code.packages = await this.#track(toolPackages(this.install, this.home, code.files[0], code.packagesFor));
    }
    if (code.packages) {
      return arePresent(code.packages) ? code.packages : code.packages = await this.fetchPackages(code.files[0]);
    }
    const earlier = this.#base;
    const packages = await earlier?.catch(() => undefined);
    if (packages && arePresent(packages)) return packages;
    if (this.#base === earlier) this.#base = this.#track(basePackages(this.install, this.home));
    return this.#base!;
  }

  #start(confinement: Confinement, wall: Wall, spec?: ProcessSpec, placeholders?: string[]): ToolProcess {
    if (this.closed) throw new ToolError("The runtime has been closed.", "CANCELLED");
    const { code, grants, protectedPaths: { hidden, readOnly, startup, links, innerLinks } } = confinement;
    this.snapshots.refuseIfTampered(code.files);
    const process = new ToolProcess(launch(confinement, wall, placeholders), {
      file: code.files[0],
      template: code.template,
      isModule: code.isModule,
      // The guard loads node:fs, which toolcrib's own code need not pay for.
      guardsDescriptors: !wall.masksPaths && !spec?.isBuiltIn && !code.template,
      guestConfig: spec?.guestConfig,
      fixed: grants.rawWrite ? [...hidden, ...readOnly, ...startup, ...links.hidden, ...innerLinks] : [],
      memoryMb: spec?.limits.memoryMb ?? LIMITS.memoryMb,
      reaper: this.#reaper,
      memory: this.#memory,
    });
    this.#live.add(process);
    process.gone.then(() => this.#live.delete(process));
    return process;
  }

  /** Waits until both this owner and the whole runtime have room for one more running call. */
  async #turn(spec: ProcessSpec, { owner, nested }: Run, signal?: AbortSignal): Promise<Disposable> {
    const turns = this.#turns.get(owner) ?? new Slots(spec.stateful ? 1 : LIMITS.processesPerTool);
    if (this.#queued >= LIMITS.queuedCalls && (turns.isFull || this.#slots.isFull)) {
      throw new ToolError(`${LIMITS.queuedCalls} calls are already waiting. Try again when some have ended.`, "LIMIT");
    }
    this.#turns.set(owner, turns);
    this.#queued++;
    const own = await turns.take(signal);
    const shared = own && !nested ? await this.#slots.take(signal) : undefined;
    this.#queued--;
    const release = () => {
      shared?.[Symbol.dispose]();
      own?.[Symbol.dispose]();
      if (turns.unused) this.#turns.delete(owner);
    };
    if (shared || (own && nested)) return { [Symbol.dispose]: release };
    release();
    throw new ToolError("The call was cancelled.", "CANCELLED");
  }

  #track<T>(fetch: Promise<T>): Promise<T> {
    this.#fetches.add(fetch);
    return fetch.finally(() => this.#fetches.delete(fetch));
  }
}
