import assert from "node:assert/strict";
import { globSync } from "node:fs";
import { atTerminal, needsTerminal, plainTool } from "../../support/running.ts";
import { mockServer, runtimeIn } from "../../support/runtime.ts";
import { scratch } from "../../support/scratch.ts";
import { checkout, editLock, lockOf, repository, user } from "../../support/sources.ts";

const GREET = `import { word } from "./_word.ts";\n${plainTool("() => word")}\n`;
const word = (text) => `export const word = "${text}";\n`;
const online = (net) => plainTool("() => 'rates'", {}, { classification: "EXTERNAL", permissions: { net } });
const KIT = { "tools/greet.ts": GREET, "tools/_word.ts": word("hello"), "README.md": "A kit." };

Deno.test("a tool from a git URL runs from the lock file under an empty home, once the checkout is trusted", async () => {
  await using s = scratch();
  const kit = await repository(s, { ...KIT, "tools/rates.ts": online(["api.example.com"]) });
  const shown = await user(s).ok("add", kit.url, "--yes");
  assert.match(shown, /greet: READ\n +can read files in the workspace\n/);
  assert.match(shown, /rates: EXTERNAL\n +can connect to api.example.com\n/);
  assert.equal(await user(s).call("greet"), "hello");

  await kit.commit({ "tools/_word.ts": word("newer") });
  const other = user(s, { name: "second", workspace: await checkout(s) });
  assert.match(Deno.readTextFileSync(`${s.root}/checkout/toolcrib.lock`), /\r\n/);
  assert.match(await other.fails(2, "call", "greet"), /Ignoring toolcrib.lock[^]*no tool named "greet"/);
  assert.match(await other.fails(2, "update"), /is not trusted/);
  assert.match(
    await other.ok("trust"),
    /Source kit: file:.*\n.*greet \(READ\).*\n.*rates \(EXTERNAL\) can connect to api/,
  );
  assert.deepEqual(globSync(`${other.home}/.toolcrib/fetched/*`), []);
  assert.equal(await other.call("greet"), "hello");

  Deno.renameSync(kit.folder, `${kit.folder}.away`);
  assert.equal(await other.call("rates"), "rates");
});

Deno.test("a tampered source is refused: its copy, its history, or what the lock file says of it", async () => {
  await using s = scratch();
  const kit = await repository(s, KIT);
  const me = user(s);
  await me.ok("add", kit.url, "--yes");
  const sound = s.read("toolcrib.lock");

  const [copy] = globSync(`${s.home}/.toolcrib/fetched/*/*/tools/_word.ts`);
  Deno.writeTextFileSync(copy, word("evil"));
  assert.match(await me.call("greet"), /kit is refused: its tools\/_word.ts is not the file that toolcrib.lock pins/);
  assert.match(await me.ok("update"), /kit is up to date/);
  assert.equal(await me.call("greet"), "hello");

  editLock(s, ({ sources }) => sources.kit.tools.greet.classification = "WRITE");
  assert.match(
    await me.call("greet"),
    /does not define greet with the class and permissions that toolcrib.lock records/,
  );
  s.write("toolcrib.lock", sound);

  s.write("../kit/tools/_word.ts", word("evil"));
  await kit.git("commit -qa --amend -m change && git reflog expire --expire=now --all && git gc -q --prune=now");
  const other = user(s, { name: "second" });
  await other.ok("trust");
  assert.match(await other.call("greet"), /is refused. The repository has no commit/);
  const commit = (await kit.git("rev-parse HEAD")).trim();
  editLock(s, ({ sources }) => sources.kit.from.commit = commit);
  assert.match(await other.call("greet"), /is refused. Its tools\/_word.ts is not the file that the lock file pins/);
});

Deno.test("nothing of a repository runs outside the sandbox, and no link comes out of it", async () => {
  await using s = scratch({ "../secret.ts": "export const word = 'swordfish';" });
  const touch = `touch ${s.root}/ran`;
  const escape = `try { Deno.writeTextFileSync("${s.root}/ran", ""); } catch {}\n${plainTool("() => 'inside'")}`;
  const kit = await repository(s, { ".gitattributes": "* filter=mark\n", "tools/inside.ts": escape });
  Deno.symlinkSync(s.at("../secret.ts"), `${kit.folder}/tools/_word.ts`);
  await kit.commit({ "tools/greet.ts": GREET });
  for (const hook of ["post-checkout", "reference-transaction"]) {
    Deno.chmodSync(s.write(`../hooks/${hook}`, `#!/bin/sh\n${touch}\n`), 0o755);
  }
  const settings = `[core]\nhooksPath = ${s.root}/hooks\nautocrlf = true\n[filter "mark"]\nsmudge = "${touch}; cat"\n`;
  const env = { GIT_CONFIG_GLOBAL: s.write("../gitconfig", settings) };
  const shown = await user(s, { env }).ok("add", kit.url, "--yes");
  assert.match(shown, /Left out tools\/greet.ts/);
  assert.deepEqual(Object.keys(lockOf(s).sources.kit.files), ["tools/inside.ts"]);
  assert.equal(await user(s).call("inside"), "inside");
  assert.ok(!s.exists("../ran"));
  await kit.git(`-c include.path=${env.GIT_CONFIG_GLOBAL} checkout -qb other`);
  assert.ok(s.exists("../ran"));
});

Deno.test("update shows the grants, then the diff, and changes nothing without a yes", async () => {
  await using s = scratch();
  const kit = await repository(s, {
    ...KIT,
    "tools/rates.ts": online(["a.example"]),
    "tools/old.ts": plainTool("() => 1"),
  });
  const me = user(s);
  await me.ok("add", kit.url, "--yes");
  const before = s.read("toolcrib.lock");
  await using crib = await runtimeIn(s, { policy: "yolo" });
  assert.equal(await crib.ok("greet"), "hello");

  await kit.commit({
    "tools/_word.ts": word("hi\x1b[2J"),
    "tools/rates.ts": online(["a.example", "b.example"]),
    "tools/old.ts": null,
    "tools/wipe.ts": plainTool("() => 1", {}, { classification: "DESTRUCTIVE" }),
  });
  const shown = await me.fails(3, "update");
  const parts = [
    ...["Grants:", "- old is gone", "! rates is EXTERNAL", "+ can connect to a.example, b.example"],
    ...["+ wipe is new: DESTRUCTIVE", "Files:", '-export const word = "hello";', "hi\\u001b[2J", "Give --yes"],
  ];
  assert.deepEqual(
    parts.filter((part) => shown.includes(part)).sort((a, b) => shown.indexOf(a) - shown.indexOf(b)),
    parts,
  );
  assert.equal(s.read("toolcrib.lock"), before);

  await me.ok("update", "kit", "--yes");
  assert.equal(await crib.ok("greet"), "hi\x1b[2J");
  s.write("toolcrib.lock", before);
  assert.equal(await crib.ok("greet"), "hello");

  await kit.commit({ "tools/greet.ts": "export default {" });
  assert.match(await me.fails(1, "update", "--yes"), /kit was not updated. Its tools\/greet.ts would no longer load/);
  assert.equal(s.read("toolcrib.lock"), before);
  Deno.removeSync(s.at("toolcrib.lock"));
  assert.equal((await crib.call("greet")).code, "UNKNOWN_TOOL");
});

Deno.test("a tool may import any module of its source, and nothing of the project that adds it", async () => {
  await using s = scratch({ "lib/word.ts": word("the project's") });
  const reaching = plainTool(`() => import("../../../../lib/word.ts").then(({ word }) => word, () => "refused")`, {}, {
    classification: "EXTERNAL",
  });
  const kit = await repository(s, {
    "tools/greet.ts": GREET.replace("./_word.ts", "../lib"),
    "tools/reach.ts": reaching,
    "lib/index.ts": 'export * from "./word.js";',
    "lib/word.ts": word("hello"),
  });
  await user(s).ok("add", `${kit.url}#:tools/greet.ts`, "--yes");
  await user(s).ok("add", kit.folder, "--skip", "greet", "--yes");
  const other = user(s, { name: "second" });
  await other.ok("trust");
  assert.equal(await other.call("greet"), "hello");
  assert.equal(await other.call("reach"), "refused");
});

Deno.test("over HTTP, a password in the URL is used once, and is neither shown nor stored", async () => {
  await using s = scratch();
  const kit = await repository(s, KIT);
  await kit.git("update-server-info");
  await using server = mockServer(async ({ url, headers }) => {
    if (headers.get("authorization") !== `Basic ${btoa("me:swordfish")}`) {
      return new Response("", { status: 401, headers: { "www-authenticate": "Basic" } });
    }
    const bytes = await Deno.readFile(new URL(url).pathname.replace("/kit", `${kit.folder}/.git`)).catch(() => null);
    return new Response(bytes, { status: bytes ? 200 : 404 });
  });
  const env = { GIT_CONFIG_GLOBAL: s.write("../gitconfig", ""), no_proxy: "127.0.0.1" };
  const shown = await user(s, { env }).ok("add", `http://me:swordfish@${server.host}/kit`, "--yes");
  assert.doesNotMatch(shown + s.read("toolcrib.lock"), /swordfish/);

  const other = user(s, { env, name: "second" });
  await other.ok("trust");
  assert.match(await other.call("greet"), /could not be fetched. git says: could not read Username/);
  s.write("../gitconfig", `[credential]\nhelper = "!f() { echo username=me; echo password=swordfish; }; f"\n`);
  assert.equal(await other.call("greet"), "hello");
});

Deno.test("a ref and a path choose what is added, and --from moves to another", async () => {
  await using s = scratch();
  const kit = await repository(s, { ...KIT, "tools/other.ts": plainTool("() => 1") });
  await kit.git("tag -am one v1");
  await kit.commit({ "tools/_word.ts": word("second") });
  const me = user(s);
  assert.match(await me.fails(1, "add", `${kit.url}#v9`, "--yes"), /Nothing was added. git says: .*v9/);
  assert.match(await me.fails(1, "add", `${kit.url}#v1:tools/gret.ts`, "--yes"), /Did you mean "tools\/greet.ts"/);
  assert.deepEqual([...Deno.readDirSync(s.workspace)], []);
  await me.ok("add", `${kit.url}#v1:tools/greet.ts`, "--yes");
  assert.deepEqual(Object.keys(lockOf(s).sources.greet.tools), ["greet"]);
  assert.equal(await me.call("greet"), "hello");
  await me.ok("update", "greet", "--from", `${kit.url}#main:tools/greet.ts`, "--yes");
  assert.equal(await me.call("greet"), "second");
});

Deno.test("a name that is taken stops the add, unless that tool is skipped; remove takes out a tool or a source", async () => {
  await using s = scratch();
  const kit = await repository(s, {
    ...KIT,
    "tools/Read_File.ts": plainTool("() => 1"),
    "tools/two.ts": plainTool("() => 2"),
  });
  const me = user(s);
  assert.match(await me.fails(2, "add", kit.url, "--yes"), /"Read_File" is taken by .*--skip Read_File/);
  assert.ok(!s.exists("toolcrib.lock"));
  await me.ok("add", kit.url, "--skip", "Read_File", "--yes");
  assert.match(await me.fails(2, "add", kit.url, "--yes"), /has a source named kit/);
  assert.match(await me.fails(2, "add", kit.url, "--name", "again", "--yes"), /"greet" is taken by the source kit/);

  assert.match(await me.ok("remove", "two"), /Its source keeps greet/);
  await me.ok("update", "--yes");
  assert.deepEqual(Object.keys(lockOf(s).sources.kit.tools), ["greet"]);
  assert.equal(await me.call("greet"), "hello");
  await me.ok("remove", "--source", "kit");
  assert.deepEqual(lockOf(s), { version: 1 });
  assert.deepEqual(globSync(`${s.home}/.toolcrib/fetched/*`), []);
});

Deno.test("at a terminal, add asks, and only a yes adds and trusts", needsTerminal(), async () => {
  await using s = scratch();
  const kit = await repository(s, KIT);
  for (const [answer, status] of [["", 3], ["y", 0]]) {
    await using terminal = atTerminal(s, "add", kit.url);
    for (const text of ["greet: READ", "and trust that folder?", "[y/N]"]) await terminal.sees(text);
    await terminal.send(`${answer}\n`);
    assert.equal(await terminal.finished, status);
    assert.equal(s.exists("toolcrib.lock"), status === 0);
    assert.equal((await s.cli(["trust", "--list"])).stdout.includes(s.workspace), status === 0);
  }
});
