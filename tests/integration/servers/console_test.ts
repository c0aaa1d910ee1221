import assert from "node:assert/strict";
import { mounted, nodeEntry } from "../../support/confined.ts";
import { consoleIn } from "../../support/console_api.ts";
import { needs } from "../../support/programs.ts";
import { mockServer } from "../../support/runtime.ts";
import { scratch } from "../../support/scratch.ts";
import { wallTest } from "../../support/walls.ts";

const PROGRAMS = needs("node", "curl");
const LOOPBACK_IS_OPEN = { network: { allowPrivate: ["127.0.0.1", "localhost"] } };

wallTest(["bubblewrap"], "no list of hosts opens the console to a server", PROGRAMS, async (wall) => {
  await using s = scratch();
  await using mock = mockServer();
  await using ui = await consoleIn(s);
  const { host, port } = new URL(ui.url);
  for (const net of [["*"], [mock.host, host, `localhost:${port}`]]) {
    await using crib = await mounted(wall, s, nodeEntry(s, { net }), LOOPBACK_IS_OPEN);
    assert.equal(await crib.ok("box_curl", { url: mock.url }), "pong");
    for (const url of [ui.url, `http://localhost:${port}`]) {
      assert.match(await crib.fails("FAILED", "box_curl", { url }), /toolcrib's own port/);
    }
    if (net.includes(host)) assert.match(await crib.ok("box_direct", { url: ui.url }), /toolcrib's own port/);
  }
});

wallTest(["bubblewrap", "landlock"], "a server with the whole network is not signed in", PROGRAMS, async (wall) => {
  await using s = scratch();
  await using ui = await consoleIn(s);
  await using crib = await mounted(wall, s, nodeEntry(s, { net: true }));
  assert.match(await crib.ok("box_get", { url: ui.url }), /<title>toolcrib/);
  assert.equal(JSON.parse(await crib.ok("box_get", { url: `${ui.url}/api/waiting` })).code, "UNAUTHORIZED");
});
