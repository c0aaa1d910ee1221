// The SQL needs no checking, since a READ tool cannot change the database whatever it runs.
import { DatabaseSync, type SQLOutputValue } from "node:sqlite";
import { defineTool, pathArg, ToolError, z } from "toolcrib";

const value = z.union([z.string(), z.number(), z.null()]);

export default defineTool({
  description: "Run one SELECT on a SQLite database. With no query, give the database's schema.",
  classification: "READ",
  inputSchema: z.strictObject({
    path: pathArg().describe("The database file"),
    sql: z.string().min(1).default("SELECT sql FROM sqlite_schema WHERE sql IS NOT NULL").describe(
      "A SELECT statement",
    ),
    parameters: z.array(value).default([]).describe("A value for each ? in the statement"),
    limit: z.int().min(1).max(1000).default(100).describe("The most rows to give"),
  }),
  outputSchema: z.object({
    columns: z.array(z.string()),
    rows: z.array(z.array(value)).describe("A blob is given as its size, and a very large integer as text"),
    hasMore: z.boolean(),
  }),
  async execute({ path, sql, parameters, limit }, { files }) {
    if (!await files.exists(path)) throw new ToolError(`"${path}" does not exist.`, "NOT_FOUND");
    const db = new DatabaseSync(path, { readOnly: true, timeout: 2000 });
    try {
      const statement = db.prepare(`SELECT * FROM (${sql.replace(/;\s*$/, "")}\n) LIMIT ${limit + 1}`);
      statement.setReadBigInts(true);
      // An object would reorder columns whose names are numbers.
      statement.setReturnArrays(true);
      const found = statement.all(...parameters);
      return {
        columns: statement.columns().map(({ name }) => name),
        rows: found.slice(0, limit).map((row) => Object.values(row).map(asJson)),
        hasMore: found.length > limit,
      };
    } finally {
      db.close();
    }
  },
});

function asJson(cell: SQLOutputValue) {
  if (cell instanceof Uint8Array) return `(${cell.length} bytes)`;
  if (typeof cell !== "bigint") return cell;
  return Number.isSafeInteger(Number(cell)) ? Number(cell) : String(cell);
}
