import { join } from "node:path";
import { infoAt } from "../core/files/disk.ts";
import { LACKS_PACKAGES, type Request } from "../core/frames.ts";
import type { JsonObject } from "../core/json.ts";
import { LIMITS } from "../core/limits.ts";
import { bypassesFlags } from "../core/manifest.ts";
import { ToolError } from "../core/result.ts";
import { idOf } from "../core/sha256.ts";
import type { HomeFolders } from "../state/home.ts";
import { ownEndpoints, shareOwnPorts } from "../state/own_ports.ts";
import { writePrivateFile } from "../state/private_file.ts";
import { denoDirIn, denoDirOf, markUsed, trimCache } from "./caches.ts";
import { type Confinement, flagsOf, NO_PROTECTED_PATHS, pathsToMaskOnly, type ProtectedPaths } from "./confinement.ts";
import { type Code, NO_GRANTS, sharesNetwork } from "./grants.ts";
import { GuestFiles } from "./guest_files.ts";
import type { Installation } from "./installation.ts";
import type { Egress } from "./network/egress.ts";
import type { ProcessNetwork } from "./network/process_network.ts";
import type { Packages } from "./packages.ts";
import { CallQueue } from "./process/call_queue.ts";
import { type CallHandlers, exchange, type Outcome, withNotice } from "./process/exchange.ts";
import { type Launch, launch, loadOf, type Plan, prepareLaunch } from "./process/launch.ts";
import { MemoryWatch } from "./process/memory_watch.ts";
import { Pool } from "./process/pool.ts";
import type { ProcessSpec, Run, StartedAhead } from "./process/process_spec.ts";
import { Reaper } from "./process/reaper.ts";
import { Spares, suitsSpare } from "./process/spare.ts";
import { ToolProcess } from "./process/tool_process.ts";
import type { ProgramParts } from "./program_run.ts";
import { Snapshots } from "./snapshots.ts";
import { chooseWall, type Wall } from "./walls/wall.ts";

export type { ProcessSpec, Run };

/** How often a busy tool's cache folder is marked as used. */
const MARK_MS = 600_000;

/** The pool's fingerprint for a command's process that was started ahead. No call takes one by its fingerprint. */
const AHEAD = "ahead";

/** Starts, reuses and ends the processes in which tool code runs. */
export class Sandbox implements AsyncDisposable {
  closed = false;
  /** The host has a single client, and so can afford to block for a moment on a quick call. */
  mayBurst = false;
  readonly #closing = new AbortController();
  readonly closing: AbortSignal = this.#closing.signal;
  readonly snapshots: Snapshots;
  readonly #pool = new Pool();
  readonly #reaper = new Reaper();
  readonly #memory = new MemoryWatch();
  readonly #live = new Set<ToolProcess>();
  readonly #queue = new CallQueue();
  readonly #pendingTasks = new Set<Promise<unknown>>();
  readonly #markedAt = new WeakMap<ProcessSpec, number>();
  readonly #networks = new WeakMap<ToolProcess, ProcessNetwork>();
  readonly #ownPorts: Disposable;
  readonly #files: GuestFiles;
  readonly #spares: Spares;
  #wall?: Promise<Wall>;

  /** `walls.required` is called before each start, since the policy can change. */
  constructor(
    readonly install: Installation,
    private readonly home: HomeFolders,
    readonly walls: { wanted?: string; required(): boolean; overlay?: boolean },
  ) {
    this.snapshots = new Snapshots(home.state);
    this.#ownPorts = shareOwnPorts(home.state);
    this.#files = new GuestFiles(install, home, this.snapshots, (task) => this.awaitAtClose(task));
    this.#spares = new Spares(home.cache, (task) => this.awaitAtClose(task));
  }

  wall(): Promise<Wall> {
    return this.#wall ??= chooseWall(this.walls.wanted);
  }

  /** How many guests there are. An idle one waits for its tool's next call. */
  countProcesses(): { busy: number; idle: number } {
    const idle = [...this.#live].filter((one) => this.#pool.has(one) || one === this.#spares.waiting).length;
    return { busy: this.#live.size - idle, idle };
  }

  /** Does the slow work ahead of time, so that the first call need not wait for it. */
  async prepare(): Promise<void> {
    await Promise.all([this.wall(), this.#files.bundledInstall(), this.#packagesOf({ files: [] })]);
  }

  /** Starts a spare for `place`, or for the latest call that could have used one, unless one is there that fits. */
  async renewSpare(place = this.#spares.takeWantedPlace()): Promise<void> {
    if (!place || !this.#spares.canWaitIn(place)) return;
    const [install, packages, wall] = await this.#basicsOf({ files: [] });
    this.#spares.renew({ ...place, install, packages }, (spare) => this.#spawn(prepareLaunch(spare, wall)));
  }

  /**
   * Starts the process of a tool that has programs, for a call that has not come yet. It waits among the idle ones.
   * Only for toolcrib's own code, which does nothing until it is asked to.
   */
  async startAhead(spec: ProcessSpec, run: Run): Promise<StartedAhead | undefined> {
    const [{ startAhead }, parts] = await this.#programParts(spec, run);
    const started = await startAhead(spec, run, parts);
    if (started) this.#pool.put(started.process, run.owner, AHEAD);
    return started;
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

  fetchPackages(file: string): Promise<Packages> {
    return this.#files.fetch(file);
  }

  /** Loads a tool with no grants at all, and returns the definition that it reports. */
  async describe(code: Code): Promise<unknown> {
    if (code.packages) return await this.#runWithoutGrants(code, { type: "describe" }, {});
    // A Deno cache takes a megabyte, so a tool that may never be called gets a temporary one.
    const denoDir = denoDirIn(this.home.cache, crypto.randomUUID());
    try {
      return await this.#runWithoutGrants({ ...code, denoDir }, { type: "describe" }, {});
    } finally {
      await this.awaitAtClose(Deno.remove(denoDir, { recursive: true })).catch(() => {});
    }
  }

  /** Runs a tool's own checks of its arguments, with no grants at all. Throws if they fail. */
  async check(code: Code, args: JsonObject, signal?: AbortSignal): Promise<void> {
    await this.#runWithoutGrants(code, { type: "check", args }, { signal });
  }

  async flags(spec: ProcessSpec, protectedPaths: ProtectedPaths): Promise<string[]> {
    return flagsOf(await this.#confinement(spec, protectedPaths)).args;
  }

  async run(spec: ProcessSpec, run: Run, handlers: CallHandlers): Promise<Outcome> {
    const { args, config } = run;
    const skipsQueue = run.isJob || (run.nested && !spec.stateful);
    using _slot = skipsQueue ? undefined : await this.#queue.enter(spec, run, handlers.signal);
    const request: Request = { type: "run", args, config, outputBytes: spec.limits.outputBytes };
    if (run.overlay) request.isOverlaid = true;
    this.#maintainCache(spec);
    if (bypassesFlags(spec.grants)) return await this.#runPrograms(spec, run, request, handlers);
    const { defersPackages } = spec.code;
    const outcome = await this.#runReusable(spec, run, request, handlers);
    if (!defersPackages || outcome.result.success || outcome.result.error !== LACKS_PACKAGES) return outcome;
    await this.#files.fetchDeferred(spec.code);
    spec.code.defersPackages = false;
    return await this.#runReusable(spec, run, request, handlers);
  }

  async #runReusable(spec: ProcessSpec, run: Run, request: Request, handlers: CallHandlers): Promise<Outcome> {
    const { owner, warm } = run;
    // A process is kept from the ports that toolcrib served when it started.
    const closed = spec.grants.net ? ownEndpoints() : [];
    const fingerprint = [spec.fingerprint, run.protectedPaths.version, spec.code.defersPackages, ...closed].join(" ");
    let process = warm ? this.#pool.take(owner, fingerprint) : undefined;
    process ??= await this.#startReusable(spec, run);
    const outcome = await exchange(process, request, spec.limits.timeoutMs, handlers);
    if (warm && process.usable && !this.closed) this.#pool.put(process, owner, fingerprint);
    else await process.end();
    const problem = this.#networks.get(process)?.takeProblem();
    return outcome.result.success ? outcome : withNotice(outcome, problem);
  }

  async #startReusable(spec: ProcessSpec, run: Run): Promise<ToolProcess> {
    const confinement = await this.#confinement(spec, run.protectedPaths);
    const wall = await this.sufficientWall();
    if (run.protectedPaths.mayMaskOnly && wall.name === "bubblewrap") {
      confinement.onlyMasked = pathsToMaskOnly(run.protectedPaths);
    }
    const spare = suitsSpare(spec) && !confinement.onlyMasked && this.#takeSpare(spec, run, confinement, wall);
    if (spare) return spare;
    const network = await this.#networkFor(spec);
    try {
      const process = this.#start({ ...confinement, proxy: network?.access }, wall, spec);
      if (!network) return process;
      this.#networks.set(process, network);
      this.awaitAtClose(process.gone.finally(() => network[Symbol.dispose]()));
      return process;
    } catch (error) {
      network?.[Symbol.dispose]();
      throw error;
    }
  }

  #takeSpare(spec: ProcessSpec, run: Run, confinement: Confinement, wall: Wall): ToolProcess | undefined {
    const { install, packages, externalPaths, code } = confinement;
    this.snapshots.refuseIfTampered(code.files);
    const place = { workspace: spec.guestConfig.workspace, protectedPaths: run.protectedPaths, externalPaths };
    const spare = this.#spares.take({ ...place, install, packages }, code.files);
    spare?.process.load({ ...loadOf(confinement, wall, spec), url: spare.toolUrl }, spec.limits.memoryMb);
    return spare?.process;
  }

  async #networkFor({ grants }: ProcessSpec, egress?: Egress): Promise<ProcessNetwork | undefined> {
    if (!egress && !sharesNetwork(grants)) return undefined;
    const { networkFor } = await import("./network/process_network.ts");
    return await networkFor(grants, this.home.cache, egress, await this.wall());
  }

  async #runPrograms(spec: ProcessSpec, run: Run, request: Request, handlers: CallHandlers): Promise<Outcome> {
    if (run.ahead) this.#pool.remove(run.ahead.process);
    const [{ runPrograms }, parts] = await this.#programParts(spec, run);
    return await runPrograms(spec, run, request, handlers, parts);
  }

  async #programParts(spec: ProcessSpec, run: Run): Promise<[typeof import("./program_run.ts"), ProgramParts]> {
    const confinement: Confinement = { ...await this.#confinement(spec, run.protectedPaths), overlay: run.overlay };
    const wall = await this.sufficientWall();
    const [module] = await Promise.all([import("./program_run.ts"), this.#compile(spec, confinement)]);
    return [module, {
      confinement,
      wall,
      state: this.home.state,
      openNetwork: () => this.#networkFor(spec, run.egress),
      plan: (placeholders) => this.#plan(confinement, wall, spec, placeholders),
      start: (plan) => this.#startAs(plan),
    }];
  }

  /**
   * A process that starts programs cannot write to its Deno cache, and would compile its code at every start. So a process
   * with no grants loads the tool once, and fills that cache.
   */
  async #compile({ code, fingerprint }: ProcessSpec, confinement: Confinement): Promise<void> {
    const marker = join(denoDirOf(confinement), `compiled-${idOf(fingerprint + confinement.install.guest)}`);
    if (infoAt(marker)) return;
    // If the tool cannot be loaded, its call says so.
    await this.#runWithoutGrants(code, { type: "describe" }, {}).then(() => writePrivateFile(marker, ""), () => {});
  }

  /** Marks this tool's cache folder as used, and trims the whole cache to its limits. */
  #maintainCache(spec: ProcessSpec): void {
    if (Date.now() - (this.#markedAt.get(spec) ?? 0) < MARK_MS || this.closed) return;
    this.#markedAt.set(spec, Date.now());
    if (spec.guestConfig.cacheDir) markUsed(spec.guestConfig.cacheDir);
    if (spec.code.project) markUsed(spec.code.project.folder);
    this.awaitAtClose(trimCache(this.home.cache)).catch(() => {});
  }

  /** Ends idle processes, which may hold grants that the policy no longer gives. */
  retireIdle(ownerPrefix = ""): void {
    this.#pool.clear(ownerPrefix);
    if (ownerPrefix === "") this.#spares.waiting?.end();
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.closed = true;
    this.#closing.abort();
    this.#pool[Symbol.dispose]();
    const ending = Array.from(this.#live, (process) => process.end());
    await Promise.allSettled([...ending, ...this.#pendingTasks]);
    this.#memory[Symbol.dispose]();
    this.#ownPorts[Symbol.dispose]();
    await this.#reaper[Symbol.asyncDispose]();
  }

  async #runWithoutGrants(code: Code, request: Request, handlers: CallHandlers): Promise<unknown> {
    const [install, packages, wall] = await this.#basicsOf(code);
    const noAccess = { grants: NO_GRANTS, protectedPaths: NO_PROTECTED_PATHS, externalPaths: NO_PROTECTED_PATHS };
    const process = this.#start({ install, code, packages, ...noAccess }, wall);
    const { result } = await exchange(process, request, LIMITS.describeMs, handlers);
    await process.end();
    if (!result.success) throw new ToolError(result.error, result.code);
    return result.data;
  }

  #basicsOf(code: Code): Promise<[Installation, Packages, Wall]> {
    return Promise.all([this.#files.bundledInstall(), this.#packagesOf(code), this.sufficientWall()]);
  }

  async #confinement(
    { code, grants, guestConfig, externalPaths }: ProcessSpec,
    protectedPaths: ProtectedPaths,
  ): Promise<Confinement> {
    const workspace = guestConfig.workspace || undefined;
    const cacheDir = guestConfig.cacheDir || undefined;
    const [install, packages] = await Promise.all([this.#files.bundledInstall(), this.#packagesOf(code)]);
    return { install, code, packages, grants, workspace, cacheDir, protectedPaths, externalPaths };
  }

  #packagesOf(code: Code): Promise<Packages> {
    return this.closed ? Promise.reject(closedError()) : this.#files.packagesOf(code);
  }

  #start(confinement: Confinement, wall: Wall, spec?: ProcessSpec): ToolProcess {
    return this.#startAs(this.#plan(confinement, wall, spec));
  }

  #plan(confinement: Confinement, wall: Wall, spec?: ProcessSpec, placeholders?: string[]): Plan {
    if (this.closed) throw closedError();
    this.snapshots.refuseIfTampered(confinement.code.files);
    const memoryMb = spec?.limits.memoryMb ?? LIMITS.memoryMb;
    return { launch: prepareLaunch(confinement, wall, placeholders), load: loadOf(confinement, wall, spec), memoryMb };
  }

  #startAs({ launch, load, memoryMb }: Plan): ToolProcess {
    const process = this.#spawn(launch);
    process.load(load, memoryMb);
    return process;
  }

  #spawn(command: Launch): ToolProcess {
    if (this.closed) throw closedError();
    const process = new ToolProcess(launch(command), {
      reaper: this.#reaper,
      memory: this.#memory,
      mayBurst: this.mayBurst,
    });
    this.#live.add(process);
    process.gone.then(() => this.#live.delete(process));
    return process;
  }

  /** Makes disposal wait for `task`. One from outside the sandbox should end when `closing` aborts. */
  awaitAtClose<T>(task: Promise<T>): Promise<T> {
    this.#pendingTasks.add(task);
    return task.finally(() => this.#pendingTasks.delete(task));
  }
}

function closedError(): ToolError {
  return new ToolError("The runtime has been closed.", "CANCELLED");
}
