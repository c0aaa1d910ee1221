import { defineTool, pathArg, ToolError, z } from "toolcrib";
import { readBinary } from "./_binary_file.ts";
import { pageOf } from "./_text_page.ts";

const DAMAGED =
  "Each \ufffd may stand for bytes that are not valid in the file's encoding. Writing it back loses them.";

export default defineTool({
  description:
    "Read a text file or view an image. A long file comes in pages, and the result says how to get the next.",
  classification: "READ",
  category: "read_only",
  inputSchema: z.strictObject({
    path: pathArg().describe("The file, relative to the workspace"),
    offset: z.int().min(0).optional().describe("The first line to read, counting from 1"),
    limit: z.int().min(1).default(2000).describe("The most lines to read"),
    column: z.int().min(1).optional().describe("Where to start in the first line, if that is longer than a page"),
    hash: z.boolean().optional().describe("Also give the whole file's hash, for write_file's expectedHash"),
  }),
  outputSchema: z.object({
    path: z.string(),
    content: z.string().optional(),
    totalLines: z.number().optional(),
    next: z.object({ offset: z.number(), column: z.number().optional() }).optional(),
    hash: z.string().optional(),
    mimeType: z.string().optional(),
    bytes: z.number().optional(),
  }),
  async execute({ path, offset, limit, column = 1, hash: wantsHash }, ctx) {
    // Hashed first: should the file change in between, a write that expects this hash is refused.
    const hash = wantsHash ? await ctx.files.hash(path) : undefined;
    const line = offset || 1;
    const page = await pageOf(ctx.files.streamText(path), { line, column }, limit).catch((error) => {
      if (!(error instanceof ToolError && error.code === "INVALID_INPUT")) throw error;
    });
    // A PDF can begin with enough text to pass for it.
    if (!page || (line === 1 && /^%PDF-\d/.test(page.text))) return readBinary(ctx.files, path, hash);
    const { text, next, total } = page;
    if (total !== undefined && line > Math.max(1, total)) {
      throw new ToolError(`offset ${line} is past the end: "${path}" has ${total} lines.`, "INVALID_INPUT");
    }
    const rest = next && { offset: next.line, ...next.column > 1 && { column: next.column } };
    const notices = [
      rest && `This is only a part of the file. To read on, call again with ${JSON.stringify(rest)}.`,
      text.includes("\ufffd") && DAMAGED,
    ];
    const data = { path, content: text, totalLines: total, next: rest, hash };
    return { success: true, data, notice: notices.filter(Boolean).join(" ") || undefined };
  },
});
