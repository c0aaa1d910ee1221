import assert from "node:assert/strict";
import { mounted, NODE_SERVER, nodeEntry } from "../../support/confined.ts";
import { needs } from "../../support/programs.ts";
import { mockServer } from "../../support/runtime.ts";
import { scratch } from "../../support/scratch.ts";
import { wallTest } from "../../support/walls.ts";

const PROGRAMS = needs("node", "curl");

wallTest(
  ["bubblewrap"],
  "a server reaches its listed host and no other, and each is logged",
  PROGRAMS,
  async (wall) => {
    await using s = scratch();
    await using listed = mockServer();
    await using other = mockServer();
    const network = { allowPrivate: [listed.host, other.host] };
    {
      await using crib = await mounted(wall, s, nodeEntry(s, { net: [listed.host] }), { network });
      for (const tool of ["box_curl", "box_get"]) assert.equal(await crib.ok(tool, { url: listed.url }), "pong");
      const error = await crib.fails("FAILED", "box_curl", { url: other.url });
      assert.ok(error.includes(`needs servers: { box: { sandbox: { net: ["${other.host}"] } } }.`), error);
      assert.match(await crib.fails("FAILED", "box_get", { url: other.url }), /sandbox.*net/);
      assert.equal((await crib.call("box_id")).notice, undefined);
      assert.match(crib.asked[0].text, new RegExp(`^box_curl \\(EXTERNAL[^]*connect to ${listed.host}`));
    }
    assert.deepEqual(other.requests, []);
    const records = JSON.parse((await s.cli(["audit", "--json"])).stdout);
    assert.deepEqual(
      records.filter(({ tool }) => tool === "box").map(({ args, decision }) => [args.host, decision]),
      [[listed.host, "APPROVE"], [other.host, "DENY"]],
    );
  },
);

wallTest(["bubblewrap"], "a client that ignores the proxy variables reaches a listed name", PROGRAMS, async (wall) => {
  await using s = scratch();
  await using mock = mockServer((request) => new Response(request.headers.get("host")));
  const [listed, other] = [`api.good.localhost:${mock.port}`, `api.other.localhost:${mock.port}`];
  const entry = nodeEntry(s, { net: [`*.good.localhost:${mock.port}`] });
  await using crib = await mounted(wall, s, entry, { network: { allowPrivate: [`localhost:${mock.port}`] } });
  assert.equal(await crib.ok("box_direct", { url: `http://${listed}` }), listed);
  const error = await crib.fails("FAILED", "box_direct", { url: `http://${other}` });
  assert.match(error, /api\.other\.localhost was refused.*sandbox: \{ net:/);
  assert.equal(mock.requests.length, 1);
});

wallTest(["bubblewrap"], "a private host needs allowPrivate too, also under *", PROGRAMS, async (wall) => {
  await using s = scratch();
  await using mock = mockServer();
  for (const net of [[mock.host], ["*"]]) {
    await using closed = await mounted(wall, s, nodeEntry(s, { net }));
    await closed.fails("FAILED", "box_curl", { url: mock.url });
  }
  assert.deepEqual(mock.requests, []);
  await using open = await mounted(wall, s, nodeEntry(s, { net: ["*"] }), { network: { allowPrivate: [mock.host] } });
  assert.equal(await open.ok("box_curl", { url: mock.url }), "pong");
});

wallTest(["bubblewrap", "landlock"], "a server has no network unless it is granted one", PROGRAMS, async (wall) => {
  await using s = scratch();
  await using mock = mockServer();
  await using closed = await mounted(wall, s, nodeEntry(s, true), { network: { allowPrivate: [mock.host] } });
  for (const tool of ["box_curl", "box_get"]) {
    assert.match(await closed.fails("FAILED", tool, { url: mock.url }), /sandbox.*net/);
  }
  assert.deepEqual(mock.requests, []);
  await using open = await mounted(wall, s, nodeEntry(s, { net: true }));
  assert.equal(await open.ok("box_get", { url: mock.url }), "pong");
  assert.match(open.asked[0].text, /EXTERNAL[^]*connect to any host/);
});

wallTest(["bubblewrap"], "a server that dies for want of a host names it", PROGRAMS, async (wall) => {
  await using s = scratch();
  await using mock = mockServer();
  const connect = `require("node:child_process").execFileSync("curl", ["-sSf", "${mock.url}"], { input: "" });`;
  const args = [s.write("../code/eager.js", NODE_SERVER.replace(/.*/, connect))];
  const network = { allowPrivate: [mock.host] };
  await using closed = await mounted(wall, s, { command: "node", args, sandbox: true }, { network });
  assert.ok((await closed.call("box_id")).error.includes(`${mock.host} was refused`));
  await using open = await mounted(wall, s, { command: "node", args, sandbox: { net: [mock.host] } }, { network });
  await open.ok("box_id");
});
