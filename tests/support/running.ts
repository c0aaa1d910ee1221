import { needs } from "./programs.ts";

/** How many times longer than usual to wait, where toolcrib runs under an emulator. */
export const SLOWDOWN = Number(Deno.env.get("TEST_SLOWDOWN") ?? 1);

/** A process that a test converses with. Each wait ends on output or on exit, never on a timer. */
export function running(command, args, options) {
  const child = new Deno.Command(command, { args, ...options, stdin: "piped", stdout: "piped", stderr: "piped" })
    .spawn();
  const input = child.stdin.getWriter();
  let output = "";
  let seen = 0;
  let ended = false;
  let changed = () => {};
  const collect = async (stream) => {
    for await (const text of stream.pipeThrough(new TextDecoderStream())) {
      output += text;
      changed();
    }
  };
  const finished = Promise.all([child.status, collect(child.stdout), collect(child.stderr)]).then(([{ code }]) => {
    ended = true;
    changed();
    return code;
  });
  const stop = () => {
    try {
      child.kill("SIGKILL");
    } catch {
      // It has ended, though its children may still hold its output open.
    }
  };
  // Only so that a fault fails the test in place of hanging it.
  const watchdog = setTimeout(stop, 180_000 * SLOWDOWN);
  return {
    finished,
    output: () => output,
    kill: (signal) => child.kill(signal),
    send: (text) => input.write(new TextEncoder().encode(text)),
    /** Waits for `text` to appear after whatever was last waited for. */
    async sees(text) {
      while (!output.includes(text, seen)) {
        if (ended) throw new Error(`Ended without printing ${JSON.stringify(text)}:\n${output}`);
        await new Promise((resolve) => changed = resolve);
      }
      seen = output.indexOf(text, seen) + text.length;
    },
    async [Symbol.asyncDispose]() {
      clearTimeout(watchdog);
      stop();
      await input.close().catch(() => {});
      await finished;
    },
  };
}

export function piped(s, ...args) {
  return running(s.program, s.cliArgs(...args), { env: s.env });
}

/** The options of a test that uses `atTerminal`, which borrows a pseudo-terminal from Linux's `script`. */
export const needsTerminal = () => Deno.build.os === "linux" ? needs("script") : { ignore: true };

export function atTerminal(s, ...args) {
  const line = [s.program, ...s.cliArgs(...args)].map((word) => `'${word.replaceAll("'", `'\\''`)}'`).join(" ");
  const env = { ...s.env, TERM: "xterm", NO_COLOR: "1", SHELL: "/bin/sh" };
  return running("script", ["-qec", `exec ${line}`, "/dev/null"], { env });
}

/** The source of a READ tool that needs no import. */
export function plainTool(execute, properties = {}, more = {}) {
  const fields = { description: "For a test.", classification: "READ", inputSchema: { type: "object", properties } };
  return `export default { ...${JSON.stringify({ ...fields, ...more })}, execute: ${execute} };`;
}

export const WAITING_TOOL = plainTool(
  `(_, ctx) => { ctx.log("waiting"); return new Promise((resolve) => setTimeout(resolve, 600_000)); }`,
);
