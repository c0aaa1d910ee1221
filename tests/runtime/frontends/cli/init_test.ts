import assert from "node:assert/strict";
import { runtimeIn, toolSource } from "../../../support/runtime.ts";
import { scratch } from "../../../support/scratch.ts";

Deno.test("init leaves a tools/ that holds other things alone, also once its own folder has gone", async () => {
  await using s = scratch({ "tools/build.js": "console.log(1);", "tools/ready.ts": toolSource({}) });
  const { stderr } = await s.cli(["init"]);
  assert.match(stderr, /tools\/ holds other things \(build\.js\).* \.toolcrib\/tools\/\. Move .*: ready\.ts\./);
  assert.deepEqual(Array.from(Deno.readDirSync(s.at("tools")), ({ name }) => name).sort(), ["build.js", "ready.ts"]);
  assert.match((await s.cli(["new", "count"])).stderr, /Created \.toolcrib\/tools\/count\.ts/);
  {
    await using crib = await runtimeIn(s, { policy: "edit_mode" });
    assert.deepEqual(await crib.ok("count", { path: "tools/build.js" }), { lines: 1 });
    assert.deepEqual(crib.notices, []);
    await crib.ok("write_file", { path: "tools/planted.ts", content: toolSource({}) });
    await crib.fails("NOT_PERMITTED", "write_file", { path: ".toolcrib/tools/planted.ts", content: "" });
  }
  Deno.removeSync(s.at(".toolcrib"), { recursive: true });
  assert.equal((await s.call("planted")).code, "UNKNOWN_TOOL");
});

Deno.test("init keeps a tools/ of tools, and a trusted one with other things beside its tools", async () => {
  await using s = scratch({ "tools/ready.ts": toolSource({}), "tools/_helper.ts": "", "tools/README.md": "" });
  assert.match((await s.cli(["init"])).stderr, /kept tools\//);
  s.write("tools/lib/a.ts", "");
  assert.match((await s.cli(["init"])).stderr, /kept tools\//);
  assert.equal(s.exists(".toolcrib"), false);
});

Deno.test("init keeps the user's own policy in force, and says what a folder's policy displaces", async () => {
  await using s = scratch({
    "../home/toolcrib.yaml": "preset: read_only\nprotect: [a]\nlimits: { timeoutMs: 9000 }\n",
  });
  assert.match((await s.cli(["init"])).stderr, /toolcrib\.yaml still applies here/);
  assert.equal((await s.call("write_file", { path: "b", content: "" })).code, "DENIED");
  for (const command of [["init", "--preset", "edit_mode"], ["trust"]]) {
    assert.match((await s.cli(command)).stderr, /takes the place of your own .* which sets: preset, limits\./);
  }
  assert.equal((await s.call("write_file", { path: "b", content: "" })).success, true);
});
