import assert from "node:assert/strict";
import { entriesOf } from "../../../runtime/sandbox/toolchain/readable_paths.ts";
import { hostUnder, mounted, NODE_SERVER, nodeEntry, pythonServer } from "../../support/confined.ts";
import { needs } from "../../support/programs.ts";
import { eventually, processesWith } from "../../support/runtime.ts";
import { run, scratch } from "../../support/scratch.ts";
import { wallTest } from "../../support/walls.ts";

const KERNEL_WALLS = ["bubblewrap", "landlock"];
const NODE = needs("node");
const FILES = { "a.txt": "hello", ".env": "TOKEN=hidden-value", "../outside/b.txt": "far" };

const classOf = (crib, tool) => crib.list().find(({ name }) => name === tool).classification;

wallTest(KERNEL_WALLS, "a server reads what it is granted, and nothing protected or outside", NODE, async (wall) => {
  await using s = scratch(FILES);
  Deno.symlinkSync(s.at("../outside/b.txt"), s.at("link"));
  const closed = [".env", "../outside/b.txt", "link"].map(s.at);
  {
    await using crib = await mounted(wall, s, nodeEntry(s, undefined));
    for (const path of closed) await crib.ok("box_read", { path });
    assert.equal(classOf(crib, "box_read"), "EXTERNAL");
  }
  await using crib = await mounted(wall, s, nodeEntry(s, { workspace: "read" }));
  assert.equal(await crib.ok("box_read", { path: "a.txt" }), "hello");
  for (const path of closed) await crib.fails("FAILED", "box_read", { path });
  const error = await crib.fails("FAILED", "box_write", { path: "a.txt", text: "changed" });
  assert.match(error, /confined by servers\.box\.sandbox.*It can read files in/);
  assert.equal(s.read("a.txt"), "hello");
  assert.deepEqual([classOf(crib, "box_write"), crib.asked], ["READ", []]);
});

wallTest(KERNEL_WALLS, "a server with no grants has only its code, its variables and its home", NODE, async (wall) => {
  await using s = scratch(FILES);
  const entry = nodeEntry(s, true, { env: { GIVEN: "yes", "odd-name": "kept" } });
  {
    await using crib = await mounted(wall, s, entry);
    await crib.fails("FAILED", "box_read", { path: s.at("a.txt") });
    await crib.fails("FAILED", "box_write", { path: s.at("../code/server.js"), text: "" });
    assert.equal(await crib.ok("box_env", { name: "GIVEN" }), "yes");
    assert.equal(await crib.ok("box_env", { name: "odd-name" }), "kept");
    await crib.ok("box_write", { path: "~/kept", text: "for later" });
  }
  assert.deepEqual(processesWith(s.at("../code/server.js")), []);
  await using crib = await hostUnder(wall, s, { servers: { box: entry, other: entry } });
  const path = `${await crib.ok("box_env", { name: "HOME" })}/kept`;
  assert.equal(await crib.ok("box_read", { path }), "for later");
  await crib.fails("FAILED", "other_read", { path });
});

wallTest(["bubblewrap"], "each token has a home of its own, unless the server is shared", NODE, async (wall) => {
  await using s = scratch();
  const servers = { apart: nodeEntry(s, true), shared: nodeEntry(s, true, { shared: true }) };
  await using crib = await hostUnder(wall, s, { servers });
  const homesOf = (tool) => Promise.all(["a", "b"].map((principal) => crib.ok(tool, { name: "HOME" }, { principal })));
  assert.equal(new Set(await homesOf("apart_env")).size, 2);
  assert.equal(new Set(await homesOf("shared_env")).size, 1);
});

wallTest(["bubblewrap"], "the policy can confine a plugin's server", NODE, async (wall) => {
  await using s = scratch(FILES);
  const manifest = { name: "kit", version: "1.0.0", servers: { box: { command: "node", args: ["server.js"] } } };
  s.write(`${s.home}/plugins/kit/plugin.json`, JSON.stringify(manifest));
  s.write(`${s.home}/plugins/kit/server.js`, NODE_SERVER);
  await using crib = await mounted(wall, s, { plugin: "kit", sandbox: { workspace: "read" } });
  assert.equal(await crib.ok("box_read", { path: s.at("a.txt") }), "hello");
  await crib.fails("FAILED", "box_read", { path: s.at(".env") });
  assert.deepEqual(crib.asked, []);
});

wallTest(KERNEL_WALLS, "read and write open more folders, and writing makes it DESTRUCTIVE", NODE, async (wall) => {
  await using s = scratch({ ...FILES, "../outside/.env": "KEY=hidden", "../data/old": "" });
  await using crib = await mounted(wall, s, nodeEntry(s, { read: ["../outside"], write: ["../data"] }));
  assert.equal(await crib.ok("box_read", { path: s.at("../outside/b.txt") }), "far");
  await crib.fails("FAILED", "box_read", { path: s.at("../outside/.env") });
  await crib.fails("FAILED", "box_write", { path: s.at("../outside/b.txt"), text: "" });
  await crib.ok("box_write", { path: s.at("../data/new"), text: "made" });
  assert.equal(s.read("../data/new"), "made");
  assert.match(crib.asked[0].text, /^box_read \(DESTRUCTIVE\)[^]*delete files in \S+\/data, with no undo/);
});

wallTest(["bubblewrap"], "a server that writes the workspace cannot change what is protected", NODE, async (wall) => {
  await using s = scratch({ ...FILES, "docs/fixed.md": "fixed", ".mcp.json": "{}" });
  await run("git", ["init", "-q"], { cwd: s.workspace });
  const rules = [{ changes: ["docs/**"], permission: "DENY" }];
  await using crib = await mounted(wall, s, nodeEntry(s, { workspace: "write" }), { rules });
  await crib.ok("box_write", { path: "a.txt", text: "changed" });
  assert.equal(s.read("a.txt"), "changed");
  for (const path of [".env", ".git/config", ".git/hooks/pre-commit", ".mcp.json", "docs/fixed.md"]) {
    await crib.fails("FAILED", "box_write", { path, text: "planted" });
    assert.ok(!s.exists(path) || s.read(path) !== "planted", path);
  }
});

wallTest(["bubblewrap"], "a startup file that a server makes is set aside", NODE, async (wall) => {
  await using s = scratch();
  await using crib = await mounted(wall, s, nodeEntry(s, { workspace: "write" }));
  const error = await crib.fails("NOT_PERMITTED", "box_write", { path: ".mcp.json", text: "{}" });
  assert.match(error, /moved to \.mcp\.json\.refused-/);
  assert.ok(!s.exists(".mcp.json"));
  await crib.ok("box_write", { path: "plain.json", text: "{}" });
});

wallTest(["bubblewrap"], "an idle filesystem server leaves the user's new startup file alone", NODE, async (wall) => {
  await using s = scratch();
  const command = s.write("../bin/mcp-server-filesystem", NODE_SERVER);
  Deno.chmodSync(command, 0o755);
  await using crib = await mounted(wall, s, { command, sandbox: { workspace: "write" } });
  await crib.ok("box_id");
  await eventually(() => entriesOf(`${s.home}/state/snapshots`).every(({ name }) => name === "lock"));
  s.write(".mcp.json", "{}");
  await crib.ok("get_time");
  assert.deepEqual(processesWith(command), []);
  await crib.fails("FAILED", "box_write", { path: ".mcp.json", text: "planted" });
  assert.equal(s.read(".mcp.json"), "{}");
});

wallTest(["bubblewrap"], "a grant above toolcrib's own folders does not open them", NODE, async (wall) => {
  await using s = scratch();
  await using crib = await mounted(wall, s, nodeEntry(s, { write: [s.home] }));
  await crib.ok("box_write", { path: `${s.home}/plain`, text: "" });
  await crib.fails("FAILED", "box_read", { path: s.write(`${s.home}/state/kept`, "") });
  for (const path of ["state/planted", "toolcrib.yaml", "tools/planted.ts"]) {
    await crib.fails("FAILED", "box_write", { path: `${s.home}/${path}`, text: "" });
  }
});

wallTest(KERNEL_WALLS, "neither a server's cwd nor its code opens toolcrib's state", NODE, async (wall) => {
  await using s = scratch();
  const path = s.write(`${s.home}/state/logins/kept`, "token");
  const script = s.write(`${s.home}/state/logins/server.js`, NODE_SERVER);
  const servers = {
    near: nodeEntry(s, { read: [s.home] }, { cwd: s.home }),
    within: nodeEntry(s, { read: [s.home] }, { cwd: `${s.home}/state/logins` }),
    stored: { command: "node", args: [script], sandbox: true },
  };
  await using crib = await hostUnder(wall, s, { servers });
  await crib.ok("near_id");
  for (const tool of ["near_read", "within_read", "stored_read"]) {
    assert.match((await crib.call(tool, { path })).error, /protected/, tool);
  }
});

wallTest(["bubblewrap"], "a server's own --directory option grants nothing", NODE, async (wall) => {
  await using s = scratch(FILES);
  const entry = nodeEntry(s, true);
  await using crib = await mounted(wall, s, { ...entry, args: [...entry.args, "--directory", s.at("../outside")] });
  await crib.ok("box_id");
  await crib.fails("FAILED", "box_read", { path: s.at("../outside/b.txt") });
});

wallTest(["bubblewrap"], "a server is held to each denial that could be of one of its tools", NODE, async (wall) => {
  const closed = ["by_class", "by_glob", "by_braces", "by_user", "private"];
  await using s = scratch(Object.fromEntries([...closed, "open"].map((folder) => [`${folder}/a`, ""])));
  const deny = (folder, selector) => ({ ...selector, changes: [`${folder}/**`], permission: "DENY" });
  s.write(`${s.home}/toolcrib.yaml`, JSON.stringify({ protect: ["private/**"], rules: [deny("by_user")] }));
  const rules = [
    deny("by_class", { classification: "WRITE" }),
    deny("by_glob", { tool: "b*_write" }),
    deny("by_braces", { tool: "{crate,box}_write" }),
    deny("open", { tool: ["{write,edit}_file", "boxer_*"] }),
  ];
  const entry = nodeEntry(s, { workspace: "write" }, { tools: { write: "WRITE" } });
  await using crib = await mounted(wall, s, entry, { rules, unprotect: ["private/**"] });
  await crib.ok("box_write", { path: "open/a", text: "changed" });
  for (const folder of closed) await crib.fails("FAILED", "box_write", { path: `${folder}/a`, text: "changed" });
});

wallTest(["bubblewrap"], "no grant lets a folder above toolcrib's own files be moved", NODE, async (wall) => {
  await using s = scratch({ "../user/plain/a": "", "../user/settings/toolcrib/toolcrib.yaml": "" });
  const [user, home] = ["../user", "../user/settings/toolcrib"].map(s.at);
  const servers = { box: nodeEntry(s, { write: [user] }) };
  await using crib = await hostUnder(wall, { ...s, home }, { servers, sandbox: { shell: { write: [user] } } });
  for (const from of [home, `${user}/settings`]) {
    await crib.fails("FAILED", "box_move", { from, to: `${from}.old` });
    assert.match((await crib.ok("run_shell", { command: `mv ${from} ${from}.old` })).stderr, /busy/);
  }
  await crib.ok("box_move", { from: `${user}/plain`, to: `${user}/moved` });
  assert.equal((await crib.ok("run_shell", { command: `mv ${user}/moved ${user}/plain` })).status, 0);
});

wallTest(KERNEL_WALLS, "a server is started anew when a protected file is made or replaced", NODE, async (wall) => {
  await using s = scratch({ ...FILES, "sub/c.txt": "" });
  await using crib = await mounted(wall, s, nodeEntry(s, { workspace: "read" }));
  const ids = new Set([await crib.ok("box_id"), await crib.ok("box_id")]);
  assert.equal(ids.size, 1);

  Deno.renameSync(s.write("../draft", "TOKEN=saved-by-rename"), s.at(".env"));
  await crib.fails("FAILED", "box_read", { path: ".env" });
  ids.add(await crib.ok("box_id"));
  s.write("sub/.env.local", "TOKEN=new");
  await crib.fails("FAILED", "box_read", { path: "sub/.env.local" });
  ids.add(await crib.ok("box_id"));
  assert.equal(ids.size, 3);

  s.write("new.txt", "ordinary");
  assert.equal(await crib.ok("box_read", { path: "new.txt" }), "ordinary");
});

wallTest(KERNEL_WALLS, "a call that is open when a secret appears does not give it out", NODE, async (wall) => {
  await using s = scratch({ "sub/c.txt": "" });
  await using crib = await mounted(wall, s, nodeEntry(s, { workspace: "read" }));
  const readOnceMade = async (path) => {
    const call = crib.call("box_later", { path });
    await eventually(async () => (await crib.ok("box_awaited")).includes(path));
    Deno.renameSync(s.write("../draft", "the text"), s.at(path));
    return await call;
  };
  assert.equal((await readOnceMade("sub/plain.txt")).data, "the text");
  const result = await readOnceMade("sub/.env");
  assert.equal(result.code, "CONFLICT");
  assert.match(result.error, /the protected sub\/\.env has appeared/);
  await crib.ok("box_id");
});

wallTest(KERNEL_WALLS, "a change of the policy's protect reaches a running server", NODE, async (wall) => {
  await using s = scratch(FILES);
  const servers = { box: nodeEntry(s, { workspace: "read" }) };
  const policy = s.write("../policy.json", JSON.stringify({ servers }));
  await using crib = await hostUnder(wall, s, policy);
  await crib.ok("box_read", { path: "a.txt" });
  s.write(policy, JSON.stringify({ servers, protect: ["a.txt"] }));
  await crib.fails("FAILED", "box_read", { path: "a.txt" });
});

wallTest(KERNEL_WALLS, "a server past the memory limit is stopped, and then started anew", NODE, async (wall) => {
  await using s = scratch();
  await using crib = await mounted(wall, s, nodeEntry(s, true), { limits: { memoryMb: 300 } });
  assert.match(await crib.fails("LIMIT", "box_hold"), /more than its 300 MB \(limits\.memoryMb\)/);
  await crib.ok("box_id");
});

wallTest(KERNEL_WALLS, "python, a module and a path start a server", needs("node", "python3"), async (wall) => {
  await using s = scratch({ "a.txt": "hello", "server/main.js": NODE_SERVER });
  const script = s.write("../py/sample.py", pythonServer());
  Deno.chmodSync(s.write("../bin/sample", NODE_SERVER), 0o755);
  await run("python3", ["-m", "venv", "--without-pip", s.at("../py/.venv")]);
  const entries = {
    script: { command: "python3", args: [script] },
    module: { command: "python3", args: ["-m", "sample"], cwd: "../py" },
    venv: { command: s.at("../py/.venv/bin/python"), args: [script] },
    path: { command: s.at("../bin/sample") },
    inside: { command: "node", args: ["server/main.js"] },
  };
  const granted = Object.entries(entries).map(([name, one]) => [name, { ...one, sandbox: { read: ["a.txt"] } }]);
  s.write("b.txt", "not granted");
  await using crib = await hostUnder(wall, s, { servers: Object.fromEntries(granted) });
  for (const name of Object.keys(entries)) {
    assert.equal(await crib.ok(`${name}_read`, { path: s.at("a.txt") }), "hello");
    await crib.fails("FAILED", `${name}_read`, { path: s.at("b.txt") });
  }
});

wallTest(KERNEL_WALLS, "the policy's own word on a class goes before the grants'", NODE, async (wall) => {
  await using s = scratch();
  await using crib = await mounted(wall, s, nodeEntry(s, true, { tools: { write: "WRITE" } }));
  await crib.ok("box_id");
  assert.deepEqual([classOf(crib, "box_read"), classOf(crib, "box_write")], ["READ", "WRITE"]);
});

/** Why the server of `entry` does not start. */
async function faultOf(wall, s, entry) {
  await using crib = await mounted(wall, s, entry);
  const result = await crib.call("box_id");
  assert.equal(result.success, false);
  return result.error;
}

wallTest(["bubblewrap"], "grants that cannot be given are refused, with the cause", NODE, async (wall) => {
  await using s = scratch(FILES);
  Deno.symlinkSync(s.at("../outside"), s.at("link"));
  const faults = [
    [{ read: ["/"] }, /cannot open \/\. Name the folders/],
    [{ read: ["missing"] }, /missing, which does not exist/],
    [{ read: [".env"] }, /\.env, which is protected/],
    [{ read: ["link"] }, /could point the link \S+ anywhere/],
    [{ write: [`${s.home}/state`] }, /which is protected/],
  ];
  for (const [sandbox, cause] of faults) assert.match(await faultOf(wall, s, nodeEntry(s, sandbox)), cause);
  assert.match(await faultOf(wall, s, { command: "no-such-program", sandbox: true }), /no program "no-such-program"/);
});

wallTest(["landlock"], "what this wall cannot enforce is refused, and never pretended", NODE, async (wall) => {
  await using s = scratch({ ...FILES, "../data/.env": "KEY=1" });
  const faults = [
    [{ workspace: "write" }, /Only bubblewrap can keep a server that writes the workspace/],
    [{ write: ["../data"] }, /Only bubblewrap can keep it from changing \S+\.env/],
    [{ net: ["example.com"] }, /Only bubblewrap can hold a server to a list of hosts.*net: true/],
  ];
  for (const [sandbox, cause] of faults) assert.match(await faultOf(wall, s, nodeEntry(s, sandbox)), cause);
});

wallTest(["flags"], "a server with a sandbox is not started with no kernel wall", NODE, async (wall) => {
  await using s = scratch();
  assert.match(await faultOf(wall, s, nodeEntry(s, true)), /no kernel wall.*remove its sandbox/);
  await using crib = await mounted(wall, s, nodeEntry(s, undefined));
  await crib.ok("box_id");
});

wallTest(["bubblewrap"], "a container's entry is marked as unconfined wherever it is listed", NODE, async (wall) => {
  await using s = scratch();
  const docker = s.write("../bin/docker", NODE_SERVER);
  Deno.chmodSync(docker, 0o755);
  const servers = { held: nodeEntry(s, true), box: { command: docker, args: ["run", "-i", "image"], sandbox: true } };
  const policy = s.write(`${s.home}/policy.json`, JSON.stringify({ servers }));
  const cli = (...args) => s.cli([...args, "--policy", policy], { env: { TOOLCRIB_WALL: wall } });

  const { stdout, stderr } = await cli("servers");
  assert.match(stdout, /held: confined by bubblewrap, as READ[^]*box: unconfined: it starts a container/);
  assert.match(stderr, /servers\.box: It runs unconfined/);
  assert.match((await cli("doctor")).stdout, /box: unconfined/);
  const listed = (await cli("list")).stdout;
  assert.match(listed, /^box_id +EXTERNAL.*unconfined/m);
  assert.doesNotMatch(listed, /^held_id.*unconfined/m);
  await using crib = await hostUnder(wall, s, policy);
  await crib.ok("box_id");
  assert.match(crib.asked[0].text, /outside the sandbox/);
  assert.equal(crib.list().find(({ name }) => name === "box_id").confined, false);
});
