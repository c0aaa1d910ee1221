// How bytes become text. reencode.ts goes the other way.

export type Charset = "utf-8" | "utf-16le" | "utf-16be" | "windows-1252";

export interface TextEncoding {
  charset: Charset;
  bom: boolean;
}

export const UTF8: TextEncoding = { charset: "utf-8", bom: false };

export const SNIFFED_BYTES = 8192;
const CHECKED_AT_ONCE_BYTES = 32 * 1024;

/**
 * The text of `bytes`, without its byte order mark. With no `charset` it is UTF-8, or UTF-16 if the mark says so.
 * An invalid sequence becomes U+FFFD, or with `fatal` throws a `TypeError`.
 */
export function decodeText(bytes: Uint8Array, { charset, fatal }: { charset?: Charset; fatal?: boolean } = {}): string {
  return new TextDecoder(charset ?? charsetOfBom(bytes) ?? "utf-8", { fatal }).decode(bytes);
}

function charsetOfBom([first, second, third]: Uint8Array): Charset | undefined {
  if (first === 0xff && second === 0xfe) return "utf-16le";
  if (first === 0xfe && second === 0xff) return "utf-16be";
  if (first === 0xef && second === 0xbb && third === 0xbf) return "utf-8";
}

/**
 * JSON starts with an ASCII character, so a zero among its first two bytes shows UTF-16 that has no byte order mark.
 */
export function charsetOfJson([first, second]: Uint8Array): Charset | undefined {
  if (second === 0) return "utf-16le";
  if (first === 0) return "utf-16be";
}

/**
 * The encoding of a workspace file, which the file tools must keep when they edit it; `undefined` if it is not text.
 * `partial` says that `bytes` is only the start of the file.
 */
export function detectEncoding(bytes: Uint8Array, partial = false): TextEncoding | undefined {
  const marked = charsetOfBom(bytes);
  const isUtf32 = marked === "utf-16le" && bytes[2] === 0 && bytes[3] === 0;
  if (isUtf32) return undefined;
  if (marked) return { charset: marked, bom: true };
  const head = bytes.subarray(0, SNIFFED_BYTES);
  if (head.includes(0)) return unmarkedUtf16(head);
  return isValidUtf8(bytes, partial) ? UTF8 : eightBitEncoding(head, bytes);
}

/** Checks piece by piece, so that the text of a large file is never all in memory. */
function isValidUtf8(bytes: Uint8Array, partial: boolean): boolean {
  const decoder = new TextDecoder("utf-8", { fatal: true });
  try {
    for (let at = 0; at < bytes.length; at += CHECKED_AT_ONCE_BYTES) {
      const end = at + CHECKED_AT_ONCE_BYTES;
      decoder.decode(bytes.subarray(at, end), { stream: partial || end < bytes.length });
    }
    return true;
  } catch {
    return false;
  }
}

/** Mostly-Latin UTF-16 has a zero in every other byte, and none between. */
function unmarkedUtf16(head: Uint8Array): TextEncoding | undefined {
  const zeros = [0, 0];
  head.forEach((byte, i) => zeros[i % 2] += byte === 0 ? 1 : 0);
  const zerosAlternate = Math.max(...zeros) >= head.length * 0.3 && Math.min(...zeros) <= head.length * 0.02;
  if (head.length % 2 !== 0 || !zerosAlternate) return undefined;
  const encoding: TextEncoding = { charset: zeros[1] > zeros[0] ? "utf-16le" : "utf-16be", bom: false };
  const hasControls = /[^\P{Cc}\s]/u.test(decodeText(head, encoding));
  return hasControls ? undefined : encoding;
}

/** Bytes that are not valid UTF-8 are binary, damaged UTF-8, or Windows-1252. */
function eightBitEncoding(head: Uint8Array, bytes: Uint8Array): TextEncoding | undefined {
  const controls = head.filter((byte) => byte < 9 || (byte > 13 && byte < 32 && byte !== 27 && byte !== 26)).length;
  if (controls > head.length * 0.02) return undefined;
  let valid = 0;
  let damaged = 0;
  for (const [char] of decodeText(bytes.subarray(0, 128 * SNIFFED_BYTES), UTF8).matchAll(/\P{ASCII}/gu)) {
    if (char === "\ufffd") damaged++;
    else valid++;
  }
  return valid >= damaged ? UTF8 : { charset: "windows-1252", bom: false };
}
