import { type HostOptions, openHost } from "../../gate/host.ts";

/**
 * Serves the tools over stdin and stdout. Resolves, with the host disposed of, on SIGTERM or SIGINT, or once stdin has
 * ended and every request has its reply.
 */
export async function serveMcpStdio(options: HostOptions): Promise<void> {
  const stopped = new AbortController();
  const stop = () => stopped.abort();
  const signals: Deno.Signal[] = Deno.build.os === "windows" ? ["SIGINT", "SIGBREAK"] : ["SIGINT", "SIGTERM"];
  for (const signal of signals) Deno.addSignalListener(signal, stop);
  try {
    // The SDK is most of the start-up time. Loading it late lets the host's reads and subprocesses run meanwhile.
    const opening = openHost({ notify: console.error, ...options, watch: true });
    const loading = import("./stdio_connection.ts");
    loading.catch(() => {}); // Reported below, once there is a host to dispose of.
    await using host = await opening;
    const { serveConnection } = await loading;
    await serveConnection(host, options.feature, stopped.signal);
  } finally {
    for (const signal of signals) Deno.removeSignalListener(signal, stop);
  }
}
