import assert from "node:assert/strict";
import { globSync } from "node:fs";
import { parseQuery } from "../../runtime/sdk/search/parse_query.ts";
import { snippetsOf } from "../../runtime/sdk/search/snippets.ts";
import { runtimeIn } from "../support/runtime.ts";
import { scratch } from "../support/scratch.ts";

const VAULT = { ".obsidian/app.json": "{}" };
const NOTES = {
  "Links.md": "# Links\n\nA block has an identifier.\nWrite #camelCase here.\n",
  "Work/Plan.md": "---\nstatus: Draft\ntags: [project/alpha]\nowner: '[[Ann Lee]]'\naliases: [Roadmap]\n---\nCafé menu",
  "Work/Done.md": "---\nstatus: not draft\n---\nplan plan plan roadmap roadmap #Project #project/beta `#code`",
  "Wrapped.md": "one\r\nthe quick brown\r\nfox #x/project [[#fragment]]",
  "中文.md": "我们使用双向链接来组织笔记。\n\nデータベースのﾊﾞｯｸｱｯﾌﾟ",
  "Other.txt": "identifier block",
  ".trash/Old.md": "identifier block",
};

const pathsOf = (data) => data.notes.map(({ path }) => path);
const finder = (crib) => async (query) => pathsOf(await crib.ok("search_notes", { query }));
const indexFiles = (s) => globSync(`${s.home}/cache/tools/search_notes-*/index.db`);
/** Long enough for a new file's stamp to be trusted, so that the index is what answers. */
const settle = () => new Promise((resolve) => setTimeout(resolve, 80));

Deno.test("search_notes finds words, phrases and filters, best first", async () => {
  await using s = scratch({ ...VAULT, ...NOTES });
  await using crib = await runtimeIn(s);
  const find = finder(crib);
  const cases = {
    "identifier block": ["Links.md"],
    "block identifier": ["Links.md"],
    "#camelCase": ["Links.md"],
    "CAMELCASE": ["Links.md"],
    "ident": ["Links.md"],
    '"ident"': [],
    "cafe": ["Work/Plan.md"],
    "CAFE\u0301": ["Work/Plan.md"],
    "plan": ["Work/Plan.md", "Work/Done.md"],
    "roadmap": ["Work/Plan.md", "Work/Done.md"],
    '"brown fox"': ["Wrapped.md"],
    '"fox brown"': [],
    "plan -menu": ["Work/Done.md"],
    "tag:project": ["Work/Done.md", "Work/Plan.md"],
    "tag:#Project/alpha": ["Work/Plan.md"],
    "tag:proj": [],
    "tag:code": [],
    "path:work/ -tag:project/beta": ["Work/Plan.md"],
    "[status:draft]": ["Work/Plan.md"],
    '[status:"not draft"] plan': ["Work/Done.md"],
    "[owner:[[Ann Lee]]]": ["Work/Plan.md"],
    "[status] -[owner]": ["Work/Done.md"],
    "链接": ["中文.md"],
    "接链": [],
    "笔 バックアップ": ["中文.md"],
    "ハック": [],
  };
  for (const [query, paths] of Object.entries(cases)) assert.deepEqual(await find(query), paths, query);
  assert.match(await crib.fails("INVALID_INPUT", "search_notes", { query: "++" }), /search_files/);

  const { notes } = await crib.ok("search_notes", { query: "camelcase identifier" });
  assert.deepEqual(notes[0].snippets, [
    { line: 3, text: "A block has an identifier." },
    { line: 4, text: "Write #camelCase here." },
  ]);
  const first = await crib.ok("search_notes", { query: "plan", limit: 1 });
  const second = await crib.ok("search_notes", { query: "plan", offset: first.nextOffset });
  assert.deepEqual([first.total, pathsOf(second), second.nextOffset], [2, ["Work/Done.md"], undefined]);
});

Deno.test("a snippet shows a match late in a long line, and the start of a wrapped phrase", () => {
  const [{ text }] = snippetsOf(`${"é😀 ".repeat(900)}needle ${"x ".repeat(900)}`, parseQuery("needle").query);
  assert.ok(text.includes("needle") && text.length <= 202 && text.isWellFormed(), text);
  assert.deepEqual(snippetsOf(NOTES["Wrapped.md"], parseQuery('"brown fox"').query), [{
    line: 2,
    text: "the quick brown",
  }]);
});

Deno.test("search_notes is never stale after another program's edit, rename or delete", async () => {
  await using s = scratch({ ...VAULT, "A/N.md": "word100" });
  await using crib = await runtimeIn(s);
  const find = finder(crib);
  for (let n = 101; n < 125; n++) {
    if (n % 8 === 0) await settle().then(() => find("settled"));
    // The same size, and the same modification time.
    Deno.utimeSync(s.write("A/N.md", `word${n}`), 1000, 1000);
    assert.deepEqual(await find(`word${n} -word${n - 1}`), ["A/N.md"]);
  }
  Deno.renameSync(s.at("A"), s.at("B"));
  assert.deepEqual(await find("word"), ["B/N.md"]);
  s.write("B/New/M.md", "word");
  Deno.removeSync(s.at("B/N.md"));
  assert.deepEqual(await find("word"), ["B/New/M.md"]);
});

Deno.test("a note that has become protected, or a link to one outside, is not shown", async () => {
  await using s = scratch({ ...VAULT, "Open.md": "word", "Private/Diary.md": "word #secret" });
  Deno.symlinkSync(s.write("../Outside.md", "word"), s.at("Link.md"));
  await settle();
  await using before = await runtimeIn(s);
  assert.equal((await finder(before)("word")).length, 2);
  assert.equal((await before.ok("list_tags", {})).total, 1);
  await using after = await runtimeIn(s, { policy: s.write("../policy.yaml", "protect: [Private]\n") });
  assert.deepEqual(await finder(after)("word"), ["Open.md"]);
  assert.equal((await after.ok("list_tags", {})).total, 0);
  assert.equal((await finder(before)("word")).length, 2);
});

Deno.test("a binary or huge note is skipped and named, and one with bad front matter is found by its text", async () => {
  const bad = { "Binary.md": new Uint8Array([0, 1, 2, 0, 0, 255]), "Huge.md": "word ".repeat(1e6) };
  await using s = scratch({ ...VAULT, ...bad, "Good.md": "word", "Yaml.md": "---\np: [1\n---\nword #kept" });
  await using crib = await runtimeIn(s);
  for (const [tool, args] of [["search_notes", { query: "word" }], ["list_tags", {}]]) {
    const { skipped } = await crib.ok(tool, args);
    assert.deepEqual(skipped.map(({ path }) => path), ["Binary.md", "Huge.md", "Yaml.md"]);
    assert.match(skipped[2].reason, /line 2/);
  }
  assert.deepEqual(await finder(crib)("word"), ["Good.md", "Yaml.md"]);
  assert.deepEqual(await finder(crib)("tag:kept line:word"), ["Yaml.md"]);
  s.write("Yaml.md", "word");
  assert.equal((await crib.ok("search_notes", { query: "word" })).skipped.length, 2);
});

Deno.test("an index that is damaged, of another version or deleted is rebuilt", async () => {
  await using s = scratch({ ...VAULT, ...NOTES });
  await using crib = await runtimeIn(s);
  await settle().then(() => finder(crib)("block"));
  const [file] = indexFiles(s);
  const harms = [
    () => Deno.writeTextFileSync(file, "not a database ".repeat(500)),
    () => Deno.writeFileSync(file, Deno.readFileSync(file).fill(7, 4096)),
    () => Deno.writeFileSync(file, Deno.readFileSync(file).fill(9, 60, 64)),
    () => Deno.removeSync(file),
    () => Deno.removeSync(`${file.replace(/\/index.db$/, "")}`, { recursive: true }),
  ];
  for (const harm of harms) {
    harm();
    assert.deepEqual(await finder(crib)("block"), ["Links.md"], String(harm));
  }
});

Deno.test("several processes build one index at once, and report progress", async () => {
  const many = Object.fromEntries(Array.from({ length: 4200 }, (_, n) => [`F${n % 9}/N${n}.md`, `word n${n}`]));
  await using s = scratch({ ...VAULT, ...many });
  await using one = await runtimeIn(s);
  await using other = await runtimeIn(s);
  const reports = [];
  const search = (crib) => crib.ok("search_notes", { query: "word" }, { onProgress: (report) => reports.push(report) });
  assert.deepEqual((await Promise.all([one, other, one].map(search))).map(({ total }) => total), [4200, 4200, 4200]);
  assert.ok(reports.length > 0);
  assert.equal(indexFiles(s).length, 1);
});

Deno.test("list_tags counts notes, nested tags included, and pages", async () => {
  await using s = scratch({ ...VAULT, ...NOTES });
  await using crib = await runtimeIn(s);
  const list = async (args) => (await crib.ok("list_tags", args)).tags.map((one) => Object.values(one).join(" "));
  const project = ["Project 2 1", "project/alpha 1 1", "project/beta 1 1"];
  assert.deepEqual(await list({}), ["camelCase 1 1", ...project, "x 1 0", "x/project 1 1"]);
  assert.deepEqual(await list({ under: "#project" }), project);
  assert.deepEqual(await list({ sort: "count", limit: 1 }), ["Project 2 1"]);
  assert.deepEqual(await list({ offset: 5 }), ["x/project 1 1"]);
  s.write("Links.md", "#new");
  assert.deepEqual(await list({ limit: 1 }), ["new 1 1"]);
});
