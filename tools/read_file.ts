import { defineTool, pathArg, ToolError, z } from "toolcrib";
import { pageOf } from "./_text_page.ts";

export default defineTool({
  description: "Read a text file. A long file comes in pages, and the result says how to get the next.",
  classification: "READ",
  category: "read_only",
  inputSchema: z.strictObject({
    path: pathArg().describe("The file, relative to the workspace"),
    offset: z.int().min(0).optional().describe("The first line to read, counting from 1"),
    limit: z.int().min(1).default(2000).describe("The most lines to read"),
    column: z.int().min(1).optional().describe("Where to start in the first line, if that is longer than a page"),
  }),
  outputSchema: z.object({
    path: z.string(),
    content: z.string(),
    totalLines: z.number().optional(),
    next: z.object({ offset: z.number(), column: z.number().optional() }).optional(),
  }),
  async execute({ path, offset, limit, column = 1 }, ctx) {
    const line = offset || 1;
    const { text, next, total } = await pageOf(ctx.files.streamText(path), { line, column }, limit);
    if (total !== undefined && line > Math.max(1, total)) {
      throw new ToolError(`offset ${line} is past the end: "${path}" has ${total} lines.`, "INVALID_INPUT");
    }
    if (!next) return { path, content: text, totalLines: total };
    const rest = { offset: next.line, ...next.column > 1 && { column: next.column } };
    const notice = `This is only a part of the file. To read on, call again with ${JSON.stringify(rest)}.`;
    return { success: true, data: { path, content: text, next: rest }, notice };
  },
});
