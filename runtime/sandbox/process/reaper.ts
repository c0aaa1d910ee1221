import { keepAliveFor } from "../../core/async.ts";
import { IS_WINDOWS } from "../../core/platform.ts";

/** Keeps the latest line of process groups, and kills them when its input closes. */
const SCRIPT =
  'trap "" HUP INT TERM; while read -r line; do live=$line; done; for group in $live; do kill -s KILL -- -$group; done';

/**
 * Kills the host's child processes when the host dies. A killed host cannot do that itself, and a tool that loops never
 * notices that its input has closed. So a small shell outlives the host and does it.
 */
export class Reaper implements AsyncDisposable {
  readonly #groups = new Set<number>();
  #shell?: { process: Deno.ChildProcess; input: WritableStreamDefaultWriter<Uint8Array> };

  /** Resolves once the group is sure to end with the host. */
  async watch(group: number): Promise<void> {
    this.#groups.add(group);
    await this.#sendGroups().catch(() => {
      // The shell has died, so a new one is started.
      this.#shell = undefined;
      return this.#sendGroups();
    });
  }

  forget(group: number): void {
    if (this.#groups.delete(group) && this.#shell) this.#sendGroups().catch(() => {});
  }

  async [Symbol.asyncDispose](): Promise<void> {
    const shell = this.#shell;
    this.#shell = undefined;
    if (shell) keepAliveFor(shell.process, true);
    await shell?.input.close().catch(() => {});
    await shell?.process.status;
  }

  async #sendGroups(): Promise<void> {
    // On Windows, each group is a job object, which ends with the host.
    if (IS_WINDOWS) return;
    if (!this.#shell) {
      const options = { args: ["-c", SCRIPT, "toolcrib-reaper"], cwd: "/", clearEnv: true, detached: true };
      const process = new Deno.Command("/bin/sh", { ...options, stdin: "piped", stdout: "null", stderr: "null" })
        .spawn();
      keepAliveFor(process, false);
      this.#shell = { process, input: process.stdin.getWriter() };
    }
    await this.#shell.input.write(new TextEncoder().encode(`${[...this.#groups].join(" ")}\n`));
  }
}
