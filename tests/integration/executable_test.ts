import assert from "node:assert/strict";
import { globSync } from "node:fs";
import { writeNativeSource } from "../../runtime/packaging/artifacts.ts";
import { commitsWithGit, FRONT_ENDS, keepsContract } from "../support/contract.ts";
import { copyBuiltIns, USES_BOTH_LIBRARIES } from "../support/copies.ts";
import { sendsTelemetry } from "../support/otlp.ts";
import { needs } from "../support/programs.ts";
import { MOCK_IMPORTS, registry } from "../support/registry.ts";
import { piped, WAITING_TOOL } from "../support/running.ts";
import { eventually, mockServer, processesWith, toolSource } from "../support/runtime.ts";
import { check, scaffoldsTestsAndLints } from "../support/scaffolding.ts";
import { CHECKOUT, run, scratch } from "../support/scratch.ts";
import { NEEDS_VALKEY, usesValkey } from "../support/valkey.ts";

/** A Deno that can be its own stub for `deno compile`. CI has one. */
const COMPILER = Deno.env.get("TOOLCRIB_TEST_COMPILER");

/** The builds share a home, and with it the declarations, which take the longest to make. */
const BUILD_HOME = Deno.makeTempDirSync({ prefix: "toolcrib-test-" });
addEventListener("unload", () => Deno.removeSync(BUILD_HOME, { recursive: true }));

const tryTask = (args, env = {}) =>
  run(Deno.execPath(), ["task", "--quiet", ...args], { cwd: CHECKOUT, env: { TOOLCRIB_HOME: BUILD_HOME, ...env } });

async function task(args, env = {}) {
  const ended = await tryTask(args, env);
  assert.equal(ended.code, 0, ended.stderr);
  return ended;
}

let plain;
const shExecutable = () =>
  plain ??= task(["compile", "--launcher", "sh", "--output", `${BUILD_HOME}/sh`]).then(() => `${BUILD_HOME}/sh`);

/** Each builds in a scratch folder, and gives the command. */
const LAUNCHERS = {
  async "the sh launcher"(s) {
    // A copy could not be started ("Text file busy") while a child of another test still had it open for writing.
    Deno.linkSync(await shExecutable(), s.at("my toolcrib"));
    assert.ok(Deno.statSync(s.at("my toolcrib")).size < 60e6);
    return [s.at("my toolcrib")];
  },
  async "the native launcher"(s) {
    await task(["compile", "--launcher", "native", "--compiler", COMPILER, "--output", s.at("toolcrib")], {
      DENORT_BIN: COMPILER,
    });
    return [s.at("toolcrib")];
  },
  async "the native launcher's source"(s) {
    await run(await shExecutable(), ["--version"], { env: s.env });
    const [{ name: id }] = Deno.readDirSync(`${s.home}/cache/versions`);
    const folder = `${s.home}/cache/versions/${id}`;
    const files = (await run("find", [".", "-type", "f"], { cwd: folder })).stdout.match(/(?<=^\.\/).+/gm);
    return [Deno.execPath(), "run", "-A", "--no-config", writeNativeSource({ id, folder, files }, s.root)];
  },
};

/**
 * Starts a command with nothing in its environment but its folders, and an empty one for a PATH. Tests share `home`,
 * into which the program unpacks. Each has its own state, since that holds the rate limit's count.
 */
const bare = (command, home, ...more) => (root) => [
  "/usr/bin/env",
  "-i",
  `HOME=${home}`,
  `XDG_STATE_HOME=${root}/state`,
  `PATH=${root}/home`,
  ...more,
  ...command,
];

for (const [launcher, build] of Object.entries(LAUNCHERS)) {
  Deno.test({ name: launcher, ignore: launcher === "the native launcher" && !COMPILER }, async (t) => {
    await using built = scratch();
    const command = await build(built);
    const options = { start: bare(command, built.home) };
    const versions = `${built.home}/.cache/toolcrib/versions`;
    await using s = scratch({ "a.txt": "one two" }, options);
    const works = async () => assert.deepEqual((await s.call("word_count", { path: "a.txt" })).data, { words: 2 });

    await t.step("unpacks once, privately, under simultaneous first starts", async () => {
      await Promise.all([works(), works(), works()]);
      const [only, ...others] = Deno.readDirSync(versions);
      assert.deepEqual([others, Deno.statSync(`${versions}/${only.name}`).mode & 0o077], [[], 0]);
    });
    await t.step("repairs a file that is missing or cut", async () => {
      const [{ name }] = Deno.readDirSync(versions);
      Deno.removeSync(`${versions}/${name}/guest`, { recursive: true });
      Deno.truncateSync(`${versions}/${name}/host/cli.js`, 10);
      await works();
    });
    await t.step("says so if it cannot unpack", async () => {
      await using blocked = scratch({}, { start: bare(command, built.home, `TOOLCRIB_HOME=${s.at("a.txt")}`) });
      const { code, stderr } = await blocked.cli(["list"]);
      assert.deepEqual([code, /could not unpack itself.*TOOLCRIB_HOME/.test(stderr)], [2, true], stderr);
    });
    await t.step("passes on signals and the exit status, and leaves nothing when it is killed", async () => {
      s.tool("wait", WAITING_TOOL);
      for (const [signal, status] of [["SIGINT", 130], ["SIGKILL", 137]]) {
        await using started = piped(s, "call", "wait");
        await started.sees("waiting");
        started.kill(signal);
        assert.equal(await started.finished, status);
        await eventually(() => processesWith(s.root).length === 0);
      }
      assert.equal((await s.cli(["call", "write_file", "path=a", "content="])).code, 3);
    });
    if (launcher.endsWith("source")) return;
    await t.step("has every tool and command of the checkout, and a sound wall", async () => {
      await using fromSource = scratch();
      await using fresh = scratch({}, options);
      for (const args of [["list", "--json"], ["--help"]]) {
        assert.equal((await fresh.cli(args)).stdout, (await fromSource.cli(args)).stdout);
      }
      assert.equal((await fresh.cli(["doctor"])).code, 0);
    });
    for (const [name, open] of Object.entries(FRONT_ENDS).filter(([name]) => name !== "library")) {
      await t.step(`keeps the contract of ${name}`, (t) => keepsWholeContract(t, open, options));
    }
    // What remains is the payload's doing, whichever launcher unpacked it.
    if (launcher !== "the sh launcher") return;
    await t.step("runs the tools that need packages, a shell or a vault, and a script", () => runsEachKind(options));
    await t.step("runs copies of the tools that use large libraries, with no registry", () => runsCopies(command));
    await t.step("bundles a tool with its project's code, and names an error's lines", () => importsProject(options));
    await t.step("sends telemetry", () => sendsTelemetry(command));
    await t.step({ name: "uses a Valkey store", ...NEEDS_VALKEY, fn: () => usesValkey(command) });
    await t.step("scaffolds, tests and gives types, with no packages", () => aidsAuthors(command));
  });
}

async function keepsWholeContract(t, open, options) {
  await keepsContract(t, open, options);
  const name = "a shell command commits to the workspace's repository";
  await t.step({ name, ...needs("git"), fn: () => commitsWithGit(open, options) });
}

async function runsEachKind(options) {
  const headers = { "content-type": "text/html" };
  await using mock = mockServer(() => new Response("<h1>Hello</h1>", { headers }));
  const calls = [
    ...["pdf", "docx", "pptx"].map((format) => ["generate_document", { format, title: "Я", content: "`a`" }, "path"]),
    ["read_file", { path: "Я.pdf" }, "content"],
    ["read_file", { path: "Я.docx" }, "content"],
    ["http_fetch", { url: mock.url }, "content"],
    ["get_page", {}, "body"],
    ["run_shell", { command: "cat b.md" }, "stdout"],
    ["say", { text: "a b" }, "stdout"],
    ["search_notes", { query: "pear" }, "total"],
    ["move_note", { from: "b.md", to: "c.md" }, "linksUpdated"],
  ];
  await using s = scratch({
    ".obsidian/app.json": "{}",
    "a.md": "[[b]]",
    "b.md": "pear",
    "../tools/get_page.yaml": `{ description: Get., kind: http, url: "${mock.url}" }`,
    "../tools/say.yaml": '{ description: Say., kind: shell, command: "echo {text}", params: [{ name: text }] }',
    "../all.yaml":
      `{ preset: yolo, tools: { generate_document: APPROVE }, network: { allowPrivate: ["${mock.host}"] } }`,
    "each.ts": `const seen = [];
      for (const [name, given, field] of ${JSON.stringify(calls)}) seen.push((await tools[name](given))[field]);
      console.log(JSON.stringify(seen));`,
  }, options);
  const { code, stdout, stderr } = await s.cli(["run", s.at("each.ts"), "--policy", s.at("../all.yaml")]);
  assert.equal(code, 0, stderr);
  const documents = ["Я.pdf", "Я.docx", "Я.pptx", "--- Page 1 ---\nЯ\na\n1\n", "# Я\n\na\n\n"];
  const expected = [...documents, "# Hello", "<h1>Hello</h1>", "pear", "a b\n", 1, 1];
  assert.deepEqual(JSON.parse(stdout), expected);
}

async function importsProject(options) {
  await using s = scratch({
    "src/fail.ts": 'type Unused = 1;\n\nexport function fail() {\n  throw new Error(require("reason"));\n}',
    "node_modules/reason/index.js": 'module.exports = "no price";',
    "tools/price.ts": toolSource({}, "() => fail()", 'import { fail } from "../src/fail.js";'),
  }, options);
  await s.cli(["trust"]);
  assert.equal((await s.call("price")).error, "no price (src/fail.ts:4, called from price.ts:2)");
}

async function runsCopies(command) {
  await using mock = mockServer(() => new Response("<h1>Hello</h1>", { headers: { "content-type": "text/html" } }));
  await using emptyRegistry = mockServer(() => new Response("", { status: 404 }));
  const policy = { preset: "yolo", tools: { my_generate_document: "APPROVE" }, network: { allowPrivate: [mock.host] } };
  const files = { ".obsidian/app.json": "{}", "a.md": "pear", "../all.json": JSON.stringify(policy) };
  await using s = scratch(files, { start: () => command });
  copyBuiltIns(s, ["generate_document", "http_fetch", "search_notes"]);
  s.tool("both", USES_BOTH_LIBRARIES);
  const env = { NPM_CONFIG_REGISTRY: emptyRegistry.url, DENO_DIR: `${s.root}/deno` };
  const data = async (name, args) => {
    const result = await s.call(name, args, ["--policy", s.at("../all.json")], { env });
    assert.ok(result.success, result.error);
    return result.data;
  };
  for (const format of ["pdf", "docx"]) {
    assert.equal((await data("my_generate_document", { format, title: "Я", content: "`a`" })).path, `Я.${format}`);
  }
  assert.equal((await data("my_http_fetch", { url: mock.url })).content, "# Hello");
  assert.equal((await data("my_search_notes", { query: "pear" })).total, 1);
  assert.equal(await data("both"), true);
  assert.deepEqual(emptyRegistry.requests, []);
}

async function aidsAuthors(command) {
  await using s = scratch({}, { start: () => command });
  const env = { PATH: "/usr/bin:/bin", DENO_DIR: `${s.root}/deno` };
  await scaffoldsTestsAndLints(s, env);
  s.write(
    "tools/_typed.ts",
    `import { parseNote } from "toolcrib/notes";
    import { z } from "zod";
    import { renderDocument } from "toolcrib/documents";
    import { globFilter } from "toolcrib/files";
    import { searchNotes } from "toolcrib/search";
    import { excerpt } from "toolcrib/text";
    import { textOf } from "toolcrib/web";
    // @ts-expect-error: there is no such format
    renderDocument("odt", "", "");
    // @ts-expect-error: a glob is a string
    globFilter(1);
    // @ts-expect-error: a search needs a context
    searchNotes("a", "b", { offset: 0, limit: 1 });
    // @ts-expect-error: a line is a string
    excerpt(1);
    // @ts-expect-error: a string is no element
    textOf("a");
    // @ts-expect-error: a note is no number
    export const a: number = parseNote("");
    // @ts-expect-error: nor is a string
    export const b: number = z.string().parse("");`,
  );
  for (const file of globSync("*.ts", { cwd: `${CHECKOUT}/tools` })) {
    s.write(`tools/_${file}`, Deno.readFileSync(`${CHECKOUT}/tools/${file}`));
  }
  const checked = await check(s.at("tools"), ["--all", "--no-npm", "."], env);
  assert.equal(checked.code, 0, checked.stderr);
}

Deno.test("tools, their packages and a policy are baked in, and with no stub the launcher is sh", async () => {
  await using built = scratch({ "team.yaml": "preset: read_only" });
  built.tool("team", toolSource({}, "() => shout(pad(word))", `${MOCK_IMPORTS} import { word } from "./lib/word.ts";`));
  built.write("../tools/lib/word.ts", "export const word = 'baked';");
  built.write("../tools/.env", "KEY=1");
  built.tool(
    "pair",
    `export const classification = "READ";
    export const one = { description: "1", args: {}, execute: () => "1" }, two = { ...one, execute: () => "2" };`,
  );
  {
    await using mock = await registry(built);
    await using proxy = mockServer(() => new Response("", { status: 403 }));
    const env = { ...mock.env, HTTPS_PROXY: proxy.url, DENORT_BIN: "/nonexistent" };
    const args = ["compile", "--tools", built.tools, "--policy", built.at("team.yaml"), "--output", built.at("team")];
    assert.match((await task(args, env)).stderr, /this is the sh launcher/);
  }
  Deno.removeSync(built.tools, { recursive: true });
  await using s = scratch({}, { start: bare([built.at("team")], built.home) });
  assert.deepEqual(await s.call("team"), { success: true, data: "baked npm 1.0.0 jsr 1.0.0" });
  assert.deepEqual([(await s.call("pair_one")).data, (await s.call("pair_two")).data], ["1", "2"]);
  assert.equal((await s.call("write_file", { path: "a", content: "" })).code, "DENIED");
  assert.equal((await run("find", [built.home, "-name", ".env"])).stdout, "");
});

Deno.test("a broken tool or policy, or a mistaken option, builds nothing", async () => {
  await using s = scratch({ "bad.yaml": "preset: yoloo" });
  s.tool("broken", "export {};");
  for (
    const [option, message] of [
      [["--tools", s.tools], /broken\.ts/],
      [["--policy", s.at("bad.yaml")], /bad\.yaml:1/],
      [["--tools", s.at("bad.yaml")], /takes a folder/],
      [["--output", s.tools], /is a folder/],
      [["--output", s.at("bad.yaml/out")], /cannot be written/],
      [["--dir", s.tools], /takes no --dir/],
    ]
  ) {
    const { code, stderr } = await tryTask(["compile", "--launcher", "sh", "--output", s.at("out"), ...option]);
    assert.deepEqual([code, message.test(stderr), s.exists("out")], [2, true, false], stderr);
  }
});

Deno.test("the npm package runs from node_modules, with the Deno of its dependency", needs("node"), async (t) => {
  await using built = scratch();
  await task(["pack", "--output", built.at("toolcrib.tgz")]);
  // What `npm install` does, without the registry.
  built.write("node_modules/deno/install_api.cjs", `exports.runInstall = () => ${JSON.stringify(Deno.execPath())};`);
  await run("tar", ["xzf", "toolcrib.tgz"], { cwd: built.workspace });
  Deno.renameSync(built.at("package"), built.at("node_modules/toolcrib"));
  const { bin, dependencies } = JSON.parse(built.read("node_modules/toolcrib/package.json"));
  assert.deepEqual(dependencies, { deno: Deno.version.deno });
  const start = () => ["node", built.at(`node_modules/toolcrib/${bin.toolcrib}`)];
  await keepsWholeContract(t, FRONT_ENDS["MCP 2025"], { start });
  await t.step("runs copies of the tools that use large libraries, with no registry", () => runsCopies(start()));
  await t.step("sends telemetry", () => sendsTelemetry(start()));
});
