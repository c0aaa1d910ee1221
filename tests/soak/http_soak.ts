// Fifty clients of both generations at once. SOAK_CALLS sets the number of calls.
import assert from "node:assert/strict";
import { treePssMb } from "../bench/process_memory.ts";
import { codeOf, connectMcp, GENERATIONS, httpMcp } from "../support/mcp_client.ts";
import { toolSource } from "../support/runtime.ts";
import { scratch } from "../support/scratch.ts";

const CLIENTS = 50;
const CALLS = Number(Deno.env.get("SOAK_CALLS") ?? 20_000);
const SAMPLES = 10;
/** Room for the swing of garbage collection. */
const GROWTH = 1.25;

/** Makes call number `n`, and checks that the reply is the one for that very call. */
async function exercise(mcp, client, n) {
  const mark = `client ${client}, call ${n}`;
  const call = (name, args) => mcp.call(name, args, { timeout: 600_000 });
  if (n % 400 === 0) return assert.equal(codeOf(await call("hang", {})), "TIMEOUT");
  if (n % 100 === 1) return assert.equal(codeOf(await call("crash", {})), "FAILED");
  if (n % 20 === 2) return assert.equal(codeOf(await call("word_count", { path: n })), "INVALID_INPUT");
  if (n % 20 === 3) {
    return assert.equal((await call("echo", { mark, fail: true })).content[0].text.includes(mark), true);
  }
  if (n % 3 === 0) {
    return assert.deepEqual((await call("word_count", { path: `${client}.txt` })).structuredContent, { words: client });
  }
  assert.deepEqual((await call("echo", { mark })).structuredContent, { mark });
}

function residentMb(pid) {
  return Number(
    new TextDecoder().decode(new Deno.Command("ps", { args: ["-o", "rss=", "-p", `${pid}`] }).outputSync().stdout),
  ) / 1024;
}

Deno.test(`${CLIENTS} HTTP clients get the right reply to each of ${CALLS} calls, and memory levels off`, async () => {
  await using s = scratch(
    Object.fromEntries(Array.from({ length: CLIENTS }, (_, i) => [`${i}.txt`, "word ".repeat(i)])),
  );
  s.tool("echo", toolSource({}, "({ mark, fail }) => { if (fail) throw new Error(mark); return { mark }; }"));
  s.tool("crash", toolSource({}, "() => Deno.exit(1)"));
  s.tool("hang", toolSource({ limits: { timeoutMs: 300 } }, "() => { while (true); }"));
  await using server = await httpMcp(s);
  await using stack = new AsyncDisposableStack();
  const clients = [];
  for (let i = 0; i < CLIENTS; i++) {
    clients.push(stack.use(await connectMcp(s, { generation: GENERATIONS[i % 2], url: server.url })));
  }

  const memory = [];
  const byGeneration = [0, 0];
  const start = performance.now();
  let [started, answered] = [0, 0];
  // Equal shares, or the clients with warm processes would make nearly all the calls.
  await Promise.all(clients.map(async (mcp, client) => {
    for (let mine = client; mine < CALLS; mine += CLIENTS) {
      await exercise(mcp, client, started++);
      byGeneration[client % 2] = Math.round((performance.now() - start) / 1000);
      if (++answered % Math.floor(CALLS / SAMPLES) !== 0) continue;
      memory.push(residentMb(server.child.pid));
      const sizes = `host ${memory.at(-1).toFixed(0)} MB resident, tree ${
        treePssMb(server.child.pid).toFixed(0)
      } MB PSS`;
      console.log(`${answered} calls, ${((performance.now() - start) / 1000).toFixed(0)} s: ${sizes}`);
    }
  }));
  console.log(`The 2025 clients were done after ${byGeneration[0]} s, the 2026 clients after ${byGeneration[1]} s.`);
  assert.equal(answered, CALLS);
  assert.ok(
    Math.max(...memory.slice(-3)) < GROWTH * Math.max(...memory.slice(0, SAMPLES / 2)),
    `Memory grows: ${memory}`,
  );
});
