import assert from "node:assert/strict";
import { rawCaller } from "../../runtime/frontends/mcp/raw_http.ts";
import { commandTest, envOf, OVERLAY } from "../../support/commands.ts";
import { consoleIn } from "../../support/console_api.ts";
import { codeOf } from "../../support/mcp_client.ts";
import { startReplicas } from "../../support/replicas.ts";
import { scratch } from "../../support/scratch.ts";
import { NEEDS_VALKEY, valkey } from "../../support/valkey.ts";

commandTest(OVERLAY, "a replica commits the command that a killed one had parked", NEEDS_VALKEY, async (setup) => {
  await using s = scratch({ "old.txt": "old" });
  await using store = await valkey();
  Deno.env.set("PARKED_LAYER_STORE", store.url);
  const policy = s.write("../policy.yaml", 'preset: coding\nstore: { url: "${PARKED_LAYER_STORE}" }');
  const options = { args: ["--policy", policy], env: { ...envOf(setup), TOOLCRIB_WAIT_SECONDS: "0" } };
  await using replicas = await startReplicas(s, ["a", "b"], () => options);
  const [a, b] = replicas;
  const command = "rm old.txt; od -An -N8 -x /dev/urandom | tee random.txt";
  const run = async ({ url }) => {
    const call = await rawCaller(url, "2026");
    return (await call("run_shell", { arguments: { command } })).last.result;
  };

  assert.equal(codeOf(await run(a)), "APPROVAL_REQUIRED");
  await a.kill();
  await using tab = await consoleIn(s, { policy });
  const row = await tab.waiting();
  const { files, id, revision } = await tab.ok("GET /api/waiting/call", { id: row.id });
  const { index } = files.find(({ action }) => action === "create");
  const shown = JSON.stringify(await tab.ok("GET /api/waiting/patch", { id, revision, index }));
  await tab.answer(row, "yes");
  const { stdout } = (await run(b)).structuredContent;
  assert.ok(shown.includes(stdout.trim()), "The command was run again.");
  assert.deepEqual([s.read("random.txt"), s.exists("old.txt")], [stdout, false]);
});
