import assert from "node:assert/strict";
import { rawCaller } from "../../runtime/frontends/mcp/raw_http.ts";
import { accept, codeOf, connectMcp, GENERATIONS } from "../../support/mcp_client.ts";
import { needsNginx, startNginx, startReplicas } from "../../support/replicas.ts";
import { eventually, toolSource } from "../../support/runtime.ts";
import { scratch } from "../../support/scratch.ts";
import { valkey } from "../../support/valkey.ts";

const TOKEN = "a".repeat(32);
const POLICY = `store: { url: "\${VALKEY_URL}" }
features:
  team: { preset: yolo, overrides: { guarded: ASK_USER } }
tokens:
  ann: { env: TOKEN, feature: team }
`;
/** It notes each run in `NAME.runs`, reports progress, and ends when there is a file `NAME.go`. */
const HELD = `async ({ name }, ctx) => {
  const path = ctx.workspace + "/" + name;
  Deno.writeTextFileSync(path + ".runs", "x", { append: true });
  ctx.progress(1);
  while (!await Deno.stat(path + ".go").catch(() => false)) await new Promise((go) => setTimeout(go, 20));
  return "done";
}`;

Deno.test("three replicas behind the example's nginx", needsNginx("valkey-server"), async (t) => {
  await using s = scratch();
  s.tool("guarded", toolSource({}, "() => 'ran'"));
  s.tool("held", toolSource({ classification: "DESTRUCTIVE", limits: { timeoutMs: 600_000 } }, HELD));
  await using store = await valkey();
  const options = { args: ["--policy", s.write("../policy.yaml", POLICY)], env: { TOKEN, VALKEY_URL: store.url } };
  await using replicas = await startReplicas(s, ["a", "b", "c"], () => options);
  await using nginx = await startNginx(s, replicas);
  const connect = (generation, onForm = () => accept({ decision: "yes" })) =>
    connectMcp(s, { generation, onForm, url: nginx.url, token: TOKEN });
  const audit = async (...args) => JSON.parse((await s.cli(["audit", "--json", ...args])).stdout);
  const patiently = { timeout: 600_000 };

  for (const generation of GENERATIONS) {
    await t.step(`a ${generation} client answers forms, and gets progress while its call runs`, async () => {
      const answers = ["yes", "yes", "no", "yes"];
      await using mcp = await connect(generation, () => accept({ decision: answers.shift() }));
      for (const code of [undefined, undefined, "DECLINED", undefined]) {
        assert.equal(codeOf(await mcp.call("guarded", {}, patiently)), code);
      }
      const onprogress = () => s.write(`${generation}.go`, "");
      assert.equal(
        (await mcp.call("held", { name: generation }, { onprogress, ...patiently })).content[0].text,
        "done",
      );
    });

    await t.step(`a ${generation} client hears that the list has changed`, async () => {
      await using mcp = await connect(generation);
      await mcp.tools();
      s.tool(`new_${generation}`, toolSource({}));
      await mcp.notified(({ method }) => method === "notifications/tools/list_changed");
    });
  }

  await t.step("a large body passes, and /replica does not", async () => {
    await using mcp = await connect("2025");
    const content = "0123456789\n".repeat(200_000);
    assert.equal(codeOf(await mcp.call("write_file", { path: "large.txt", content }, patiently)), undefined);
    assert.equal(s.read("large.txt"), content);
    const response = await fetch(nginx.url.replace("/mcp", "/replica"), { method: "POST" });
    assert.deepEqual([response.status, (await response.text()).includes("nginx")], [404, true]);
  });

  await t.step("a call whose replica is killed is not sent again, and the rest go on serving", async () => {
    const call = await rawCaller(nginx.url, "2026", { token: TOKEN });
    const lost = call("held", { arguments: { name: "lost" } }).catch(() => "broken");
    await eventually(() => s.exists("lost.runs"));
    const [{ replica }] = await audit("--outcome", "running");
    await replicas.find(({ name }) => name === replica).kill();
    s.write("lost.go", "");
    assert.equal((await lost).last?.result, undefined);
    assert.equal(s.read("lost.runs"), "x");

    for (const generation of GENERATIONS) {
      await using mcp = await connect(generation);
      for (let n = 0; n < 3; n++) assert.equal(codeOf(await mcp.call("guarded", {}, patiently)), undefined);
    }
    assert.equal((await s.cli(["audit", "verify"])).code, 0);
  });
});
