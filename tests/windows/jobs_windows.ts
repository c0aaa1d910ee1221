// What a user does, in features that were not written for Windows in particular.
import assert from "node:assert/strict";
import { join } from "node:path";
import { consoleIn } from "../support/console_api.ts";
import { connectMcp } from "../support/mcp_client.ts";
import { BUILD, onWindows, serve } from "./build.ts";

Deno.test("documents and notes", async (t) => {
  const shiftJis = Uint8Array.of(0x93, 0xfa, 0x96, 0x7b, 0x0d, 0x0a);
  await using s = onWindows({ ".obsidian/app.json": "{}", "sub/Read me.txt": "a", "jp.txt": shiftJis });
  await using crib = await serve(s);

  for (const format of ["docx", "pdf"]) {
    await t.step(`a ${format} file is written, and read back`, async () => {
      const path = `out\\report.${format}`;
      await crib.ok("generate_document", { format, title: "Report", content: "Zoë paid **12** euros.", path });
      assert.match((await crib.ok("read_file", { path })).content, /Zoë paid \**12\** euros/);
    });
  }
  await t.step("a file in an older encoding keeps it", async () => {
    await crib.ok("edit_file", { path: "jp.txt", encoding: "shift_jis", edits: [{ old: "本", new: "日" }] });
    assert.deepEqual([...Deno.readFileSync(s.at("jp.txt"))], [0x93, 0xfa, 0x93, 0xfa, 0x0d, 0x0a]);
  });
  await t.step("a note is made in a folder, and its task is found", async () => {
    const { path } = await crib.ok("create_note", { path: "Plans\\Trip", content: "- [ ] Book\n" });
    assert.equal(path, "Plans/Trip.md");
    assert.match(JSON.stringify(await crib.ok("list_tasks", { path: "plans" })), /Plans\/Trip\.md.*Book/);
  });
  await t.step("a rename that changes only the case is made, and undone", async () => {
    const names = () => Array.from(Deno.readDirSync(s.at("sub")), ({ name }) => name);
    await crib.ok("move_path", { from: "sub/Read me.txt", to: "sub/READ ME.txt" });
    assert.deepEqual(names(), ["READ ME.txt"]);
    await crib.ok("undo_change", {});
    assert.deepEqual(names(), ["Read me.txt"]);
  });
  await t.step("no other spelling reaches a protected file", async () => {
    for (const path of [".OBSIDIAN\\app.json", ".obsidian./app.json", ".obsidian::$INDEX_ALLOCATION/app.json"]) {
      assert.equal((await crib.call("read_file", { path })).isError, true, path);
    }
    assert.match((await crib.ok("read_file", { path: "SUB\\read me.TXT" })).content, /a/);
  });
});

Deno.test("a call waits for the console's answer, and the console shows what it changed", async () => {
  await using s = onWindows({ "sub/a.txt": "one\r\n" });
  await using crib = await serve(s, "preset: cautious");
  await using ui = await consoleIn(s);
  const edited = crib.ok("edit_file", { path: "sub\\a.txt", edits: [{ old: "one", new: "two" }] });
  assert.deepEqual(await ui.answer(await ui.waiting(), "yes"), { resumed: true });
  await edited;
  assert.equal(s.read("sub/a.txt"), "two\r\n");

  const { workspace } = s;
  const { changes: [{ id }] } = await ui.ok("GET /api/changes", { workspace });
  assert.match(JSON.stringify(await ui.ok("GET /api/changes/files", { workspace, id })), /"sub\/a\.txt"/);
  assert.match(JSON.stringify(await ui.ok("GET /api/changes/patch", { workspace, id, index: 0 })), /-one.*\+two/);
  assert.match(JSON.stringify(await ui.ok("GET /api/activity")), /edit_file/);
});

Deno.test("the printed configuration starts a server, and PowerShell runs the printed command", async () => {
  await using s = onWindows({ "a.txt": "one two" }, { name: "Zoë's $notes", shell: "PowerShell" });
  // The npm package's launcher names itself, and Windows cannot start that file.
  const env = { TOOLCRIB_EXECUTABLE: join(s.root, "toolcrib.mjs") };
  const { stdout, stderr } = await s.cli(["mcp", "--print-config", "claude-code"], { env });
  const { command, args } = JSON.parse(stdout).mcpServers.toolcrib;
  await using client = await connectMcp({ program: command, cliArgs: () => args, env: s.env });
  assert.deepEqual((await client.call("word_count", { path: "a.txt" })).structuredContent, { words: 2 });

  // npm installs a client's command as a script.
  s.write("../bin/claude.ps1", "[IO.File]::WriteAllLines('words', [string[]]$args)");
  await using crib = await serve(s);
  const line = /^ +(claude mcp add.*)/m.exec(stderr)[1];
  const added = await crib.ok("run_shell", { command: `$env:PATH += ';${join(s.root, "bin")}'\n${line}` });
  assert.deepEqual([added.status, added.stderr], [0, ""]);
  assert.deepEqual(s.read("words").trimEnd().split("\r\n").slice(-args.length - 2), ["--", command, ...args]);
});

const SERVER = `
import { createInterface } from "node:readline";
for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  const result = {
    initialize: { protocolVersion: "2025-11-25", capabilities: { tools: {} }, serverInfo: { name: "a", version: "0" } },
    "tools/list": { tools: [{ name: "args", inputSchema: { type: "object" } }] },
    "tools/call": { content: [{ type: "text", text: Deno.args.join("|") }] },
  }[method];
  const reply = result ? { result } : { error: { code: -32601, message: "Unknown method." } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...reply }));
}
`;

Deno.test("a server whose command is a .cmd file, as npx is, is found and mounted", async () => {
  await using s = onWindows();
  const server = s.write("../server.js", SERVER);
  s.write("../bin/runner.cmd", `@"${join(BUILD, "deno.exe")}" run -A --no-config "${server}" %*\r\n`);
  s.env.PATH = `${join(s.root, "bin")};${s.env.PATH}`;

  const mcpServers = { here: { command: "runner" }, gone: { command: "absent" } };
  const { stderr } = await s.cli(["import", "--dry-run", s.write("../client.json", JSON.stringify({ mcpServers }))]);
  assert.deepEqual(stderr.match(/\w+(?=: There is no program)/g), ["gone"]);

  await using crib = await serve(s, 'preset: yolo\nservers: { own: { command: runner, args: ["-y", "a b"] } }');
  await crib.tools((tools) => tools.own_args);
  assert.match(JSON.stringify((await crib.call("own_args")).content), /-y\|a b/);
});
