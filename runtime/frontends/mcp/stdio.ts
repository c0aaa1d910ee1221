import { type HostOptions, openHost } from "../../host/host.ts";
import { onStopSignal } from "../terminal/stop_signal.ts";
import { serveConnection } from "./stdio_connection.ts";

/**
 * Serves the tools over stdin and stdout. Resolves, with the host disposed of, on SIGTERM or SIGINT, or once stdin has
 * ended and every request has its reply.
 */
export async function serveMcpStdio(options: HostOptions, { compact = false } = {}): Promise<void> {
  const stopped = new AbortController();
  using _signals = onStopSignal(() => stopped.abort());
  await using host = await openHost({ notify: console.error, ...options, watch: true });
  await serveConnection(host, { feature: options.feature, compact }, stopped.signal);
}
