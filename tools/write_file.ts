import { Buffer } from "node:buffer";
import { defineTool, type Files, pathArg, ToolError, z } from "toolcrib";
import { releaseMemory, splitLines, withLineEndsOf, withoutLineEnd } from "toolcrib/text";

/** A loss gets a notice if it is this many lines or bytes, or half of a file that is more than a few words. */
const MUCH = { lines: 100, bytes: 10_000, smallestHalf: 200 };

export default defineTool({
  description:
    "Create a text file, or replace ALL of one; to change a part, use edit_file. Missing folders are created.",
  classification: "WRITE",
  category: "vault_operations",
  preview: true,
  annotations: { idempotent: true },
  inputSchema: z.strictObject({
    path: pathArg().describe("The file"),
    content: z.string().describe("The whole text"),
    expectedHash: z.string().regex(/^[0-9a-fA-F]{64}$/).optional()
      .describe("From read_file: write only if unchanged"),
  }),
  outputSchema: z.object({
    path: z.string(),
    created: z.boolean(),
    bytes: z.number(),
    hash: z.string(),
    removed: z.object({ lines: z.number().optional(), bytes: z.number() }).optional()
      .describe("What the replaced file had and the new one lacks"),
  }),
  async execute({ path, content, expectedHash }, { files }) {
    const created = !await files.exists(path);
    if (expectedHash !== undefined && (created || await files.hash(path) !== expectedHash.toLowerCase())) {
      const now = created ? "does not exist. To create it, leave out expectedHash" : "has changed. Read it again";
      throw new ToolError(`Nothing was written: ${JSON.stringify(path)} ${now}.`, "CONFLICT");
    }
    const size = created ? 0 : (await files.stat(path)).size;
    const old = created ? "" : await textOf(files, path);
    await files.write(path, withLineEndsOf(old ?? "", content));
    const data = { path, created, bytes: (await files.stat(path)).size, hash: await files.hash(path) };
    if (created) return data;

    const advice = "If that was not meant, undo_change restores the file.";
    // Which lines were lost tells which lines the file had.
    if ((await files.readable([path])).length === 0) {
      return { success: true, data, notice: `This replaced all of the file. ${advice}` };
    }
    if (old === undefined) {
      const notice = `This replaced all ${size} bytes of a binary or very large file. ${advice}`;
      return { success: true, data: { ...data, removed: { bytes: size } }, notice };
    }
    const { lines, bytes, of } = lostLines(old, size, content);
    const replaced = { ...data, removed: { lines, bytes } };
    if (lines < MUCH.lines && bytes < MUCH.bytes && bytes < Math.max(MUCH.smallestHalf, size / 2)) return replaced;
    const notice = `This removed ${lines} of the file's ${of} lines (${bytes} of ${size} bytes). ${advice}`;
    return { success: true, data: replaced, notice };
  },
});

/** `undefined` for what is not text, or too large to read at once. */
async function textOf(files: Files, path: string): Promise<string | undefined> {
  releaseMemory();
  try {
    return await files.readText(path);
  } catch (error) {
    if (error instanceof ToolError && (error.code === "INVALID_INPUT" || error.code === "LIMIT")) return undefined;
    throw error;
  }
}

/** The lines of `old`, a file of `size` bytes, that `text` does not have, and the bytes that they took. */
function lostLines(old: string, size: number, text: string): { lines: number; bytes: number; of: number } {
  const kept = new Map<string, number>();
  for (const line of splitLines(text).map(withoutLineEnd)) kept.set(line, (kept.get(line) ?? 0) + 1);
  // The size tells the encoding: UTF-8 with or without its mark, or else two bytes or one for each character.
  const utf8 = [0, 3].includes(size - Buffer.byteLength(old));
  const width = size >= old.length * 2 ? 2 : 1;
  let lines = 0, bytes = 0, of = 0;
  for (const line of splitLines(old)) {
    of++;
    const left = kept.get(withoutLineEnd(line));
    if (left) kept.set(withoutLineEnd(line), left - 1);
    else {
      lines++;
      bytes += utf8 ? Buffer.byteLength(line) : line.length * width;
    }
  }
  return { lines, bytes, of };
}
