import assert from "node:assert/strict";
import project from "../../../deno.json" with { type: "json" };
import { keepsContract } from "../../support/contract.ts";
import { needs } from "../../support/programs.ts";
import { running, WAITING_TOOL } from "../../support/running.ts";
import { eventually, processesWith, toolSource } from "../../support/runtime.ts";
import { CHECKOUT, run, scratch } from "../../support/scratch.ts";
import { cachedPackages, npmRegistry } from "../../support/server_packages.ts";

const script = (name) => Deno.readTextFileSync(new URL(name, import.meta.url));
const IMAGE = { type: "image", data: "AAAA", mimeType: "image/png" };

/** Installs the packed tarball and the AI SDK with npm. The `deno` package is a stand-in that names this Deno. */
async function install(s) {
  const packing = ["task", "--quiet", "pack", "--output", `${s.root}/toolcrib.tgz`];
  const packed = await run(Deno.execPath(), packing, { cwd: CHECKOUT, env: s.env });
  assert.equal(packed.code, 0, packed.stderr);
  s.write("../deno/package.json", JSON.stringify({ name: "deno", version: Deno.version.deno }));
  s.write("../deno/install_api.cjs", `exports.runInstall = () => ${JSON.stringify(Deno.execPath())};`);
  await using registry = npmRegistry(await cachedPackages());
  const packages = ["../toolcrib.tgz", "../deno", `ai-6@${project.imports["ai-6"]}`];
  const flags = ["--ignore-scripts", "--no-audit", "--no-update-notifier", "--prefix=.", `--registry=${registry.url}`];
  const { code, stderr } = await run("npm", ["install", ...flags, `--cache=${s.root}/npm`, ...packages], {
    cwd: s.workspace,
  });
  assert.equal(code, 0, stderr);
}

async function drivesAgent(s, start) {
  s.tool("picture", toolSource({}, `(data) => ({ success: true, data, content: [${JSON.stringify(IMAGE)}] })`));
  const { code, stdout, stderr } = await start("agent.mjs");
  assert.equal(code, 0, stderr);
  const { text, asked, outputs: [written, declined, counted, picture], schemas } = JSON.parse(stdout);
  assert.deepEqual([text, asked], ["Done.", ["yes.txt", "no.txt"]]);
  assert.deepEqual([written.type, s.read("yes.txt")], ["text", "one two"]);
  assert.deepEqual([declined.type, declined.value.split(":")[0], s.exists("no.txt")], [
    "error-text",
    "DECLINED",
    false,
  ]);
  assert.deepEqual(counted, { type: "text", value: '{"words":2}' });
  assert.deepEqual(picture.value, [
    { type: "text", text: '{"any":"name"}' },
    { type: "image-data", data: "AAAA", mediaType: "image/png" },
  ]);
  assert.deepEqual(schemas.write_file.required, ["path", "content"]);
  assert.deepEqual(schemas.picture.additionalProperties, {});
}

async function behavesAsDocumented(s, start) {
  s.write("echo.ts", toolSource({}, "(args) => args"));
  s.tool(
    "chatty",
    toolSource({}, '(_, ctx) => (ctx.progress(1, 2), ctx.log("asking"), ctx.ask("Which?", ["a", "b"]))'),
  );
  const { code, stderr } = await start("behaviour.mjs");
  assert.equal(code, 0, stderr);
}

function nodeFrontEnd(installed, s, policy) {
  const options = JSON.stringify({ workspace: s.workspace, tools: s.tools, home: s.home, policy });
  const node = running("node", [installed.write("front_end.mjs", script("front_end.mjs")), options], { env: s.env });
  let lastId = 0;
  async function call(name, args, answer) {
    const id = ++lastId;
    await node.send(`${JSON.stringify({ id, name, args, answer })}\n`);
    const [, result] = await eventually(() => new RegExp(`result ${id}: (.*)\n`).exec(node.output()));
    return JSON.parse(result);
  }
  return { ...node, call };
}

Deno.test("under Deno, the library drives an AI SDK agent and behaves as under Node", async () => {
  await using s = scratch();
  const start = (name) => {
    const file = s.write(name, script(name).replace('from "toolcrib"', `from "${CHECKOUT}/mod.ts"`));
    const args = ["run", "-A", "--cached-only", `--config=${CHECKOUT}/deno.json`, file];
    return run(Deno.execPath(), args, { cwd: s.workspace, env: s.env });
  };
  await drivesAgent(s, start);
  await behavesAsDocumented(s, start);
});

Deno.test("the npm package is a library for Node", needs("node", "npm"), async (t) => {
  await using s = scratch();
  await install(s);
  const start = (name) => run("node", [s.write(name, script(name))], { cwd: s.workspace, env: s.env });
  const leavesNoProcess = () => eventually(() => processesWith(s.root).length === 0);

  await t.step("an AI SDK agent is asked through confirm, and exits leaving no process", async () => {
    await drivesAgent(s, start);
    await leavesNoProcess();
  });
  await t.step("every option, method and callback works as under Deno", () => behavesAsDocumented(s, start));
  await t.step("it keeps the contract", (t) => keepsContract(t, (...given) => nodeFrontEnd(s, ...given)));

  s.tool("wait", WAITING_TOOL);
  await t.step("killing Node during a call ends the host and the tool", async () => {
    await using node = nodeFrontEnd(s, s);
    await node.send('{"id":0,"name":"wait"}\n');
    await node.sees("waiting");
    assert.ok(processesWith(`${s.workspace}/node_modules/toolcrib/payload/host`).length > 0);
    node.kill("SIGKILL");
    await leavesNoProcess();
  });
  await t.step("if the host is killed, calls fail and say why", async () => {
    await using node = nodeFrontEnd(s, s);
    const waiting = node.call("wait");
    await node.sees("waiting");
    const { stdout } = await run("ps", ["-A", "-ww", "-o", "pid=,args="]);
    const host = stdout.split("\n").find((line) => line.includes(s.root) && line.endsWith("host/node_host.js"));
    Deno.kill(parseInt(host), "SIGKILL");
    for (const { code, error } of [await waiting, await node.call("get_time")]) {
      assert.deepEqual([code, /not running \(SIGKILL\)/.test(error)], ["FAILED", true], error);
    }
  });
  await leavesNoProcess();
});
