import assert from "node:assert/strict";
import { DatabaseSync } from "node:sqlite";
import { lockPackages } from "../support/locked_packages.ts";
import { runtimeIn } from "../support/runtime.ts";
import { CHECKOUT, scratch } from "../support/scratch.ts";

Deno.test("the examples that read data files", async (t) => {
  await using s = scratch({
    "stock.xlsx": Deno.readFileSync(`${CHECKOUT}/tests/fixtures/stock.xlsx`),
    "notes.txt": "Neither a workbook nor a database.",
  });
  const tools = `${CHECKOUT}/examples/data`;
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
