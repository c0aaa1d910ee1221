// The policy's `folders`, which opens folders outside the workspace to one tool.
import assert from "node:assert/strict";
import { once } from "../../support/approvals.ts";
import { CHECKPOINTS, commandTest, OVERLAY, SETUPS, shellIn } from "../../support/commands.ts";
import { NATIVE_CALLS } from "../../support/native_calls.ts";
import { runtimeIn, toolSource } from "../../support/runtime.ts";
import { scratch } from "../../support/scratch.ts";

const EACH_WALL = CHECKPOINTS;
const OPENED = { read: ["../photos"], write: ["../exports"] };

function withFolders() {
  const s = scratch({
    "../photos/a.txt": "a",
    "../photos/.env": "SECRET",
    "../exports/.git/HEAD": "ref: refs/heads/main\n",
    "../other/b.txt": "SECRET",
  });
  Deno.symlinkSync("../other", s.at("../photos/out"));
  const kinds = {
    writer: { classification: "WRITE" },
    stranger: { classification: "WRITE" },
    reader: { classification: "READ" },
    native: { classification: "WRITE", permissions: { native: true } },
    client: { classification: "EXTERNAL" },
  };
  for (const [name, kind] of Object.entries(kinds)) {
    s.tool(name, toolSource(kind, "({ code }) => eval(code)", NATIVE_CALLS));
  }
  return s;
}

const reads = (path) => ({ code: `Deno.readTextFile(${JSON.stringify(path)})` });
const writes = (path) => ({ code: `Deno.writeTextFile(${JSON.stringify(path)}, "x").then(() => true)` });

commandTest(
  EACH_WALL,
  "a folder is open to its tool alone, as far as its class and the protections go",
  async (setup) => {
    await using s = withFolders();
    await using crib = await shellIn(s, setup, {
      policy: { preset: "edit_mode", folders: { writer: OPENED, reader: OPENED } },
    });
    assert.equal(await crib.ok("writer", reads("../photos/a.txt")), "a");
    await crib.ok("writer", writes("../exports/new.txt"));
    assert.equal(await crib.ok("reader", reads("../exports/new.txt")), "x");

    const refusals = [
      ["stranger", reads("../photos/a.txt"), /folders: \{ stranger: \{ read: \[FOLDER\]/],
      ["writer", writes("../photos/a.txt"), /folders: \{ writer: \{ write: \[FOLDER\]/],
      ["writer", reads("../other/b.txt"), /outside the workspace/],
      ["writer", reads("../photos/out/b.txt"), /It is a link/],
      ["writer", reads("../photos/.env"), /It is protected/],
      ["writer", writes("../exports/.git/HEAD"), /It is protected/],
      ["writer", writes("../exports/.mcp.json"), /another program run code/],
      ["reader", writes("../exports/new.txt"), /reader is READ/],
    ];
    for (const [tool, { code }, message] of refusals) {
      const absolute = code.replace("..", s.root);
      assert.match(await crib.fails("NOT_PERMITTED", tool, { code: absolute }), message, code);
    }
  },
);

commandTest(OVERLAY, "native code is held to the folders too, and asks if it can write there", async (setup) => {
  await using s = withFolders();
  const policy = { preset: "edit_mode", folders: { native: OPENED } };
  await using crib = await shellIn(s, setup, { policy, answer: "yes" });
  const code = `[
    ...["photos/a.txt", "photos/.env", "photos/out/b.txt"].map((path) => readNatively("../" + path)),
    ...["exports/new.txt", "exports/.git/config", "photos/a.txt"].map((path) => writeNatively("../" + path)),
  ]`;
  assert.deepEqual(await crib.ok("native", { code }), ["a", "", "", true, false, false]);
  assert.match(crib.asked[0].reason, /deletions outside the workspace/);
  assert.match(crib.asked[0].grants.join(), /exports, with no undo/);
});

commandTest(SETUPS, "a program cannot change a folder's policy, startup files or git hooks", async (setup) => {
  await using s = withFolders();
  s.write("../exports/toolcrib.yaml", "preset: cautious\n");
  s.write("../exports/.mcp.json", "{}");
  s.write("../exports/.git/hooks/pre-commit", "true");
  const names = ["new.txt", "toolcrib.yaml", ".mcp.json", ".git/hooks/pre-commit"];
  const folders = { native: OPENED };
  await using crib = await shellIn(s, setup, {
    policy: { preset: "edit_mode", tools: { native: "APPROVE" }, folders },
  });
  const code = `${JSON.stringify(names)}.map((name) => writeNatively("../exports/" + name))`;
  await crib.call("native", { code });
  const texts = names.map((name) => s.read(`../exports/${name}`));
  assert.deepEqual(texts, ["x", "preset: cautious\n", "{}", "true"]);
});

Deno.test("a folder that would open too much is refused, with the reason", async () => {
  await using s = withFolders();
  s.write("../.ssh/config", "");
  Deno.symlinkSync("../other", s.at("link"));
  const cases = [
    [{ read: ["/"] }, /cannot open/],
    [{ read: [".."] }, /holds the workspace/],
    [{ read: [s.home] }, /would open/],
    [{ write: [s.tools] }, /would open/],
    [{ read: ["../.ssh"] }, /is protected/],
    [{ read: ["link"] }, /could point the link/],
    [{ read: ["../other/b.txt"] }, /is not a folder/],
    [{ read: ["../absent"] }, /does not exist/],
  ];
  for (const [writer, message] of cases) {
    await using crib = await runtimeIn(s, { policy: { preset: "yolo", folders: { writer } } });
    assert.match((await crib.call("writer", { code: "1" })).error, message);
  }
});

Deno.test("an entry that opens nothing is reported", async () => {
  await using s = withFolders();
  await using crib = await runtimeIn(s, { policy: { preset: "yolo", folders: { client: OPENED, read_file: OPENED } } });
  assert.match(crib.notices.join("\n"), /folders\.client opens nothing, since .*permissions\.workspace/);
  assert.match(crib.notices.join("\n"), /folders\.read_file opens nothing/);
  assert.match(await crib.fails("NOT_PERMITTED", "client", reads(s.at("../photos/a.txt"))), /workspace: "read"/);
});

Deno.test("a remembered approval does not cover a folder that is opened later", async () => {
  await using s = withFolders();
  await using before = await runtimeIn(s, { answer: once("always") });
  await before.ok("writer", { code: "1" });
  await using same = await runtimeIn(s, { policy: { folders: { reader: OPENED } }, answer: "no" });
  await same.ok("writer", { code: "1" });
  await using after = await runtimeIn(s, { policy: { folders: { writer: OPENED } }, answer: "no" });
  await after.fails("DECLINED", "writer", { code: "1" });
  assert.match(after.asked[0].warnings.join(), /it can now read files in .*photos/);
});

commandTest(OVERLAY, "a token gets a tool's folders only if its feature names that tool", async (setup) => {
  await using s = withFolders();
  const features = { plain: { preset: "read_only" }, named: { overrides: { reader: "APPROVE" } } };
  const tokens = { plain: { env: "PLAIN_TOKEN", feature: "plain" }, named: { env: "NAMED_TOKEN", feature: "named" } };
  await using crib = await shellIn(s, setup, { policy: { features, tokens, folders: { reader: OPENED } } });
  const args = reads("../photos/a.txt");
  await crib.fails("NOT_PERMITTED", "reader", args, { principal: "plain", feature: "token:plain" });
  assert.equal(await crib.ok("reader", args, { principal: "named", feature: "token:named" }), "a");
});
