import type { JSONRPCMessage, Transport } from "@modelcontextprotocol/client";
import { decodeText, UTF8 } from "../../core/files/encoding.ts";
import { LIMITS } from "../../core/limits.ts";
import type { StdioServer } from "../../policy/policy.ts";
import { FrameReader } from "../../sandbox/frame_reader.ts";
import { type Child, killGroup, spawnGroup } from "../../sandbox/process/process_group.ts";
import type { Reaper } from "../../sandbox/process/reaper.ts";
import type { ServerProcess } from "../../sandbox/servers/server_process.ts";

/** What MCP hosts pass on to a server, beside its own `env`. */
const INHERITED = [
  "HOME",
  "LOGNAME",
  "PATH",
  "SHELL",
  "TERM",
  "USER",
  "APPDATA",
  "LOCALAPPDATA",
  "PATHEXT",
  "ProgramFiles",
  "SystemDrive",
  "SystemRoot",
  "TEMP",
  "USERPROFILE",
];
const GRACE_MS = 300;

export interface Program {
  command: string;
  args: string[];
  env: Record<string, string>;
  cwd: string;
}

/** Starts a server that has a `sandbox`. Its variables have been filled in. `principal` names a remote caller. */
export type StartConfined = (
  launch: { server: StdioServer; principal?: string; reaper: Reaper; signal: AbortSignal },
) => Promise<ServerProcess>;

/** A server's stdio. Unlike the SDK's transport, it limits a line's size, and its process group ends with the host. */
export class StdioLink implements Transport {
  onmessage?: Transport["onmessage"];
  onclose?: Transport["onclose"];
  /** The end of what the server printed that was no message. */
  recentOutput = "";
  /** There once a confined server has started. */
  confined?: ServerProcess;
  readonly #closing = new AbortController();
  #starting?: Promise<void>;
  #child?: Child;
  #input?: WritableStreamDefaultWriter<Uint8Array>;
  #gone?: Promise<void>;

  /** `program` is one to run as it is, or a function that starts a confined one. */
  constructor(
    private readonly program: Program | ((signal: AbortSignal) => Promise<ServerProcess>),
    private readonly reaper: Reaper,
  ) {}

  start(): Promise<void> {
    return this.#starting = this.#start();
  }

  async send(message: JSONRPCMessage): Promise<void> {
    await this.#input!.write(new TextEncoder().encode(`${JSON.stringify(message)}\n`));
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await this.#starting?.catch(() => {});
    this.#input?.close().catch(() => {});
    const timer = setTimeout(() => this.#kill(), GRACE_MS);
    await this.#gone;
    clearTimeout(timer);
  }

  async #start(): Promise<void> {
    const { program } = this;
    const child = this.#child = typeof program === "function"
      ? (this.confined = await program(this.#closing.signal)).child
      : spawnUnconfined(program);
    this.#input = child.stdin.getWriter();
    this.#gone = this.#follow(child);
    await this.reaper.watch(child.pid);
  }

  /** Nothing that a confined server says is passed on once it may have seen a protected file. */
  #receive(message: JSONRPCMessage): void {
    if (this.confined?.mayGoOn(!("method" in message)) !== false) this.onmessage?.(message);
  }

  async #follow(child: Child): Promise<void> {
    const noise = (text: string) => this.recentOutput = (this.recentOutput + text.slice(-500)).slice(-500);
    const frame = (rest: string) => Promise.try(() => this.#receive(JSON.parse(`{${rest}`))).catch(() => noise(rest));
    const lines = new FrameReader("{", LIMITS.frameBytes, { frame, noise, overflow: () => this.#kill() });
    const stop = new AbortController();
    const drain = (stream: ReadableStream<Uint8Array>, write: (bytes: Uint8Array) => unknown) =>
      stream.pipeTo(new WritableStream({ write: (bytes) => void write(bytes) }), { signal: stop.signal }).catch(
        () => {},
      );
    const drained = Promise.all([
      drain(child.stdout, (bytes) => lines.push(bytes)),
      drain(child.stderr, (bytes) => noise(decodeText(bytes, UTF8))),
    ]);
    await child.status;
    this.#kill();
    this.#child = undefined;
    this.reaper.forget(child.pid);
    const timer = setTimeout(() => stop.abort(), GRACE_MS);
    await Promise.all([drained, this.#input?.abort().catch(() => {}), this.confined?.gone]);
    clearTimeout(timer);
    this.onclose?.();
  }

  #kill(): void {
    if (this.#child) killGroup(this.#child.pid);
  }
}

function spawnUnconfined({ command, args, cwd, env }: Program): Child {
  const inherited = INHERITED.map((name) => [name, Deno.env.get(name)]).filter(([, value]) => value !== undefined);
  return spawnGroup(command, { args, cwd, env: { ...Object.fromEntries(inherited), ...env } });
}
