import assert from "node:assert/strict";
import { mock } from "node:test";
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

/** A call that runs until `end`, and the progress that its client has been sent. */
function longCall(session, host, _meta) {
  const sent = [];
  const result = Promise.withResolvers();
  let caller;
  host.call = (_name, _args, given) => (caller = given, result.promise);
  const request = { _meta, notify: ({ params }) => Promise.resolve(sent.push(params)) };
  const answered = session.call({ name: "slow" }, { signal: new AbortController().signal, request: () => request });
  return { sent, caller, end: () => (result.resolve({ success: true }), answered) };
}

Deno.test("a call that reports nothing still sends rising progress every 10 s, until it ends", async () => {
  const host = slowHost();
  host.finish();
  using session = new Session(host);
  await session.list();
  mock.timers.enable({ apis: ["setTimeout"] });
  try {
    const call = longCall(session, host, { progressToken: 7 });
    const withoutToken = longCall(session, host, {});
    for (let round = 0; round < 6; round++) {
      const before = call.sent.length;
      mock.timers.tick(10_000);
      assert.ok(call.sent.length > before, `Nothing was sent in round ${round}.`);
      // The tool's own reports arrive, though a heartbeat has gone ahead of them.
      if (round === 1) call.caller.onProgress({ progress: 0, total: 2, message: "started" });
      if (round === 3) call.caller.onProgress({ progress: 1, total: 2, message: "half" });
    }
    assert.deepEqual(call.sent.flatMap(({ message }) => message ?? []), ["started", "half"]);
    assert.ok(call.sent.every(({ progress }, at) => at === 0 || progress > call.sent[at - 1].progress));
    const { progressToken, progress, total } = call.sent.at(-1);
    assert.deepEqual([progressToken, progress.toFixed(2), total], [7, "1.00", 2]);

    await Promise.all([call.end(), withoutToken.end()]);
    const count = call.sent.length;
    mock.timers.tick(60_000);
    assert.deepEqual([call.sent.length, withoutToken.sent], [count, []]);
  } finally {
    mock.timers.reset();
  }
});
