// A worker thread of the Node process, which starts the host and carries its lines. `list` is synchronous, so the main
// thread blocks for that reply, and another thread must read it.
import { spawn } from "node:child_process";
import { createRequire } from "node:module";
import process from "node:process";
import { fileURLToPath } from "node:url";
import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import { LineSplitter } from "../../../core/lines.ts";
import { BLOCKING } from "./peer.ts";

export interface RelayData {
  /** Gets the reply to a blocking request. */
  replies: MessagePort;
  /** Its one cell becomes 1 when that reply is there, or the host has ended. */
  ready: Int32Array;
}

/** A line from the host, or how the host ended. */
export type RelayMessage = string | { ended: string };

const { replies, ready }: RelayData = workerData;
const main = parentPort!;
const inPayload = (path: string) => fileURLToPath(new URL(`../${path}`, import.meta.url));

const deno: string = createRequire(import.meta.url)("deno/install_api.cjs").runInstall();
const host = spawn(deno, ["run", "-A", "--no-config", "--no-lock", "--no-npm", inPayload("host/node_host.js")], {
  env: {
    ...process.env,
    TOOLCRIB_EXECUTABLE: inPayload("../toolcrib.mjs"),
    DENO_NO_PACKAGE_JSON: "1",
    DENO_NO_UPDATE_CHECK: "1",
  },
  stdio: ["pipe", "pipe", "inherit"],
  // A terminal's Ctrl-C is for the Node program, which may handle it and go on. The host ends when its input does.
  detached: process.platform !== "win32",
  windowsHide: true,
});
let hasEnded = false;

function wakeMain(): void {
  Atomics.store(ready, 0, 1);
  Atomics.notify(ready, 0);
}

function reportEnd(how: string): void {
  hasEnded = true;
  main.postMessage({ ended: how } satisfies RelayMessage);
  wakeMain();
}

host.on("error", (error) => reportEnd(error.message));
host.on("close", (status, signal) => reportEnd(signal ?? `exit status ${status}`));
// A write fails only when the host has ended, which is reported above.
host.stdin.on("error", () => {});

function deliver(line: string): void {
  if (!line.startsWith(BLOCKING)) return main.postMessage(line);
  replies.postMessage(line);
  wakeMain();
}

const lines = new LineSplitter();
host.stdout.on("data", (bytes: Uint8Array) => lines.push(bytes).forEach(deliver));

// `null` asks the host to close.
main.on("message", (line: string | null) => {
  if (hasEnded) wakeMain();
  else if (line === null) host.stdin.end();
  else host.stdin.write(`${line}\n`);
});
