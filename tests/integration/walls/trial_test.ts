import assert from "node:assert/strict";
import { chooseWall } from "../../../runtime/sandbox/walls/wall.ts";
import { faultsOf } from "../../../runtime/sandbox/walls/trial.ts";
import { scratch } from "../../support/scratch.ts";
import { wallTest } from "../../support/walls.ts";

const onUnix = { ignore: Deno.build.os === "windows" };

Deno.test("a wall that stops nothing fails every part of its trial that it should", onUnix, async () => {
  const faults = await faultsOf((command) => command);
  assert.deepEqual(faults.filter((fault) => !fault.endsWith("was not stopped")), []);
  // The other spelling names nothing on a disk that does not fold.
  assert.equal(faults.filter((fault) => !fault.includes("another case")).length, 13);
});

Deno.test("a wall behind which nothing starts fails its trial", onUnix, async () => {
  const faults = await faultsOf(({ env }) => ({ env, argv: ["/bin/sh", "-c", "echo bad profile >&2; exit 65"] }));
  assert.deepEqual(faults, ["nothing ran behind it: bad profile"]);
});

wallTest(["bubblewrap"], "a real wall passes the trial, but for a proxy outside its own network", async (wall) => {
  assert.deepEqual(await faultsOf((await chooseWall(wall)).wrap), ["reaching the proxy did not work"]);
});

wallTest(["bubblewrap"], "doctor says how to enable bubblewrap where it does not work", async (wall) => {
  await using s = scratch();
  const hide = ["--dev-bind", "/", "/", "--ro-bind", "/dev/null", "/usr/bin/bwrap"];
  const report = async (args, env) => {
    const options = { args: [...args, s.program, ...s.cliArgs("doctor")], env: { ...s.env, ...env } };
    return new TextDecoder().decode((await new Deno.Command("bwrap", options).output()).stdout);
  };
  assert.match(await report(hide), /To enable bubblewrap[^]*Until then/);
  assert.doesNotMatch(await report(hide.slice(0, 3), { TOOLCRIB_WALL: wall }), /To enable bubblewrap/);
});
