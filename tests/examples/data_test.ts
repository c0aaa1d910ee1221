import assert from "node:assert/strict";
import { DatabaseSync } from "node:sqlite";
import { gitIn } from "../support/git.ts";
import { lockPackages } from "../support/locked_packages.ts";
import { needs } from "../support/programs.ts";
import { runtimeIn } from "../support/runtime.ts";
import { CHECKOUT, scratch } from "../support/scratch.ts";

const tools = `${CHECKOUT}/examples/data`;

Deno.test("the examples that read data files", async (t) => {
  await using s = scratch({
    "stock.xlsx": Deno.readFileSync(`${CHECKOUT}/tests/fixtures/stock.xlsx`),
    "notes.txt": "Neither a workbook nor a database.",
  });
  lockPackages(s, tools);
  await using crib = await runtimeIn(s, { tools, policy: "read_only" });

  await t.step("read_spreadsheet", async () => {
    const path = "stock.xlsx";
    assert.deepEqual(await crib.ok("read_spreadsheet", { path, offset: 1, limit: 2 }), {
      sheets: ["Stock", "Totals"],
      totalRows: 4,
      rows: [["nut", 3, "2024-03-01T00:00:00.000Z", true], ["écrou", 4.5, null, false]],
    });
    assert.deepEqual((await crib.ok("read_spreadsheet", { path, sheet: "Totals" })).rows, [["all", 8.5]]);
    assert.match(await crib.fails("NOT_FOUND", "read_spreadsheet", { path, sheet: "Other" }), /Stock, Totals/);
    await crib.fails("INVALID_INPUT", "read_spreadsheet", { path: "notes.txt" });
  });

  await t.step("query_sqlite", async () => {
    const path = "stock.db";
    const db = new DatabaseSync(s.at(path));
    db.exec(`PRAGMA journal_mode = WAL; CREATE TABLE t(a, b);
      INSERT INTO t VALUES (1, x'0102'), (9007199254740993, NULL), (3, 'c')`);
    db.close();
    assert.deepEqual((await crib.ok("query_sqlite", { path })).rows, [["CREATE TABLE t(a, b)"]]);
    assert.deepEqual(await crib.ok("query_sqlite", { path, sql: "SELECT a, b FROM t;", limit: 2 }), {
      columns: ["a", "b"],
      rows: [[1, "(2 bytes)"], ["9007199254740993", null]],
      hasMore: true,
    });
    for (const sql of ["DELETE FROM t", "VACUUM INTO 'copy.db'", "SELECT json(b) FROM t"]) {
      await crib.fails("FAILED", "query_sqlite", { path, sql });
    }
    const { rows } = await crib.ok("query_sqlite", { path, sql: "SELECT b FROM t WHERE a = ?", parameters: [3] });
    assert.deepEqual([rows, s.exists("copy.db")], [[["c"]], false]);
    await crib.fails("NOT_FOUND", "query_sqlite", { path: "absent.db" });
    assert.match(await crib.fails("FAILED", "query_sqlite", { path: "notes.txt" }), /not a database/);
  });
});

Deno.test("git_summary", needs("git"), async () => {
  await using s = scratch({ "a.txt": "a\n", "docs/café [1].md": "b\n" });
  lockPackages(s, tools);
  await using crib = await runtimeIn(s, { tools, policy: "yolo" });
  assert.match(await crib.fails("FAILED", "git_summary"), /not a git repository/);
  const git = gitIn(s.workspace);
  await git("init -q -b main");
  assert.deepEqual((await crib.ok("git_summary")).commits, []);

  await git("add docs && git commit -qm First && git add a.txt && git commit -qm Second");
  s.write("docs/café [1].md", "c\n");
  s.write("new.txt", "");
  const { commits, ...rest } = await crib.ok("git_summary");
  const changes = [{ status: " M", path: "docs/café [1].md" }, { status: "??", path: "new.txt" }];
  assert.deepEqual(rest, { branch: "main", changes, totalChanges: 2 });
  assert.deepEqual(commits.map(({ subject }) => subject), ["Second", "First"]);
  const narrowed = await crib.ok("git_summary", { path: "docs/café [1].md" });
  assert.deepEqual([narrowed.totalChanges, narrowed.commits], [1, commits.slice(1)]);
  assert.deepEqual((await crib.ok("git_summary", { commits: 0 })).commits, []);
});

Deno.test("resize_image", async () => {
  const drawing = '<svg xmlns="http://www.w3.org/2000/svg" width="80" height="40"><circle r="20"/></svg>';
  await using s = scratch({ "logo.svg": drawing, "notes.txt": "No image." });
  lockPackages(s, tools);
  await using crib = await runtimeIn(s, { tools, policy: "yolo" });
  const args = { path: "logo.svg", output: "small/logo.png", width: 20, height: 20 };
  const { width, height, changeId } = await crib.ok("resize_image", args);
  const header = new DataView(Deno.readFileSync(s.at(args.output)).buffer);
  assert.deepEqual([width, height, header.getUint32(16), header.getUint32(20)], [20, 10, 20, 10]);
  assert.equal((await crib.ok("resize_image", { path: args.output, output: "large.JPG", width: 500 })).width, 20);

  await crib.fails("CONFLICT", "resize_image", args);
  await crib.fails("INVALID_INPUT", "resize_image", { path: "notes.txt", output: "notes.png" });
  await crib.fails("INVALID_INPUT", "resize_image", { ...args, output: "logo.txt" });
  await crib.ok("undo_change", { id: changeId });
  assert.equal(s.exists(args.output), false);
});
