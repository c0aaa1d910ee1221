import assert from "node:assert/strict";
import { treePssMb } from "../bench/process_memory.ts";
import { rawMcp } from "../support/mcp_client.ts";
import { processesWith } from "../support/runtime.ts";
import { scratch } from "../support/scratch.ts";

const CALLS = 100_000;

Deno.test("100,000 calls in a row leak no memory, descriptor or process, and all are in the log", async () => {
  await using s = scratch({ "a.txt": "one two" });
  const samples = [];
  {
    await using server = rawMcp(s, "--policy", "yolo");
    await server.initialize();
    for (let n = 1; n <= CALLS; n++) {
      const [name, args] = n % 100 === 0
        ? ["write_file", { path: "b.txt", content: String(n) }]
        : [n % 2 ? "read_file" : "word_count", { path: n % 7 ? "a.txt" : "absent" }];
      const { result } = await server.request("tools/call", { name, arguments: args });
      assert.equal(result.isError ?? false, args.path === "absent");
      server.messages.length = 0;
      if (n % (CALLS / 10) > 0) continue;
      samples.push({
        megabytes: Math.round(treePssMb(server.child.pid)),
        descriptors: [...Deno.readDirSync(`/proc/${server.child.pid}/fd`)].length,
      });
    }
  }
  console.log(`PSS in MB: ${samples.map(({ megabytes }) => megabytes).join(", ")}`);
  const most = (key, some) => Math.max(...some.map((sample) => sample[key]));
  assert.ok(most("megabytes", samples.slice(6)) < 1.2 * most("megabytes", samples.slice(0, 6)));
  assert.ok(most("descriptors", samples.slice(6)) <= most("descriptors", samples.slice(0, 6)) + 3);
  assert.deepEqual([processesWith(s.root), s.read("b.txt")], [[], String(CALLS)]);
  const { code, stdout } = await s.cli(["audit", "verify"]);
  assert.deepEqual([code, /100,?000/.test(stdout)], [0, true], stdout);
});
