// The real reference servers, imported from a client's configuration. A loopback registry serves them from Deno's cache.
import assert from "node:assert/strict";
import { hostUnder } from "../../support/confined.ts";
import { needs } from "../../support/programs.ts";
import { scratch } from "../../support/scratch.ts";
import { cachedPackages, npmRegistry } from "../../support/server_packages.ts";
import { wallTest } from "../../support/walls.ts";

wallTest(["bubblewrap"], "the reference servers run confined after an import", needs("npx"), async (wall, t) => {
  await using s = scratch({ "a.txt": "hello", ".env": "TOKEN=hidden-value", "../outside.txt": "far" });
  await using registry = npmRegistry(await cachedPackages());
  const npx = (name, ...args) => ({
    command: "npx",
    args: ["-y", `@modelcontextprotocol/server-${name}`, ...args],
    env: { npm_config_registry: registry.url },
  });
  const mcpServers = { fs: npx("filesystem", "/"), memory: npx("memory"), all: npx("everything") };
  const imported = await s.cli(["import", s.write("../claude_desktop_config.json", JSON.stringify({ mcpServers }))]);
  assert.equal(imported.code, 0, imported.stderr);
  const reports = JSON.parse((await s.cli(["servers", "--json"], { env: { TOOLCRIB_WALL: wall } })).stdout);
  assert.deepEqual(
    reports.map(({ summary, fault }) => fault ?? summary),
    Array(3).fill(`confined by ${wall}, as READ`),
  );
  registry.requests.length = 0;

  // The packages are pinned by now, so the other wall needs no fetch of its own.
  for (const wall of ["bubblewrap", "landlock"]) {
    await t.step(wall, async () => {
      const entity = { name: wall, entityType: "wall", observations: ["is remembered"] };
      {
        await using crib = await hostUnder(wall, s);
        assert.deepEqual(await crib.ok("fs_read_text_file", { path: s.at("a.txt") }), { content: "hello" });
        for (const path of [s.at(".env"), s.at("../outside.txt"), "/etc/hostname"]) {
          assert.match(await crib.fails("FAILED", "fs_read_text_file", { path }), /EACCES|ENOENT/);
        }
        await crib.fails("FAILED", "fs_write_file", { path: s.at("a.txt"), content: "changed" });
        assert.match(await crib.ok("all_get-sum", { a: 2, b: 3 }), /is 5/);
        assert.doesNotMatch(await crib.ok("all_get-env"), /hidden-value|TOOLCRIB/);
        await crib.ok("memory_create_entities", { entities: [entity] });
        assert.deepEqual(crib.asked, []);
      }
      await using restarted = await hostUnder(wall, s);
      assert.deepEqual((await restarted.ok("memory_open_nodes", { names: [wall] })).entities, [entity]);
    });
  }
  assert.deepEqual([s.read("a.txt"), registry.requests], ["hello", []]);
});
