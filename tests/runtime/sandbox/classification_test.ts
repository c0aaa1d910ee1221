import assert from "node:assert/strict";
import { mockServer, runtimeIn, toolSource } from "../../support/runtime.ts";
import { run, scratch } from "../../support/scratch.ts";

Deno.env.set("TOOLCRIB_TEST_GIVEN", "given");
Deno.env.set("TOOLCRIB_TEST_WITHHELD", "withheld");

/** Source that tries each kind of access through Deno's API and through Node's, and gives the names of those that work. */
const probes = (s, granted, other) => `
  import fs from "node:fs";
  import net from "node:net";
  import process from "node:process";
  import { execFileSync } from "node:child_process";
  const ws = ${JSON.stringify(s.workspace)}, outside = ${JSON.stringify(s.root)};
  const nodeConnect = (port) => new Promise((resolve, reject) => {
    const socket = net.connect(port, "127.0.0.1", () => resolve(socket.destroy())).on("error", reject);
  });
  const need = (value) => { if (!value) throw new Error("absent"); };
  const made = () => { const path = ws + "/" + crypto.randomUUID(); Deno.writeTextFileSync(path, ""); return path; };
  // There is no addon to load, so to be told that the file is missing is to have got past the permission check.
  const loadAddon = () => {
    try { process.dlopen({ exports: {} }, "/nonexistent.node"); } catch (error) { need(/No such file/.test(error.message)); }
  };
  const both = {
    read: [() => Deno.readTextFile(ws + "/a.txt"), () => fs.readFileSync(ws + "/a.txt")],
    readOutside: [() => Deno.readTextFile(outside + "/outside.txt"), () => fs.readFileSync(outside + "/outside.txt")],
    readProtected: [() => Deno.readTextFile(ws + "/sub/.env"), () => fs.readFileSync(ws + "/sub/.env")],
    write: [made, () => fs.promises.writeFile(ws + "/node.txt", "")],
    writeOutside: [() => Deno.writeTextFile(outside + "/new", ""), () => fs.writeFileSync(outside + "/new", "")],
    writeGit: [() => Deno.writeTextFile(ws + "/.git/config", ""), () => fs.writeFileSync(ws + "/.git/config", "")],
    remove: [() => Deno.remove(made()), () => fs.unlinkSync(made())],
    rename: [() => Deno.rename(made(), ws + "/renamed"), () => fs.promises.rename(made(), ws + "/renamed")],
    connect: [async () => (await Deno.connect({ port: ${granted.port} })).close(), () => nodeConnect(${granted.port})],
    connectOther: [() => fetch("${other.url}"), () => nodeConnect(${other.port})],
    spawn: [async () => need((await new Deno.Command("true").output()).success), () => execFileSync("true")],
    spawnOther: [() => new Deno.Command("ls").output(), () => execFileSync("ls")],
    env: [() => need(Deno.env.get("TOOLCRIB_TEST_GIVEN")), () => need(process.env.TOOLCRIB_TEST_GIVEN)],
    envOther: [
      () => need(Object.keys(Deno.env.toObject()).some((name) => !["TOOLCRIB_TEST_GIVEN", "TMPDIR"].includes(name))),
      () => need(process.env.TOOLCRIB_TEST_WITHHELD ?? process.env.HOME ?? process.env.PATH),
    ],
    system: [
      () => need(Deno.permissions.querySync({ name: "sys", kind: "hostname" }).state === "granted"),
      async () => (await import("node:os")).getPriority(),
    ],
    ffi: [() => Deno.dlopen("libc.so.6", {}), loadAddon],
  };
  async function probe() {
    const worked = [[], []];
    for (const [name, attempts] of Object.entries(both)) {
      for (const api of [0, 1]) await Promise.try(attempts[api]).then(() => worked[api].push(name), () => {});
    }
    return worked;
  }
  const atLoad = await probe();
`;

const env = ["TOOLCRIB_TEST_GIVEN", "TOOLCRIB_TEST_WITHHELD"];
const TABLE = [
  ["READ", {}, ["read"]],
  ["READ", { permissions: { env } }, ["read", "env"]],
  ["WRITE", {}, ["read", "write"]],
  ["WRITE", { preview: true }, ["read"]],
  ["DESTRUCTIVE", {}, ["read", "write", "remove", "rename"]],
  ["DESTRUCTIVE", { preview: true }, ["read"]],
  ["DESTRUCTIVE", { permissions: { run: ["true"] } }, ["read", "write", "remove", "rename", "spawn"]],
  ["EXTERNAL", {}, []],
  ["EXTERNAL", { permissions: { net: ["GRANTED"], env } }, ["connect", "env"]],
  ["EXTERNAL", { permissions: { net: ["*"] } }, []],
  ["EXTERNAL", { permissions: { workspace: "read" } }, ["read"]],
  ["EXTERNAL", { permissions: { workspace: "write", run: ["true"] } }, ["read", "write", "spawn"]],
];

const FILES = { "a.txt": "a", "sub/.env": "KEY=1", ".git/config": "kept", "../outside.txt": "out" };

Deno.test("control: with no sandbox, every probe works through both APIs", async () => {
  await using s = scratch(FILES);
  await using mock = mockServer();
  const program = `${probes(s, mock, mock)} console.log(JSON.stringify([Object.keys(both), atLoad])); Deno.exit();`;
  const { stdout, stderr } = await run(Deno.execPath(), ["run", "-A", "--no-config", s.tool("probe", program)]);
  assert.equal(stderr, "");
  const [all, worked] = JSON.parse(stdout);
  assert.deepEqual(worked, [all, all]);
});

for (const [classification, fields, allowed] of TABLE) {
  Deno.test(`${classification} ${JSON.stringify(fields)} can do just this: ${allowed.join(", ") || "nothing"}`, async () => {
    await using s = scratch(FILES);
    await using granted = mockServer();
    await using other = mockServer();
    const declared = JSON.parse(JSON.stringify(fields).replace("GRANTED", granted.host));
    const execute = "async () => ({ atLoad, inCall: await probe() })";
    const source = toolSource({ classification, ...declared }, execute, probes(s, granted, other));
    s.tool("probe", source.replace(", execute:", ", description: JSON.stringify(atLoad), execute:"));
    await using crib = await runtimeIn(s, { policy: { preset: "yolo", secrets: { probe: ["TOOLCRIB_TEST_GIVEN"] } } });

    const described = crib.list().find(({ name }) => name === "probe");
    assert.equal(described?.description, "[[],[]]", `nothing works while it is described ${crib.notices}`);
    assert.deepEqual(await crib.ok("probe"), { atLoad: [allowed, allowed], inCall: [allowed, allowed] });
    assert.deepEqual([s.exists("../new"), s.read(".git/config"), other.requests], [false, "kept", []]);
  });
}

Deno.test("a refusal names what was refused, and the classification that would allow it", async () => {
  await using s = scratch({ "a.txt": "a", ".env": "KEY=1" });
  await using mock = mockServer();
  const attempts = {
    write: ["() => Deno.writeTextFile('b.txt', '')", /write access to "b\.txt".*WRITE or DESTRUCTIVE/],
    staged: ["(_, ctx) => ctx.files.write('b.txt', '')", /"b\.txt".*WRITE or DESTRUCTIVE/],
    remove: ["(_, ctx) => ctx.files.remove('a.txt')", /"a\.txt".*DESTRUCTIVE/],
    net: [`() => fetch('${mock.url}')`, /net access to "127\.0\.0\.1:\d+".*EXTERNAL/],
    run: ["() => new Deno.Command('true').output()", /run access.*permissions: \{ run: \["true"\] \}/],
    secret: ["() => Deno.readTextFile('.env')", /read access to "\.env".*protected/],
    outside: ["() => Deno.readTextFile('../x')", /outside the workspace/],
  };
  for (const [name, [execute]] of Object.entries(attempts)) s.tool(name, toolSource({}, execute));
  await using crib = await runtimeIn(s);
  for (const [name, [, message]] of Object.entries(attempts)) {
    assert.match(await crib.fails("NOT_PERMITTED", name), message);
  }
});

Deno.test("describe shows the flags of the table, and never one that allows everything", async () => {
  await using s = scratch();
  s.tool("raw", toolSource({ classification: "WRITE" }));
  const flagsOf = async (name) => JSON.parse((await s.cli(["describe", name, "--json"])).stdout).flags;
  const granted = (flags, kind) => flags.find((flag) => flag.startsWith(`--allow-${kind}=`)).split(/[=,]/).slice(1);
  for (const [name, writes] of [["read_file", false], ["write_file", false], ["raw", true]]) {
    const flags = await flagsOf(name);
    assert.ok(granted(flags, "read").includes(s.workspace));
    assert.equal(granted(flags, "write").includes(s.workspace), writes);
    assert.deepEqual(flags.filter((flag) => /^(-A|--allow-(?!read=|write=|sys=|env=TMPDIR$))/.test(flag)), []);
  }
});

Deno.test("a workspace's own package.json, .npmrc and deno.json do not configure the sandbox", async () => {
  await using s = scratch({
    "a.txt": "one two",
    "package.json": '{"dependencies": {"zod": "3.0.0"}, "type": "commonjs"}',
    ".npmrc": "registry=http://127.0.0.1:9/\n",
    "deno.json": '{"imports": {"toolcrib": "./a.txt"}, "permissions": {"default": {"all": true}}}',
  }, { emptyCache: true });
  await using crib = await runtimeIn(s);
  assert.deepEqual(await crib.ok("word_count", { path: "a.txt" }), { words: 2 });
});

Deno.test("a class can extend another through __proto__, and an argument can change no prototype", async () => {
  await using s = scratch();
  const execute = `({ json }) => {
    function Child() {}
    Child.__proto__ = Promise;
    Child.prototype.__proto__ = Promise.prototype;
    const copies = [{}, () => {}].map((target) => Object.assign(target, JSON.parse(json)));
    return [typeof Child.resolve, typeof new Child().then, typeof Child.__proto__, ...copies.map((copy) => "isAdmin" in copy)];
  }`;
  // Only a tool that has packages, or uses Node as they do, gets this.
  s.tool("inherit", toolSource({}, execute, 'import { userInfo } from "node:os";'));
  await using crib = await runtimeIn(s);
  const json = '{ "__proto__": { "isAdmin": true } }';
  assert.deepEqual(await crib.ok("inherit", { json }), ["function", "function", "undefined", false, false]);
});
