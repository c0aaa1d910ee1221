// A built-in tool is an ordinary tool: a renamed copy in a user's folder does the same.
import assert from "node:assert/strict";
import { globSync } from "node:fs";
import { copyBuiltIns, USES_BOTH_LIBRARIES } from "../support/copies.ts";
import { mockServer, runtimeIn, toolSource } from "../support/runtime.ts";
import { CHECKOUT, scratch } from "../support/scratch.ts";

const BUILT_IN = globSync("*.ts", { cwd: `${CHECKOUT}/tools` }).map((file) => file.slice(0, -".ts".length)).sort();

const VAULT = {
  ".obsidian/app.json": "{}",
  "read/Pear.md": "# Fruit\n\nA ripe pear. #food\n\nTODO eat [[Plum]]\n",
  "read/Plum.md": "plum",
  "change/edit.txt": "one\r\ntwo\r\n",
  "change/body.md": "text\n",
  "change/properties.md": "text\n",
  "change/tags.md": "text\n",
  "change/rename.md": "#old\n",
  "change/from.txt": "moves",
  "change/doomed.txt": "goes",
  "change/tasks.md": "- [ ] one",
  "change/Target.md": "",
  "change/source.md": "[[Target]]",
};

function site(request) {
  if (new URL(request.url).pathname === "/search") {
    return Response.json({ results: [{ title: "A", url: "https://a.example/", content: "found" }] });
  }
  return new Response("<h1>Hello</h1>", { headers: { "content-type": "text/html" } });
}

/** For each tool: a function that calls its copy and gives what it saw, and what that must be. */
function casesIn(s, crib, url) {
  const gives = (args, pick, expected) => [async (name) => pick(await crib.ok(name, args)), expected];
  const writes = (args, path, expected) => gives(args, () => s.read(path), expected);
  const paths = (rows) => rows.map(({ path }) => path);
  return {
    ask_user: gives({ question: "Which?" }, (data) => data.answer, "This one"),
    batch_process: gives({ pattern: "read/*.md", operation: "list_headers" }, (data) => data.results[0].text, "Fruit"),
    copy_path: writes({ from: "read/Plum.md", to: "change/copy.txt" }, "change/copy.txt", "plum"),
    create_directory: gives({ path: "change/new" }, () => s.exists("change/new"), true),
    create_note: writes({ daily: "2024-02-29", content: "leap" }, "2024-02-29.md", "leap"),
    delete_path: gives({ path: "change/doomed.txt" }, () => s.exists("change/doomed.txt"), false),
    edit_file: writes(
      { path: "change/edit.txt", edits: [{ old: "one\ntwo", new: "1\n2" }] },
      "change/edit.txt",
      "1\r\n2\r\n",
    ),
    edit_note: writes({ path: "body", operation: "append", content: "more" }, "change/body.md", "text\nmore\n"),
    edit_tags: writes({ paths: ["tags"], add: ["a"] }, "change/tags.md", "---\ntags:\n  - a\n---\ntext\n"),
    find_files: gives({ query: "pear" }, (data) => data.paths, ["read/Pear.md"]),
    generate_document: gives({ format: "pdf", title: "Я", content: "a" }, () => s.read("Я.pdf").slice(0, 5), "%PDF-"),
    get_time: gives({ timeZone: "Asia/Tokyo" }, (data) => data.local.slice(-6), "+09:00"),
    http_fetch: gives({ url }, (data) => data.content, "# Hello"),
    list_directory: gives({ path: "read" }, (data) => data.entries.map(({ name }) => name), ["Pear.md", "Plum.md"]),
    list_links: gives({ path: "Plum", direction: "backlinks" }, (data) => paths(data.links), ["read/Pear.md"]),
    list_tags: gives({ under: "food" }, (data) => data.tags, [{ tag: "food", notes: 1, direct: 1 }]),
    list_tasks: gives({}, (data) => paths(data.tasks), ["change/tasks.md"]),
    list_vaults: gives({}, (data) => paths(data.vaults), [s.workspace]),
    move_note: writes({ from: "Target", to: "change/Moved" }, "change/source.md", "[[Moved]]"),
    move_path: writes({ from: "change/from.txt", to: "change/to.txt" }, "change/to.txt", "moves"),
    open_app_or_url: [(name) => openedBy(s, name, "read/Plum.md"), s.at("read/Plum.md")],
    read_file: gives({ path: "read/Plum.md" }, (data) => data.content, "plum"),
    read_note: gives({ path: "Pear", outline: true }, (data) => data.content, "1: # Fruit\n"),
    rename_tag: writes({ from: "old", to: "new" }, "change/rename.md", "#new\n"),
    run_script: gives({ code: 'return await tools.word_count({ path: "read/Plum.md" });' }, (data) => data.result, {
      words: 1,
    }),
    run_shell: gives({ command: "cat read/Plum.md" }, (data) => data.stdout, "plum"),
    search_files: gives({ query: "r[i]pe", regex: true }, (data) => paths(data.matches), ["read/Pear.md"]),
    search_notes: gives({ query: "ripe" }, (data) => paths(data.notes), ["read/Pear.md"]),
    set_properties: writes({ path: "properties", set: { n: 1 } }, "change/properties.md", "---\nn: 1\n---\ntext\n"),
    shell_job: [async (name) => {
      const { job } = await crib.ok("my_run_shell", { command: "seq 9000" });
      return (await crib.ok(name, { action: "output", job, offset: 2 })).output.slice(0, 4);
    }, "2\n3\n"],
    undo_change: [async (name) => {
      await crib.ok("write_file", { path: "read/Plum.md", content: "prune" });
      await crib.ok(name, {});
      return s.read("read/Plum.md");
    }, "plum"],
    web_search: gives({ query: "a" }, (data) => data.results[0].snippet, "found"),
    word_count: gives({ path: "read/Plum.md" }, (data) => data.words, 1),
    write_file: writes({ path: "change/written.txt", content: "new" }, "change/written.txt", "new"),
  };
}

/** What the desktop's opener is given. The call needs a toolcrib of its own, whose PATH has a stand-in for that. */
async function openedBy(s, name, target) {
  for (const opener of ["xdg-open", "open"]) {
    Deno.chmodSync(s.write(`../bin/${opener}`, `#!/bin/sh\nprintf %s "$1" > '${s.root}/opened'\n`), 0o755);
  }
  const env = { PATH: `${s.root}/bin:${Deno.env.get("PATH")}` };
  const result = await s.call(name, { target }, ["--policy", "yolo"], { env });
  assert.ok(result.success, result.error);
  return s.read("../opened");
}

Deno.test("a renamed copy of each built-in tool works from a user's tool folder", async (t) => {
  await using mock = mockServer(site);
  await using s = scratch(VAULT);
  copyBuiltIns(s, BUILT_IN);
  s.tool("both", USES_BOTH_LIBRARIES);
  const searchAtOnce = `async (_, ctx) => {
    const paging = { offset: 0, limit: 9 };
    const calls = [searchNotes(ctx, "ripe", paging), searchNotes(ctx, "plum", paging), listTags(ctx, { under: "food" }, paging)];
    return (await Promise.all(calls)).map(({ total }) => total);
  }`;
  s.tool("at_once", toolSource({}, searchAtOnce, 'import { listTags, searchNotes } from "toolcrib/search";'));
  const policy = {
    preset: "yolo",
    network: { allowPrivate: [mock.host] },
    config: { my_web_search: { provider: "searxng", url: mock.url } },
  };
  await using crib = await runtimeIn(s, { policy, answer: true, ask: () => "This one" });
  assert.deepEqual(crib.notices, []);

  const cases = casesIn(s, crib, mock.url);
  assert.deepEqual(Object.keys(cases), BUILT_IN);
  for (const [name, [call, expected]] of Object.entries(cases)) {
    await t.step(name, async () => assert.deepEqual(await call(`my_${name}`), expected));
  }
  await t.step("one tool can use several libraries, and both indexes at once", async () => {
    assert.equal(await crib.ok("both"), true);
    assert.deepEqual(await crib.ok("at_once"), [1, 2, 1]);
  });
});

Deno.test("a tool gets the packages of the libraries that it imports, and no others", async () => {
  await using s = scratch();
  copyBuiltIns(s, ["http_fetch", "read_file"]);
  s.tool("both", USES_BOTH_LIBRARIES);
  for (const TOOLCRIB_BUNDLE of ["", "0"]) {
    const options = { env: { TOOLCRIB_BUNDLE } };
    const packagesOf = async (name) => {
      const { stdout } = await s.cli(["describe", name], options);
      assert.match(stdout, /--allow-read/);
      return ["turndown", "pdfkit"].filter((one) => stdout.includes(`/${one}/`));
    };
    assert.deepEqual(await packagesOf("my_read_file"), []);
    assert.deepEqual(await packagesOf("my_http_fetch"), ["turndown"]);
    assert.deepEqual(await s.call("both", {}, [], options), { success: true, data: true });
  }
});
