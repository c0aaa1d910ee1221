import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { createLineSearch, literalFinder } from "../../runtime/sdk/files/line_search.ts";
import { Pager } from "../../runtime/sdk/mod.ts";
import { seeded } from "../support/random.ts";
import { runtimeIn } from "../support/runtime.ts";
import { scratch } from "../support/scratch.ts";

const holding = (text, paths) => Object.fromEntries(paths.map((path) => [path, text]));

Deno.test("find_files takes a substring or a glob, in any case and normal form", async () => {
  await using s = scratch(holding("", ["A.MD", "d/e/b.md", "d/c.txt", "cafe\u0301.txt", "[draft] x"]));
  await using crib = await runtimeIn(s);
  const found = async (query, more = {}) => (await crib.ok("find_files", { query, ...more })).paths;
  assert.deepEqual(await found("*.md"), ["A.MD", "d/e/b.md"]);
  assert.deepEqual(await found("e/*.md", { path: "d" }), ["d/e/b.md"]);
  assert.deepEqual(await found("d/*"), ["d/c.txt", "d/e/"]);
  assert.deepEqual(await found("CAFÉ"), ["cafe\u0301.txt"]);
  assert.deepEqual(await found("[draft] x"), ["[draft] x"]);
  assert.deepEqual(await crib.ok("find_files", { query: "*.md", limit: 1 }), {
    paths: ["A.MD"],
    total: 2,
    nextOffset: 1,
  });
  assert.match(await crib.fails("NOT_FOUND", "find_files", { query: "x", path: "dd" }), /Did you mean "d"/);
  await crib.fails("INVALID_INPUT", "find_files", { query: "{a,b}".repeat(10) });
});

Deno.test("a glob may be an absolute path in the workspace, and one outside it lists nothing", async () => {
  await using s = scratch(holding("needle", ["src/a.ts", "lib/src/b.ts", "top.ts", "../outside/c.ts"]));
  await using crib = await runtimeIn(s);
  const found = async (query, more) => (await crib.ok("find_files", { query, ...more })).paths;
  const glob = `${s.workspace}/src/*.ts`;
  assert.deepEqual(await found(glob), ["src/a.ts"]);
  assert.deepEqual(await found(`${s.workspace}/*.ts`), ["top.ts"]);
  assert.deepEqual(await found(`${s.workspace}/src/a.ts`), ["src/a.ts"]);
  for (const path of [s.at("lib"), "./lib/"]) assert.deepEqual(await found("src/*.ts", { path }), ["lib/src/b.ts"]);
  assert.equal((await crib.ok("search_files", { query: "needle", glob })).matches[0].path, "src/a.ts");
  assert.equal((await crib.ok("batch_process", { pattern: glob, operation: "count_words" })).files, 1);
  for (const outside of [`${s.at("../outside")}/*.ts`, "../outside/*.ts"]) {
    const listed = await crib.call("find_files", { query: outside });
    const searched = await crib.call("search_files", { query: "needle", glob: outside });
    assert.deepEqual([listed.data.paths, searched.data.matches], [[], []]);
    for (const { notice } of [listed, searched]) assert.match(notice, /outside the workspace/);
  }
});

Deno.test("brackets in a glob match a name that has them, and still work as a class", async () => {
  const [page, rest, file] = ["app/[id]/page.tsx", "app/[[...rest]]/page.jsx", "app/[slug].tsx"];
  await using s = scratch(holding("needle", [page, rest, file, "app/b/page.tsx", "app/z/page.tsx"]));
  await using crib = await runtimeIn(s);
  const cases = {
    "app/[id]/*.tsx": [page],
    "app/[id]/*.[jt]sx": [page],
    "app/\\[id]/*": [page],
    "**/[[...rest]]/*.[jt]sx": [rest],
    "[slug].tsx": [file],
    "app/[a-c]/*.tsx": ["app/b/page.tsx"],
  };
  for (const [glob, paths] of Object.entries(cases)) {
    const { matches } = await crib.ok("search_files", { query: "needle", glob });
    assert.deepEqual(matches.map(({ path }) => path), paths, glob);
  }
});

Deno.test("a regular expression may start with its flags", async () => {
  await using s = scratch({ "a.txt": "Hello" });
  await using crib = await runtimeIn(s);
  const count = async (query, caseSensitive) =>
    (await crib.ok("search_files", { query, regex: true, caseSensitive })).totalMatches;
  assert.deepEqual([await count("(?i)hello", true), await count("hello", true)], [1, 0]);
  assert.deepEqual([await count("(?-i)hello", false), await count("(?im)^hello", false)], [0, 1]);
});

Deno.test("a note named .environment.md is read, and environment files are not", async () => {
  const secrets = [".env", ".env.local", ".envrc"];
  await using s = scratch(holding("needle", [".environment.md", ...secrets]));
  await using crib = await runtimeIn(s);
  assert.match(JSON.stringify(await crib.ok("read_file", { path: ".environment.md" })), /needle/);
  assert.deepEqual((await crib.ok("find_files", { query: ".env" })).paths, [".environment.md"]);
  for (const path of secrets) assert.match(await crib.fails("NOT_PERMITTED", "read_file", { path }), /protected/);
});

Deno.test("2,000 matches under node_modules are skipped, with a word on it", async () => {
  await using s = scratch({ "node_modules/p/a.js": "needle\n".repeat(2000), "z.js": "needle" });
  await using crib = await runtimeIn(s);
  const { data, notice } = await crib.call("search_files", { query: "needle" });
  assert.deepEqual(data.matches, [{ path: "z.js", line: 1, text: "needle" }]);
  assert.match(notice, /includeIgnored.*node_modules/);
  const all = await crib.ok("search_files", { query: "needle", includeIgnored: true, offset: 10, limit: 5 });
  assert.deepEqual([all.totalMatches, all.totalFiles, all.matches[0].line, all.nextOffset], [2001, 2, 11, 15]);
  assert.equal((await crib.ok("search_files", { query: "needle", path: "node_modules" })).totalMatches, 2000);
});

Deno.test("ignore files count at every level, and above the path", async () => {
  const kept = ["a.x", "d/build", "d/keep.log", "d/top", "out/kept"];
  await using s = scratch({
    ".gitignore": "# note\r\n*.log  \r\n/top\r\nbuild/\r\nout/**\r\n!out/kept\r\n{a,b}.x\r\n\\#h\r\n",
    "d/.ignore": "!keep.log\ne/*.tmp",
    ...holding("needle", [...kept, "a.log", "top", "build/x", "out/x", "#h", "d/b.log", "d/e/c.tmp"]),
  });
  await using crib = await runtimeIn(s);
  const found = async (path) => (await crib.ok("search_files", { query: "needle", path })).matches.map((m) => m.path);
  assert.deepEqual(await found("."), kept);
  assert.deepEqual(await found("d"), kept.slice(1, 4));
});

Deno.test("protected files leave no trace, and links and unreadable folders are not fatal", async () => {
  await using s = scratch(holding("needle", [".env", "d/a.key", ".ssh/x", "shut/x", "z.txt", "../outside/x"]));
  for (const [link, to] of [["in", ".env"], ["out", "../outside"], ["loop", "."]]) Deno.symlinkSync(to, s.at(link));
  Deno.chmodSync(s.at("shut"), 0);
  await using crib = await runtimeIn(s);
  const results = [
    await crib.call("search_files", { query: "needle", includeIgnored: true }),
    await crib.call("find_files", { query: "*", includeIgnored: true }),
    await crib.call("batch_process", { pattern: "*", operation: "count_words" }),
  ];
  Deno.chmodSync(s.at("shut"), 0o700);
  for (const result of results) {
    assert.match(JSON.stringify(result.data), /z\.txt/);
    assert.doesNotMatch(JSON.stringify(result), /\.env|a\.key|\.ssh|out\/x/);
  }
  if (Deno.uid() !== 0) assert.match(results[0].notice, /Could not be read: shut\//);
});

Deno.test("search_files reads any encoding and normal form, and shows the file's own text", async () => {
  await using s = scratch({
    "16.txt": Buffer.from("\ufeffa\r\nCafé\r\nb\r\n", "utf16le"),
    "8.txt": Buffer.from("café", "latin1"),
    "nfd.md": "cafe\u0301",
    "x.bin": "café\0\0\0\x01",
  });
  await using crib = await runtimeIn(s);
  for (const query of [{ query: "café" }, { query: "^cafe\u0301$", regex: true }]) {
    const { matches } = await crib.ok("search_files", { ...query, context: 1 });
    assert.deepEqual(matches.map(({ text }) => text), ["Café", "café", "cafe\u0301"]);
    assert.deepEqual([matches[0].before, matches[0].after], [["a"], ["b"]]);
  }
  assert.equal((await crib.ok("search_files", { query: "café", caseSensitive: true, glob: "*.TXT" })).totalMatches, 1);
});

Deno.test("a space in a plain query matches a no-break space", () => {
  assert.deepEqual([...literalFinder("5 km", false)("a\nrun 5\u00a0km")], [[1, 4]]);
});

Deno.test("a match in an endless line counts once, and is shown in part", async () => {
  const run = "x".repeat(3_000_000);
  await using s = scratch({ "a.txt": `${run}needle${run}needle\nneedle` });
  await using crib = await runtimeIn(s);
  const { matches } = await crib.ok("search_files", { query: "needle", path: "a.txt" });
  assert.deepEqual(matches.map(({ line }) => line), [1, 2]);
  assert.match(matches[0].text, /^…x{100}needlex{194}…$/);
});

Deno.test("a regex that would hang, or is malformed, gives an error, and the next search works", async () => {
  await using s = scratch({ "a.txt": `${"a".repeat(60)}!` });
  await using crib = await runtimeIn(s);
  assert.match(await crib.fails("LIMIT", "search_files", { query: "(a+)+$", regex: true }), /nested repeats/);
  assert.match(await crib.fails("INVALID_INPUT", "search_files", { query: "(", regex: true }), /regex: false/);
  assert.equal((await crib.ok("search_files", { query: "a\\!", regex: true })).totalMatches, 1);
});

Deno.test("matches, totals and context do not depend on where a text breaks into pieces", async () => {
  const random = seeded();
  for (let round = 0; round < 20; round++) {
    const lines = Array.from({ length: 4000 }, (_, n) => `${n} ${random.pick(["hit", "x", "y".repeat(280)])}`);
    const pieces = lines.join("\n").match(new RegExp(`[^]{1,${random.pick([999, 140_000, 262_144])}}`, "g"));
    const pager = new Pager({ offset: random.pick([0, 400, 900]), limit: 2000 });
    const kept = [];
    const add = pager.add.bind(pager);
    pager.add = (make) => kept[kept.length] = add(make);
    const files = { version: () => Promise.resolve(crypto.randomUUID()) };
    const search = await createLineSearch(files, { query: "hit", regex: random.chance(), context: 2 }, pager);
    await search.add("f", ReadableStream.from(pieces));
    assert.equal(search.end(), 1);
    assert.equal(pager.total, lines.filter((text) => text.endsWith("hit")).length);
    for (const { line, text, before, after } of kept.filter(Boolean)) {
      assert.deepEqual([before, text, after], [
        lines.slice(Math.max(0, line - 3), line - 1),
        lines[line - 1],
        lines.slice(line, line + 2),
      ]);
    }
  }
});

Deno.test("batch_process counts words, finds TODOs and lists headers outside code", async () => {
  const note =
    "---\n# yaml\n---\n# One #\n````\n```\n# code\n````\n#tag\n\nTwo\n---\n- [ ] open\n- [x] done\n---\nTODO: it";
  await using s = scratch({ "d/a.md": note, "b.MD": "two words", "c.txt": "# no" });
  await using crib = await runtimeIn(s);
  const run = (operation, more = {}) => crib.ok("batch_process", { pattern: "*.md", operation, ...more });
  assert.deepEqual((await run("list_headers")).results, [
    { path: "d/a.md", line: 4, level: 1, text: "One" },
    { path: "d/a.md", line: 11, level: 2, text: "Two" },
  ]);
  assert.deepEqual((await run("find_todos")).results.map(({ text }) => text), ["- [ ] open", "TODO: it"]);
  const totalWords = 2 + note.split(/\s+/).length;
  const results = [{ path: "b.MD", words: 2 }];
  assert.deepEqual(await run("count_words", { limit: 1 }), { results, total: 2, nextOffset: 1, files: 2, totalWords });
});
