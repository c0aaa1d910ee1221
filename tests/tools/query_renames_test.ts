import assert from "node:assert/strict";
import { runtimeIn } from "../support/runtime.ts";
import { scratch } from "../support/scratch.ts";

const base = ({ folder = "Work", note = "Plan", tag = "book" } = {}) =>
  `# Kept as it is: "Work"
filters:
  and:
    - file.inFolder("${folder}/Sub") # why
    - '!file.hasLink("${note}")'
    - "file.path == \\"${folder}/${note}.md\\""
    - file.folder.startsWith('${folder}')
    - list(tags).containsAny("other", "#${tag}/sf") && file.hasTag("${tag}", "books")
    - status == "Plan" || kind == "book"
formulas:
  up: |
    if(up == link("${note}#Top", "Top"),
      "[[${note}|it]]", "")
views:
  - name: Work
`;
const QUERIES = [
  "```dataview",
  'LIST FROM "Work" AND #book',
  "WHERE contains(file.outlinks, [[Plan]]) AND plan = work AND #books",
  "```",
  "`= [[Plan]].due`",
  "> ```tasks",
  "> path includes Work",
  "> ```",
  '<% tp.file.include("Work log") %>',
  "```js",
  'open("Work/Plan.md", "#book", `= [[Plan]]`)',
  "```",
].join("\n");
const table = (name) => `| a | b |\n| - | - |\n| [[${name}|alias]] | [x|y](${name}.md) ![[${name}\\|z]] |\n`;
const places = (rows = []) => rows.map(({ path, line }) => `${path}:${line}`);

Deno.test("renames follow tables and bases, and report the queries that they leave", async (t) => {
  const embedded = (text) => "text\r\n```base\r\n" + text.replaceAll("\n", "\r\n") + "```\r\n";
  await using s = scratch({
    ".obsidian/daily-notes.json": '{"folder": "Work/Sub"}',
    "Work/Plan.md": "#book",
    "Work/Sub/a.md": "",
    "All.base": base(),
    "Broken.base": 'filters: [\n  file.hasTag("book")\n',
    "Doubt.base": 'filters:\n  or:\n    - file.name.contains("Plan")\n    - file.tags.join() == "book"\n',
    "Embedded.md": embedded(base()),
    "Queries.md": QUERIES,
    "Table.md": table("Plan"),
    "Template.md": '<% tp.file.include("[[Plan]]") %>',
  });
  await using crib = await runtimeIn(s, { answer: true });
  const assertBases = (names) => {
    assert.equal(s.read("All.base"), base(names));
    assert.equal(s.read("Embedded.md"), embedded(base(names)));
    assert.equal(s.read("Queries.md"), QUERIES);
  };

  await t.step("a note", async () => {
    const { unfixed } = await crib.ok("move_note", { from: "Plan", to: "Work/Goal" });
    assertBases({ note: "Goal" });
    assert.equal(s.read("Table.md"), table("Goal"));
    assert.equal(s.read("Template.md"), '<% tp.file.include("[[Goal]]") %>');
    assert.deepEqual(places(unfixed), ["Doubt.base:3", "Queries.md:3", "Queries.md:5"]);
  });

  await t.step("a folder", async () => {
    const { unfixed, notice } = await crib.ok("move_note", { from: "Work", to: "Job" });
    assertBases({ note: "Goal", folder: "Job" });
    assert.deepEqual(places(unfixed), ["Queries.md:2", "Queries.md:7"]);
    assert.match(notice, /old path for the folder for daily notes/);
  });

  await t.step("a tag", async () => {
    const { unfixed, replacements } = await crib.ok("rename_tag", { from: "book", to: "read" });
    assertBases({ note: "Goal", folder: "Job", tag: "read" });
    assert.deepEqual(places(unfixed), ["Broken.base:2", "Doubt.base:4", "Queries.md:2"]);
    assert.equal(replacements, 5);
  });

  await t.step("a name with quotes, and a prefix that other folders share", async () => {
    s.write("Jobs/a.md", "");
    const { unfixed } = await crib.ok("move_note", { from: "Job", to: `Ann's "job"` });
    assert.deepEqual(places(unfixed), ["All.base:7", "Embedded.md:9"]);
    assert.ok(s.read("All.base").includes(`- file.inFolder("Ann's \\"job\\"/Sub") # why\n`));
  });
});
