import { untilAborted } from "../../../core/async.ts";
import { LIMITS, type Limits } from "../../../core/limits.ts";
import { isLoopback } from "../../../core/url.ts";
import { logFailedSignIns } from "../../../host/admin/audit.ts";
import { type HostOptions, openHost } from "../../../host/host.ts";
import { consoleUrlOf } from "../../../policy/auth.ts";
import { type Dialogue, openDialogue } from "../../terminal/dialogue.ts";
import { remark } from "../../terminal/output.ts";
import { onStopSignal } from "../../terminal/signals.ts";
import type { SessionOptions } from "../session.ts";
import { Access } from "./access.ts";
import { parseAddress, parseHostName } from "./address.ts";
import type { Identity } from "./authenticator.ts";
import { ConsoleRoute } from "./console_route.ts";
import { Endpoint } from "./endpoint.ts";
import { listen } from "./listener.ts";
import { Replica, type ReplicaOptions } from "./replicas/replica.ts";

/** How long shutdown waits for the final responses to reach a slow client. */
const FLUSH_MS = 1_000;

export interface HttpOptions extends ReplicaOptions {
  /** `[HOST:]PORT`. */
  address: string;
  hostNames?: string[];
  compact?: boolean;
  limits?: Partial<Limits>;
}

/** Serves the tools over Streamable HTTP. Resolves, drained and with the host disposed of, after SIGTERM or SIGINT. */
export async function serveMcpHttp(hostOptions: HostOptions, options: HttpOptions): Promise<void> {
  const address = parseAddress(options.address);
  const hostNames = (options.hostNames ?? []).map(parseHostName);
  const limits = { ...LIMITS, ...options.limits };
  // The first signal starts a graceful shutdown, and the second cancels the running calls.
  const stopped = new AbortController();
  const forced = new AbortController();
  const stop = () => (stopped.signal.aborted ? forced : stopped).abort();
  using _signals = onStopSignal(stop);
  using dialogue = Deno.stdin.isTerminal() ? await openDialogue(stop) : undefined;
  const report = (line: string) => dialogue ? dialogue.remark(line) : remark(line);

  await using outer = new AsyncDisposableStack();
  await using running = new AsyncDisposableStack();
  const host = running.use(await openHost({ ...hostOptions, notify: report, watch: true, startsAhead: true }));
  const access = await Access.open({ policy: () => host.policy(), address, feature: hostOptions.feature, report });
  // The tokens are those of the first workspace's policy.
  const signIns = outer.use(logFailedSignIns(hostOptions.home, host.workspaces[0].path, report, host.onRecord));
  // Those that wait to be counted together are also written before the host closes, while its telemetry still sends.
  access.onRefusal = running.use(signIns).add;
  const replica = outer.use(await Replica.join(host, hostOptions, options, report));
  const { auth } = host;
  if (auth?.console) (await import("../../oidc/code_flow.ts")).secretOf(auth.console);
  // The console closes before the host, whose store it uses.
  const console = running.use(
    new ConsoleRoute(host, {
      home: hostOptions.home,
      wall: hostOptions.wall,
      report,
      onRefusal: access.onRefusal,
      onIdle: (principal) => endpoint.release(principal),
    }),
  );
  const endpoint: Endpoint = new Endpoint(host, {
    address,
    hostNames,
    limits,
    replica,
    report,
    access,
    console,
    sessionOptions: (identity) => ({
      ...identity,
      frontend: "mcp-http",
      compact: options.compact,
      operator: dialogue && operatorAt(dialogue, identity),
    }),
  });
  outer.defer(() => endpoint.close());
  const listener = await listen(
    address,
    limits,
    (exchange) => replica.intercept(exchange) ?? endpoint.handle(exchange),
    console,
  );
  outer.defer(() => listener.close());
  await replica.announce({ ...address, port: listener.port });
  report(`Serving MCP at ${listener.url}`);
  if (auth?.console) report(`The console is at ${consoleUrlOf(auth)}`);
  if (!isLoopback(address.hostname)) report("This is plain HTTP: tokens and results can be read on the way.");

  await untilAborted(new Promise(() => {}), stopped.signal);
  replica.drain();
  const drained = endpoint.drain();
  report("Finishing the calls in progress. Another signal cancels them.");
  const drainTimer = setTimeout(stop, limits.httpDrainMs);
  await untilAborted(drained, forced.signal);
  listener.stopAccepting();
  await untilAborted(replica.relayed(), forced.signal);
  clearTimeout(drainTimer);
  // Close the host before the endpoint, so that the calls it cancels can still send their replies.
  await running.disposeAsync();
  await untilAborted(drained, AbortSignal.timeout(FLUSH_MS));
  await endpoint.close();
  await untilAborted(listener.flushed(), AbortSignal.timeout(FLUSH_MS));
}

/** Asks the person at the server's terminal, naming the caller in each approval prompt. */
function operatorAt(dialogue: Dialogue, { principal, person }: Identity): SessionOptions["operator"] {
  const caller = principal === undefined ? "a client on this machine" : person?.name ?? `the token "${principal}"`;
  return {
    confirm: (request) => dialogue.confirm({ ...request, text: `Over HTTP, from ${caller}:\n${request.text}` }),
    ask: (question) => dialogue.ask(question),
  };
}
