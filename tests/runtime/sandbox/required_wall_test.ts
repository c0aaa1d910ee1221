import assert from "node:assert/strict";
import { scratch } from "../../support/scratch.ts";

Deno.test("a policy that requires a kernel wall runs nothing without one", async () => {
  await using s = scratch({ "../policy.yaml": "sandbox: { requireKernelWall: true }" });
  for (const [command, status] of [[["call", "get_time"], 2], [["doctor"], 1]]) {
    const { code, stdout, stderr } = await s.cli([...command, "--policy", s.at("../policy.yaml")], {
      env: { TOOLCRIB_WALL: "flags" },
    });
    assert.equal(code, status);
    assert.match(stdout + stderr, /requireKernelWall/);
  }
  assert.equal((await s.cli(["call", "get_time"], { env: { TOOLCRIB_WALL: "flags" } })).code, 0);
});
