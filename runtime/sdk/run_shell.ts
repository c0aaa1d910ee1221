import type { ShellSetup } from "../core/frames.ts";
import { LIMITS } from "../core/limits.ts";
import { ToolError } from "../core/result.ts";
import type { Output } from "./context.ts";
import { hintFor } from "./shell_hints.ts";
import { currentShell, type Start, startInSh } from "./shell_start.ts";
import { needsBash, startInGitBash, startInPowerShell } from "./shell_start_windows.ts";

export interface ShellOptions {
  /** `$1`, `$2` and so on. They are data, whatever they hold. */
  args?: string[];
  /** The folder in which it starts, relative to the workspace. */
  cwd?: string;
  /** `Infinity` leaves only the call's own limit. */
  timeoutMs?: number;
  /** With `ctx.output`, the caller sees the output while the command runs, and can page through what was cut. */
  output?: Output;
  /** Lets PowerShell run it, on Windows with no Git. Leave it off if the command is for sh, or has `args`. */
  allowPowerShell?: boolean;
}

export interface ShellResult {
  status: number;
  stdout: string;
  stderr: string;
  /** Says that the shell or the sandbox may be why the command went wrong, and which setting would help. */
  hint?: string;
  /** If the output was cut, the job that has all of it. */
  job?: string;
}

const KEPT_BYTES = 7_000;
/** How much of its output the error of a time-out quotes. */
const QUOTED_CHARS = 2_000;
/** Linux takes no longer argument. */
const LONGEST_ARGUMENT = 128 * 1024 - 1;
/** What the command started with `&` may hold the pipes open. It ends with the call. */
const DRAIN_MS = 100;

/** Runs a command with the policy's shell in the workspace, with no input. It needs `permissions.run: ["sh"]`. */
export async function runShell(
  command: string,
  { args = [], cwd, timeoutMs = LIMITS.commandMs, output, allowPowerShell }: ShellOptions = {},
): Promise<ShellResult> {
  [command, ...args].forEach(checkPassable);
  if (cwd !== undefined) checkFolder(cwd);
  const shell = currentShell();
  // What is quoted for sh could be code to PowerShell.
  if (shell.name === "powershell" && (!allowPowerShell || args.length > 0)) throw needsBash();
  const { status, stdout, stderr, job } = await run(startOf(shell, command, args), { cwd, timeoutMs, output });
  const hint = hintFor({ command, status, stderr }, shell);
  return { status, stdout, stderr, ...hint && { hint }, ...job && { job } };
}

/** Starts a shell that does nothing, with none of the policy's variables. Deno then has loaded all that a command needs. */
export async function rehearseShell(): Promise<void> {
  checkPassable(":");
  startOf(currentShell(), ":", []);
  const { status, stderr } = await run({ program: "sh", args: ["-c", "echo"] }, { timeoutMs: LIMITS.commandMs });
  hintFor({ command: ":", status, stderr }, currentShell());
}

async function run(
  { program, args, input }: Start,
  { cwd, timeoutMs, output }: Pick<ShellOptions, "cwd" | "output"> & { timeoutMs: number },
): Promise<ShellResult> {
  const child = new Deno.Command(program, {
    args,
    cwd,
    stdin: input === undefined ? "null" : "piped",
    stdout: "piped",
    stderr: "piped",
  }).spawn();
  // If the shell ends before it has read this, its status and output say why.
  if (input !== undefined) new Blob([input]).stream().pipeTo(child.stdin).catch(() => {});
  const streams = (["stdout", "stderr"] as const).map((name) =>
    new Ends(child[name], output && ((text) => output.write(text, name)))
  );
  const ended = await within(timeoutMs, child.status);
  await within(DRAIN_MS, Promise.all(streams.map(({ drained }) => drained)));
  const [stdout, stderr] = streams.map(String);
  if (!ended) {
    const printed = (stdout + stderr).trim();
    const job = printed.length > QUOTED_CHARS && await output?.keep();
    const sentences = [
      `The command did not finish within ${timeoutMs} ms, and was ended.`,
      job && `shell_job gives all its output, as job ${job}.`,
      printed && `It last printed: ${printed.slice(-QUOTED_CHARS)}`,
    ];
    throw new ToolError(sentences.filter(Boolean).join(" "), "TIMEOUT");
  }
  const job = streams.some(({ isCut }) => isCut) && await output?.keep() || undefined;
  return { status: ended.code, stdout, stderr, job };
}

function startOf(shell: ShellSetup, command: string, args: string[]): Start {
  if (shell.name === "powershell") return startInPowerShell(shell, command);
  return (shell.windows ? startInGitBash : startInSh)(shell, command, args);
}

function checkFolder(cwd: string): void {
  try {
    if (Deno.statSync(cwd).isDirectory) return;
  } catch (error) {
    if (!(error instanceof Deno.errors.NotFound || error instanceof Deno.errors.NotADirectory)) throw error;
  }
  throw new ToolError(`There is no folder ${JSON.stringify(cwd)} to run the command in.`, "NOT_FOUND");
}

function checkPassable(text: string): void {
  if (text.includes("\0") || !text.isWellFormed()) {
    throw new ToolError("A program cannot be given a NUL, or half of a character. Leave it out.", "INVALID_INPUT");
  }
  if (new Blob([text]).size > LONGEST_ARGUMENT) {
    throw new ToolError(
      `A command or a value has at most ${LONGEST_ARGUMENT} bytes. Put long text in a file.`,
      "LIMIT",
    );
  }
}

function within<T>(ms: number, work: Promise<T>): Promise<T | undefined> {
  if (ms === Infinity) return work;
  // Deno takes several milliseconds to load what `setTimeout` needs, and each command has a new process.
  const late = new Promise<undefined>((resolve) => AbortSignal.timeout(ms).onabort = () => resolve(undefined));
  return Promise.race([work, late]);
}

/** The start and the end of a stream, however long it is. */
class Ends {
  readonly drained: Promise<void>;
  readonly #head = new Uint8Array(KEPT_BYTES);
  readonly #tail = new Uint8Array(KEPT_BYTES);
  #total = 0;

  /** `onText` gets all of the stream, as it arrives. */
  constructor(stream: ReadableStream<Uint8Array>, onText?: (text: string) => void) {
    const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
    const write = (bytes: Uint8Array) => {
      this.#take(bytes);
      onText?.(decoder.decode(bytes, { stream: true }));
    };
    const close = () => onText?.(decoder.decode());
    this.drained = stream.pipeTo(new WritableStream({ write, close })).catch(() => {});
  }

  get isCut(): boolean {
    return this.#total > 2 * KEPT_BYTES;
  }

  toString(): string {
    const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
    const head = decoder.decode(this.#head.subarray(0, this.#total), { stream: this.#total > KEPT_BYTES });
    const rest = Math.max(0, this.#total - KEPT_BYTES);
    if (!this.isCut) return head + decoder.decode(this.#tail.subarray(KEPT_BYTES - rest));
    return `${head}\n[cut: ${rest - KEPT_BYTES} bytes left out]\n${
      new TextDecoder().decode(this.#tail).replace(/^\ufffd+/, "")
    }`;
  }

  #take(bytes: Uint8Array): void {
    if (this.#total < KEPT_BYTES) this.#head.set(bytes.subarray(0, KEPT_BYTES - this.#total), this.#total);
    const last = bytes.subarray(-KEPT_BYTES);
    this.#tail.copyWithin(0, last.length).set(last, KEPT_BYTES - last.length);
    this.#total += bytes.length;
  }
}
