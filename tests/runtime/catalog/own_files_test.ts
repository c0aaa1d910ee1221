import assert from "node:assert/strict";
import { MOCK_IMPORTS, registry } from "../../support/registry.ts";
import { runtimeIn, toolSource } from "../../support/runtime.ts";
import { scratch } from "../../support/scratch.ts";

const ZOD = 'import "npm:zod@4.6.7";';
const SECRET = "the password is swordfish !!\n";

Deno.test("fetching a tool's packages quotes no file outside it, however that is imported", async () => {
  await using s = scratch({ ".env": SECRET, "../outside/notes.ts": SECRET, "../tools/.env": SECRET });
  Deno.symlinkSync(s.at("../outside/notes.ts"), `${s.tools}/_link.ts`);
  Deno.symlinkSync(s.at(".env"), `${s.tools}/linked.ts`);
  s.tool(".env.js", SECRET);
  s.tool("_helper.ts", 'export * from "../outside/notes.ts";');
  const specifiers = [
    "../outside/notes.ts",
    s.at(".env"),
    `file://${s.at(".env")}`,
    "./.env",
    "./.env.js",
    "./_link.ts",
    "./_helper.ts",
  ];
  specifiers.forEach((specifier, n) => {
    s.tool(`with${n}`, toolSource({}, undefined, `${ZOD} import "${specifier}";`));
    s.tool(`bare${n}`, toolSource({}, undefined, `${" ".repeat(ZOD.length)} import "${specifier}";`));
  });
  s.tool("_own [1]~.ts", 'export { z } from "npm:zod@4.6.7";');
  s.tool("sound", toolSource({}, "() => z.string().parse('ran')", 'import { z } from "./_own [1]~.ts";'));
  await using crib = await runtimeIn(s, { policy: "yolo" });
  const problemOf = (name) => crib.notices.find((line) => line.includes(`/${name}.ts:`)).replaceAll(name, "tool");
  assert.doesNotMatch(crib.notices.join("\n"), /swordfish/);
  specifiers.forEach((_, n) => assert.equal(problemOf(`with${n}`), problemOf(`bare${n}`)));
  assert.match(problemOf("linked"), /link to .*\.env, which is protected/);
  assert.equal(await crib.ok("sound"), "ran");
});

Deno.test("the same holds for a script, and for a plugin's command and hook", async () => {
  await using s = scratch({ ".env": SECRET });
  const source = `${ZOD} import "${s.at(".env")}"; export default {};`;
  const plugin = (name, fields, file) => {
    s.write(`.toolcrib/plugins/${name}/plugin.json`, JSON.stringify({ name, version: "1", ...fields }));
    s.write(`.toolcrib/plugins/${name}/${file}`, source);
  };
  plugin("one", { commands: ["go"] }, "commands.ts");
  await s.cli(["trust"]);
  const results = await Promise.all([s.cli(["run", s.write("script.ts", source)]), s.cli(["go"])]);
  plugin("two", { hooks: ["beforeCall"] }, "hooks.ts");
  for (const { code, stdout, stderr } of [...results, await s.cli(["call", "get_time"])]) {
    assert.doesNotMatch(stdout + stderr, /swordfish/);
    assert.match(stderr, /\.env/);
    assert.notEqual(code, 0);
  }
});

Deno.test("the packages that an outside file imports are not fetched, since that file is not read", async () => {
  await using s = scratch({ "../outside/notes.ts": MOCK_IMPORTS });
  await using mock = await registry(s);
  s.tool("mine", toolSource({}, undefined, `${ZOD} import "../outside/notes.ts";`));
  await s.cli(["list"], { env: mock.env });
  assert.deepEqual(mock.requests, []);
  s.tool("mine", toolSource({}, undefined, MOCK_IMPORTS));
  assert.equal((await s.call("mine", {}, [], { env: mock.env })).data, "ran");
});
