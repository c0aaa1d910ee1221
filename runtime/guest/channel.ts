import { QUICK_CALL_TURNS } from "../core/async.ts";
import type { GuestFrame, HostFrame, Staged } from "../core/frames.ts";
import { LineSplitter } from "../core/lines.ts";

// These are saved before any tool code runs, since the guards then replace the public ones.
const read = Deno.stdin.read.bind(Deno.stdin);
const readSync = Deno.stdin.readSync.bind(Deno.stdin);
const write = Deno.stdout.writeSync.bind(Deno.stdout);
const { parse, stringify } = JSON;

const PIECE_CHARACTERS = 64 * 1024;

/** The guest's end of the connection to the host, over stdin and stdout. */
export class Channel {
  /** Starts each frame, so that the host can tell frames from other output. */
  mark = "";
  readonly #encoder = new TextEncoder();

  send(frame: GuestFrame): void {
    let unsent = `\n${this.mark}`;
    if (frame.type !== "done" || !frame.staged) return this.#write(`${unsent}${stringify(frame)}\n`);
    for (const piece of jsonPieces(frame.staged, frame)) {
      unsent += piece;
      if (unsent.length < PIECE_CHARACTERS) continue;
      this.#write(unsent);
      unsent = "";
    }
    this.#write(`${unsent}\n`);
  }

  #write(text: string): void {
    const bytes = this.#encoder.encode(text);
    for (let sent = 0; sent < bytes.length;) sent += write(bytes.subarray(sent));
  }

  /** Resolves when the host has gone. `isBusy` says whether a call is under way. */
  async listen(receive: (frame: HostFrame) => void, isBusy: () => boolean): Promise<void> {
    const buffer = new Uint8Array(64 * 1024);
    const lines = new LineSplitter();
    let isBurst = false;
    while (true) {
      for (let turns = 0; isBurst && isBusy() && turns < QUICK_CALL_TURNS; turns++) await undefined;
      // An asynchronous read goes by way of another thread. A blocking one stops timers, until the burst is over.
      const count = isBurst && !isBusy() ? readSync(buffer) : await read(buffer);
      if (count === null) return;
      for (const line of lines.push(buffer.subarray(0, count))) {
        const frame: HostFrame = parse(line);
        if (frame.type === "burst") isBurst = frame.isOn;
        else receive(frame);
      }
    }
  }
}

/** A frame's JSON. Staged files come in pieces, since each whole copy of a large one counts against the memory limit. */
function* jsonPieces({ changes, ...staged }: Staged, frame: GuestFrame): Generator<string> {
  const unclosed = (fields: object) => stringify(fields).slice(0, -1);
  const done = { ...frame, staged: undefined };
  yield `${unclosed(done)},"staged":${unclosed(staged)},"changes":[`;
  for (const [index, { data, ...change }] of changes.entries()) {
    yield `${index > 0 ? "," : ""}${unclosed(change)}`;
    if (data !== undefined) {
      // Base64 needs no escapes.
      yield ',"data":"';
      for (let at = 0; at < data.length; at += PIECE_CHARACTERS) yield data.slice(at, at + PIECE_CHARACTERS);
      yield '"';
    }
    yield "}";
  }
  yield "]}}";
}
