// The running process of a confined server. What protects a path is set up when it starts, so it is killed as soon as
// that no longer holds. The next call starts it anew.
import { dirname } from "node:path";
import { infoAt, stampOf } from "../../core/files/disk.ts";
import type { Protection } from "../../core/files/protection.ts";
import { printableLine } from "../../core/printable.ts";
import { type ErrorCode, messageOf, ToolError } from "../../core/result.ts";
import type { Guard } from "../guard_paths.ts";
import type { MemoryWatch } from "../process/memory_watch.ts";
import { groupEnded, killGroup } from "../process/process_group.ts";
import { type Exposure, MaskWatch } from "../scan/mask_watch.ts";
import { isInside } from "../toolchain/readable_paths.ts";
import { coveredPathsOf } from "../walls/mounts.ts";
import type { WallSpec } from "../walls/wall_spec.ts";
import { type Spawned, spawnWalled, type Surroundings, type WalledProgram, wallSpecFor } from "./walled_program.ts";

/** Slower than for a job, since a server is there all day. Each message is checked besides. */
const CHECK_MS = 50;
const LOOK_MS = 1_000;
/** The share of the host's time that looking at files may take. */
const TIME_SHARE = 1 / 25;

const FILE_ERROR =
  /\b(EACCES|EPERM|EROFS|ENOENT)\b|permission denied|read-?only|no such file|unable to open|cannot find/i;
const NETWORK_ERROR = /\b(EAI_AGAIN|ENETUNREACH|ECONNREFUSED)\b|fetch failed|name resolution|\b(connect|socket)/i;

export interface Supervision {
  name: string;
  /** In words, each starting with a verb. */
  grants: string;
  /** The scanned folders that it can reach some part of, each with all that is hidden there. */
  folders: { root: string; protection: Protection; hidden: string[] }[];
  guards: Guard[];
  /** If it is to be ended between calls, the time after the last one. */
  idleMs?: number;
  memory: MemoryWatch;
  memoryMb: number;
  /** Whether the policy would still confine it in the same way. */
  isUnderSamePolicy(): boolean;
  /** Called once all its processes have gone, with a sentence for each protected file that was put back. */
  ended(repairs: string[]): void;
}

export class ServerProcess {
  /** Why toolcrib has killed it. */
  failure?: ToolError;
  readonly child: Deno.ChildProcess;
  /** Resolves once it has gone, and the protected files are as they should be. */
  readonly gone: Promise<void>;
  readonly #spawned: Spawned;
  readonly #stamps: Map<string, string>;
  readonly #checkTimer?: ReturnType<typeof setInterval>;
  #lookTimer?: ReturnType<typeof setTimeout>;
  readonly #hasWholeNetwork: boolean;
  #hasExited = false;

  private constructor(
    program: WalledProgram,
    { wall }: Surroundings,
    spec: WallSpec,
    private readonly watches: MaskWatch[],
    private readonly supervision: Supervision,
  ) {
    const split = wall.masksPaths ? [] : splitFolders(spec, program.read);
    this.#stamps = new Map(split.map((folder) => [folder, stampOf(infoAt(folder))]));
    this.#hasWholeNetwork = program.network === true;
    this.#spawned = spawnWalled(program, wall, spec);
    this.child = this.#spawned.child;
    if (watches.length > 0) Deno.unrefTimer(this.#checkTimer = setInterval(() => this.mayGoOn(), CHECK_MS));
    this.#lookLater(LOOK_MS);
    this.gone = this.#supervise();
  }

  static async start(program: WalledProgram, surroundings: Surroundings, supervision: Supervision) {
    const watches: MaskWatch[] = [];
    try {
      const spec = wallSpecFor(program, surroundings);
      const { readOnly } = coveredPathsOf(spec);
      const masked = new Set(spec.hidden);
      for (const { root, protection, hidden } of supervision.folders) {
        const covers = {
          hidden: hidden.filter((path) => masked.has(path) || infoAt(path)?.isSymlink),
          readOnly: readOnly.filter((path) => isInside(path, root)),
        };
        watches.push(await MaskWatch.start(root, protection, covers));
      }
      const process = new ServerProcess(program, surroundings, spec, watches, supervision);
      await process.#spawned.ready;
      return process;
    } catch (error) {
      for (const watch of watches) watch[Symbol.dispose]();
      supervision.ended(supervision.guards.flatMap((guard) => guard.release()));
      throw error;
    }
  }

  /** Kills it if it can see what it must not. Before a reply, it also looks at what the server may have written. */
  mayGoOn(isReply = false): boolean {
    if (this.#hasExited || this.failure) return !this.failure;
    for (const watch of this.watches) this.#stopFor(watch.check());
    if (isReply) this.#stopIfTampered();
    return !this.failure;
  }

  get idleMs(): number | undefined {
    return this.supervision.idleMs;
  }

  /** Whether the next call needs a new process. */
  isOutdated(): boolean {
    this.#stopIfPolicyChanged();
    return !this.mayGoOn(true) || [...this.#stamps].some(([folder, stamp]) => stampOf(infoAt(folder)) !== stamp);
  }

  /** Sentences on how its sandbox may have got in its way since a time of `performance.now()`, given its error. */
  obstaclesSince(time: number, error = ""): string[] {
    const { name, grants } = this.supervision;
    const files =
      `The server is confined by servers.${name}.sandbox, and never sees protected files. It can ${grants}.`;
    const refusals = this.#spawned.refusalsSince(time);
    if (refusals.length > 0) return refusals;
    if (!this.#hasWholeNetwork && NETWORK_ERROR.test(error)) {
      return [`The server reaches only what servers.${name}.sandbox.net grants.`];
    }
    return FILE_ERROR.test(error) ? [files] : [];
  }

  async #supervise(): Promise<void> {
    const { memory, memoryMb, guards, ended } = this.supervision;
    const checkMemory = (bytes: number) => {
      if (bytes > memoryMb * 2 ** 20) this.#stop(`it used more than its ${memoryMb} MB (limits.memoryMb).`, "LIMIT");
    };
    const watched = { pid: this.child.pid, busy: false, checkMemory };
    memory.add(watched);
    await this.child.status;
    await groupEnded(this.child.pid);
    this.mayGoOn(true);
    this.#hasExited = true;
    memory.delete(watched);
    clearInterval(this.#checkTimer);
    clearTimeout(this.#lookTimer);
    for (const watch of this.watches) watch[Symbol.dispose]();
    const repairs = guards.flatMap((guard) => guard.release());
    if (this.failure) this.failure = new ToolError([this.failure.message, ...repairs].join(" "), this.failure.code);
    ended(repairs);
  }

  #lookLater(pauseMs: number): void {
    if (!this.#hasExited) Deno.unrefTimer(this.#lookTimer = setTimeout(() => this.#look(), pauseMs));
  }

  /** Looks for what causes no file event. */
  async #look(): Promise<void> {
    const began = performance.now();
    try {
      this.#stopIfTampered();
      this.#stopIfPolicyChanged();
      for (const watch of this.watches) this.#stopFor(await watch.look());
    } catch (error) {
      this.#stop(`the protected files could not be watched: ${messageOf(error)}`, "FAILED");
    }
    this.#lookLater(Math.max(LOOK_MS, (performance.now() - began) / TIME_SHARE));
  }

  #stopFor(exposure: Exposure | undefined): void {
    if (!exposure) return;
    const event = exposure.isNew ? "has appeared" : "was replaced or removed";
    this.#stop(`the protected ${printableLine(exposure.path)} ${event}. The next call starts it anew.`, "CONFLICT");
  }

  #stopIfTampered(): void {
    const path = this.supervision.guards.map((guard) => guard.firstTampered()).find(Boolean);
    if (path) this.#stop(`${printableLine(path)} was written to while it ran.`, "NOT_PERMITTED");
  }

  #stopIfPolicyChanged(): void {
    if (!this.supervision.isUnderSamePolicy()) this.#stop("the policy has changed. Repeat the call.", "CONFLICT");
  }

  #stop(why: string, code: ErrorCode): void {
    if (this.#hasExited) return;
    this.failure ??= new ToolError(`The server ${this.supervision.name} was stopped, because ${why}`, code);
    killGroup(this.child.pid);
  }
}

/**
 * Landlock hides a file by opening its neighbours one by one. So in these folders a process cannot read what is made or
 * replaced after it has started.
 */
function splitFolders({ hidden }: WallSpec, granted: string[]): string[] {
  const folders = new Set<string>();
  for (const path of hidden) {
    for (let folder = dirname(path); granted.some((root) => isInside(folder, root)); folder = dirname(folder)) {
      if (folders.has(folder)) break;
      folders.add(folder);
    }
  }
  return [...folders];
}
