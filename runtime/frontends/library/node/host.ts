// The Deno process behind the library for Node. It serves one runtime over stdin and stdout, until stdin ends.
import process from "node:process";
import type { JsonObject } from "../../../core/json.ts";
import { LineSplitter } from "../../../core/lines.ts";
import { closeOnTermination } from "../../terminal/signals.ts";
import { createRuntime } from "../runtime.ts";
import type { Runtime } from "../types.ts";
import { type HostMethods, type NodeMethods, Peer, type SentOptions } from "./peer.ts";

/** How long closing may take before the process exits anyway. */
const CLOSE_MS = 10_000;
const PROMPTS = ["confirm", "ask"];

let opening: Promise<Runtime>;

const peer: Peer<HostMethods, NodeMethods> = new Peer((line) => process.stdout.write(`${line}\n`), {
  async open({ owner, options }) {
    opening = createRuntime(received(options, owner));
    closeOnTermination(await opening);
  },
  list: async (options) => (await opening).list(options),
  call: async ({ owner, name, args, options }, signal) =>
    (await opening).call(name, args, { ...received(options, owner), signal }),
  register: async ({ file }) => (await opening).register(file),
});

/** The options as Node's caller gave them. Each callback is a function that calls the one there. */
function received({ values, callbacks }: SentOptions, owner: number): JsonObject {
  return { ...values, ...Object.fromEntries(callbacks.map((name) => [name, callback(owner, name)])) };
}

function callback(owner: number, name: string) {
  if (!PROMPTS.includes(name)) {
    return (value: unknown) => void peer.request("report", { owner, name, value }).catch(() => {});
  }
  return ({ signal, wholeText, ...fields }: { signal: AbortSignal; wholeText?(): string }) =>
    peer.request("prompt", { owner, name, fields, wholeText: wholeText?.() }, signal);
}

async function close(): Promise<void> {
  setTimeout(() => Deno.exit(1), CLOSE_MS);
  const runtime = await opening?.catch(() => undefined);
  await runtime?.close();
  // The results of the cancelled calls are still to be written.
  setTimeout(() => process.stdout.write("", () => Deno.exit(0)));
}

// A write fails once Node has gone, and then stdin ends too.
process.stdout.on("error", () => {});
const lines = new LineSplitter();
try {
  for await (const bytes of Deno.stdin.readable) lines.push(bytes).forEach((line) => peer.receive(line));
} finally {
  await close();
}
