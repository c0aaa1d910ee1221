import assert from "node:assert/strict";
import { fileURLToPath } from "node:url";
import project from "../../../../deno.json" with { type: "json" };
import { scratch } from "../../../support/scratch.ts";

const checkout = fileURLToPath(new URL("../../../../", import.meta.url));

async function deno(args, options) {
  const { code, stdout, stderr } = await new Deno.Command(Deno.execPath(), { args, ...options }).output();
  return { code, stdout: new TextDecoder().decode(stdout), stderr: new TextDecoder().decode(stderr) };
}

Deno.test("help and the version go to stdout, and the manual names every command and option", async () => {
  await using s = scratch({});
  assert.equal((await s.cli(["--version"])).stdout, `toolcrib ${project.version}\n`);
  const pages = Array.from(Deno.readDirSync(`${checkout}docs`)).filter(({ isFile }) => isFile);
  const manual = pages.map(({ name }) => Deno.readTextFileSync(`${checkout}docs/${name}`)).join("");
  const { stdout } = await s.cli(["--help"]);
  const commands = Array.from(stdout.matchAll(/^ {2}(\w+) /gm), ([, name]) => name);
  assert.ok(commands.includes("call"));
  await Promise.all(commands.map(async (name) => {
    const help = await s.cli([name, "--help"]);
    assert.ok(help.stdout.includes(`Usage: toolcrib ${name}`));
    for (const word of [`toolcrib ${name}`, ...help.stdout.match(/--[\w-]+/g)]) assert.ok(manual.includes(word), word);
  }));
});

Deno.test("bad usage exits with 2 and says what would work", async () => {
  await using s = scratch({});
  await Promise.all([
    [["lsit"], /Unknown command "lsit". Did you mean "list"/],
    [["read_file"], /toolcrib call read_file/],
    [["list", "--jsno"], /Did you mean "--json"/],
    [["list", "-json"], /Did you mean "--json"/],
    [["list", "--policy", "--json"], /--policy needs a value/],
    [["list", "--policy=yolo", "--policy=read_only"], /given twice/],
    [["list", "extra"], /Unexpected argument "extra"/],
    [["describe"], /Usage: toolcrib describe TOOL/],
    [["describe", "read_fiel"], /read_file/],
  ].map(async ([args, message]) => {
    const { code, stdout, stderr } = await s.cli(args);
    assert.deepEqual([code, stdout], [2, ""]);
    assert.match(stderr, message);
  }));
});

Deno.test("options count before the command too, and a denied tool is described but not listed", async () => {
  await using s = scratch({});
  const listed = JSON.parse((await s.cli(["--policy", "read_only", "--json", "list"])).stdout);
  assert.ok(listed.some(({ name }) => name === "read_file"));
  assert.ok(listed.every(({ classification, permission }) => classification === "READ" && permission === "APPROVE"));
  const { stdout } = await s.cli(["describe", "write_file", "--policy", "read_only"]);
  assert.match(stdout, /Arguments\n +path +string[^]*DENY: .*read_only[^]*--allow-read/);
});

Deno.test("the workspace is the user's folder under `deno task`, and a stale INIT_CWD does not move it", async () => {
  await using s = scratch({ "a.txt": "one", "inner/a.txt": "one two" });
  const { INIT_CWD: _, ...inherited } = Deno.env.toObject();
  const call = ["call", "word_count", "path=a.txt"];
  const config = ["--config", `${checkout}deno.json`];
  const options = { cwd: s.workspace, clearEnv: true, env: { ...inherited, ...s.env } };
  const stale = { ...options, env: { ...options.env, INIT_CWD: `${s.workspace}/inner` } };
  const [task, relative, direct] = await Promise.all([
    deno(["task", ...config, "start", ...call], options),
    deno(["task", ...config, "start", ...call, "--workspace", "inner"], options),
    deno(["run", "-A", `${checkout}cli.ts`, ...call], stale),
  ]);
  assert.match(task.stdout, /words: 1/);
  assert.match(relative.stdout, /words: 2/);
  assert.match(direct.stdout, /words: 1/);
});

Deno.test("several workspaces are told apart by name", async () => {
  await using s = scratch({ "a/x.txt": "one", "b/x.txt": "one two" });
  const call = ["call", "word_count", "path=x.txt", "workspace=second", "--workspace", "a", "--workspace", "second=b"];
  const { stdout } = await deno(["run", "-A", `${checkout}cli.ts`, ...call], { cwd: s.workspace, env: s.env });
  assert.match(stdout, /words: 2/);
});

Deno.test("a closed pipe ends the output quietly", async () => {
  await using s = scratch({});
  const options = { args: s.cliArgs("list"), env: s.env, stdout: "piped", stderr: "piped" };
  const child = new Deno.Command(Deno.execPath(), options).spawn();
  await child.stdout.cancel();
  assert.deepEqual([await new Response(child.stderr).text(), (await child.status).code], ["", 0]);
});

Deno.test("an unknown shell is refused", async () => {
  await using s = scratch({});
  const { code, stderr } = await s.cli(["completions", "csh"]);
  assert.equal(code, 2);
  assert.match(stderr, /bash, zsh and fish/);
});
