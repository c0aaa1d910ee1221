import assert from "node:assert/strict";
import { keepAliveFor } from "../../../runtime/core/async.ts";

// The moment between a child's end and its status cannot be aimed at, so this asks throughout many short lives.
Deno.test("a child can be waited for or let go at any moment of its end", async () => {
  const pauses = [() => new Promise(setImmediate), () => new Promise((done) => setTimeout(done)), () => Deno.stat("/")];
  for (let round = 0; round < 200; round++) {
    const child = new Deno.Command("true").spawn();
    let status;
    child.status.then((ended) => status = ended);
    await Promise.all(pauses.map(async (pause) => {
      while (!status) {
        await pause();
        for (const keep of [false, true]) keepAliveFor(child, keep);
      }
    }));
    assert.equal(status.code, 0);
  }
});
