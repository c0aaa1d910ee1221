import assert from "node:assert/strict";
import { join } from "node:path";
import { readResource } from "../../runtime/frontends/mcp/resources.ts";
import { auditRecords } from "../../runtime/host/admin/audit.ts";
import { connectMcp } from "../support/mcp_client.ts";
import { runtimeIn, toolSource } from "../support/runtime.ts";
import { CHECKOUT, scratch } from "../support/scratch.ts";

const DIARY = "# Hidden heading\nsecret words #old [[Open]]\n";
const VAULT = {
  ".obsidian/app.json": "{}",
  "Private/Diary.md": DIARY,
  "Private/Broken.md": "---\ntags: old\nkey: *secretword\n---\n",
  "Public/Open.md": "# Shown heading\nplain words #old\n",
  "Public/Own.md": "own\n",
  "Other/Public/Plan.md": "plan\n",
};
const append = (path) => ({ path, operation: "append", content: "more" });
const onPrivate = (permission, more = {}) => ({ when: { path: "Private/**" }, permission, ...more });

Deno.test("a DENY rule on a note holds however the note is named", async (t) => {
  await using s = scratch(VAULT);
  const others = ["paths", "from"].map((name) => ({ when: { [name]: "Private/**" }, permission: "DENY" }));
  const rules = [onPrivate("DENY"), ...others, { when: { to: "Public/Taken.md" }, permission: "DENY" }];
  const tools = join(CHECKOUT, "examples/tools");
  await using crib = await runtimeIn(s, { policy: { preset: "yolo", rules }, tools });

  await t.step("by name, link, alias or letter case", async () => {
    for (const path of ["Diary", "diary.md", "[[Diary]]", "[[Diary|my alias]]"]) {
      await crib.fails("DENIED", "read_note", { path });
    }
    assert.equal((await crib.ok("read_note", { path: "[[Open|my alias]]" })).path, "Public/Open.md");
  });

  await t.step("the log names the file", () => {
    const logged = auditRecords({ home: s.home }).map(({ args, outcome }) => `${args.path} ${outcome}`);
    assert.ok(logged.includes("Private/Diary.md DENIED"), logged.join());
    assert.ok(logged.includes("Public/Open.md success"), logged.join());
  });

  await t.step("in each note tool, and in a user's tool that calls findNote", async () => {
    const calls = (name) => [
      ["edit_note", append(name)],
      ["set_properties", { path: name, set: { a: 1 } }],
      ["edit_tags", { paths: ["Own", name], add: ["new"] }],
      ["list_links", { path: name }],
      ["check_markdown", { path: name }],
      ["backup_note", { path: name }],
      ["move_note", { from: name, to: "Public/Moved" }],
    ];
    for (const [tool, args] of calls("Diary")) await crib.fails("DENIED", tool, args);
    await crib.fails("DENIED", "move_note", { from: "Own", to: "Public/Taken" });
    assert.deepEqual([s.read("Private/Diary.md"), s.read("Public/Own.md")], [DIARY, "own\n"]);
    for (const [tool, args] of calls("Plan")) await crib.ok(tool, args);
  });

  await t.step("as a resource", async () => {
    const read = (name) => readResource(`obsidian-vault://workspace/${name}`, crib.call);
    await assert.rejects(read("Diary"), /DENIED/);
    assert.match((await read("Open")).contents[0].text, /plain words/);
  });

  await t.step("and no suggestion names it", async () => {
    assert.doesNotMatch(await crib.fails("NOT_FOUND", "read_note", { path: "Dairy" }), /Diary/);
    assert.doesNotMatch(await crib.fails("NOT_FOUND", "read_file", { path: "Privat/Diary.md" }), /Private/);
    assert.match(await crib.fails("NOT_FOUND", "read_note", { path: "Opne" }), /mean "Public\/Open.md"/);
    assert.match(await crib.fails("NOT_FOUND", "read_file", { path: "Publc/Open.md" }), /mean "Public\/Open.md"/);
  });
});

Deno.test("an ASK_USER rule on a note asks once, and shows the file", async () => {
  await using s = scratch(VAULT);
  let answer = "no";
  const policy = { preset: "yolo", rules: [onPrivate("ASK_USER")] };
  await using crib = await runtimeIn(s, { policy, answer: () => answer });
  await crib.fails("DECLINED", "read_note", { path: "Diary" });
  await crib.fails("DECLINED", "edit_note", append("Diary"));
  assert.equal(s.read("Private/Diary.md"), DIARY);
  answer = "yes";
  assert.equal((await crib.ok("read_note", { path: "Diary" })).content, DIARY);
  await crib.ok("edit_note", append("Diary"));
  await crib.ok("edit_note", append("Open"));
  assert.equal(s.read("Private/Diary.md"), `${DIARY}more\n`);
  assert.deepEqual(crib.asked.map(({ tool }) => tool), ["read_note", "edit_note", "read_note", "edit_note"]);
  for (const { text } of crib.asked) assert.match(text, /Private\/Diary\.md/);
  assert.match(crib.asked[1].diff, /\+more/);
  assert.equal((await crib.call("edit_note", append("Diary"), { dryRun: true })).data.permission, "ASK_USER");
});

Deno.test("an approval of a name does not cover a file elsewhere", async (t) => {
  await using s = scratch(VAULT);
  const asksAll = { preset: "cautious", classifications: { READ: "ASK_USER" } };
  const calls = (path) => [["read_note", { path }], ["edit_note", append(path)]];

  await t.step("by a rule, and a tool cannot claim its way under one", async () => {
    const claims = `async ({ path }, { files }) => {
      await files.judgeAs([[path, "Public/Own.md"]]);
      await files.write(path, "changed");
    }`;
    s.tool("claims", toolSource({ classification: "WRITE", preview: true }, claims));
    const policy = { ...asksAll, rules: [{ when: { path: "Public/**" }, permission: "APPROVE" }] };
    await using crib = await runtimeIn(s, { policy, answer: "no" });
    for (const [tool, args] of calls("Public/Own")) await crib.ok(tool, args);
    for (const [tool, args] of calls("Public/Plan")) await crib.fails("DECLINED", tool, args);
    assert.equal(crib.asked.length, 2);
    await crib.fails("DECLINED", "claims", { path: "Private/Diary.md" });
  });

  await t.step("a tool with no preview is asked about once", async () => {
    const appends = `async ({ path }, { files }) => files.write(await findNote(files, path), "plan\\nagain\\n")`;
    s.tool("appends", toolSource({ classification: "WRITE" }, appends, 'import { findNote } from "toolcrib/notes";'));
    const policy = { ...asksAll, rules: [{ when: { path: "Public/**" }, permission: "APPROVE" }] };
    await using crib = await runtimeIn(s, { policy, answer: "yes" });
    await crib.ok("appends", { path: "Public/Plan" });
    assert.deepEqual(crib.asked.map(({ args }) => args.path), ["Other/Public/Plan.md"]);
    assert.equal(s.read("Other/Public/Plan.md"), "plan\nagain\n");
  });

  await t.step("by an answer for a folder", async () => {
    let answer = "folder";
    await using crib = await runtimeIn(s, { policy: asksAll, answer: () => answer });
    for (const [tool, args] of calls("Public/Own.md")) await crib.ok(tool, args);
    answer = "no";
    for (const [tool, args] of calls("Public/Open")) await crib.ok(tool, args);
    for (const [tool, args] of calls("Public/Plan")) await crib.fails("DECLINED", tool, args);
    answer = "yes";
    crib.asked.length = 0;
    for (const [tool, args] of calls("Plan")) await crib.ok(tool, args);
    assert.equal(crib.asked.length, 2);
  });
});

Deno.test("errors and results show nothing of a file that the caller may not read", async (t) => {
  const features = {
    blind: { classifications: { READ: "DENY" } },
    asking: { classifications: { READ: "ASK_USER" } },
    reader: { classifications: { READ: "DENY" }, overrides: { read_file: "APPROVE" } },
  };
  await using s = scratch({ ...VAULT, "Public/Broken.md": VAULT["Private/Broken.md"] });
  const policy = { preset: "yolo", features, rules: [onPrivate("DENY", { classification: "READ" })] };
  await using crib = await runtimeIn(s, { policy });

  /** What the WRITE tools say of a note. Each call finds the vault as it was at first. */
  async function said(folder, note, feature) {
    const path = `${folder}/${note}.md`;
    const broken = `${folder}/Broken.md`;
    const answer = async (tool, args) => {
      const result = await crib.call(tool, args, { feature });
      for (const [name, text] of Object.entries(VAULT)) s.write(name, text);
      assert.notEqual(result.code, "DENIED");
      return result.error ?? JSON.stringify(result.data);
    };
    const edit = (old) => ({ path, edits: [{ old, new: "x" }] });
    return [
      [/heading"/, await answer("edit_file", edit("# Xxxxn headin"))],
      [/\d times/, await answer("edit_file", edit("n"))],
      [/"lines"/, await answer("edit_file", edit("words"))],
      [/"removed"/, await answer("write_file", { path, content: "x" })],
      [/n heading/, await answer("edit_note", { ...append(path), heading: "None" })],
      [/Did you mean/, await answer("edit_note", append(`${note}x`))],
      [/Did you mean/, await answer("edit_file", { ...edit("x"), path: `${path}x` })],
      [/secretword/, await answer("set_properties", { path: broken, set: { a: 1 } })],
      [/secretword/, await answer("edit_tags", { paths: [broken, path], add: ["a"] })],
      [new RegExp(`${folder}/`), await answer("rename_tag", { from: "old", to: "new" })],
    ];
  }

  await t.step("where reading is allowed, the hints stay", async () => {
    for (const feature of [undefined, "reader"]) {
      for (const [hint, text] of await said("Public", "Open", feature)) assert.match(text, hint);
    }
  });

  await t.step("a preset that denies reading, or asks first, takes them away", async () => {
    for (const feature of ["blind", "asking"]) {
      for (const [hint, text] of await said("Public", "Open", feature)) assert.doesNotMatch(text, hint);
    }
  });

  await t.step("a dry run gives no diff of it", async () => {
    const dry = (path, feature) => crib.call("write_file", { path, content: "x" }, { feature, dryRun: true });
    assert.match((await dry("Public/Open.md")).data.diff, /plain words/);
    assert.match((await dry("Public/New.md", "blind")).data.diff, /\+x/);
    for (const { data, notice } of [await dry("Public/Open.md", "blind"), await dry("Private/Diary.md")]) {
      assert.deepEqual([data.permission, data.diff, data.result], ["APPROVE", undefined, undefined]);
      assert.match(notice, /left out/);
    }
  });

  await t.step("so does a rule on the path", async () => {
    for (const [hint, text] of await said("Private", "Diary")) assert.doesNotMatch(text, hint);
    const moved = await crib.ok("move_note", { from: "Open", to: "Public/Shut" });
    assert.deepEqual([moved.updated, moved.linksUpdated], [[], 0]);
    assert.match(moved.notice, /leaves out/);
    assert.match(s.read("Private/Diary.md"), /\[\[Shut\]\]/);
  });
});

Deno.test("a note that is denied is not offered as a completion", async () => {
  await using s = scratch({ ...VAULT, "../policy.json": JSON.stringify({ rules: [onPrivate("DENY")] }) });
  await using mcp = await connectMcp(s, { args: ["--policy", s.at("../policy.json")] });
  const ref = { type: "ref/resource", uri: "obsidian-vault://{vault}/{+path}" };
  const { completion } = await mcp.client.complete({ ref, argument: { name: "path", value: "" } });
  assert.deepEqual(completion.values.toSorted(), ["Other/Public/Plan.md", "Public/Open.md", "Public/Own.md"]);
});
