// A READ tool with an npm package. The package gets the file's bytes, and needs no access of its own.
import readWorkbook from "npm:read-excel-file@9.3.20/node";
import { defineTool, pathArg, ToolError, z } from "toolcrib";

export default defineTool({
  description: "Read rows from a sheet of an .xlsx workbook. A formula gives the value that was last saved for it.",
  classification: "READ",
  inputSchema: z.strictObject({
    path: pathArg().describe("The workbook"),
    sheet: z.string().optional().describe("The sheet's name. By default, the first"),
    offset: z.int().min(0).default(0).describe("How many rows to skip"),
    limit: z.int().min(1).max(1000).default(100).describe("The most rows to give"),
  }),
  outputSchema: z.object({
    sheets: z.array(z.string()),
    totalRows: z.number(),
    rows: z.array(z.array(z.union([z.string(), z.number(), z.boolean(), z.null()]))).describe("Dates are in ISO 8601"),
  }),
  async execute({ path, sheet, offset, limit }, { files }) {
    const workbook = await readWorkbook(Buffer.from(await files.read(path))).catch((error) => {
      throw new ToolError(`"${path}" cannot be read as an .xlsx workbook: ${error.message}`, "INVALID_INPUT");
    });
    const sheets = workbook.map((one) => one.sheet);
    const chosen = workbook[sheet === undefined ? 0 : sheets.indexOf(sheet)];
    if (!chosen) {
      throw new ToolError(`There is no sheet "${sheet}". The sheets are: ${sheets.join(", ")}.`, "NOT_FOUND");
    }
    const rows = chosen.data.slice(offset, offset + limit).map((row) => row.map(asJson));
    return { sheets, totalRows: chosen.data.length, rows };
  },
});

function asJson(cell: unknown) {
  return cell instanceof Date ? cell.toISOString() : cell as string | number | boolean | null;
}
