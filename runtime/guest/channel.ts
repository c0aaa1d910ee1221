import type { GuestFrame, HostFrame } from "../core/frames.ts";

// These are saved before any tool code runs, since the guards then replace the public ones.
const read = Deno.stdin.read.bind(Deno.stdin);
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
    for (const piece of jsonPieces(frame)) {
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

  /** Resolves when the host has gone. */
  async listen(receive: (frame: HostFrame) => void): Promise<void> {
    const buffer = new Uint8Array(64 * 1024);
    const decoder = new TextDecoder();
    let unfinished = "";
    for (let count; (count = await read(buffer)) !== null;) {
      const lines = decoder.decode(buffer.subarray(0, count), { stream: true }).split("\n");
      lines[0] = unfinished + lines[0];
      unfinished = lines.pop()!;
      for (const line of lines) receive(parse(line));
    }
  }
}

/** A frame's JSON. Staged files come in pieces, since each whole copy of a large one counts against the memory limit. */
function* jsonPieces(frame: GuestFrame): Generator<string> {
  if (frame.type !== "done" || !frame.staged) return yield stringify(frame);
  const unclosed = (fields: object) => stringify(fields).slice(0, -1);
  const { staged: { changes, ...staged }, ...done } = frame;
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
