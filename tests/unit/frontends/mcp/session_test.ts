import assert from "node:assert/strict";
import { Session } from "../../../../runtime/frontends/mcp/session.ts";

/** A host whose describing ends when the test says so, which no real tool file can be made to do. */
function slowHost() {
  const described = Promise.withResolvers();
  const listeners = new Set();
  const tools = [{ name: "quick" }];
  return {
    settled: () => described.promise,
    endSession() {},
    list: () => [...tools],
    onChange: (listener) => (listeners.add(listener), () => listeners.delete(listener)),
    finish() {
      tools.push({ name: "slow" });
      for (const listener of listeners) listener();
      described.resolve();
    },
  };
}

Deno.test("the first listing waits for the tools, and no change is announced for them", async () => {
  const host = slowHost();
  using session = new Session(host);
  let changes = 0;
  session.onChange(() => changes++);
  const listing = session.list();
  host.finish();
  assert.deepEqual([await listing, changes], [[{ name: "quick" }, { name: "slow" }], 0]);
});

Deno.test("a slow tool file holds a listing up only so long, and is announced when it is ready", async () => {
  const host = slowHost();
  using session = new Session(host, { listWaitMs: 1 });
  let changes = 0;
  session.onChange(() => changes++);
  assert.deepEqual(await session.list(), [{ name: "quick" }]);
  host.finish();
  assert.deepEqual([(await session.list()).length, changes], [2, 1]);
});
