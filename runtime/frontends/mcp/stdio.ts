import { type HostOptions, openHost } from "../../gate/host.ts";
import { onStopSignal } from "./stop_signal.ts";

/**
 * Serves the tools over stdin and stdout. Resolves, with the host disposed of, on SIGTERM or SIGINT, or once stdin has
 * ended and every request has its reply.
 */
export async function serveMcpStdio(options: HostOptions, { compact = false } = {}): Promise<void> {
  const stopped = new AbortController();
  using _signals = onStopSignal(() => stopped.abort());
  // The SDK is most of the start-up time. Loading it late lets the host's reads and subprocesses run meanwhile.
  const opening = openHost({ notify: console.error, ...options, watch: true });
  const loading = import("./stdio_connection.ts");
  loading.catch(() => {}); // Reported below, once there is a host to dispose of.
  await using host = await opening;
  const { serveConnection } = await loading;
  await serveConnection(host, { feature: options.feature, compact }, stopped.signal);
}
