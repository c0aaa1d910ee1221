import assert from "node:assert/strict";
import { mock } from "node:test";
import { piped } from "../../support/running.ts";
import { runtimeIn } from "../../support/runtime.ts";
import { sample } from "../../support/sample_server.ts";
import { scratch } from "../../support/scratch.ts";

for (const generation of ["2025", "2026"]) {
  Deno.test(`in the library, a ${generation} server's form is a series of questions that hold the clock`, async () => {
    await using s = scratch();
    await using server = sample(generation, "http");
    const policy = { preset: "yolo", servers: { s: { ...server.entry, timeoutMs: 20_000 } } };
    await using crib = await runtimeIn(s, { policy });
    const questions = [];
    const fill = async (...answers) => {
      const ask = (question) => (questions.push(question), answers.shift());
      return JSON.parse(await crib.ok("s_form", {}, { ask }));
    };
    assert.deepEqual(await fill("accept", "maybe", "yes", undefined, "0", "3"), {
      action: "accept",
      content: { decision: "yes", age: 3 },
    });
    assert.deepEqual([questions[0].server, questions[1].options], ["s", ["yes", "no"]]);
    assert.match(questions[2].question, /does not fit/);
    assert.deepEqual((await fill("accept", "no", "Ann")).content, { decision: "no", name: "Ann", age: 7 });
    assert.deepEqual([await fill("decline"), await fill(), await fill("accept")].map(({ action }) => action), [
      "decline",
      "cancel",
      "cancel",
    ]);
    assert.match((await crib.call("s_form")).notice, /cannot show one/);

    using restore = new DisposableStack();
    restore.defer(() => mock.timers.reset());
    mock.timers.enable({ apis: ["setTimeout"] });
    const slowly = () => (mock.timers.tick(30_000), "decline");
    assert.match(await crib.ok("s_form", {}, { ask: slowly }), /decline/);
    const error = await crib.fails("TIMEOUT", "s_wait", {}, { onProgress: () => mock.timers.tick(20_000) });
    assert.match(error, /20000 ms.*servers\.s\.timeoutMs/);
  });
}

Deno.test("at the terminal a form is the server's own, and a resource can be read", async () => {
  await using s = scratch();
  const policy = { preset: "yolo", servers: { s: sample("2025", "stdio").entry } };
  await using repl = piped(s, "--policy", s.write("../policy.json", JSON.stringify(policy)));
  await repl.send("s_form\n");
  await repl.sees("The server s has a question");
  await repl.sees("| run_shell (DESTRUCTIVE)");
  await repl.send("1\n2\nAnn\n\n");
  await repl.sees('{"decision":"no","name":"Ann","age":7}');
  await repl.send("s-resources uri=note://open/a\n");
  await repl.sees("Note a.");
});
