import { defineTool, type Files, joinNotices, pathArg, ToolError, withContent, z } from "toolcrib";
import type * as FileLibrary from "toolcrib/files";
import type * as Formats from "toolcrib/formats";
import { encodingNotice, readPage } from "toolcrib/text";

const DAMAGED =
  "Each \ufffd may stand for bytes that are not valid in the file's encoding. Writing it back loses them.";

/** The part of a file that a call asks for. */
interface Wanted {
  page?: number;
  start: { line: number; column: number };
  limit: number;
}

export default defineTool({
  description:
    "Read a text, PDF, docx, pptx or xlsx file, or view an image. A long file comes in parts, and the result says how to get the next.",
  classification: "READ",
  category: "read_only",
  // A large photo is decoded whole before it is scaled.
  limits: { memoryMb: 1024 },
  inputSchema: z.strictObject({
    path: pathArg().describe("The file, relative to the workspace"),
    offset: z.int().min(0).optional().describe("The first line to read, counting from 1"),
    limit: z.int().min(1).default(2000).describe("The most lines to read"),
    column: z.int().min(1).optional().describe("Where to start in the first line, if that is longer than a part"),
    page: z.int().min(1).optional().describe("The PDF page, slide or sheet to start at"),
    encoding: z.string().optional().describe("If not UTF-8, such as gbk"),
    hash: z.boolean().optional().describe("Also give the whole file's hash, for write_file's expectedHash"),
  }),
  outputSchema: z.object({
    path: z.string(),
    content: z.string().optional(),
    totalLines: z.number().optional(),
    pages: z.number().optional(),
    next: z.looseObject({ offset: z.number(), column: z.number().optional() }).optional(),
    hash: z.string().optional(),
    mimeType: z.string().optional(),
    bytes: z.number().optional(),
  }),
  async execute({ path, offset, limit, column = 1, page, encoding, hash: wantsHash }, { files }) {
    // Hashed first: should the file change in between, a write that expects this hash is refused.
    const hash = wantsHash ? await files.hash(path) : undefined;
    const start = { line: offset || 1, column };
    const binary = () => readBinary(files, path, hash, { page, start, limit });
    // A PDF can pass for text, and with an encoding any file does. Only a read from the top shows that for free.
    const isFromTop = start.line === 1 && column === 1;
    const type = isFromTop && encoding === undefined ? undefined : await typeOf(files, path);
    if (type === "application/pdf" || (type && encoding !== undefined)) return binary();
    let assumed: string | undefined;
    const pieces = files.streamText(path, { encoding, onEncoding: (found) => assumed = found });
    const read = await readPage(pieces, start, limit).catch((error) => {
      if (encoding !== undefined || !(error instanceof ToolError && error.code === "INVALID_INPUT")) throw error;
    });
    if (!read || (isFromTop && /^%PDF-\d/.test(read.text))) return binary();
    if (page !== undefined && page > 1) {
      throw new ToolError(`"${path}" is text, which has no pages. Use offset.`, "INVALID_INPUT");
    }
    const { text, next, total } = read;
    checkOffset(path, start.line, total);
    const rest = next && { ...argumentsFor(next), ...encoding !== undefined && { encoding } };
    const notice = joinNotices(readOn(rest), assumed && encodingNotice(assumed), text.includes("\ufffd") && DAMAGED);
    const data = { path, content: text, totalLines: total, next: rest, hash };
    return { success: true, data, notice };
  },
});

/** Deno resolves an import of a literal name, with all its packages, when the tool starts. This one waits. */
const load = (library: string) => import(library);

const SIGNATURES: [mimeType: string, start: RegExp][] = [
  ["image/png", /^89504e470d0a1a0a/],
  ["image/jpeg", /^ffd8ff/],
  ["image/gif", /^474946383[79]61/],
  ["image/webp", /^52494646.{8}57454250/],
  ["application/pdf", /^255044462d3\d/],
  ["application/zip", /^504b0304/],
  ["application/gzip", /^1f8b/],
  ["an older Office file, or one with a password", /^d0cf11e0/],
];

async function typeOf(files: Files, path: string): Promise<string | undefined> {
  const start = (await files.read(path, { limit: 12 })).toHex();
  return SIGNATURES.find(([, signature]) => signature.test(start))?.[0];
}

/** The result for a file that is not text: an image, a document's text, or else an error that says what the file is. */
async function readBinary(files: Files, path: string, hash: string | undefined, wanted: Wanted) {
  const type = await typeOf(files, path);
  const { size } = await files.stat(path);
  if (type?.startsWith("image/")) {
    const { fitImage }: typeof FileLibrary = await load("toolcrib/files");
    const { bytes, mimeType, notice } = await fitImage(await files.read(path), path);
    const image = { type: "image", data: bytes.toBase64(), mimeType } as const;
    return { ...withContent({ path, mimeType: type, bytes: size, hash }, image), notice };
  }
  if (type === "application/pdf" || type === "application/zip") {
    const { openDocument }: typeof Formats = await load("toolcrib/formats");
    await using document = await openDocument(await files.read(path), path);
    if (document) {
      const { notice, ...data } = await readDocument(document, path, wanted);
      return { success: true as const, data: { path, ...data, hash }, notice };
    }
  }
  const what = `${JSON.stringify(path)} is binary (${
    type ?? "or text whose `encoding` must be given"
  }, ${size} bytes).`;
  const able = "read_file reads text, PDF, docx, pptx and xlsx, and PNG, JPEG, GIF and WebP images.";
  throw new ToolError(`${what} ${able}`, "INVALID_INPUT");
}

/** Reads on from the wanted page. The next part is named by its own page, so that no page is parsed again to reach it. */
async function readDocument(document: Formats.OpenDocument, path: string, { page: first = 1, start, limit }: Wanted) {
  const { pages, format, warnings } = document;
  if (first > Math.max(1, pages)) {
    throw new ToolError(`page ${first} is past the end: "${path}" has ${pages}.`, "INVALID_INPUT");
  }
  const firstLines: number[] = [];
  async function* pieces() {
    for (let page = first, line = 1; page <= pages; page++) {
      firstLines.push(line);
      for await (const piece of document.text(page)) {
        line += piece.split("\n").length - 1;
        yield piece;
      }
    }
  }
  const { text, next, total } = await readPage(pieces(), start, limit);
  checkOffset(path, start.line, total);
  const index = firstLines.findLastIndex((line) => line <= (next?.line ?? 1));
  const rest = next && {
    ...pages > 1 && { page: first + index },
    ...argumentsFor({ ...next, line: next.line - firstLines[index] + 1 }),
  };
  const notice = joinNotices(readOn(rest), total === 0 && "The document has no text.", ...warnings);
  return { content: text, ...format !== "docx" && { pages }, next: rest, notice };
}

function checkOffset(path: string, line: number, total: number | undefined): void {
  if (total === undefined || line <= Math.max(1, total)) return;
  throw new ToolError(`offset ${line} is past the end: "${path}" has ${total} lines.`, "INVALID_INPUT");
}

function argumentsFor({ line, column }: Wanted["start"]) {
  return { offset: line, ...column > 1 && { column } };
}

function readOn(rest: object | undefined): string | undefined {
  return rest && `This is only a part of the file. To read on, call again with ${JSON.stringify(rest)}.`;
}
