import { defineTool, type Files, joinNotices, pathArg, ToolError, withContent, z } from "toolcrib";
import { readPage } from "toolcrib/text";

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
    const page = await readPage(ctx.files.streamText(path), { line, column }, limit).catch((error) => {
      if (!(error instanceof ToolError && error.code === "INVALID_INPUT")) throw error;
    });
    // A PDF can begin with enough text to pass for it.
    if (!page || (line === 1 && /^%PDF-\d/.test(page.text))) return readBinary(ctx.files, path, hash);
    const { text, next, total } = page;
    if (total !== undefined && line > Math.max(1, total)) {
      throw new ToolError(`offset ${line} is past the end: "${path}" has ${total} lines.`, "INVALID_INPUT");
    }
    const rest = next && { offset: next.line, ...next.column > 1 && { column: next.column } };
    const notice = joinNotices(
      rest && `This is only a part of the file. To read on, call again with ${JSON.stringify(rest)}.`,
      text.includes("\ufffd") && DAMAGED,
    );
    const data = { path, content: text, totalLines: total, next: rest, hash };
    return { success: true, data, notice };
  },
});

/** The most media that one result may carry, less room for the JSON around it. */
const IMAGE_BYTES = 8 * 1024 * 1024 - 1024;

const SIGNATURES: [mimeType: string, start: RegExp][] = [
  ["image/png", /^89504e470d0a1a0a/],
  ["image/jpeg", /^ffd8ff/],
  ["image/gif", /^474946383[79]61/],
  ["image/webp", /^52494646.{8}57454250/],
  ["application/pdf", /^255044462d/],
  ["application/zip", /^504b0304/],
  ["application/gzip", /^1f8b/],
];

/** The result for a file that is not text: the image, or else an error that says what the file is. */
async function readBinary(files: Files, path: string, hash: string | undefined) {
  const start = (await files.read(path, { limit: 12 })).toHex();
  const mimeType = SIGNATURES.find(([, signature]) => signature.test(start))?.[0];
  const { size } = await files.stat(path);
  const isImage = mimeType?.startsWith("image/");
  if (mimeType && isImage && size <= IMAGE_BYTES) {
    const data = (await files.read(path)).toBase64();
    return withContent({ path, mimeType, bytes: size, hash }, { type: "image", data, mimeType });
  }
  const what = `${JSON.stringify(path)} is binary (${mimeType ?? "or text in an unknown encoding"}, ${size} bytes).`;
  if (isImage) throw new ToolError(`${what} An image may have at most ${IMAGE_BYTES} bytes.`, "LIMIT");
  throw new ToolError(`${what} read_file reads text, and PNG, JPEG, GIF and WebP images.`, "INVALID_INPUT");
}
