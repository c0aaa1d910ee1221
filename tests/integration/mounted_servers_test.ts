import assert from "node:assert/strict";
import { runtimeIn } from "../support/runtime.ts";
import { CHECKOUT, scratch } from "../support/scratch.ts";

Deno.test("the reference filesystem server, mounted, is denied, asked about and audited like any tool", async () => {
  await using s = scratch({ "a.txt": "hello" });
  const args = [
    "run",
    "-A",
    "--cached-only",
    `--config=${CHECKOUT}/deno.json`,
    "npm:@modelcontextprotocol/server-filesystem@2026.8.31",
    s.workspace,
  ];
  const policy = {
    servers: { fs: { command: Deno.execPath(), args, tools: { "read_*": "READ" } } },
    tools: { fs_move_file: "DENY" },
  };
  await using crib = await runtimeIn(s, { policy, answer: ({ args }) => args.content === "yes" });
  assert.deepEqual(await crib.ok("fs_read_text_file", { path: s.at("a.txt") }), { content: "hello" });
  await crib.fails("DENIED", "fs_move_file", { source: s.at("a.txt"), destination: s.at("b.txt") });
  await crib.fails("INVALID_INPUT", "fs_write_file", {});
  await crib.fails("DECLINED", "fs_write_file", { path: s.at("a.txt"), content: "no" });
  assert.equal(s.read("a.txt"), "hello");
  await crib.ok("fs_write_file", { path: s.at("a.txt"), content: "yes" });
  assert.equal(s.read("a.txt"), "yes");
  assert.match(crib.asked[0].text, /^fs_write_file \(EXTERNAL\)[^]*outside the sandbox/);
  assert.deepEqual([
    crib.names().includes("fs_move_file"),
    crib.list().find(({ name }) => name === "fs_list_directory").classification,
  ], [false, "EXTERNAL"]);
  const outcomes = (await s.cli(["audit", "--json"])).stdout.match(/(?<="outcome": ?")\w+/g);
  assert.deepEqual(outcomes, ["success", "DENIED", "INVALID_INPUT", "DECLINED", "success"]);
  const image = await crib.call("fs_read_media_file", { path: s.write("a.png", new Uint8Array(3000)) });
  assert.deepEqual([image.content[0].data.length, image.data.content[0].data], [4000, ""]);
});
