import assert from "node:assert/strict";
import { WALLS } from "../../../runtime/sandbox/walls/wall.ts";
import { needs } from "../../support/programs.ts";
import { mockServer, toolSource } from "../../support/runtime.ts";
import { run, scratch } from "../../support/scratch.ts";
import { behind, wallTest } from "../../support/walls.ts";

const SHELL = toolSource(
  { classification: "DESTRUCTIVE", permissions: { run: ["sh"] } },
  `async ({ command }) => {
    const { stdout, stderr } = await new Deno.Command("sh", { args: ["-c", command] }).output();
    return new TextDecoder().decode(stdout) + new TextDecoder().decode(stderr);
  }`,
);

wallTest(
  WALLS,
  "a program can commit, and a workspace whose path has a comma and spaces works",
  needs("git"),
  async (wall) => {
    await using s = scratch({ "a.txt": "a" }, { name: "my notes, 2026" });
    s.tool("sh", SHELL);
    await run("git", ["init", "-q"], { cwd: s.workspace });
    await using host = await behind(wall, s);
    const command =
      "git add a.txt && git -c user.name=Test -c user.email=test@example.com commit -qm First && git log --format=%s";
    assert.equal((await host.call("sh", { command })).data, "First\n");
    assert.deepEqual((await host.call("word_count", { path: "a.txt" })).data, { words: 1 });
  },
);

wallTest(
  ["bubblewrap"],
  "a trusted workspace gets no policy or tools from a program, and keeps no stand-in",
  needs("git"),
  async (wall) => {
    await using s = scratch({ "a.txt": "a" });
    s.tool("sh", SHELL);
    await s.cli(["trust"]);
    await using host = await behind(wall, s, { overlay: false });
    await using overlaid = await behind(wall, s);
    const attempts = ["echo x > toolcrib.yaml", "rmdir tools", "mkdir -p tools/x"];
    Deno.mkdirSync(s.at("../unconfined/tools"), { recursive: true });
    assert.equal((await run("sh", ["-c", attempts.join(" && ")], { cwd: s.at("../unconfined") })).code, 0);
    const command = [...attempts, "echo all refused"].join(" || ");
    const results = await Promise.all([1, 2, 3].map(() => host.call("sh", { command })));
    for (const { data } of results) assert.match(data, /^all refused/);
    assert.match((await overlaid.call("sh", { command: attempts.join("; ") })).notice, /were dropped/);
    assert.deepEqual(Array.from(Deno.readDirSync(s.workspace), ({ name }) => name), ["a.txt"]);
  },
);

wallTest(
  ["bubblewrap", "landlock"],
  "sandbox.shell opens folders and the network, and no more",
  needs("bash"),
  async (wall) => {
    await using s = scratch({ "../data/a": "shared", "../closed/a": "SECRET", "../out/.keep": "" });
    await using mock = mockServer();
    s.tool("sh", SHELL);
    const shell = { network: true, read: [s.at("../data")], write: ["../out"] };
    await using host = await behind(wall, s, { policy: { preset: "yolo", sandbox: { shell } } });
    const command =
      `cp ../data/a ../out/; echo x > ../data/b; cat ../closed/a; bash -c ': > /dev/tcp/127.0.0.1/${mock.port}' && echo connected`;
    const { data } = await host.call("sh", { command });
    assert.deepEqual([s.read("../out/a"), s.exists("../data/b"), /SECRET/.test(data), /connected/.test(data)], [
      "shared",
      false,
      false,
      true,
    ]);

    const wider = { read: ["../closed"], write: ["../data"] };
    await using control = await behind(wall, s, { policy: { preset: "yolo", sandbox: { shell: wider } } });
    const { data: opened } = await control.call("sh", { command });
    assert.deepEqual([s.exists("../data/b"), /SECRET/.test(opened), /connected/.test(opened)], [true, true, false]);
  },
);

wallTest(WALLS, "toolcrib's state is out of reach even where the workspace holds it", async (wall) => {
  await using s = scratch();
  const execute = `async (_, ctx) => {
    await Deno.writeTextFile(ctx.cacheDir + "/own", "");
    const attempts = [Promise.try(() => [...Deno.readDirSync("home/state")]), Promise.try(() => Deno.writeTextFileSync("home/toolcrib.yaml", "")), Deno.rename("home", "h")];
    return (await Promise.allSettled(attempts)).map(({ status }) => status);
  }`;
  s.tool("raw", toolSource({ classification: "DESTRUCTIVE" }, execute));
  s.tool("staged", toolSource({ classification: "DESTRUCTIVE" }, "(_, ctx) => ctx.files.remove('home')"));
  await using host = await behind(wall, s, { workspace: s.root });
  assert.deepEqual((await host.call("raw")).data, ["rejected", "rejected", "rejected"]);
  assert.equal((await host.call("staged")).code, "NOT_PERMITTED");

  // A folder of the same name that is not toolcrib's is open to both tools.
  s.write("home/state/a", "");
  await using control = await behind(wall, s);
  assert.deepEqual((await control.call("raw")).data, ["fulfilled", "fulfilled", "fulfilled"]);
  s.write("home/state/a", "");
  assert.deepEqual([(await control.call("staged")).success, s.exists("home")], [true, false]);
});

wallTest(WALLS, "doctor names the wall and proves it, and the prompt says what it leaves open", async (wall) => {
  await using s = scratch();
  s.tool("sh", SHELL);
  const env = { TOOLCRIB_WALL: wall };
  const report = JSON.parse((await s.cli(["doctor", "--json"], { env })).stdout);
  assert.deepEqual([report.ok, report.wall], [true, wall]);
  assert.equal(report.probes.filter(({ stopped }) => !stopped).length, { bubblewrap: 0, landlock: 1, flags: 3 }[wall]);
  const { stderr } = await s.cli(["call", "sh", "command=true"], { env });
  assert.equal(/its programs.*tools.*policy/.test(stderr), wall !== "bubblewrap", stderr);
});
