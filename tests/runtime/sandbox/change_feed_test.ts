import assert from "node:assert/strict";
import { globSync } from "node:fs";
import { isSettling } from "../../../runtime/core/files/disk.ts";
import { Protection } from "../../../runtime/core/files/protection.ts";
import { Inotify } from "../../../runtime/core/files/inotify.ts";
import { ChangeFeed } from "../../../runtime/sandbox/scan/change_feed.ts";
import { WorkspaceScan } from "../../../runtime/sandbox/scan/workspace_scan.ts";
import { seeded } from "../../support/random.ts";
import { eventually, runtimeIn, toolSource } from "../../support/runtime.ts";
import { scratch } from "../../support/scratch.ts";

const NOTES = Object.fromEntries(Array.from({ length: 150 }, (_, n) => [`f${n % 10}/n${n}.md`, "plain"]));

function canWatch() {
  using inotify = Inotify.open(Deno.env.get("TMPDIR") ?? "/tmp");
  return inotify !== undefined;
}

Deno.test(
  "the feed names changed files, never a protected one, and says when it cannot",
  { ignore: !canWatch() },
  async () => {
    await using s = scratch(NOTES);
    const protection = new Protection({ protect: [], unprotect: [], pinned: [], hidden: [], readOnly: [], denied: [] });
    const feed = new ChangeFeed(new WorkspaceScan(s.workspace, protection));
    let mark;
    const next = async () => {
      const answer = await feed.since(mark);
      mark = answer.mark;
      return answer.files && [...new Set(answer.files)];
    };
    assert.equal(await next(), null);
    assert.deepEqual(await next(), []);
    s.write("f1/é.md", "new");
    s.write("f1/.env", "secret");
    assert.deepEqual(await next(), ["f1/é.md"]);
    s.write("new/deep/a.md", "in a new folder");
    assert.equal(await next(), null);
    s.write("new/deep/a.md", "edited");
    assert.deepEqual(await next(), ["new/deep/a.md"]);
    for (let n = 0; n < 1500; n++) s.write(`f2/many${n}`, "");
    assert.equal(await next(), null);
    Deno.renameSync(s.workspace, `${s.workspace}-old`);
    s.write("a.md", "in another folder of the same name");
    assert.equal(await next(), null);
    feed.close();
  },
);

Deno.test("no search is stale, whatever another program has just done", async () => {
  await using s = scratch({ ...NOTES, ".obsidian/app.json": "{}", "../outside.md": "plain" });
  Deno.linkSync(s.at("../outside.md"), s.at("linked.md"));
  await using crib = await runtimeIn(s);
  const random = seeded();
  const notes = () => globSync("**/*.md", { cwd: s.workspace }).sort();
  const note = () => random.pick(notes().filter((path) => path !== "linked.md"));
  const word = () => random.pick(["plain", "found", "found"]);
  const edits = [
    () => s.write(note(), word()),
    (n) => s.write(`f${n % 10}/added${n}.md`, word()),
    (n) => s.write(`made${n}/deep/a.md`, word()),
    () => Deno.removeSync(s.at(note())),
    (n) => Deno.renameSync(s.at(note()), s.at(`moved${n}.md`)),
    (n) => Deno.renameSync(s.at(random.pick(globSync("[fm]*[0-9]", { cwd: s.workspace }))), s.at(`folder${n}`)),
    () => Deno.renameSync(s.write("../saved", word()), s.at(note())),
    () => s.write("../outside.md", s.read("linked.md") === "plain" ? "found" : "plain"),
    (_, path = note(), { atime, mtime } = Deno.statSync(s.at(path))) =>
      Deno.utimeSync(s.write(path, word()), atime, mtime),
  ];
  // A file that has just changed is read again anyway, so only one that has settled can be stale.
  await eventually(() => !isSettling(Deno.statSync(s.at("linked.md"))));
  for (let n = 0; n < 46; n++) {
    if (n > 0) edits[n % edits.length](n);
    const expected = notes().filter((path) => s.read(path) === "found");
    const found = [
      (await crib.ok("search_files", { query: "found", limit: 1000 })).matches.map(({ path }) => path),
      (await crib.ok("search_notes", { query: "found", limit: 100 })).notes.map(({ path }) => path),
    ];
    assert.deepEqual(found.map((paths) => paths.sort()), [expected, expected], `seed ${random.seed}, round ${n}`);
    assert.deepEqual((await crib.ok("find_files", { query: "*.md", limit: 1000 })).paths.sort(), notes());
  }
});

Deno.test("a tool sees at once what a tool that it called has written", async () => {
  await using s = scratch(NOTES);
  s.tool(
    "outer",
    toolSource(
      { permissions: { call: ["write_file"] } },
      `async ({ content }, { files, call }) => {
        const look = async () => {
          for await (const _ of files.walk());
          return [await files.version("f0/n0.md"), await files.readText("f0/n0.md")];
        };
        const before = [await look(), await look()];
        if (content) await call("write_file", { path: "f0/n0.md", content });
        return [...before, await look()];
      }`,
    ),
  );
  await using crib = await runtimeIn(s, { policy: "yolo" });
  await eventually(() => !isSettling(Deno.statSync(s.at("f0/n0.md"))));
  await crib.ok("outer");
  const [first, second, third] = await crib.ok("outer", { content: "fresh" });
  assert.deepEqual(first, second);
  assert.notEqual(third[0], first[0]);
  assert.equal(third[1], "fresh");
});
