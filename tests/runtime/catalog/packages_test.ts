import assert from "node:assert/strict";
import { MOCK_IMPORTS, registry } from "../../support/registry.ts";
import { toolSource } from "../../support/runtime.ts";
import { scratch } from "../../support/scratch.ts";

Deno.test("npm: and jsr: packages are fetched once, stay pinned, and run no install script", async () => {
  await using s = scratch();
  await using mock = await registry(s);
  const { env } = mock;
  s.tool("both", toolSource({}, "() => shout(pad('a'))", MOCK_IMPORTS));
  assert.deepEqual(await s.call("both", {}, [], { env }), { success: true, data: "a npm 1.0.0 jsr 1.0.0" });
  await mock.publish("1.1.0");
  const requests = mock.requests.length;
  s.tool("both", toolSource({}, "() => shout(pad('b'))", MOCK_IMPORTS));
  assert.deepEqual(await s.call("both", {}, [], { env }), { success: true, data: "b npm 1.0.0 jsr 1.0.0" });
  assert.deepEqual([mock.requests.length, s.exists("../installed")], [requests, false]);

  s.tool("missing", toolSource({}, undefined, 'import "npm:@mock/absent";'));
  assert.match((await s.call("missing", {}, [], { env })).error, /could not be fetched.*@mock\/absent/s);
});

Deno.test("a refusal names the package and a line that grants its need", async () => {
  await using s = scratch();
  await using mock = await registry(s);
  const code = `const mask = process.umask();
    export const save = () => Deno.writeTextFileSync("a.txt", String(mask));
    export const get = (url) => fetch(url).then(({ status }) => status, (cause) => {
      throw new Error("No connection.", { cause: new Error("Failed.", { cause }) });
    });`;
  await mock.publish("1.1.0", code);
  const top = 'import { get, save } from "npm:@mock/pad@1.1.0";';
  const call = (name) => s.call(name, {}, ["--policy", "yolo"], { env: mock.env });
  for (const [name, execute] of Object.entries({ save: "() => save()", get: `() => get("${mock.url}")` })) {
    s.tool(name, toolSource({}, execute, top));
    const { code, error } = await call(name);
    assert.equal(code, "NOT_PERMITTED", error);
    assert.match(error, /which the package @mock\/pad needs/);
    const [, line] = /Set (classification: "\w+"(?:, permissions: \{.*\})?)/.exec(error);
    s.tool(name, toolSource({}, `${execute}, ${line}`, top));
    assert.equal((await call(name)).success, true);
  }
  assert.equal(s.read("a.txt"), String(Deno.umask()));
});
