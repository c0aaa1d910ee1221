// Reading a file on disk in pieces, so that its size does not matter.
import { decodeText, detectEncoding, SNIFFED_BYTES } from "../core/files/encoding.ts";
import { whenFree } from "../core/files/held_files.ts";
import { ToolError } from "../core/result.ts";
import type { TextOptions } from "../sdk/context.ts";
import { diskCache } from "./disk_cache.ts";

export const PIECE_BYTES = 256 * 1024;

const LENIENT_UTF8 = new TextDecoder();
let sharedBuffer: Uint8Array | undefined;

export function textOfBytes(bytes: Uint8Array, shown: string, options?: TextOptions): string {
  if (options?.encoding !== undefined) return decoderFor(options.encoding).decode(bytes);
  return textOrNone(bytes, options) ?? notText(shown);
}

function decoderFor(encoding: string): TextDecoder {
  try {
    return new TextDecoder(encoding);
  } catch {
    const examples = "utf-8, utf-16le, gbk, big5, shift_jis, euc-kr or windows-1251";
    throw new ToolError(
      `${JSON.stringify(encoding)} is not an encoding. Use one such as ${examples}.`,
      "INVALID_INPUT",
    );
  }
}

/** Plain UTF-8, which most files are, is decoded only once. */
function textOrNone(bytes: Uint8Array, options?: TextOptions): string | undefined {
  const text = bytes.subarray(0, 64).includes(0) ? undefined : LENIENT_UTF8.decode(bytes);
  if (text !== undefined && !text.includes("\0") && !text.includes("\ufffd")) return text;
  const encoding = detectEncoding(bytes);
  if (encoding && encoding.charset !== "utf-8") options?.onEncoding?.(encoding.charset);
  return encoding && decodeText(bytes, encoding);
}

/** The text of a regular file, unless it is larger than a piece. A file that has not changed is not read again. */
export function textIfSmall(absolute: string, path: string, isScan: boolean): string | undefined {
  let cached = diskCache.unchanged(path);
  if (!cached && diskCache.hasText(path)) cached = diskCache.record(path, Deno.lstatSync(absolute));
  const text = cached?.text ?? readSmall(absolute, path, isScan);
  return text === false ? notText(path) : text;
}

function readSmall(absolute: string, path: string, isScan: boolean): string | false | undefined {
  using file = open(absolute);
  const info = file.statSync();
  if (!info.isFile) return undefined;
  const cached = diskCache.record(path, info);
  const buffer = (sharedBuffer ??= new Uint8Array(PIECE_BYTES)).subarray(0, info.size);
  const start = fill(file, buffer.subarray(0, SNIFFED_BYTES));
  let text: string | false = false;
  // Most of a vault's bytes are attachments. Their first bytes show that they are binary, so the rest is not read.
  if (!start.includes(0) || detectEncoding(start, start.length < info.size)) {
    if (info.size >= PIECE_BYTES) return undefined;
    const rest = fill(file, buffer.subarray(start.length));
    text = textOrNone(buffer.subarray(0, start.length + rest.length)) ?? false;
  }
  // Text is cached only for a search or on a second read. A tool that keeps an index reads each file just once.
  if (isScan || cached.wasRead) diskCache.keepText(path, cached, text);
  cached.wasRead = true;
  return text;
}

/** A search meets thousands of these, and a stack trace for each would be a good part of its time. */
function notText(path: string): never {
  const { stackTraceLimit } = Error;
  Error.stackTraceLimit = 0;
  const error = new ToolError(
    `${JSON.stringify(path)} is binary, or text in an encoding that is not read here.`,
    "INVALID_INPUT",
  );
  Error.stackTraceLimit = stackTraceLimit;
  throw error;
}

/** The first `limit` bytes, or all if there are fewer. */
export function startOf(absolute: string, limit: number): Uint8Array {
  using file = open(absolute);
  return fill(file, new Uint8Array(limit));
}

/** Web Crypto cannot hash in pieces, and node:crypto takes some 30 ms to load, so only large files come here. */
export async function hashOfFile(absolute: string): Promise<string> {
  const hasher = (await import("node:crypto")).createHash("sha256");
  using file = open(absolute);
  const buffer = new Uint8Array(PIECE_BYTES);
  for (let bytes; (bytes = fill(file, buffer)).length > 0;) hasher.update(bytes);
  return hasher.digest("hex");
}

export function* textOfFile(absolute: string, shown: string, options: TextOptions = {}): Generator<string> {
  using file = open(absolute);
  const buffer = new Uint8Array(PIECE_BYTES);
  let bytes = fill(file, buffer);
  const found = options.encoding === undefined ? detectEncoding(bytes, true) ?? notText(shown) : undefined;
  let decoder = decoderFor(options.encoding ?? found!.charset);
  if (found?.charset === "utf-8" && !found.bom) {
    // ASCII reads the same in UTF-8 and Windows-1252, so the choice waits for the first other byte, however late.
    for (; bytes.length > 0; bytes = fill(file, buffer)) {
      const text = decoder.decode(bytes);
      if (text.length !== bytes.length || text.includes("\ufffd")) break;
      yield text;
    }
    const ascii = Math.max(0, bytes.findIndex((byte) => byte > 127));
    yield decoder.decode(bytes.subarray(0, ascii));
    file.seekSync(ascii - bytes.length, Deno.SeekMode.Current);
    bytes = fill(file, buffer);
    const isLegacy = detectEncoding(bytes, bytes.length === PIECE_BYTES)?.charset === "windows-1252";
    decoder = new TextDecoder(isLegacy ? "windows-1252" : "utf-8", { ignoreBOM: true });
  }
  if (found && decoder.encoding !== "utf-8") options.onEncoding?.(decoder.encoding);
  for (; bytes.length > 0; bytes = fill(file, buffer)) yield decoder.decode(bytes, { stream: true });
  yield decoder.decode();
}

/** Reads until `buffer` is full or the file ends, and returns the part that was filled. */
function fill(file: Deno.FsFile, buffer: Uint8Array): Uint8Array {
  let filled = 0;
  for (let count; filled < buffer.length && (count = file.readSync(buffer.subarray(filled)));) filled += count;
  return buffer.subarray(0, filled);
}

function open(absolute: string): Deno.FsFile {
  return whenFree(absolute, () => Deno.openSync(absolute));
}
