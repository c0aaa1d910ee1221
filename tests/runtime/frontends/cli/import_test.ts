import assert from "node:assert/strict";
import { scratch } from "../../../support/scratch.ts";

const CONFIG = JSON.stringify({
  mcpServers: { one: { command: "npx", args: ["-y", "one"], env: { API_KEY: "literal-secret" }, disabled: true } },
});

Deno.test("import shows the entries, writes them once, and trusts a folder that has nothing else to run", async () => {
  await using s = scratch({ "../mcp.json": CONFIG });
  const run = (...more) => s.cli(["import", s.at("../mcp.json"), ...more]);
  assert.match((await run("--dry-run")).stdout, /^servers:\n {2}one:[^]*sandbox: \{ workspace: none/);
  assert.ok(!s.exists("toolcrib.yaml"));

  assert.match((await run()).stderr, /Set API_KEY[^]*Added 1 server[^]*is now trusted/);
  const written = s.read("toolcrib.yaml");
  assert.match(written, /API_KEY: \$\{API_KEY\}/);
  const again = await run();
  assert.deepEqual([again.code, s.read("toolcrib.yaml")], [0, written]);
  assert.match(again.stderr, /has a server of that name/);
});

Deno.test("import keeps a policy's comments and line ends, and does not trust a policy that was there", async () => {
  const policy = "# Ours\r\npreset: yolo\r\n";
  await using s = scratch({ "../mcp.json": CONFIG, "toolcrib.yaml": policy });
  const { stderr } = await s.cli(["import", s.at("../mcp.json")]);
  assert.match(stderr, /counts once you run "toolcrib trust"/);
  assert.ok(s.read("toolcrib.yaml").startsWith(policy));
  assert.doesNotMatch(s.read("toolcrib.yaml"), /(?<!\r)\n/);
});

Deno.test("import writes nothing for a broken file, or under a preset", async () => {
  await using s = scratch({ "../mcp.json": CONFIG, "../broken.json": "{" });
  assert.equal((await s.cli(["import", s.at("../broken.json")])).code, 2);
  assert.match((await s.cli(["import", s.at("../mcp.json"), "--policy", "yolo"])).stderr, /--policy FILE/);
  assert.ok(!s.exists("toolcrib.yaml"));
});
