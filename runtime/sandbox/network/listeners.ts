// Accepting connections for the proxy, which is loaded only when the first one comes.
import { Semaphore } from "../../core/async.ts";
import { LIMITS } from "../../core/limits.ts";
import type { Egress, Interception } from "./egress.ts";
import type { Connection } from "./peer.ts";
import type { ForwardProxy, ProxyOptions } from "./proxy.ts";

export interface Listener {
  accept(): Promise<Connection>;
  close(): void;
}

const RETRY_MS = 100;

/** As NO_PROXY takes them. */
export const LOOPBACK_NAMES = ["localhost", ".localhost", "127.0.0.1", "127.0.0.0/8", "::1", "0.0.0.0"];

/** Serves a listener until `signal` aborts. Past the limit, further connections wait in the kernel's queue. */
export async function acceptAll(
  listener: Listener,
  signal: AbortSignal,
  serve: (connection: Connection) => Promise<void>,
): Promise<void> {
  if (signal.aborted) return listener.close();
  signal.addEventListener("abort", () => listener.close());
  const slots = new Semaphore(LIMITS.proxyConnections);
  for (let slot; (slot = await slots.take(signal));) {
    const release = slot[Symbol.dispose];
    try {
      serve(await listener.accept()).catch(() => {}).finally(release);
    } catch {
      release();
      // The host may be out of descriptors for the moment.
      if (!signal.aborted) await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
  }
}

export function lazyProxy(egress: Egress, options: ProxyOptions): () => Promise<ForwardProxy> {
  let proxy: Promise<ForwardProxy> | undefined;
  return () => proxy ??= import("./proxy.ts").then(({ ForwardProxy }) => new ForwardProxy(egress, options));
}

/** What makes curl, git, npm, pip, cargo, Go, Deno and Node use the proxy at `url` for all but `exceptions`. */
export function proxyVariables(url: string, exceptions: string[]): Record<string, string> {
  const values = Object.entries({ HTTP_PROXY: url, HTTPS_PROXY: url, NO_PROXY: exceptions.join(",") });
  return {
    ...Object.fromEntries(values.flatMap(([name, value]) => [[name, value], [name.toLowerCase(), value]])),
    NODE_USE_ENV_PROXY: "1",
    // Yarn 2 and later read no other variable.
    YARN_HTTP_PROXY: url,
    YARN_HTTPS_PROXY: url,
  };
}

/** A proxy on the host's own loopback, for a process that has no network namespace. Only `env` has its password. */
export function listenOnLoopback(
  egress: Egress,
  interception: Interception | undefined,
  exceptions: string[],
): Disposable & { port: number; env: Record<string, string> } {
  const listener = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  // An idle process must not keep the host from exiting.
  listener.unref();
  const { port } = listener.addr;
  const login = `toolcrib:${crypto.randomUUID()}`;
  const end = new AbortController();
  const proxy = lazyProxy(egress, { signal: end.signal, interception, login: `Basic ${btoa(login)}` });
  acceptAll(listener, end.signal, async (connection) => {
    (connection as Deno.TcpConn).setNoDelay();
    await (await proxy()).serve(connection);
  });
  const env = proxyVariables(`http://${login}@127.0.0.1:${port}`, exceptions);
  return { port, env, [Symbol.dispose]: () => end.abort() };
}
