// On Windows, each waiting read of a `Deno.Command`'s pipe holds one of four threads for each core. A few idle guests
// would take them all, and then no file or pipe could be used. The pipes of `node:child_process` hold none.
import type { Socket } from "node:net";

/** What is used of a process whose three streams are pipes. */
export type Child = Pick<
  Deno.ChildProcess,
  "pid" | "status" | "stdin" | "stdout" | "stderr" | "kill" | "ref" | "unref"
>;

/** `env` is all of the process's environment. */
export interface StartOptions {
  args: string[];
  cwd: string;
  env: Record<string, string>;
}

const BUFFERED_BYTES = 2 ** 20;

export function spawnOnWindows(program: string, { args, cwd, env }: StartOptions): Child {
  using input = inputPipe();
  const { spawn } = process.getBuiltinModule("node:child_process");
  const child = spawn(program, args, { cwd, env, stdio: [input.readEnd, "pipe", "pipe"], windowsHide: false });
  child.on("error", () => {});
  const closeInput = () => void input.writeEnd.then((pipe) => pipe.destroy());
  if (child.pid === undefined) {
    closeInput();
    throw new Deno.errors.NotFound(`Failed to spawn '${program}' in ${cwd}`);
  }
  child.on("exit", closeInput);
  const [stdout, stderr] = [child.stdout, child.stderr] as Socket[];
  const parts = [child, stdout, stderr];
  return {
    pid: child.pid,
    status: new Promise((resolve) => {
      child.on("exit", (code) => resolve({ success: code === 0, code: code ?? 1, signal: null }));
    }),
    stdin: writableOf(input.writeEnd),
    stdout: readableOf(stdout),
    stderr: readableOf(stderr),
    kill: () => void child.kill(),
    ref: () => parts.forEach((part) => part.ref()),
    unref: () => parts.forEach((part) => part.unref()),
  };
}

/**
 * A write to the input that `spawn` makes would block the host until the child reads. One to a named pipe does not.
 * Disposal closes this process's copy of the end that the child gets.
 */
function inputPipe(): { readEnd: number; writeEnd: Promise<Socket> } & Disposable {
  const { closeSync, openSync } = process.getBuiltinModule("node:fs");
  const name = String.raw`\\.\pipe\toolcrib-` + crypto.randomUUID();
  const { promise: writeEnd, resolve } = Promise.withResolvers<Socket>();
  const server = process.getBuiltinModule("node:net").createServer({ pauseOnConnect: true }, (pipe) => {
    server.close();
    // A failed write is reported to its callback too.
    resolve(pipe.on("error", () => {}).unref());
  }).listen(name);
  const readEnd = openSync(name, "r");
  return { readEnd, writeEnd, [Symbol.dispose]: () => closeSync(readEnd) };
}

function writableOf(opened: Promise<Socket>): Child["stdin"] {
  const close = async () => void (await opened).destroy();
  return new WritableStream({
    async write(bytes) {
      const pipe = await opened;
      await new Promise<void>((resolve, reject) => pipe.write(bytes, (error) => error ? reject(error) : resolve()));
    },
    close,
    abort: close,
  });
}

/** A stream of bytes, which `Readable.toWeb` does not give, so that a reader can bring its own buffer. */
function readableOf(pipe: Socket): Child["stdout"] {
  let isCancelled = false;
  const stream = new ReadableStream({
    type: "bytes",
    start(controller) {
      pipe.on("error", () => {});
      pipe.on("data", (bytes: Uint8Array) => {
        if (isCancelled) return;
        controller.enqueue(new Uint8Array(bytes));
        if (controller.desiredSize! <= 0) pipe.pause();
      });
      pipe.on("close", () => {
        if (isCancelled) return;
        controller.close();
        controller.byobRequest?.respond(0);
      });
    },
    pull: () => void pipe.resume(),
    cancel() {
      isCancelled = true;
      pipe.destroy();
    },
  }, { highWaterMark: BUFFERED_BYTES });
  return stream as Child["stdout"];
}
