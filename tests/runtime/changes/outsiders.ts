// Real programs that write to a workspace while toolcrib commits. The quick tests and the soak share them.
import assert from "node:assert/strict";
import { runtimeIn, toolSource } from "../../support/runtime.ts";
import { CHECKOUT, run, scratch } from "../../support/scratch.ts";

/** Gives each note the first line that it is told, and keeps the others. */
const STAMP = toolSource(
  { classification: "WRITE", preview: true },
  `async ({ count, line }, { files }) => {
    for (let n = 0; n < count; n++) {
      await files.write(n + ".md", (await files.readText(n + ".md")).replace(/^.*/, line));
    }
  }`,
);

/** For each round that it is told of, waits until the first note has changed, and then saves some later ones. */
const EDITOR = `
  const count = Number(Deno.args[0]), buffer = new Uint8Array(64);
  const ways = [
    (path, line) => Deno.writeTextFileSync(path, line, { append: true }),
    (path, line) => Deno.writeTextFileSync(path, Deno.readTextFileSync(path) + line),
    (path, line) => {
      Deno.writeTextFileSync(path + "~", Deno.readTextFileSync(path) + line);
      Deno.renameSync(path + "~", path);
    },
  ];
  for (let size; (size = Deno.stdin.readSync(buffer));) {
    const round = Number(new TextDecoder().decode(buffer.subarray(0, size)));
    const hasBegun = () => Deno.readTextFileSync("0.md").startsWith("round " + round + "\\n");
    for (const deadline = Date.now() + 20_000; !hasBegun() && Date.now() < deadline;);
    const saves = [];
    for (let k = 0; k < 5; k++) {
      const path = 1 + (round * 37 + k * Math.floor(count / 5)) % (count - 1) + ".md";
      const line = "save " + round + "." + k + "\\n";
      ways[round % 3](path, line);
      saves.push([path, line]);
    }
    console.log(JSON.stringify(saves));
  }`;

/** Checks after each commit that every save is in its own file. Gives the count of each outcome. */
export async function saveDuringCommits({ commits, files }) {
  await using s = scratch(Object.fromEntries(Array.from({ length: files }, (_, n) => [`${n}.md`, "start\n"])));
  s.tool("stamp", STAMP);
  await using crib = await runtimeIn(s, { policy: "yolo" });
  const editor = new Deno.Command(Deno.execPath(), {
    args: ["run", "-A", "--no-config", s.write("../editor.js", EDITOR), String(files)],
    cwd: s.workspace,
    stdin: "piped",
    stdout: "piped",
  }).spawn();
  const [input, output] = [editor.stdin.getWriter(), editor.stdout.pipeThrough(new TextDecoderStream()).getReader()];
  const saved = Array.from({ length: files }, () => []);
  const outcomes = { committed: 0, conflicts: 0, keptBeside: 0 };
  try {
    for (let round = 0; round < commits; round++) {
      await input.write(new TextEncoder().encode(String(round)));
      const result = await crib.call("stamp", { count: files, line: `round ${round}` });
      const saves = JSON.parse((await output.read()).value);
      for (const [path, line] of saves) saved[parseInt(path)].push(line);
      assert.ok(result.success || result.code === "CONFLICT", JSON.stringify(result));
      outcomes[result.success ? "committed" : "conflicts"]++;
      for (const [n, lines] of saved.entries()) {
        const [first, ...rest] = s.read(`${n}.md`).split(/(?<=\n)/);
        assert.deepEqual(rest, lines, `the saves to ${n}.md, after round ${round}`);
        // An editor that rewrites a whole file puts back what it read, which may be from before the commit or after.
        const wasRewritten = round % 3 > 0 && saves.some(([path]) => path === `${n}.md`);
        if (!wasRewritten) assert.equal(first === `round ${round}\n`, result.success, `${n}.md in round ${round}`);
      }
    }
  } finally {
    editor.kill();
    await Promise.all([input.abort(), output.cancel(), editor.status]);
  }
  outcomes.keptBeside = [...Deno.readDirSync(s.workspace)].length - files;
  return outcomes;
}

const HOST = `
  import { createRuntime } from ${JSON.stringify(`file://${CHECKOUT}/mod.ts`)};
  const { workspace, home, path, name, edits, ready } = JSON.parse(Deno.args[0]);
  await using crib = await createRuntime({ workspace, home, policy: "yolo" });
  Deno.mkdirSync(ready + "/" + name, { recursive: true });
  while ([...Deno.readDirSync(ready)].length < 2) await new Promise((resolve) => setTimeout(resolve, 5));
  let conflicts = 0;
  for (let n = 0; n < edits;) {
    const result = await crib.call("edit_file", { path, edits: [{ old: name + n + " open", new: name + n + " done" }] });
    if (result.success) n++;
    else if (result.code === "CONFLICT") conflicts++;
    else throw new Error(JSON.stringify(result));
  }
  console.log(conflicts);`;

/** Two hosts with their own state folders each edit their lines of one file, and repeat a call that is a conflict. */
export async function editFromTwoHosts({ edits, nested }) {
  const text = Array.from({ length: edits }, (_, n) => `a${n} open\nb${n} open\n`).join("");
  await using s = scratch({ "inner/one.txt": text });
  const script = s.write("../host.js", HOST);
  const hosts = [
    { name: "a", workspace: s.at("inner"), path: "one.txt" },
    nested
      ? { name: "b", workspace: s.workspace, path: "inner/one.txt" }
      : { name: "b", workspace: s.at("inner"), path: "one.txt" },
  ];
  const ended = await Promise.all(hosts.map((host) => {
    const options = JSON.stringify({ ...host, edits, home: `${s.home}/${host.name}`, ready: `${s.root}/ready` });
    return run(Deno.execPath(), ["run", "-A", "--config", `${CHECKOUT}/deno.json`, script, options], { env: s.env });
  }));
  for (const { code, stderr } of ended) assert.equal(code, 0, stderr);
  assert.equal(s.read("inner/one.txt"), text.replaceAll("open", "done"));
  assert.deepEqual(Array.from(Deno.readDirSync(s.at("inner")), ({ name }) => name), ["one.txt"]);
  return { conflicts: ended.reduce((sum, { stdout }) => sum + Number(stdout), 0) };
}
