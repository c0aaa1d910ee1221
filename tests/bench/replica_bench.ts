// The calls a second that one replica serves over HTTP, beside a server with no sandbox, and what a relay and a second
// replica change. BENCH_SECONDS sets the length of each measurement.
import { Agent, request } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { initialize } from "../runtime/frontends/mcp/raw_http.ts";
import { envelope, httpMcp } from "../support/mcp_client.ts";
import { startReplicas } from "../support/replicas.ts";
import { CHECKOUT, scratch } from "../support/scratch.ts";
import { median, printTable } from "./figures.ts";

const AT_ONCE = 16;
const ROUNDS = 3;
const MEASURE_MS = 1000 * Number(Deno.env.get("BENCH_SECONDS") ?? 1.5);
const TOKEN = "t".repeat(32);
const POLICY = "features: { team: { preset: yolo } }\ntokens: { bench: { env: BENCH_TOKEN, feature: team } }\n";
const CONTENT = "The quick brown fox jumps over the lazy dog, and is then read back.\n".repeat(15);

/** Makes one call for one of the callers. */
type Job = (caller: number) => Promise<void>;

export default async function (root: string): Promise<void> {
  Deno.mkdirSync(join(root, "replica"));
  await using s = scratch({ "small.txt": CONTENT }, { root: join(root, "replica") });
  const options = { args: ["--policy", s.write("../policy.yaml", POLICY)], env: { BENCH_TOKEN: TOKEN } };
  await using replicas = await startReplicas(s, ["a", "b"], () => options);
  const [a, b] = replicas.map(({ url }) => url);
  const peerFolder = join(s.write("../peer/small.txt", CONTENT), "..");
  const script = join(CHECKOUT, "tests/bench/bare_server.ts");
  await using peer = await httpMcp(s, { command: [Deno.execPath(), "run", "-A", script, peerFolder] });
  const session = (await initialize(a, { token: TOKEN })).headers["mcp-session-id"];
  const agent = new Agent({ keepAlive: true });

  let serial = 0;
  const call = (url: string, name: string, args: object, sessionId?: string) =>
    post(agent, url, sessionId, { id: ++serial, name, args });
  const read = (url: string, sessionId?: string): Job => () => call(url, "read_file", { path: "small.txt" }, sessionId);
  const write = (...urls: string[]): Job => (caller) =>
    call(urls[caller % urls.length], "write_file", { path: `${caller}.txt`, content: `${serial} ${CONTENT}` });
  const jobs = {
    read: read(a),
    peerRead: read(peer.url),
    write: write(a),
    peerWrite: write(peer.url),
    inSession: read(a, session),
    relayed: read(b, session),
    writeOnTwo: write(a, b),
  };
  const samples = new Map(Object.keys(jobs).map((name) => [name, [] as number[]]));
  // The first round starts the tools' processes, and warms the compilers up.
  for (let round = 0; round <= ROUNDS; round++) {
    for (const [name, job] of Object.entries(jobs)) samples.get(name)!.push(await callsPerSecond(job));
  }
  agent.destroy();
  const rate = (name: keyof typeof jobs) => median(samples.get(name)!.slice(1));
  console.log(`  ${AT_ONCE} calls at once. More is better.`);
  printTable("bare SDK server", [
    ["Read of 1 KB, 2026", "calls/s", rate("read"), rate("peerRead")],
    ["Write of 1 KB, 2026", "calls/s", rate("write"), rate("peerWrite")],
  ]);
  printTable("one replica", [
    ["Read in a 2025 session, relayed by a second replica", "calls/s", rate("relayed"), rate("inSession")],
    ["Write through two replicas", "calls/s", rate("writeOnTwo"), rate("write")],
  ]);
}

async function callsPerSecond(job: Job): Promise<number> {
  const start = performance.now();
  let done = 0;
  await Promise.all(Array.from({ length: AT_ONCE }, async (_, caller) => {
    for (; performance.now() - start < MEASURE_MS; done++) await job(caller);
  }));
  return 1000 * done / (performance.now() - start);
}

/** A 2025 call if there is a `session`. The official client would take more of the machine than the servers do. */
async function post(
  agent: Agent,
  url: string,
  session: string | undefined,
  { id, name, args }: { id: number; name: string; args: object },
): Promise<void> {
  const modern = { "mcp-protocol-version": "2026-07-28", "mcp-method": "tools/call", "mcp-name": name };
  const headers = {
    "content-type": "application/json",
    accept: "application/json, text/event-stream",
    authorization: `Bearer ${TOKEN}`,
    ...session ? { "mcp-session-id": session } : modern,
  };
  const params = { name, arguments: args, ...!session && { _meta: envelope() } };
  const reply = await new Promise<string>((resolve, reject) =>
    request(url, { method: "POST", headers, agent }, (incoming) => resolve(text(incoming)))
      .on("error", reject)
      .end(JSON.stringify({ jsonrpc: "2.0", id, method: "tools/call", params }))
  );
  if (!reply.includes('"content"') || reply.includes('"isError":true')) throw new Error(`${name} failed: ${reply}`);
}
