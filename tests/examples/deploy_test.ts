import assert from "node:assert/strict";
import { CHECKOUT, scratch } from "../support/scratch.ts";

const DEPLOY = `${CHECKOUT}/examples/deploy`;

Deno.test("the policy for a team is valid, and passes its own tests", async () => {
  await using s = scratch();
  // Nothing listens there, and checking a policy does not connect.
  const env = { VALKEY_URL: "redis://:password@127.0.0.1:1" };
  const { code, stdout, stderr } = await s.cli(["policy", "check", "--policy", `${DEPLOY}/policy.yaml`], { env });
  assert.equal(code, 0, stdout + stderr);
  assert.match(stdout, /4 of 4 tests passed/);
});

Deno.test("the image is built with the Deno that builds carry", () => {
  const [, version] = /denoland\/deno:bin-(\S+)/.exec(Deno.readTextFileSync(`${DEPLOY}/Dockerfile`));
  assert.ok(Deno.readTextFileSync(`${CHECKOUT}/runtime/packaging/target.ts`).includes(`"${version}"`));
});
