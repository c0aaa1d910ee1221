// What fetching from git and from npm share: a scratch folder, and a program that may take only so much time and disk.
import { join } from "node:path";
import { LIMITS } from "../../core/limits.ts";
import { ToolError } from "../../core/result.ts";
import { sizeOf } from "../../sandbox/caches.ts";
import { makePrivateFolder, removeIfThere } from "../../state/private_file.ts";

const POLL_MS = 200;
const SHOWN_CHARS = 1_000;
const TOO_LARGE = `It takes over ${LIMITS.sourceFetchBytes / 2 ** 20} MB to fetch, the limit for a source.`;

/** A folder in toolcrib's cache, which no tool can reach. It is removed even if the process exits first. */
export class Scratch implements Disposable {
  readonly path: string;
  readonly #ended = new AbortController();
  readonly #remove = () => this[Symbol.dispose]();

  constructor(cache: string) {
    const folder = join(cache, "sources", crypto.randomUUID());
    makePrivateFolder(folder);
    this.path = Deno.realPathSync(folder);
    addEventListener("unload", this.#remove);
  }

  /** Runs a program here, and gives its output. If it fails, this throws what it said. */
  async run(program: string, options: Deno.CommandOptions, input = ""): Promise<Uint8Array> {
    const bound = new AbortController();
    const signal = AbortSignal.any([bound.signal, this.#ended.signal]);
    const pipes = { stdin: "piped", stdout: "piped", stderr: "piped" } as const;
    const child = new Deno.Command(program, { cwd: this.path, ...options, ...pipes, signal }).spawn();
    const deadline = performance.now() + LIMITS.sourceFetchMs;
    const check = async () => {
      if (performance.now() > deadline) bound.abort(`It took over ${LIMITS.sourceFetchMs / 1000} s to fetch.`);
      if (await sizeOf(this.path) > LIMITS.sourceFetchBytes) bound.abort(TOO_LARGE);
    };
    const timer = setInterval(check, POLL_MS);
    const sent = new Blob([input]).stream().pipeTo(child.stdin).catch(() => {});
    // A helper of the program could keep its pipes open after it has been ended.
    const stopped = new Promise<undefined>((resolve) => bound.signal.onabort = () => resolve(undefined));
    const output = await Promise.race([child.output(), stopped]).finally(() => clearInterval(timer));
    if (output) await Promise.all([sent, check()]);
    if (!output || bound.signal.aborted) throw new ToolError(bound.signal.reason, "LIMIT");
    if (output.success) return output.stdout;
    throw new ToolError(new TextDecoder().decode(output.stderr).trim().slice(-SHOWN_CHARS));
  }

  [Symbol.dispose](): void {
    removeEventListener("unload", this.#remove);
    this.#ended.abort();
    removeIfThere(this.path);
  }
}
