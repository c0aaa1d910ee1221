import type { GuestFrame, HostFrame } from "../frames.ts";

// Taken before any tool code runs, since the guards then point the public ones elsewhere.
const read = Deno.stdin.read.bind(Deno.stdin);
const write = Deno.stdout.writeSync.bind(Deno.stdout);
const { parse, stringify } = JSON;

/** The process's end of the conversation with the host, over stdin and stdout. */
export class Channel {
  mark = "";
  readonly #encoder = new TextEncoder();

  send(frame: GuestFrame): void {
    const bytes = this.#encoder.encode(`\n${this.mark}${stringify(frame)}\n`);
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
