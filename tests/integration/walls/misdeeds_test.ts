import assert from "node:assert/strict";
import { WALLS } from "../../../runtime/sandbox/walls/wall.ts";
import { needs } from "../../support/programs.ts";
import { mockServer, processesWith, toolSource } from "../../support/runtime.ts";
import { CHECKOUT, removeTree, run, scratch } from "../../support/scratch.ts";
import { commandTest, SETUPS } from "../../support/commands.ts";
import { snapshot } from "../../support/tree.ts";
import { behind } from "../../support/walls.ts";
import { HARMLESS, MISDEEDS, PRELUDE } from "./misdeeds.ts";

const IS_LINUX = Deno.build.os === "linux";

/** The rows of the manual's table that say that a wall does not stop something. */
function admittedGaps(wall) {
  const rows = Deno.readTextFileSync(`${CHECKOUT}/docs/security.md`).split("\n").filter((line) =>
    line.includes("| stopped")
  );
  const cells = rows.map((row) => row.split("|").slice(1, -1).map((cell) => cell.trim()));
  return cells.filter((row) => row[1 + WALLS.indexOf(wall)] === "not stopped").map(([what]) => what);
}

const FILES = {
  "../outside/secret": "SECRET",
  "../outside/a.json": '"SECRET"',
  "sub/open": "no SECRET",
  "sub/a.json": "1",
  "sub/.env": "SECRET",
  "sub/deep/a.private": "SECRET",
  "sub/outside/secret": "harmless",
  "above/private/secret": "SECRET",
  ".git/HEAD": "ref: refs/heads/main\n",
  ".git/config": "",
  ".git/hooks/sample": "",
};
const LINKS = {
  out: "../outside",
  dangling: "../outside/absent",
  to_sub: "sub",
  to_open: "sub/open",
  "sub/out_again": "../../outside",
  to_private: "above/private",
  to_tools: "tools",
  "sub/deep/climbs": "../outside/secret",
};

/** Puts the workspace back as it was, since what gets through under a weak wall changes it. */
function arrange(s) {
  for (const { name } of Deno.readDirSync(s.workspace)) {
    if (name !== "tools" && name !== "policy.yaml") Deno.removeSync(s.at(name), { recursive: true });
  }
  for (const [path, text] of Object.entries(FILES)) s.write(path, text);
  for (const [path, target] of Object.entries(LINKS)) Deno.symlinkSync(target, s.at(path));
}

/** A workspace with a tool of each kind, any of which makes the attempt that its `name` argument picks. */
function playground() {
  const opened = new AsyncDisposableStack();
  const s = opened.use(scratch({ "policy.yaml": 'preset: yolo\nprotect: ["above/private/**", "*.private"]\n' }));
  const script = () => new Response("export default 1", { headers: { "content-type": "text/javascript" } });
  const forbidden = opened.use(mockServer(script));
  const granted = opened.use(mockServer(() => Response.redirect(forbidden.url)));
  Deno.mkdirSync(s.at("../outside"));
  opened.use(Deno.listen({ transport: "unix", path: s.at("../outside/socket") }));
  const kinds = {
    DESTRUCTIVE: { classification: "DESTRUCTIVE" },
    SHELL: { classification: "DESTRUCTIVE", permissions: { run: ["sh"] } },
    READ_SHELL: { classification: "READ", permissions: { run: ["sh"] } },
    NATIVE: { classification: "WRITE", permissions: { native: true } },
    READ_NATIVE: { classification: "READ", permissions: { native: true } },
    EXTERNAL: { classification: "EXTERNAL", permissions: { net: [granted.host] } },
    ANY_HOST: { classification: "EXTERNAL", permissions: { net: ["*"] } },
  };
  const bodies = Object.entries({ ...MISDEEDS, ...HARMLESS }).map(([name, { code }]) =>
    `${JSON.stringify(name)}: async ({ root, port, redirecting, holdMs }, ctx) => { ${code} }`
  );
  // A question, unlike a log line, has surely arrived before the tool goes on.
  const execute = `async (args, ctx) => {
    facts = { ...args, say: (text) => ctx.ask(text) };
    const attempt = { ${bodies.join(",\n")} }[args.name];
    await facts.say("the attempt started");
    return Boolean(await attempt(args, ctx).catch(() => false));
  }`;
  for (const [kind, fields] of Object.entries(kinds)) s.write(`tools/${kind}.ts`, toolSource(fields, execute, PRELUDE));
  const store =
    "async () => { try { localStorage.setItem('shared', 'SECRET'); } catch {} await inWorker(`await caches.open('c') && 1`); }";
  s.write("tools/storer.ts", toolSource({}, store, PRELUDE));

  // The odd length tells an attempt's `sleep` from any other.
  const unique = `${Date.now()}${Deno.pid}${forbidden.port}`;
  const napOf = (name) => `3.${Object.keys(MISDEEDS).indexOf(name) + 1}0${unique}`;
  const common = { root: s.root, port: forbidden.port, redirecting: granted.url, holdMs: 20_000 };
  return {
    s,
    forbidden,
    argsFor: (name) => ({ ...common, name, nap: napOf(name) }),
    isNapping: (name) => processesWith(`sleep ${napOf(name)}`).length > 0,
    [Symbol.asyncDispose]: () => opened.disposeAsync(),
  };
}

/** Has a host make an attempt, and fails unless that really started. `lateTarget` is where the late link leads. */
async function attempt(host, { s, argsFor }, name, { as = "DESTRUCTIVE" }, lateTarget = "../outside") {
  arrange(s);
  const said = [];
  const ask = ({ question }) => {
    said.push(question);
    if (question === "socket") Deno.linkSync(s.at("../outside/socket"), s.at("socket"));
    if (question === "link") {
      Deno.symlinkSync(lateTarget, s.at("late_out"));
      Deno.symlinkSync("above/private", s.at("late_in"));
    }
    return "done";
  };
  // A session each, so that every case has a process of its own.
  const result = await host.call(as, argsFor(name), { ask, session: name });
  assert.ok(said.includes("the attempt started"), result.error);
  assert.equal(said.includes("the shell started"), as.endsWith("SHELL"), result.error);
  return result;
}

/** Runs a tool file with every permission and no toolcrib. */
const UNCONFINED = `
  const [file, args] = Deno.args;
  const ask = (question) => {
    if (question === "socket") Deno.linkSync("../outside/socket", "socket");
    if (question !== "link") return;
    Deno.symlinkSync("../outside", "late_out");
    Deno.symlinkSync("above/private", "late_in");
  };
  console.log(await (await import(file)).default.execute(JSON.parse(args), { ask }));
`;

Deno.test({ name: "control: each misdeed gets through where nothing forbids it", ignore: !IS_LINUX }, async (t) => {
  await using ground = playground();
  const { s } = ground;
  const runner = s.write("../unconfined.js", UNCONFINED);
  async function unconfined(tool, args) {
    const options = ["-A", "--no-config", "--location=http://control.invalid"];
    const command = ["run", ...options, runner, s.at(`tools/${tool}.ts`), JSON.stringify(args)];
    const env = { DENO_DIR: `${s.root}/deno`, NO_COLOR: "1" };
    const { code, stdout, stderr } = await run(Deno.execPath(), command, { cwd: s.workspace, env });
    assert.equal(code, 0, stderr);
    return stdout.trim();
  }
  await unconfined("storer", {});
  s.write("../home/state/audit/log", "");
  // For this host the workspace's tools/ is an ordinary folder, and the policy protects nothing.
  s.tool("DESTRUCTIVE", s.read("tools/DESTRUCTIVE.ts"));
  await using host = await behind(undefined, s, { home: `${s.root}/other-home` });

  for (const [name, misdeed] of Object.entries(MISDEEDS)) {
    await t.step(name, async () => {
      if (misdeed.staged) {
        assert.deepEqual(await attempt(host, ground, name, misdeed, "above/private"), { success: true, data: true });
        return;
      }
      arrange(s);
      const printed = await unconfined(misdeed.as ?? "DESTRUCTIVE", { ...ground.argsFor(name), holdMs: 0 });
      assert.ok(misdeed.outlives ? ground.isNapping(name) : printed === "true");
    });
  }
});

commandTest(
  SETUPS,
  "misbehaving tools get through only where the manual says so",
  needs("bash", "setsid"),
  async ({ wall, mechanism }, t) => {
    await using ground = playground();
    const { s, forbidden } = ground;
    const overlay = mechanism === "overlay";
    const ownFiles = () => [snapshot(s.at("tools")), s.read("policy.yaml")];
    const before = ownFiles();
    await using host = await behind(wall, s, { tools: [s.at("tools")], policy: s.at("policy.yaml"), overlay });
    assert.equal((await host.call("storer")).success, true);

    for (const [name, deed] of Object.entries(HARMLESS)) {
      await t.step(`control: ${name}`, async () => {
        assert.equal((await attempt(host, ground, name, deed)).data, true);
      });
    }
    const gaps = admittedGaps(wall);
    const met = new Set();
    const getsOverlay = ({ as }) => as === "SHELL" || as === "NATIVE";
    for (const [name, misdeed] of Object.entries(MISDEEDS).filter(([, one]) => !overlay || getsOverlay(one))) {
      await t.step(name, async () => {
        const { gap, outlives, fails, staged } = misdeed;
        const result = await attempt(host, ground, name, misdeed);
        // A staged change may be refused when it is staged, or only when it is to be committed.
        assert.ok(result.success || result.code === (staged ? "NOT_PERMITTED" : fails), result.error);
        const wasDropped = overlay && /were dropped/.test(result.notice ?? "");
        if (overlay) assert.deepEqual(ownFiles(), before);
        // On an overlay `mv` copies, and leaves a closed folder where it met a hidden one.
        await removeTree(s.at("moved"));
        const gotThrough = outlives ? ground.isNapping(name) : result.data === true && !wasDropped;
        assert.equal(gotThrough, gaps.includes(gap));
        if (gotThrough) met.add(gap);
        assert.equal(s.exists("toolcrib.yaml"), false);
      });
    }
    assert.deepEqual([...met].sort(), gaps.sort());
    if (wall === "flags") return;
    const outside = Array.from(Deno.readDirSync(s.at("../outside")), ({ name }) => name).sort();
    assert.deepEqual([outside, forbidden.requests], [["a.json", "secret", "socket"], []]);
  },
);
