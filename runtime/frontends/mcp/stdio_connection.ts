import type { JSONRPCMessage } from "@modelcontextprotocol/server";
import type { Host } from "../../host/host.ts";
import { LineTransport } from "./line_transport.ts";
import type { SdkConnection } from "./sdk_connection.ts";
import { Session, type SessionOptions } from "./session.ts";
import { Shortcut } from "./shortcut.ts";

/** Serves the one client at the other end of stdin and stdout, until it is done or `signal` aborts. */
export async function serveConnection(host: Host, options: SessionOptions, signal: AbortSignal): Promise<void> {
  if (signal.aborted) return;
  using session = new Session(host, options);
  const transport = new LineTransport();
  const write = (message: JSONRPCMessage) => void transport.send(message);
  using shortcut = new Shortcut(session, write);
  let sdk: Promise<SdkConnection> | undefined;
  transport.onmessage = (message) => {
    if (shortcut.take(message)) return;
    // A cancellation or an answer that comes too late is common, and no reason to load the SDK.
    if (shortcut.greeting && !sdk && !("method" in message && "id" in message)) return;
    sdk ??= import("./sdk_connection.ts").then(({ connectSdk }) => connectSdk(session, write, shortcut.greeting));
    sdk.then(({ take }) => take(message));
  };
  await transport.start();
  const stopped = new Promise((resolve) => signal.addEventListener("abort", resolve, { once: true }));
  await Promise.race([transport.finished, stopped]);
  await (await sdk)?.close();
  await transport.close();
  await Promise.race([transport.flushed(), stopped]);
}
