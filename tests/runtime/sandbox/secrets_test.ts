import assert from "node:assert/strict";
import { runtimeIn, toolSource } from "../../support/runtime.ts";
import { scratch } from "../../support/scratch.ts";
import { behind } from "../../support/walls.ts";

const CAT = toolSource({}, "({ file }) => Deno.readTextFile(file)");

Deno.test("a token that is put into git's config later is hidden from then on", async () => {
  await using s = scratch({ ".git/config": "[core]\n" });
  await using crib = await runtimeIn(s);
  await crib.ok("read_file", { path: ".git/config" });
  s.write(".git/config", "[http]\n\textraheader = AUTHORIZATION: basic SECRET\n");
  // The scan may be up to `scanAgeMs` old.
  await new Promise((resolve) => setTimeout(resolve, 1_050));
  await crib.fails("NOT_PERMITTED", "read_file", { path: ".git/config" });
});

Deno.test("past the scan's bound a user's tool is kept out and told why, and a built-in one still works", async () => {
  await using s = scratch({ "certs/seed": "", "node_modules/a/.env": "SECRET", "node_modules/a/b": "open", c: "open" });
  for (let n = 0; n < 5_000; n++) Deno.linkSync(s.at("certs/seed"), s.at(`certs/${n}.pem`));
  s.tool("cat", CAT);
  await using crib = await runtimeIn(s);
  assert.match(await crib.fails("NOT_PERMITTED", "cat", { file: "node_modules/a/.env" }), /its bound.*node_modules/);
  assert.equal(await crib.ok("cat", { file: "c" }), "open");
  assert.match(JSON.stringify(await crib.ok("read_file", { path: "node_modules/a/b" })), /open/);
  await crib.fails("NOT_PERMITTED", "read_file", { path: "node_modules/a/.env" });
  assert.match((await s.cli(["doctor"])).stdout, /stopped at its bound/);
});

Deno.test("each token has its own cache folder, and its own home in the shell", async () => {
  await using s = scratch();
  const execute = `async ({ text }, { cacheDir }) => {
    if (text) await Deno.writeTextFile(cacheDir + "/note", text);
    return await Deno.readTextFile(cacheDir + "/note").catch(() => "nothing");
  }`;
  s.tool("memo", toolSource({}, execute));
  await using host = await behind(undefined, s);
  const as = async (principal, name, args) => (await host.call(name, args, { principal, session: principal })).data;
  await as("a", "memo", { text: "of a" });
  await as("a", "run_shell", { command: "echo of a > ~/note" });
  for (const [principal, seen] of [["b", false], ["a", true]]) {
    assert.equal(await as(principal, "memo", {}) === "of a", seen);
    assert.equal((await as(principal, "run_shell", { command: "cat ~/note" })).stdout === "of a\n", seen);
  }
});

Deno.test("a link or a secret that appears later is denied to a warm tool's next call", async () => {
  await using s = scratch({ "../outside": "SECRET", "a.txt": "open" });
  s.tool("cat", toolSource({}, "({ path }) => Deno.readTextFile(path)"));
  await using host = await behind("flags", s);
  assert.equal((await host.call("cat", { path: "a.txt" })).data, "open");
  Deno.symlinkSync("../outside", s.at("link"));
  s.write("new/.env.local", "SECRET");
  Deno.symlinkSync("a.txt", s.at("inner_link"));
  s.write("new/b.txt", "open");
  // The scan may be up to `scanAgeMs` old.
  await new Promise((resolve) => setTimeout(resolve, 1_050));
  for (const path of ["link", "new/.env.local"]) assert.equal((await host.call("cat", { path })).code, "NOT_PERMITTED");
  for (const path of ["inner_link", "new/b.txt"]) assert.equal((await host.call("cat", { path })).data, "open");
});

Deno.test("thousands of protected files in one folder stop no read, and stay hidden", async () => {
  await using s = scratch({ "a.txt": "open" });
  for (let n = 0; n < 3100; n++) s.write(`certs/${n}.pem`, "SECRET");
  s.tool("cat", toolSource({}, "({ path }) => Deno.readTextFile(path)"));
  await using host = await behind(undefined, s);
  assert.equal((await host.call("cat", { path: "a.txt" })).data, "open");
  assert.equal((await host.call("cat", { path: "certs/3099.pem" })).code, "NOT_PERMITTED");
});
