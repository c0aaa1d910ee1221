import assert from "node:assert/strict";
import { Protection } from "../../../runtime/core/files/protection.ts";
import { WorkspaceScan } from "../../../runtime/sandbox/scan/workspace_scan.ts";
import { shellIn } from "../../support/commands.ts";
import { eventually, processesWith, toolSource } from "../../support/runtime.ts";
import { scratch } from "../../support/scratch.ts";
import { wallTest } from "../../support/walls.ts";

const KEYS = Array.from({ length: 120 }, (_, n) => `keys/${n}.pem`);

wallTest(["bubblewrap", "landlock"], "each of many secrets has a flag, or for a built-in tool a mask", async (wall) => {
  await using s = scratch({ "a.txt": "needle", ...Object.fromEntries(KEYS.map((path) => [path, "needle"])) });
  s.tool("raw", toolSource({}, "({ path }) => Deno.readTextFileSync(path)"));
  await using crib = await shellIn(s, { wall });
  const search = async () => (await crib.ok("search_files", { query: "needle" })).matches.map(({ path }) => path);
  const commandLine = () => processesWith(`${s.home}/cache/tools/search_files`).sort((a, b) => b.length - a.length)[0];
  assert.deepEqual(await search(), ["a.txt"]);
  const first = commandLine();
  const flagged = /--deny-read=(\S+)/.exec(first)[1].split(",");
  const withMaskOnly = KEYS.map((key) => s.at(key)).filter((file) => !flagged.includes(file));
  assert.equal(withMaskOnly.length > 80, wall === "bubblewrap");
  for (const file of withMaskOnly) assert.ok(first.includes(`--ro-bind /dev/null ${file} `), file);

  assert.equal(await crib.ok("raw", { path: "a.txt" }), "needle");
  Deno.renameSync(s.write("../draft", "needle"), s.at(KEYS.at(-1)));
  await crib.fails("NOT_PERMITTED", "raw", { path: KEYS.at(-1) });
  assert.deepEqual(await search(), ["a.txt"]);
});

wallTest(["bubblewrap"], "a process is replaced when a secret that has only a mask is", async (wall) => {
  await using s = scratch(Object.fromEntries(KEYS.map((path) => [path, "key"])));
  await using crib = await shellIn(s, { wall });
  const isMasked = async () => {
    await crib.ok("search_files", { query: "key" });
    const pids = Array.from(Deno.readDirSync("/proc"), ({ name }) => name).filter((name) => /^\d+$/.test(name));
    const textOf = (pid, file) => Deno.readTextFile(`/proc/${pid}/${file}`).catch(() => "");
    for (const pid of pids) {
      const line = await textOf(pid, "cmdline");
      if (!line.startsWith(Deno.execPath()) || !line.includes(`${s.home}/cache/tools/search_files`)) continue;
      return (await textOf(pid, "mountinfo")).includes(` ${s.at(KEYS.at(-1))} `);
    }
  };
  assert.equal(await isMasked(), true);
  Deno.renameSync(s.write("../draft", "key"), s.at(KEYS.at(-1)));
  await eventually(isMasked);
});

Deno.test("a scan notices each replacement of a secret, however soon it follows the last", async () => {
  await using s = scratch(Object.fromEntries(KEYS.map((path) => [path, "key"])));
  const rules = { protect: [], unprotect: [], pinned: [], hidden: [], readOnly: [], denied: [] };
  const scan = new WorkspaceScan(s.workspace, new Protection(rules));
  let last = (await scan.current()).hiddenInodes;
  for (let round = 0; round < 20; round++) {
    Deno.renameSync(s.write("../draft", "key"), s.at(KEYS[0]));
    scan.expire();
    const { hiddenInodes } = await scan.current();
    assert.notEqual(hiddenInodes, last);
    last = hiddenInodes;
  }
});
