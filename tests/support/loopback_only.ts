// Other people's programs run in a network namespace that has only loopback, so that none can call home.
import assert from "node:assert/strict";
import { fileURLToPath } from "node:url";
import { run } from "./scratch.ts";

/** Only root may start the loopback interface, so a second user namespace makes the user who they were. */
export function withLoopbackOnly(...command) {
  const asUser = `unshare --user --map-user=${Deno.uid()} --map-group=${Deno.gid()}`;
  const script = `ip link set lo up && exec ${asUser} "$@"`;
  return run("unshare", ["--map-root-user", "--net", "sh", "-c", script, "sh", ...command]);
}

/** Runs a file of tests there, and fails unless some ran and all passed. */
export async function testWithLoopbackOnly(file, ...options) {
  const command = [Deno.execPath(), "test", "-A", "--no-check", ...options, fileURLToPath(file)];
  const { code, stdout, stderr } = await withLoopbackOnly(...command);
  assert.equal(code, 0, stdout + stderr);
  assert.match(stdout, /ok \| [1-9]\d* passed/);
  return stdout;
}

export function assertLoopbackOnly() {
  assert.deepEqual([...new Set(Deno.networkInterfaces().map(({ name }) => name))], ["lo"], "There is a network here.");
}
