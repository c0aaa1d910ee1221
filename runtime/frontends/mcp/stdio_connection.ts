import { Socket } from "node:net";
import process from "node:process";
import type { Readable, Writable } from "node:stream";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import type { Host } from "../../gate/host.ts";
import { LineTransport } from "./line_transport.ts";
import { createLastingServer } from "./server.ts";
import { Session, type SessionOptions } from "./session.ts";

/** Serves the one client at the other end of stdin and stdout, until it is done or `signal` aborts. */
export async function serveConnection(host: Host, options: SessionOptions, signal: AbortSignal): Promise<void> {
  if (signal.aborted) return;
  using session = new Session(host, options);
  const input: Readable = pipeAt(0) ?? process.stdin;
  const output: Writable = pipeAt(1) ?? process.stdout;
  const transport = new LineTransport(input, output);
  const connection = serveStdio(({ era }) => createLastingServer(session, era), { transport });
  const stopped = new Promise((resolve) => signal.addEventListener("abort", resolve, { once: true }));
  await Promise.race([transport.finished, stopped]);
  await connection.close();
  await Promise.race([transport.flushed(), stopped]);
}

/**
 * Deno's own stdout blocks the whole host, its timeouts included, while the client is slow to read, and its stdin costs
 * a thread switch per message and cannot be let go of. A socket on the same pipe has none of these faults.
 */
function pipeAt(fd: 0 | 1): Socket | undefined {
  if (Deno.build.os === "windows") return undefined;
  try {
    // Half open, so that the end of input does not close descriptor 0: the next child's pipe would get that number.
    return new Socket({ fd, readable: fd === 0, writable: true, allowHalfOpen: true });
  } catch {
    return undefined; // A file or a terminal.
  }
}
