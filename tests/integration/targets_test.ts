import assert from "node:assert/strict";
import { globSync } from "node:fs";
import { PINNED_DENO, targetOfProgram, TARGETS } from "../../runtime/packaging/target.ts";
import { DENOS, needsDeno } from "../support/denos.ts";
import { needs } from "../support/programs.ts";
import { registry } from "../support/registry.ts";
import { toolSource } from "../support/runtime.ts";
import { CHECKOUT, run, scratch } from "../support/scratch.ts";

const compile = (args, env) => run(Deno.execPath(), ["task", "--quiet", "compile", ...args], { cwd: CHECKOUT, env });

const ZIP = { ignore: needs("unzip").ignore || needsDeno(DENOS.windows).ignore };

Deno.test("Windows gets a zip file with nothing of this platform, which runs where it is unpacked", ZIP, async () => {
  await using built = scratch();
  await using mock = await registry(built);
  const platforms = { here: { os: ["!win32"] }, windows: { os: ["win32"], cpu: ["x64"] }, arm: { cpu: ["arm"] } };
  for (const [name, fields] of Object.entries(platforms)) {
    await mock.publishPackage(`@mock/addon-${name}`, "1.0.0", { "addon.node": name }, fields);
  }
  const optionalDependencies = Object.fromEntries(Object.keys(platforms).map((name) => [`@mock/addon-${name}`, "1"]));
  await mock.publishPackage("@mock/addon", "1.0.0", { "index.js": "" }, { optionalDependencies });
  built.tool("addon", toolSource({}, "() => 1", 'import "npm:@mock/addon@1";'));
  built.tool(
    "system",
    'export default { description: `On ${Deno.build.os}.`, classification: "READ", inputSchema: { type: "object" }, execute: () => 1 };',
  );

  // This stub is for the wrong platform, so the compiler either fails or makes a program that must not be used.
  const env = { ...mock.env, TOOLCRIB_HOME: built.home, DENORT_BIN: Deno.execPath() };
  const args = ["--target", "windows-x64", "--tools", built.tools, "--output", built.at("crib.exe")];
  const { code, stderr } = await compile(args, env);
  assert.deepEqual([code, /this is a zip file/.test(stderr), built.exists("crib.exe")], [0, true, false], stderr);
  assert.equal((await run("unzip", ["-q", "crib.zip", "-d", "my apps"], { cwd: built.workspace })).code, 0);

  const root = built.at("my apps/toolcrib");
  const matching = (pattern) => globSync(pattern, { cwd: root });
  assert.deepEqual(matching("deno*").map((file) => targetOfProgram(Deno.readFileSync(`${root}/${file}`))), [
    "windows-x64",
  ]);
  assert.deepEqual(matching("**/*.node").map((file) => Deno.readTextFileSync(`${root}/${file}`)), ["windows"]);
  const payload = Deno.readTextFileSync(`${root}/payload.json`);
  assert.deepEqual(
    JSON.parse(payload).tools["baked/tools-0/addon.ts"].packages.paths.map((path) => path.split("/").at(-2)),
    [
      "addon",
      "addon-windows",
    ],
  );
  assert.ok(!payload.includes(`On ${Deno.build.os}.`));
  assert.match(Deno.readTextFileSync(`${root}/bin/toolcrib.cmd`), /^(.*\r\n)+$/);

  // This platform's Deno stands in for the one that cannot run here.
  Deno.removeSync(`${root}/deno.exe`);
  Deno.symlinkSync(Deno.execPath(), `${root}/deno.exe`);
  await using s = scratch({ "a.txt": "one two" }, { start: () => ["sh", `${root}/bin/toolcrib`] });
  assert.deepEqual((await s.call("word_count", { path: "a.txt" })).data, { words: 2 });
  assert.equal((await s.call("system")).data, 1);
  const printed = JSON.parse((await s.cli(["mcp", "--print-config", "cursor"])).stdout).mcpServers.toolcrib;
  assert.deepEqual([printed.command, printed.args.includes(`${root}/host/cli.js`)], [Deno.execPath(), true]);
});

Deno.test("a Deno that is not the pinned one builds nothing", async () => {
  await using s = scratch();
  await using mock = await registry(s);
  await mock.publishPackage("@deno/darwin-arm64", PINNED_DENO, { deno: "something else" });
  s.write("../.npmrc", `@deno:registry=${mock.url}/\n`);
  const { code, stderr } = await compile(
    ["--target", "macos-arm64", "--launcher", "sh", "--output", s.at("out")],
    mock.env,
  );
  assert.deepEqual([code, /is not the pinned Deno/.test(stderr), s.exists("out")], [2, true, false], stderr);
});

Deno.test("a mistaken target, or a launcher that it cannot have, is refused", async () => {
  for (
    const [args, message] of [
      [["--target", "darwin-arm64"], TARGETS.map(({ name }) => name).join(", ")],
      [["--target", "windows-x64", "--launcher", "sh"], "native or zip"],
      [["--target", "macos-x64", "--launcher", "zip"], "native or sh"],
    ]
  ) {
    await using s = scratch();
    const { code, stderr } = await compile([...args, "--output", s.at("out")]);
    assert.deepEqual([code, stderr.includes(message)], [2, true], stderr);
  }
});
