import assert from "node:assert/strict";
import { globSync } from "node:fs";
import { plainTool } from "../../support/running.ts";
import { runtimeIn } from "../../support/runtime.ts";
import { run, scratch } from "../../support/scratch.ts";
import { checkout, lockOf, user } from "../../support/sources.ts";

const FILES = {
  "../shared/Grüße.ts": `import { word } from "./lib/word.ts";\n${plainTool("() => word", {}, { name: "greet" })}\n`,
  "../shared/lib/word.ts": "export const word = `two\nlines`;\n",
  "../shared/notes.ts": "// It is no part of the tool.",
};
const COPY = ".toolcrib/sources/grusse";

Deno.test("a local file is copied into the project with its helpers, and survives a checkout with CRLF", async () => {
  await using s = scratch(FILES);
  const me = user(s);
  assert.match(await me.fails(3, "add", s.at("../shared/Grüße.ts")), /greet: READ[^]*no terminal to ask at/);
  await me.ok("add", s.at("../shared/Grüße.ts"), "--dry-run", "--yes");
  assert.deepEqual([...Deno.readDirSync(s.workspace)], []);
  await me.ok("add", s.at("../shared/Grüße.ts"), "--yes");
  assert.deepEqual(globSync("**/*.ts", { cwd: s.at(COPY) }).sort(), ["Grüße.ts", "lib/word.ts"]);

  const other = user(s, { name: "second", workspace: await checkout(s) });
  assert.match(s.read(`../checkout/${COPY}/lib/word.ts`), /\r\n/);
  await other.ok("trust");
  assert.equal(await other.call("greet"), "two\nlines");
  assert.match(await other.ok("update"), /grusse is up to date/);
});

Deno.test("add leaves a project's own tools folder alone, in a second checkout too", async () => {
  await using s = scratch({ ...FILES, "tools/build.js": "build();" });
  assert.match(await user(s).ok("add", s.at("../shared/Grüße.ts"), "--yes"), /left alone[^]*is now trusted/);
  const other = user(s, { name: "second", workspace: await checkout(s) });
  await other.ok("trust");
  for (const one of [user(s), other]) {
    assert.equal(await one.call("greet"), "two\nlines");
    await one.ok("call", "write_file", "path=tools/release.js", "content=release();", "--policy", "edit_mode");
  }
});

Deno.test("an edit of the copy is refused until it is reviewed, and nothing that the folder held is lost", async () => {
  await using s = scratch(FILES);
  const me = user(s);
  await me.ok("add", s.at("../shared/Grüße.ts"), "--yes");
  s.write(`${COPY}/lib/word.ts`, 'export const word = "edited";\n');
  assert.match(await me.call("greet"), /its lib\/word.ts is not the file.*"toolcrib update grusse"/);
  assert.match(await me.ok("update", "grusse", "--yes"), /\+export const word = "edited"/);
  assert.equal(await me.call("greet"), "edited");

  await me.ok("update", "grusse", "--from", s.at("../shared/Grüße.ts"), "--yes");
  assert.equal(await me.call("greet"), "two\nlines");
  assert.match(Deno.readTextFileSync(globSync(`${s.home}/state/removed/*/lib/word.ts`)[0]), /edited/);
  const [, kept] = /kept in (.*)\.\n/.exec(await me.ok("remove", "greet"));
  assert.match(Deno.readTextFileSync(`${kept}/lib/word.ts`), /two/);
  assert.deepEqual([...Deno.readDirSync(s.at(".toolcrib/sources"))], []);
});

Deno.test("if the lock file cannot be written, the copy is as it was", { ignore: Deno.uid() === 0 }, async () => {
  await using s = scratch(FILES);
  const me = user(s);
  await me.ok("add", s.at("../shared/Grüße.ts"), "--yes");
  s.write("../shared/lib/word.ts", 'export const word = "newer";\n');
  Deno.chmodSync(s.workspace, 0o555);
  assert.match(await me.fails(1, "update", "grusse", "--from", s.at("../shared/Grüße.ts"), "-y"), /Permission denied/);
  assert.deepEqual(globSync("*", { cwd: s.at(".toolcrib/sources") }), ["grusse"]);
  assert.equal(await me.call("greet"), "two\nlines");
});

Deno.test("no copy is written through a link that a checkout has brought", async () => {
  await using s = scratch({ ...FILES, "../elsewhere/sources/grusse/mine.txt": "mine" });
  Deno.symlinkSync(s.at("../elsewhere"), s.at(".toolcrib"));
  assert.match(await user(s).fails(2, "add", s.at("../shared/Grüße.ts"), "--yes"), /is a link/);
  assert.deepEqual([globSync("*", { cwd: s.at(COPY) }), s.exists("toolcrib.lock")], [["mine.txt"], false]);
});

Deno.test("add trusts no folder that has more to run, and --user needs no trust", async () => {
  await using s = scratch({ ...FILES, "toolcrib.yaml": "version: 1\npreset: yolo\n" });
  const me = user(s);
  assert.match(await me.ok("add", s.at("../shared/Grüße.ts"), "--yes"), /It counts once you run "toolcrib trust"/);
  assert.match(await me.call("greet"), /no tool named/);
  await me.ok("add", s.at("../shared/Grüße.ts"), "--user", "--name", "mine", "--yes");
  assert.equal(await me.call("greet"), "two\nlines");
  assert.deepEqual(Object.keys(lockOf(s).sources), ["grusse"]);

  const completed = (...words) =>
    run(s.program, [...s.cliArgs().slice(0, -4), "__complete", "words", ...words, ""], {
      cwd: s.workspace,
      env: s.env,
    });
  assert.equal((await completed("update")).stdout, "words\ngrusse\n");
  assert.equal((await completed("update", "--user")).stdout, "words\nmine\n");
});

Deno.test("no tool can change or create a lock file, and a broken one costs only what it pins", async () => {
  await using s = scratch({ ...FILES, "tools/mine.ts": plainTool("() => 'mine'") });
  const me = user(s);
  await me.ok("trust");
  await using crib = await runtimeIn(s, { policy: "yolo" });
  const attempt = async () => {
    assert.equal((await crib.call("write_file", { path: "toolcrib.lock", content: "{}" })).code, "NOT_PERMITTED");
    await crib.call("run_shell", { command: "echo {} > toolcrib.lock; echo {} > other.lock" });
  };
  await attempt();
  assert.ok(!s.exists("toolcrib.lock"));
  await me.ok("add", s.at("../shared/Grüße.ts"), "--yes");
  const sound = s.read("toolcrib.lock");
  await attempt();
  assert.equal(s.read("toolcrib.lock"), sound);
  await crib.ok("write_file", { path: "other.lock", content: "[]" });
  assert.equal(await crib.ok("greet"), "two\nlines");

  s.write("toolcrib.lock", `<<<<<<< HEAD\n${sound}`);
  assert.match((await crib.call("greet")).error, /toolcrib.lock cannot be used. Line 1 is a merge conflict marker/);
  assert.equal(await crib.ok("mine"), "mine");
  assert.match(await me.fails(2, "add", s.at("../shared"), "--yes"), /merge conflict marker/);
  assert.equal(s.read("toolcrib.lock"), `<<<<<<< HEAD\n${sound}`);
});
