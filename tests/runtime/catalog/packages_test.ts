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
