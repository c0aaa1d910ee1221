import assert from "node:assert/strict";
import { globSync } from "node:fs";
import { join, parse } from "node:path";
import manifests from "../../../../tools/_manifests.json" with { type: "json" };
import { connectMcp } from "../../../support/mcp_client.ts";
import { mockServer } from "../../../support/runtime.ts";
import { CHECKOUT, scratch } from "../../../support/scratch.ts";

const VAULT = {
  ".obsidian/app.json": "{}",
  "a.md": "---\ntags: [one]\n---\n# A\n\nSee [[b]] and [[gone]]. TODO: more\n",
  "b.md": "# B\n\n#two [[a]]\n",
  "old.md": "Old.\n",
  "Templates/t.md": "# {{title}}\n",
};

/** In order: some work on what others leave. */
const callsTo = (web) => ({
  get_time: {},
  ask_user: { question: "Which?", options: ["yes"] },
  read_file: { path: "a.md" },
  list_directory: {},
  find_files: { query: "a" },
  search_files: { query: "See" },
  word_count: { path: "a.md" },
  batch_process: { pattern: "*.md", operation: "find_todos" },
  run_script: { code: "return 1 + 1" },
  write_file: { path: "c.txt", content: "one" },
  edit_file: { path: "c.txt", edits: [{ old: "one", new: "two" }] },
  create_directory: { path: "d" },
  copy_path: { from: "c.txt", to: "d/c.txt" },
  move_path: { from: "d/c.txt", to: "d/e.txt" },
  delete_path: { path: "d/e.txt" },
  undo_change: {},
  generate_document: { format: "md", title: "Report", content: "Text." },
  run_shell: { command: "echo hello" },
  shell_job: { action: "list" },
  http_fetch: { url: web.url },
  web_search: { query: "a" },
  open_app_or_url: { target: "c.txt" },
  list_vaults: {},
  read_note: { path: "a" },
  search_notes: { query: "See" },
  list_links: { path: "a" },
  list_tags: {},
  list_tasks: {},
  create_note: { daily: true, template: "t" },
  edit_note: { path: "b", operation: "append", content: "More." },
  set_properties: { path: "b", set: { done: true } },
  edit_tags: { paths: ["b.md"], add: ["three"] },
  rename_tag: { from: "one", to: "first" },
  move_note: { from: "b.md", to: "moved.md" },
  vault_statistics: {},
  validate_links: {},
  check_markdown: { path: "a.md" },
  backup_note: { path: "a.md" },
  bulk_tag: { tags: ["four"], containing: "See" },
  insert_template: { template: "Templates/t.md", path: "new.md" },
  update_references: { from: "moved", to: "new" },
  archive_old_notes: { days: 30 },
});

Deno.test("every built-in and example tool answers a validating client according to its output schema", async () => {
  await using s = scratch(VAULT);
  await using web = mockServer(() =>
    Response.json({ results: [{ title: "A", url: "https://a.example/", content: "a" }] })
  );
  Deno.utimeSync(s.at("old.md"), 0, 0);
  for (const name of ["xdg-open", "open"]) Deno.chmodSync(s.write(`../bin/${name}`, "#!/bin/sh\n"), 0o755);
  s.env.PATH = `${s.root}/bin:${Deno.env.get("PATH")}`;
  const policy = {
    preset: "yolo",
    network: { allowPrivate: [web.host] },
    config: { web_search: { provider: "searxng", url: web.url } },
  };
  await using mcp = await connectMcp(s, {
    args: ["--policy", s.write("../policy.json", JSON.stringify(policy)), "--tools", join(CHECKOUT, "examples/tools")],
    onForm: () => ({ action: "accept", content: { answer: "yes", decision: "yes" } }),
  });

  const calls = callsTo(web);
  // A tool that a user has dropped into tools/ is none of this test's business.
  const files = [...Object.keys(manifests), ...globSync("[a-z]*.*", { cwd: join(CHECKOUT, "examples/tools") })];
  assert.deepEqual(Object.keys(calls).sort(), files.map((file) => parse(file).name).sort());
  // The client checks each result against the schema in its last listing.
  const tools = await mcp.tools((tools) => Object.keys(calls).every((name) => name in tools));
  for (const [name, args] of Object.entries(calls)) {
    assert.ok(tools[name].outputSchema, `${name} has no output schema`);
    const { isError, content } = await mcp.call(name, args);
    assert.ok(!isError, `${name}: ${content[0].text}`);
  }
});
