// What protects a path is set up when a command starts, and a job can run for hours. So a job is killed as soon as that
// no longer holds.
import { infoAt } from "../core/files/disk.ts";
import { Protection, type ProtectionRules } from "../core/files/protection.ts";
import { isBeneath } from "../core/platform.ts";
import { printableLine } from "../core/printable.ts";
import { type Failure, messageOf } from "../core/result.ts";
import type { Confinement } from "./confinement.ts";
import type { Guard } from "./guard_paths.ts";
import type { CallHandlers, Outcome } from "./process/exchange.ts";
import type { ToolProcess } from "./process/tool_process.ts";
import { type Exposure, MaskWatch } from "./scan/mask_watch.ts";
import { coveredPathsOf } from "./walls/mounts.ts";
import type { Wall } from "./walls/wall.ts";
import { wallSpecOf } from "./walls/wall_spec.ts";

const CHECK_MS = 10;
const LOOK_MS = 1_000;
/** The share of the host's time that looking at files may take. */
const TIME_SHARE = 1 / 25;

export class JobWatch implements Disposable {
  #failure?: Failure;
  #process?: ToolProcess;
  #checkTimer?: ReturnType<typeof setInterval>;
  #lookTimer?: ReturnType<typeof setTimeout>;

  private constructor(private readonly guard?: Guard, private readonly masks?: MaskWatch) {}

  /** Call it just before the job's process starts. */
  static async start(confinement: Confinement, wall: Wall, rules: ProtectionRules, guard?: Guard): Promise<JobWatch> {
    if (!wall.masksPaths || confinement.grants.access === "none") return new JobWatch(guard);
    const spec = wallSpecOf(confinement, guard?.placeholders ?? []);
    const { hidden, readOnly } = coveredPathsOf(spec);
    // A link's target is masked in its place, and a name that is not UTF-8 is masked by other means.
    const others = spec.hidden.filter((path) =>
      isBeneath(path, spec.cwd) && (path.includes("\ufffd") || infoAt(path)?.isSymlink)
    );
    const covers = { hidden: [...hidden, ...others], readOnly };
    return new JobWatch(guard, await MaskWatch.start(spec.cwd, new Protection(rules), covers));
  }

  /** Watches over `process` while `run` serves it. Nothing that it prints after an exposure is passed on. */
  async over(
    process: ToolProcess,
    handlers: CallHandlers,
    run: (handlers: CallHandlers) => Promise<Outcome>,
  ): Promise<Outcome> {
    this.#process = process;
    if (this.masks) this.#checkTimer = setInterval(() => this.#check(), CHECK_MS);
    this.#lookTimer = setTimeout(() => this.#look(), LOOK_MS);
    const outcome = await run({ ...handlers, output: (...output) => this.#check() && handlers.output?.(...output) });
    // The error of a time-out quotes the output.
    if (!outcome.result.success) this.#check();
    this[Symbol.dispose]();
    return this.#failure ? { result: this.#failure } : outcome;
  }

  [Symbol.dispose](): void {
    this.#process = undefined;
    clearInterval(this.#checkTimer);
    clearTimeout(this.#lookTimer);
    this.masks?.[Symbol.dispose]();
  }

  /** Says whether the job may go on. */
  #check(): boolean {
    const exposure = this.masks?.check();
    if (exposure) this.#stop(inWords(exposure));
    return !this.#failure;
  }

  async #look(): Promise<void> {
    const began = performance.now();
    try {
      const tampered = this.guard?.firstTampered();
      if (tampered) this.#stop(`${printableLine(tampered)} is protected, and was written to while the job ran.`);
      const exposure = await this.masks?.look();
      if (exposure) this.#stop(inWords(exposure));
    } catch (error) {
      this.#stop(`the protected files could not be watched: ${messageOf(error)}`);
    }
    const pauseMs = Math.max(LOOK_MS, (performance.now() - began) / TIME_SHARE);
    if (this.#process) this.#lookTimer = setTimeout(() => this.#look(), pauseMs);
  }

  #stop(why: string): void {
    this.#failure ??= { success: false, error: `The job was stopped, because ${why}`, code: "CANCELLED" };
    this.#process?.end(this.#failure);
  }
}

function inWords({ path, isNew }: Exposure): string {
  const shown = printableLine(path);
  if (!isNew) {
    return `the protected ${shown} was replaced or removed, so the sandbox no longer covered it. Start the job again.`;
  }
  return `${shown} has appeared, which is protected and cannot be hidden from a running job. Start the job again. ` +
    "If the job itself needs that file, the user can name it in the policy's unprotect.";
}
