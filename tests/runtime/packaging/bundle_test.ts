import assert from "node:assert/strict";
import { bundleEntries } from "../../../runtime/sandbox/bundle.ts";
import { installation } from "../../../runtime/sandbox/installation.ts";
import { run, scratch } from "../../support/scratch.ts";

const PROGRAM = `
  const resource = (name: string) => ({ lock() {}, [Symbol.dispose]: () => console.log(name) });
  function unused() { using _file = resource("unused"); }
  function usedOnce() { using file = resource("used once"); file.lock(); }
  function returned() { using file = resource("returned"); return file.lock(); }
  async function awaited() { await using file = resource("awaited"); file.lock(); }
  function inLoop() { for (using file of [resource("in a loop")]) file.lock(); }
  class Named {}
  for (const step of [unused, usedOnce, returned, awaited, inLoop]) await step();
  console.log(Named.name);
`;

// The host of the executable and of the npm package, and every guest, are bundled by this one function.
Deno.test("a bundle disposes of every `using`, and keeps names, as its source does", async () => {
  await using s = scratch({ "program.ts": PROGRAM });
  await bundleEntries(installation(), s.at("out"), { program: PROGRAM });
  for (const file of ["program.ts", "out/program.js"]) {
    const { stdout, stderr } = await run(Deno.execPath(), ["run", "--no-config", s.at(file)]);
    assert.equal(stdout, "unused\nused once\nreturned\nawaited\nin a loop\nNamed\n", `${file}: ${stderr}`);
  }
});
