import assert from "node:assert/strict";
import { ChangeSet } from "../../../runtime/changes/change_set.ts";
import { Protection } from "../../../runtime/core/files/protection.ts";
import { runtimeIn, toolSource } from "../../support/runtime.ts";
import { scratch } from "../../support/scratch.ts";
import { HAS_OTHER_DISK, snapshot } from "../../support/tree.ts";
import { crashAt, crashPoints } from "./crash.ts";

const LINES = ["one", "two", "three", "four", "five"];
const edit = (line) => ({ path: "a.txt", edits: [{ old: line, new: line.toUpperCase() }] });

Deno.test("five parallel edits to different lines of one file all land", async (t) => {
  const ways = {
    unasked: (crib) => LINES.map((line) => crib.ok("edit_file", edit(line))),
    "each one asked about": (crib) => LINES.map((line) => crib.ok("edit_file", edit(line), { feature: "asking" })),
    "by a tool without a preview": (crib) => LINES.map((line) => crib.ok("shout", { path: "a.txt", line })),
    "from five processes": (_, s) => LINES.map((line) => s.call("edit_file", edit(line), ["--policy", "yolo"])),
  };
  await using s = scratch();
  const inputSchema = { type: "object", properties: { path: { type: "string", format: "path" } } };
  const shout =
    "async ({ path, line }, { files }) => files.write(path, (await files.readText(path)).replace(line, line.toUpperCase()))";
  s.tool("shout", toolSource({ classification: "WRITE", inputSchema }, shout));
  await using crib = await runtimeIn(s, {
    policy: { preset: "yolo", features: { asking: { preset: "cautious" } } },
    answer: true,
  });
  for (const [name, start] of Object.entries(ways)) {
    await t.step(name, async () => {
      s.write("a.txt", LINES.join("\n"));
      await Promise.all(start(crib, s));
      assert.equal(s.read("a.txt"), LINES.join("\n").toUpperCase());
    });
  }
  assert.equal(crib.asked.length, 5);
});

Deno.test("whatever changes while the prompt is open is a conflict, and is kept", async () => {
  await using s = scratch({ "a.txt": "one", "folder/a": "", "swapped/a": "", "../outside/.keep": "" });
  const swap = () => [Deno.renameSync(s.at("swapped"), s.at("moved")), Deno.symlinkSync("../outside", s.at("swapped"))];
  const cases = [
    ["write_file", { path: "a.txt", content: "x" }, () => s.write("a.txt", "two"), "CONFLICT"],
    ["write_file", { path: "new.txt", content: "x" }, () => s.write("new.txt", "mine"), "CONFLICT"],
    ["delete_path", { path: "folder" }, () => s.write("folder/b", "mine"), "CONFLICT"],
    ["move_path", { from: "a.txt", to: "b.txt" }, () => s.write("b.txt", "mine"), "CONFLICT"],
    ["write_file", { path: "swapped/new", content: "x" }, swap, "NOT_PERMITTED"],
  ];
  for (const [tool, args, meanwhile, code] of cases) {
    let expected;
    await using crib = await runtimeIn(s, { answer: () => (meanwhile(), expected = snapshot(s.workspace), true) });
    await crib.fails(code, tool, args);
    assert.deepEqual([snapshot(s.workspace), s.exists("../outside/new")], [expected, false]);
  }
});

Deno.test("what is committed is what was shown, though the tool would do otherwise if run again", async () => {
  await using s = scratch();
  s.tool(
    "fickle",
    toolSource({ classification: "WRITE", preview: true }, "(_, ctx) => ctx.files.write('a', crypto.randomUUID())"),
  );
  await using crib = await runtimeIn(s, { answer: true });
  await crib.ok("fickle");
  assert.ok(crib.asked[0].diff.includes(`+${s.read("a")}`));
});

Deno.test("a call that fails, or of which one change is refused, commits nothing", async () => {
  await using s = scratch({ "folder/.env": "KEY=1" });
  const tool = (rest) =>
    toolSource({ classification: "DESTRUCTIVE" }, `async (_, { files }) => { await files.write("a", ""); ${rest} }`);
  s.tool("throws", tool("throw new Error('No.');"));
  s.tool("removes", tool("await files.remove('folder');"));
  s.tool("copies", tool("await files.copy('folder', 'copy');"));
  await using crib = await runtimeIn(s, { policy: "yolo" });
  await crib.fails("FAILED", "throws");
  for (const name of ["removes", "copies"]) assert.match(await crib.fails("NOT_PERMITTED", name), /folder\/\.env/);
  assert.deepEqual(Object.keys(snapshot(s.workspace)), ["folder", "folder/.env"]);
});

Deno.test("the host does not take a process's word for what it may stage", async () => {
  await using s = scratch({ "a.txt": "", "../outside/a": "" });
  Deno.symlinkSync("../outside", s.at("link"));
  const protection = new Protection({
    protect: [".env"],
    unprotect: [],
    pinned: [],
    hidden: [],
    readOnly: ["conf/tools"],
    denied: [],
  });
  const forged = [
    ["read", { op: "write", path: "b", data: "" }],
    ["write", { op: "remove", path: "a.txt" }],
    ["write", { op: "move", from: "a.txt", path: "b" }],
    ...["../b", "link/b", "link", ".env", "./b", ""].map((path) => ["remove", { op: "write", path, data: "" }]),
    ...["link/a", s.at("../outside/a")].map((from) => ["remove", { op: "copy", from, path: "b" }]),
    ["remove", { op: "move", from: "link", path: "conf" }],
    ["remove", { op: "chmod", path: "a.txt" }],
  ];
  for (const [access, change] of forged) {
    const stage = () => ChangeSet.of({ changes: [change], bases: [] }, { root: s.workspace, access, protection });
    assert.throws(stage, { name: "ToolError" }, JSON.stringify(change));
  }
});

for (const apart of [false, true]) {
  const name = `after kill -9 in mid-commit the next start leaves all or none (journal on ${
    apart ? "another" : "the same"
  } disk)`;
  Deno.test({ name, ignore: apart && !HAS_OTHER_DISK }, async () => {
    const total = await crashPoints({ files: 8, apart });
    const outcomes = new Set();
    for (const point of [1, total >> 2, total >> 1, total - 6, total - 3, total]) {
      outcomes.add(await crashAt(point, { files: 8, apart }));
    }
    assert.deepEqual([...outcomes].sort(), ["all", "none"]);
  });
}

Deno.test("a file that is edited between a crash and the next start keeps both versions", async () => {
  const total = await crashPoints({ files: 8 });
  await crashAt(total - 8, {
    files: 8,
    meanwhile: (s) => s.write("0.txt", "mine"),
    check(s) {
      const beside = Object.keys(snapshot(s.workspace)).find((path) => path.startsWith("0.txt.recovered-"));
      assert.deepEqual([s.read("0.txt"), s.read(beside), s.read("1.txt")], ["mine", "old 0", "old 1"]);
    },
  });
});

Deno.test("parallel writes into one new folder all land, though each was staged before it existed", async () => {
  await using s = scratch();
  const allAsked = Promise.withResolvers();
  await using crib = await runtimeIn(s, {
    answer: () => (crib.asked.length === 3 && allAsked.resolve(true), allAsked.promise),
  });
  await Promise.all(["a", "b", "c"].map((name) => crib.ok("write_file", { path: `new/${name}`, content: "" })));
  assert.deepEqual(Object.keys(snapshot(s.at("new"))).sort(), ["a", "b", "c"]);
});
