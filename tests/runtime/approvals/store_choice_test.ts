import assert from "node:assert/strict";
import { openHost } from "../../../runtime/host/host.ts";
import { openStore } from "../../../runtime/host/open_store.ts";
import { homeFolders } from "../../../runtime/state/home.ts";
import { Trust } from "../../../runtime/workspace/trust.ts";
import { scratch } from "../../support/scratch.ts";

const POLICY = 'store: { url: "${TEST_UNSET_STORE}" }\n';

Deno.test("a workspace's policy chooses the store only once it is trusted, and only at a start", async () => {
  await using s = scratch({ "toolcrib.yaml": POLICY });
  const notices = [];
  const options = { workspace: s.workspace, home: s.home, notify: (line) => notices.push(line) };
  await using host = await openHost(options);
  await using inspected = await openHost({ ...options, policy: s.at("toolcrib.yaml"), inspecting: true });
  assert.deepEqual([host.store.isShared, inspected.store.isShared], [false, false]);

  new Trust(homeFolders(s.home)).add(s.workspace);
  await using store = await openStore(options);
  await assert.rejects(store.check(), /TEST_UNSET_STORE is not set/);
  await host.settled();
  assert.match(notices.join("\n"), /The store of .* has changed/);
});

Deno.test("approvals can be listed while the policy is not valid", async () => {
  await using s = scratch();
  s.write(`${s.home}/toolcrib.yaml`, "preset: nonsense");
  const { code, stderr } = await s.cli(["approvals"]);
  assert.equal(code, 0);
  assert.match(stderr, /approvals in the state folder.*nonsense/s);
});

Deno.test("a plugin's server is not given the store's variable", async () => {
  await using s = scratch();
  const servers = { taker: { command: "true", args: ["${TEST_UNSET_STORE}"] }, plain: { command: "true" } };
  s.write(`${s.home}/plugins/p/plugin.json`, JSON.stringify({ name: "p", version: "1.0.0", servers }));
  s.write(`${s.home}/toolcrib.yaml`, `${POLICY}servers: { taker: { plugin: p }, plain: { plugin: p } }`);
  const notices = [];
  await using host = await openHost({ workspace: s.workspace, home: s.home, notify: (line) => notices.push(line) });
  assert.deepEqual((await host.serverReports()).map(({ name }) => name), ["plain"]);
  assert.match(notices.join("\n"), /servers.taker is not mounted/);
});
