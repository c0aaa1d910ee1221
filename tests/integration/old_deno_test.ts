import assert from "node:assert/strict";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { denoVersionFault, OLDEST_DENO } from "../../runtime/core/deno_version.ts";
import { denoAt, DENOS, needsDeno } from "../support/denos.ts";
import { toolSource } from "../support/runtime.ts";
import { CHECKOUT, run, scratch } from "../support/scratch.ts";

const CLI = join(CHECKOUT, "cli.ts");
const OFFLINE = { DENO_NO_UPDATE_CHECK: "1", NO_COLOR: "1", TOOLCRIB_BUNDLE: "0" };

Deno.test("versions are compared by their numbers", () => {
  for (const version of ["1.46.3", "2.8.12", "2.9.1", "2.9.1+1a2b3c4"]) assert.ok(denoVersionFault(version), version);
  for (const version of [OLDEST_DENO, "2.9.10", "2.10.0", "3.0.0-rc.1", "10.0.0"]) {
    assert.equal(denoVersionFault(version), undefined);
  }
});

Deno.test("a Deno that is too old gets one sentence, from each way in", needsDeno(DENOS.tooOld), async () => {
  await using s = scratch({ "app.ts": `import "${pathToFileURL(join(CHECKOUT, "mod.ts"))}"; console.log("ran");` });
  const start = (...args) =>
    run(denoAt(DENOS.tooOld), ["run", "-A", "--cached-only", "--frozen", ...args], { env: OFFLINE });
  const sentence = denoVersionFault(DENOS.tooOld[1]);
  for (const args of [[CLI, "list"], [join(CHECKOUT, "runtime/packaging/main.ts"), "install", "--dir", s.root]]) {
    assert.deepEqual(await start(...args), { code: 2, stdout: "", stderr: `${sentence}\n` });
  }
  const { stdout, stderr } = await start(`--config=${join(CHECKOUT, "deno.json")}`, s.at("app.ts"));
  assert.deepEqual([stdout, stderr.includes(sentence)], ["", true], stderr);
});

Deno.test(
  "the oldest Deno runs a command, undoes it, and keeps a tool off a socket",
  needsDeno(DENOS.oldest),
  async () => {
    await using s = scratch({ "a.txt": "one" }, { start: () => [denoAt(DENOS.oldest), "run", "-A", "--frozen", CLI] });
    const call = (name, args) => s.call(name, args, ["--policy", "yolo"], { env: OFFLINE });
    assert.deepEqual([(await call("run_shell", { command: "rm a.txt" })).success, s.exists("a.txt")], [true, false]);
    assert.deepEqual([(await call("undo_change", {})).success, s.read("a.txt")], [true, "one"]);

    using _listener = Deno.listen({ transport: "unix", path: s.at("socket") });
    const connect =
      '() => new Promise((done, fail) => net.connect("socket", () => done("connected")).on("error", fail))';
    s.tool("connect", toolSource({ classification: "WRITE" }, connect, 'import net from "node:net";'));
    assert.match((await call("connect", {})).error, /refused net access/);
    (await Deno.connect({ transport: "unix", path: s.at("socket") })).close();
  },
);
