// Reads and writes that do not go by way of the event loop. A short call spends more time there, and in the threads
// behind it, than on its work. Each of these either does its job within a stated time or does nothing, and the caller
// then takes the usual way. They do nothing except on Linux.
import { cString, openLibc } from "./libc.ts";

const libc = openLibc({
  open: { parameters: ["buffer", "i32"], result: "i32" },
  close: { parameters: ["i32"], result: "i32" },
  poll: { parameters: ["buffer", "u32", "i32"], result: "i32" },
  read: { parameters: ["i32", "buffer", "u32"], result: "i32" },
  write: { parameters: ["i32", "buffer", "u32"], result: "i32" },
});

const [POLLIN, POLLOUT] = [1, 4];
const [O_WRONLY, O_NONBLOCK, O_CLOEXEC] = [1, 0o4000, 0o2000000];
/** A pipe that is ready for writing takes this much without waiting, and in one piece. */
const PIPE_BUF = 4096;

/** Waking from sleep takes as long as a quick answer does, so with a core to spare it first asks for some 0.3 ms. */
const SPINS = navigator.hardwareConcurrency > 1 ? 400 : 0;

/** A `struct pollfd`: the descriptor, then the event that is asked about, and in the upper half the answer. */
const question = new Int32Array(2);

function isReady(descriptor: number, event: number, waitMs: number): boolean {
  question[0] = descriptor;
  question[1] = event;
  return libc?.poll(question, 1, waitMs) === 1 && question[1] >> 16 === event;
}

/** Writes a few bytes if that cannot block. Gives how many it wrote. */
export function writeAtOnce(descriptor: number, bytes: Uint8Array<ArrayBuffer>): number {
  if (bytes.length > PIPE_BUF || !isReady(descriptor, POLLOUT, 0)) return 0;
  return Math.max(0, libc!.write(descriptor, bytes, bytes.length));
}

/** Reads what arrives within `waitMs`, and gives its length. An error or the end of the input counts as nothing. */
export function readSoon(descriptor: number, buffer: Uint8Array<ArrayBuffer>, waitMs: number): number {
  for (let tries = 0; libc && tries <= SPINS; tries++) {
    if (!isReady(descriptor, POLLIN, tries < SPINS ? 0 : waitMs)) continue;
    return Math.max(0, libc.read(descriptor, buffer, buffer.length));
  }
  return 0;
}

/** Descriptors for the pipes of a running child, which Deno does not give out. */
export function pipesOf(pid: number): { input: number; output: number } & Disposable | undefined {
  if (!libc) return undefined;
  const input = libc.open(cString(`/proc/${pid}/fd/0`), O_WRONLY | O_NONBLOCK | O_CLOEXEC);
  const output = libc.open(cString(`/proc/${pid}/fd/1`), O_NONBLOCK | O_CLOEXEC);
  const close = () => [input, output].filter((descriptor) => descriptor >= 0).forEach((one) => libc.close(one));
  if (input >= 0 && output >= 0) return { input, output, [Symbol.dispose]: close };
  close();
}
