import assert from "node:assert/strict";
import { runtimeIn } from "../support/runtime.ts";
import { scratch } from "../support/scratch.ts";

Deno.test("list_links", async (t) => {
  await using s = scratch({
    ".obsidian/app.json": "{}",
    "A.md": "# Top\n[[b#One#Two]] [[B#^id]] [[#Top]] ![[p.pdf#page=2]]\n[[B#No]] [[B#^no]] [[Gone]] `[[Code]]`\n",
    "d/B.md": "# One\n## Two\ntext ^id\n\n[a](../A.md) [web](https://example.com)\n",
    "d/Alone.md": "[[Alone]]",
    "Card.md": "",
    "p.pdf": "",
    "c.canvas": '{"nodes":[\n{"type":"file","file":"Card.md"}]}',
  });
  await using crib = await runtimeIn(s);
  const links = async (args) => (await crib.ok("list_links", args)).links;

  await t.step("gives a note's links with the files that they reach", async () => {
    assert.deepEqual(await links({ path: "b" }), [{ path: "d/B.md", line: 5, link: "[a](../A.md)", target: "A.md" }]);
  });

  await t.step("gives backlinks to a note or a folder, from canvases too", async () => {
    for (const path of ["B", "d"]) {
      assert.deepEqual((await links({ path, direction: "backlinks" })).map(({ line }) => line), [2, 2, 3, 3]);
    }
    assert.deepEqual(await links({ path: "Card", direction: "backlinks" }), [
      { path: "c.canvas", line: 2, link: "Card.md", target: "Card.md" },
    ]);
  });

  await t.step("says what a broken link misses, a page at a time", async () => {
    assert.deepEqual((await links({})).map(({ missing }) => missing), ["heading", "block", "file"]);
    const page = await crib.ok("list_links", { offset: 1, limit: 1 });
    assert.deepEqual([page.links[0].link, page.total, page.nextOffset], ["[[B#^no]]", 3, 2]);
  });

  await t.step("counts a note that only links to itself as an orphan", async () => {
    assert.deepEqual(await links({ direction: "orphans" }), [{ path: "d/Alone.md" }]);
  });

  await t.step("sees another program's edit at once", async () => {
    s.write("Gone.md", "");
    s.write("d/B.md", "# One\n## Two\n# No\ntext ^id\n\nmore ^no\n");
    assert.deepEqual(await links({}), []);
  });

  await t.step("names what it cannot read", async () => {
    s.write("Binary.md", new Uint8Array([0, 1, 2, 0, 0]));
    s.write("c.canvas", "{");
    assert.deepEqual((await crib.ok("list_links", {})).skipped.map(({ path }) => path), ["Binary.md", "c.canvas"]);
  });

  await t.step("says what would work", async () => {
    assert.match(await crib.fails("NOT_FOUND", "list_links", { path: "Alome" }), /d\/Alone\.md/);
    await crib.fails("INVALID_INPUT", "list_links", { direction: "backlinks" });
  });
});
