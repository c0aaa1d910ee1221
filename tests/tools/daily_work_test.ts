import assert from "node:assert/strict";
import { runtimeIn, toolSource } from "../support/runtime.ts";
import { scratch } from "../support/scratch.ts";

const VAULT = {
  ".obsidian/app.json": JSON.stringify({
    newFileLocation: "folder",
    newFileFolderPath: "Inbox",
    trashOption: "local",
    token: "secret",
  }),
  ".obsidian/daily-notes.json":
    '\ufeff{"folder": "/journal/", "format": "YYYY/MMMM/Do [week] ww", "template": "T/Day"}',
  ".obsidian/templates.json": '{"folder": "T", "dateFormat": "DD.MM.YYYY"}',
  "Journal/old.md": "",
  "T/Day.md": "# {{title}}\n{{date}} {{ Date:dddd }}\n",
  "T/Meeting.md": "---\r\ntags: [meeting]\r\nwith:\r\n---\r\n# {{title}}\r\n{{other}} <% tp.x %>",
  "Meeting.md": "not the template",
  "Private/Diary.md": "- [ ] secret\n",
  "Todo.md": "# A\r\n- [ ] call Zoé\r\n- [x] call\r\n# B\r\n- [ ] call Zoé\r\n- [/] half\r\n",
};
const LEAP_DAY = "Journal/2024/February/29th week 09.md";

Deno.test("a day's work follows the vault's settings", async (t) => {
  await using s = scratch(VAULT);
  await using crib = await runtimeIn(s, { answer: true });

  await t.step("a daily note is made from its template once, and added to afterwards", async () => {
    const add = (content) => crib.ok("create_note", { daily: "2024-02-29", content });
    assert.deepEqual(await add("one {{date}}"), { path: LEAP_DAY, created: true });
    assert.deepEqual(await add("two"), { path: LEAP_DAY, created: false });
    assert.equal(s.read(LEAP_DAY), "# 29th week 09\n29.02.2024 Thursday\none {{date}}\ntwo\n");
    assert.match((await crib.ok("create_note", { daily: true })).path, /^Journal\/\d{4}\//);
    for (const daily of ["2023-02-29", "01/02/2024"]) await crib.fails("INVALID_INPUT", "create_note", { daily });
    await crib.fails("INVALID_INPUT", "create_note", { daily: true, path: "A" });
  });

  await t.step("a name goes to the folder for new notes, and nothing is overwritten", async () => {
    const pathOf = async (args) => (await crib.ok("create_note", args)).path;
    assert.equal(await pathOf({ path: "v1.2", content: "idea" }), "Inbox/v1.2.md");
    assert.equal(await pathOf({ path: "Else/Note.md" }), "Else/Note.md");
    assert.deepEqual([await pathOf({}), await pathOf({})], ["Inbox/Untitled.md", "Inbox/Untitled 1.md"]);
    await crib.fails("CONFLICT", "create_note", { path: "V1.2" });
    for (const path of ["a#b", ".hidden/a", "New/Folder/"]) await crib.fails("INVALID_INPUT", "create_note", { path });
    await crib.fails("NOT_PERMITTED", "create_note", { path: ".obsidian/a" });
    assert.equal(s.read("Inbox/v1.2.md"), "idea");
  });

  await t.step("a template comes from the template folder, and takes the content's properties", async () => {
    const content = "---\ntags: [work]\nwith: Ann\n---\ntext";
    const { notice } = await crib.call("create_note", { path: "$& plan", template: "meeting", content });
    const text = s.read("Inbox/$& plan.md");
    assert.ok(text.endsWith("---\r\n# $& plan\r\n{{other}} <% tp.x %>\r\ntext"), text);
    const { properties } = await crib.ok("read_note", { path: "$& plan" });
    assert.deepEqual(properties, { tags: ["meeting", "work"], with: "Ann" });
    assert.match(notice, /\{\{other\}\}, <% %>/);
    await crib.fails("NOT_FOUND", "create_note", { path: "B", template: "absent" });
  });

  await t.step("properties that join a template's keep their numbers as written, and its tags", async () => {
    s.write("T/Old.md", "---\ntags: old, older\nzip:\nids: [01]\n---\n");
    const content = "---\ntags: [new]\nzip: 00700\nids: [1.10, 1.1]\nid: 12345678901234567890\n---\n";
    await crib.ok("create_note", { path: "Numbers", template: "Old", content });
    assert.equal(
      s.read("Inbox/Numbers.md"),
      "---\ntags: old, older, new\nzip: 00700\nids: [01, 1.10, 1.1]\nid: 12345678901234567890\n---\n",
    );
  });

  await t.step("invalid front matter is named, in the content or in the template", async () => {
    const invalid = "---\na: b: c\n---\n";
    const { notice } = await crib.call("create_note", { path: "Odd", template: "Old", content: invalid });
    assert.match(notice, /added as text, since line 2 is not valid/);
    s.write("T/Odd.md", invalid);
    const args = { path: "Odder", template: "Odd", content: "---\nk: v\n---\n" };
    assert.match(await crib.fails("INVALID_INPUT", "create_note", args), /^T\/Odd\.md:2: /);
  });

  await t.step("tasks are listed, and ticked by line or text", async () => {
    const { tasks } = await crib.ok("list_tasks", { path: "todo", status: "done" });
    assert.deepEqual(tasks, [
      { path: "Todo.md", line: 3, text: "call", done: true },
      { path: "Todo.md", line: 6, text: "half", done: true, mark: "/" },
    ]);
    assert.equal((await crib.ok("list_tasks", { status: "open" })).total, 3);
    assert.equal((await crib.ok("list_tasks", { path: "Private" })).total, 1);
    const toggle = (args) => ["edit_note", { path: "Todo", operation: "toggle_task", ...args }];
    assert.match(await crib.fails("INVALID_INPUT", ...toggle({ content: "Zoé" })), /2, 5/);
    await crib.fails("NOT_FOUND", ...toggle({ line: 2, content: "half" }));
    await crib.fails("INVALID_INPUT", ...toggle({}));
    assert.equal((await crib.ok(...toggle({ content: "- [ ] call zoe\u0301", heading: "B" }))).done, true);
    assert.equal((await crib.ok(...toggle({ content: "call" }))).done, false);
    await crib.ok(...toggle({ line: 2 }));
    assert.equal(s.read("Todo.md"), "# A\r\n- [x] call Zoé\r\n- [ ] call\r\n# B\r\n- [x] call Zoé\r\n- [/] half\r\n");
  });

  await t.step("expectedHash stops an edit of a note that has changed", async () => {
    const append = (expectedHash) => ["edit_note", { path: "v1.2", operation: "append", content: "x", expectedHash }];
    const { hash } = await crib.ok("read_note", { path: "v1.2" });
    const edited = await crib.ok(...append(hash));
    await crib.fails("CONFLICT", ...append(hash));
    await crib.ok(...append(edited.hash));
    assert.equal(s.read("Inbox/v1.2.md"), "idea\nx\nx");
  });

  await t.step("what is deleted goes to the trash, under a free name", async () => {
    for (const text of ["first", "second"]) {
      s.write("Else/Gone.md", text);
      await crib.ok("delete_path", { path: "Else/Gone.md" });
    }
    assert.deepEqual([s.read(".trash/Gone.md"), s.read(".trash/Gone 1.md")], ["first", "second"]);
    await crib.ok("undo_change", {});
    assert.deepEqual([s.read("Else/Gone.md"), s.exists(".trash/Gone 1.md")], ["second", false]);
    await crib.ok("delete_path", { path: "Else" });
    assert.equal(s.read(".trash/Else/Gone.md"), "second");
    await crib.ok("delete_path", { path: ".trash" });
    s.write(".obsidian/app.json", '{"trashOption": "none"}');
    await crib.ok("delete_path", { path: "Meeting.md" });
    assert.deepEqual([s.exists(".trash"), s.exists("Meeting.md")], [false, false]);
  });

  await t.step("settings that cannot be used are named, and not quoted", async () => {
    for (const text of ['{"folder": secret', '{"folder": "../secret"}', '{"format": ["secret"]}', '["secret"]']) {
      s.write(".obsidian/daily-notes.json", text);
      const error = await crib.fails("INVALID_INPUT", "create_note", { daily: true });
      assert.match(error, /daily-notes\.json/);
      assert.doesNotMatch(error, /secret/);
    }
    s.write(".obsidian/daily-notes.json", "");
    assert.equal((await crib.ok("create_note", { daily: "2024-01-02" })).path, "2024-01-02.md");
  });
});

Deno.test("rules see the note that the settings choose, and keep a closed note closed", async () => {
  await using s = scratch(VAULT);
  const rules = [
    { when: { path: ["Private/**", "Journal/2020/**", "Inbox/No.md"] }, permission: "DENY" },
    { when: { path: "Journal/2021/**" }, permission: "ASK_USER" },
  ];
  const policy = { preset: "yolo", rules, config: { create_note: { locale: "de" } } };
  await using crib = await runtimeIn(s, { policy, answer: true });
  await crib.fails("DENIED", "create_note", { daily: "2020-03-01" });
  await crib.fails("DENIED", "create_note", { path: "No" });
  assert.equal((await crib.ok("create_note", { daily: "2022-03-01" })).path, "Journal/2022/März/1. week 09.md");
  assert.equal(crib.asked.length, 0);
  await crib.ok("create_note", { daily: "2021-03-01" });
  assert.equal(crib.asked.length, 1);

  await crib.fails("NOT_PERMITTED", "create_note", { path: "Copy", template: "Diary" });
  await crib.ok("create_note", { path: "Copy", template: "Todo" });
  const listed = await crib.call("list_tasks", {});
  assert.deepEqual([...new Set(listed.data.tasks.map(({ path }) => path))], ["Inbox/Copy.md", "Todo.md"]);
  assert.match(listed.notice, /leaves out/);
});

Deno.test("a note that the caller may not read does not become readable in the trash", async () => {
  await using s = scratch(VAULT);
  const rules = [{ tool: "read_*", when: { path: "Private/*.md" }, permission: "DENY" }];
  await using crib = await runtimeIn(s, { policy: { preset: "yolo", rules } });
  s.write("Keys/.env", "KEY=1");
  await crib.fails("NOT_PERMITTED", "delete_path", { path: "Keys" });
  assert.match((await crib.call("delete_path", { path: "Private" })).notice, /no trash/);
  assert.deepEqual([s.exists("Private"), s.exists(".trash")], [false, false]);
});

Deno.test("a user's tool gets the few settings if it declares so, and a chosen path earns no approval", async () => {
  await using s = scratch(VAULT);
  const read = '(_, ctx) => ctx.vaultSettings("files")';
  s.tool("declared", toolSource({ permissions: { host: ["vaultSettings"] } }, read));
  s.tool("undeclared", toolSource({}, read));
  const rules = [{ tool: "create_note", when: { path: "Journal/**" }, permission: "APPROVE" }];
  await using crib = await runtimeIn(s, { policy: { preset: "cautious", rules }, answer: true });
  assert.deepEqual(await crib.ok("declared", {}), { newNoteFolder: "Inbox", trash: "local" });
  await crib.fails("NOT_PERMITTED", "undeclared", {});
  await crib.fails("NOT_PERMITTED", "read_file", { path: ".obsidian/app.json" });
  const askedBefore = crib.asked.length;
  await crib.ok("create_note", { path: "Journal/named" });
  await crib.ok("create_note", { daily: true });
  assert.equal(crib.asked.length, askedBefore + 1);
});

Deno.test("an edit keeps a note's creation time", { ignore: Deno.build.os === "linux" }, async () => {
  await using s = scratch(VAULT);
  await using crib = await runtimeIn(s, { answer: true });
  const created = Deno.statSync(s.at("Todo.md")).birthtime;
  await crib.ok("edit_note", { path: "Todo", operation: "append", content: "more" });
  assert.deepEqual(Deno.statSync(s.at("Todo.md")).birthtime, created);
});
