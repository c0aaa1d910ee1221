import assert from "node:assert/strict";
import { runtimeIn } from "../support/runtime.ts";
import { CHECKOUT, scratch } from "../support/scratch.ts";

Deno.test("the example tools", async (t) => {
  await using s = scratch({
    ".obsidian/app.json": "{}",
    "Home.md": "# Home\n[[Old]] [a](Work/Old.md) [[Gone]] #idea\n",
    "Work/Old.md": "An old plan #Idea #plan\n",
    "Work/Bob's (2).md": "new\n",
    "Templates/Day.md": "---\nkind: day\n---\n# {{title}} {{mood}} {{other}}\n",
    "a.png": "",
    "Work/Binary.md": new Uint8Array([0, 1, 2, 255, 0, 0, 3]),
  });
  await using crib = await runtimeIn(s, { tools: `${CHECKOUT}/examples/tools`, policy: "cautious", answer: true });
  const skipped = ["Work/Binary.md"];

  await t.step("vault_statistics", async () => {
    assert.deepEqual(await crib.ok("vault_statistics", { top: 1 }), {
      notes: 5,
      attachments: 1,
      words: 16,
      links: 3,
      tags: [{ tag: "idea", uses: 2 }],
      skipped,
    });
  });

  await t.step("validate_links", async () => {
    const broken = { "Home.md": [{ line: 2, link: "[[Gone]]" }] };
    assert.deepEqual(await crib.ok("validate_links", {}), { checked: 3, broken, skipped });
  });

  await t.step("insert_template", async () => {
    const args = { template: "Day", path: "Log/Monday.md", values: { mood: "$& fine" } };
    assert.deepEqual(await crib.ok("insert_template", args), { created: true, unfilled: ["other"] });
    await crib.ok("insert_template", args);
    assert.equal(s.read("Log/Monday.md"), `---\nkind: day\n---\n${"# Monday $& fine {{other}}\n".repeat(2)}`);
    s.write("Windows.md", "a\r\n");
    await crib.ok("insert_template", { template: "Day", path: "Windows.md" });
    assert.equal(s.read("Windows.md"), "a\r\n# Windows {{mood}} {{other}}\r\n");
    await crib.fails("INVALID_INPUT", "insert_template", { template: "Day", path: "Windows" });
  });

  await t.step("check_markdown", async () => {
    s.write("Bad.md", "---\np: [1\n---\n# A\n### B\n```\n# A\n```\n# A\nend");
    const { problems } = await crib.ok("check_markdown", { path: "Bad" });
    assert.deepEqual(problems.map(({ line }) => line), [2, 5, 9, 10]);
  });

  await t.step("backup_note", async () => {
    const { backup } = await crib.ok("backup_note", { path: "Old" });
    assert.match(backup, /^\.backups\/\d{4}-[^:]+\/Work\/Old\.md$/);
    assert.equal(s.read(backup), s.read("Work/Old.md"));
  });

  await t.step("archive_old_notes", async () => {
    Deno.utimeSync(s.at("Work/Old.md"), 0, 0);
    assert.deepEqual(await crib.ok("archive_old_notes", { days: 30 }), {
      archived: ["Work/Old.md"],
      needAttention: skipped,
    });
    assert.match(s.read("Home.md"), /\[\[Old\]\] \[a\]\(Archive\/Work\/Old\.md\)/);
    assert.deepEqual((await crib.ok("archive_old_notes", { days: 30 })).archived, []);
  });

  await t.step("update_references", async () => {
    assert.deepEqual(await crib.ok("update_references", { from: "Old", to: "Bob's (2)" }), {
      updated: ["Home.md"],
      skipped,
    });
    assert.equal(s.read("Home.md"), "# Home\n[[Work/Bob's (2)]] [a](Work/Bob's%20%282%29.md) [[Gone]] #idea\n");
  });

  await t.step("bulk_tag", async () => {
    const { matched } = await crib.ok("bulk_tag", { tags: ["fresh"], folder: "Work", containing: "NEW" });
    assert.deepEqual(matched, ["Work/Bob's (2).md"]);
    assert.match(s.read(matched[0]), /fresh/);
    assert.deepEqual((await crib.ok("bulk_tag", { tags: ["all"] })).skipped, [...skipped, "Bad.md"]);
  });
});
