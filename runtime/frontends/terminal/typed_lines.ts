import process from "node:process";
import { clearScreenDown, createInterface, type Interface, moveCursor } from "node:readline";
import { PassThrough } from "node:stream";
import { HAS_SIGNALS } from "../../core/platform.ts";
import type { LineSource, ReadOptions } from "./line_source.ts";
import { canRedraw, clearStatus, printStderr, writeStderr } from "./output.ts";
import { MARK_PASTES, Pastes } from "./pastes.ts";
import { handlesTermination } from "./signals.ts";

const CTRL_C = "\x03";
const QUIET_MS = 30;
const TERMINATED = 143;

const decoder = new TextDecoder();
/** A read cannot be cancelled, so the next dialogue takes over the one that the last has left. */
let unreadKeys: Promise<string | undefined> | undefined;

/**
 * Nothing at the end of input. This avoids `process.stdin`, which stops the whole process between keys on a terminal
 * that belongs to another user, as after `su`.
 */
async function readKeys(): Promise<string | undefined> {
  const buffer = new Uint8Array(4096);
  const size = await Deno.stdin.read(buffer).catch(() => null);
  return size === null ? undefined : decoder.decode(buffer.subarray(0, size), { stream: true });
}

/**
 * Lines from a person at a terminal, with editing.
 *
 * The terminal stays raw from the first read until disposal, also while a tool runs. Ctrl-C is then a key, and not a
 * signal to the whole process group, which would end idle tool processes and a parent such as `npx`.
 */
export class TypedLines implements LineSource {
  readonly interactive = true;
  /** Keys that no line has taken yet. */
  #typedAhead = "";
  #ended = false;
  #listening = false;
  #editor?: { lines: Interface; keys: PassThrough; full: boolean };
  readonly #pastes?: Pastes;

  constructor(private readonly onInterrupt: () => void, joinsPastes = false) {
    if (joinsPastes) this.#pastes = new Pastes((keys) => this.#type(keys));
  }

  async read(prompt: string, { signal, question, history = [], complete }: ReadOptions = {}) {
    this.#listen();
    clearStatus();
    if (question !== undefined) {
      if (await this.#discardTypedAhead()) printStderr("(What was typed before this question is ignored.)");
      if (!signal?.aborted) printStderr(question);
    }
    if (this.#ended || signal?.aborted) return undefined;

    const keys = new PassThrough();
    const lines = createInterface({
      input: keys,
      output: process.stderr,
      terminal: true,
      prompt,
      history: history.map((line) => this.#pastes?.label(line) ?? line),
      historySize: history.length + 1,
      completer: complete,
    });
    const close = () => lines.close();
    const { promise, resolve } = Promise.withResolvers<string | undefined>();
    lines.on("line", resolve).on("close", () => resolve(undefined)).on("SIGTSTP", () => this.#suspend());
    signal?.addEventListener("abort", close);
    this.#editor = { lines, keys, full: false };
    lines.prompt();
    this.#feed();

    const line = await promise;
    this.#editor = undefined;
    signal?.removeEventListener("abort", close);
    close();
    if (line === undefined) printStderr("");
    return line && (this.#pastes?.expand(line) ?? line);
  }

  interject(text: string): void {
    const lines = this.#editor?.lines;
    if (!lines) return printStderr(text);
    const { rows, cols } = lines.getCursorPos();
    moveCursor(process.stderr, -cols, -rows);
    clearScreenDown(process.stderr);
    // A redraw first moves up as many rows as the cursor was down.
    process.stderr.write(`${text}\n${"\n".repeat(rows)}`);
    lines.prompt(true);
  }

  [Symbol.dispose](): void {
    if (!this.#listening || this.#ended) return;
    this.#ended = true;
    this.#pastes?.discardHeld();
    this.#setRaw(false);
  }

  #setRaw(isRaw: boolean): void {
    Deno.stdin.setRaw(isRaw);
    this.#markPastes(isRaw);
  }

  #markPastes(isOn: boolean): void {
    if (this.#pastes && canRedraw(Deno.stderr)) writeStderr(isOn ? MARK_PASTES.on : MARK_PASTES.off);
  }

  #listen(): void {
    if (this.#listening) return;
    this.#listening = true;
    this.#setRaw(true);
    addEventListener("unload", () => this.#markPastes(false));
    // The default SIGTERM action would leave the terminal in raw mode. `Deno.exit` restores it.
    if (HAS_SIGNALS) {
      Deno.addSignalListener("SIGTERM", () => handlesTermination() || Deno.exit(TERMINATED));
    }
    void this.#receiveAll();
  }

  async #receiveAll(): Promise<void> {
    while (!this.#ended) {
      const keys = await (unreadKeys ??= readKeys());
      if (this.#ended) return;
      unreadKeys = undefined;
      if (keys === undefined) break;
      this.#receive(keys);
    }
    this.#ended = true;
    this.#editor?.lines.close();
  }

  #receive(keys: string): void {
    const at = keys.lastIndexOf(CTRL_C);
    if (at < 0) return this.#pastes ? this.#pastes.take(keys) : this.#type(keys);
    this.#pastes?.discardHeld();
    this.#typedAhead = keys.slice(at + 1);
    if (this.#editor) {
      this.#editor.lines.write(null, { ctrl: true, name: "e" });
      writeStderr("^C");
    } else printStderr("^C");
    this.onInterrupt();
  }

  #type(keys: string): void {
    this.#typedAhead += keys;
    this.#feed();
  }

  /** Hands the editor one line at most. The rest of a paste waits for the next read, which may discard it. */
  #feed(): void {
    const editor = this.#editor;
    if (!editor || editor.full || this.#typedAhead === "") return;
    const [taken, text, lineEnd] = /^([^\r\n]*)(\r\n?|\n)?/.exec(this.#typedAhead)!;
    this.#typedAhead = this.#typedAhead.slice(taken.length);
    editor.full = lineEnd !== undefined;
    if (text !== "") editor.keys.write(text);
    // Sent as a key of its own, so that it cannot be swallowed as the end of an unfinished escape sequence.
    if (editor.full) setTimeout(() => this.#editor === editor && editor.lines.write(null, { name: "return" }));
  }

  /** Discards keys until none arrive, since the terminal may still buffer some. Returns whether there were any. */
  async #discardTypedAhead(): Promise<boolean> {
    let discarded = false;
    // Wait for two quiet intervals, because the first timer may fire before the terminal has been polled at all.
    for (let quiet = 0; quiet < 2;) {
      await new Promise((resolve) => setTimeout(resolve, QUIET_MS));
      const wasHeld = this.#pastes?.discardHeld() ?? false;
      const wasTyped = wasHeld || this.#typedAhead !== "";
      quiet = wasTyped ? 0 : quiet + 1;
      discarded ||= wasTyped;
      this.#typedAhead = "";
    }
    return discarded;
  }

  #suspend(): void {
    // Under `deno task` (which sets INIT_CWD) the parent would keep running, and the shell never regain the terminal.
    if (!HAS_SIGNALS || Deno.env.has("INIT_CWD")) return;
    this.#setRaw(false);
    Deno.kill(0, "SIGTSTP");
    setTimeout(() => {
      this.#setRaw(true);
      this.#editor?.lines.prompt(true);
    }, QUIET_MS);
  }
}
