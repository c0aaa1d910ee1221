import type { JSONRPCMessage } from "@modelcontextprotocol/server";
import { type Host, type HostOptions, openHost } from "../../host/host.ts";
import { onStopSignal } from "../terminal/signals.ts";
import { FastPath } from "./fast_path.ts";
import { LineTransport } from "./line_transport.ts";
import type { SdkConnection } from "./sdk_connection.ts";
import { Session, type SessionOptions } from "./session.ts";

/**
 * Serves the tools over stdin and stdout. Resolves, with the host disposed of, on SIGTERM or SIGINT, or once stdin has
 * ended and every request has its reply.
 */
export async function serveMcpStdio(options: HostOptions, { compact = false } = {}): Promise<void> {
  const stopped = new AbortController();
  using _signals = onStopSignal(() => stopped.abort());
  await using host = await openHost({
    notify: console.error,
    ...options,
    watch: true,
    startsAhead: true,
    hasOneClient: true,
  });
  await serveConnection(host, { feature: options.feature, compact }, stopped.signal);
}

/** Serves the one client at the other end of stdin and stdout, until it is done or `signal` aborts. */
async function serveConnection(host: Host, options: SessionOptions, signal: AbortSignal): Promise<void> {
  if (signal.aborted) return;
  using session = new Session(host, options);
  const transport = new LineTransport();
  const write = (message: JSONRPCMessage) => void transport.send(message);
  using fastPath = new FastPath(session, write);
  let sdk: Promise<SdkConnection> | undefined;
  transport.onmessage = (message) => {
    if (fastPath.take(message)) return;
    // Late cancellations and answers are common, and not worth loading the SDK for.
    const isRequest = "method" in message && "id" in message;
    if (fastPath.initializeRequest && !sdk && !isRequest) return;
    sdk ??= import("./sdk_connection.ts").then(({ connectSdk }) =>
      connectSdk(session, write, fastPath.initializeRequest)
    );
    sdk.then(({ take }) => take(message));
  };
  await transport.start();
  const stopped = new Promise((resolve) => signal.addEventListener("abort", resolve, { once: true }));
  await Promise.race([transport.finished, stopped]);
  await (await sdk)?.close();
  await transport.close();
  await Promise.race([transport.flushed(), stopped]);
}
