import { ToolError } from "../result.ts";
import { bytesBehindMarks, carryMarks, MARK } from "./damage.ts";

export interface TextEncoding {
  charset: "utf-8" | "utf-16le" | "utf-16be" | "windows-1252";
  bom: boolean;
}

export const UTF8: TextEncoding = { charset: "utf-8", bom: false };

export const SNIFFED_BYTES = 8192;
const CHECKED_AT_ONCE_BYTES = 32 * 1024;

/** How `bytes` (a whole file, or its start if `partial`) are encoded; `undefined` if they are not text. */
export function detectEncoding(bytes: Uint8Array, partial = false): TextEncoding | undefined {
  if (bytes[0] === 0xff && bytes[1] === 0xfe) {
    return bytes[2] === 0 && bytes[3] === 0 ? undefined : { charset: "utf-16le", bom: true };
  }
  if (bytes[0] === 0xfe && bytes[1] === 0xff) return { charset: "utf-16be", bom: true };
  if (bytes[0] === 0xef && bytes[1] === 0xbb && bytes[2] === 0xbf) return { charset: "utf-8", bom: true };
  const head = bytes.subarray(0, SNIFFED_BYTES);
  if (head.includes(0)) return unmarkedUtf16(head);
  try {
    // In pieces, so that the text of a large file is never held for the sake of this check.
    const decoder = new TextDecoder("utf-8", { fatal: true });
    for (let at = 0; at < bytes.length; at += CHECKED_AT_ONCE_BYTES) {
      const end = at + CHECKED_AT_ONCE_BYTES;
      decoder.decode(bytes.subarray(at, end), { stream: partial || end < bytes.length });
    }
    return UTF8;
  } catch {
    return eightBit(head, bytes);
  }
}

/** The text without its byte order mark. A damaged sequence becomes U+FFFD. */
export function decodeText(bytes: Uint8Array, { charset }: TextEncoding): string {
  return new TextDecoder(charset).decode(bytes);
}

/**
 * The bytes for `text`, which replaces a file that held `replaced`: in the same encoding, and with the old bytes behind
 * each U+FFFD that stood for damage. Throws where that cannot be done without a guess.
 */
export function encodeOver(text: string, replaced: Uint8Array | undefined): Uint8Array {
  if (!text.isWellFormed()) {
    const half = JSON.stringify(text.match(/\p{Cs}/u)![0]);
    throw new ToolError(`The text holds ${half}, half of a character. Complete it or leave it out.`, "INVALID_INPUT");
  }
  const encoding = replaced && detectEncoding(replaced);
  if (!encoding) return encodeText(text, UTF8);
  const { charset, bom } = encoding;
  if (charset === "windows-1252" || !/[\ufeff\ufffd]/.test(text)) return encodeText(text, encoding);
  const old = decodeText(replaced, encoding);
  // A leading U+FEFF is the caller's copy of the mark, unless the old text had one of its own, as after a doubled mark.
  const whole = bom && (!text.startsWith("\ufeff") || old.includes("\ufeff")) ? `\ufeff${text}` : text;
  const plain = (piece: string) => encodeText(piece, { charset, bom: false });
  if (!text.includes(MARK) || !old.includes(MARK)) return plain(whole);

  const sound = String.fromCharCode(...plain(MARK));
  const behind = bytesBehindMarks(replaced, charset);
  if (behind.every((bytes) => bytes === sound)) return plain(whole);
  const bytes = withDamage(plain(whole), charset, carryMarks(old, behind, text).map((kept) => kept ?? sound));
  if (new TextDecoder(charset, { ignoreBOM: true }).decode(bytes) === whole) return bytes;
  throw new ToolError(
    "The file has damaged bytes, shown as U+FFFD, and after this change they would run into the text beside them. " +
      "Replace the U+FFFD next to the change as well.",
    "INVALID_INPUT",
  );
}

/** Puts `kept` (a character for each byte) in the place of each U+FFFD. None is longer than what it replaces, plus one. */
function withDamage(encoded: Uint8Array, charset: TextEncoding["charset"], kept: string[]): Uint8Array {
  const mark = encodeText(MARK, { charset, bom: false });
  const step = charset === "utf-8" ? 1 : 2;
  const bytes = new Uint8Array(encoded.length + kept.length);
  let length = 0;
  for (let at = 0, next = 0; at < encoded.length;) {
    if (at % step === 0 && encoded[at] === mark[0] && mark.every((byte, i) => encoded[at + i] === byte)) {
      for (const char of kept[next++]) bytes[length++] = char.charCodeAt(0);
      at += mark.length;
    } else bytes[length++] = encoded[at++];
  }
  return bytes.slice(0, length);
}

function encodeText(text: string, { charset, bom }: TextEncoding): Uint8Array {
  const marked = bom && !text.startsWith("\ufeff") ? `\ufeff${text}` : text;
  if (charset === "utf-8") return new TextEncoder().encode(marked);
  if (charset === "windows-1252") return toWindows1252(text);
  const view = new DataView(new ArrayBuffer(marked.length * 2));
  for (let i = 0; i < marked.length; i++) view.setUint16(i * 2, marked.charCodeAt(i), charset === "utf-16le");
  return new Uint8Array(view.buffer);
}

/** Mostly-Latin UTF-16 has a zero in every other byte, and none between. */
function unmarkedUtf16(head: Uint8Array): TextEncoding | undefined {
  const zeros = [0, 0];
  head.forEach((byte, i) => zeros[i % 2] += byte === 0 ? 1 : 0);
  if (head.length % 2 !== 0 || Math.max(...zeros) < head.length * 0.3 || Math.min(...zeros) > head.length * 0.02) {
    return;
  }
  const encoding: TextEncoding = { charset: zeros[1] > zeros[0] ? "utf-16le" : "utf-16be", bom: false };
  return /[^\P{Cc}\s]/u.test(decodeText(head, encoding)) ? undefined : encoding;
}

/** Bytes that are not valid UTF-8 are binary, damaged UTF-8, or Windows-1252. */
function eightBit(head: Uint8Array, bytes: Uint8Array): TextEncoding | undefined {
  const controls = head.filter((byte) => byte < 9 || (byte > 13 && byte < 32 && byte !== 27 && byte !== 26)).length;
  if (controls > head.length * 0.02) return undefined;
  let sound = 0, damaged = 0;
  for (const [char] of decodeText(bytes.subarray(0, 128 * SNIFFED_BYTES), UTF8).matchAll(/\P{ASCII}/gu)) {
    if (char === "\ufffd") damaged++;
    else sound++;
  }
  return sound >= damaged ? UTF8 : { charset: "windows-1252", bom: false };
}

function toWindows1252(text: string): Uint8Array {
  const all = new TextDecoder("windows-1252").decode(Uint8Array.from({ length: 256 }, (_, byte) => byte));
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) {
    const byte = text.charCodeAt(i) < 0x80 ? text.charCodeAt(i) : all.indexOf(text[i]);
    if (byte < 0) {
      const char = JSON.stringify(String.fromCodePoint(text.codePointAt(i)!));
      throw new ToolError(`The file is in Windows-1252, which has no ${char}. Leave it out.`, "INVALID_INPUT");
    }
    bytes[i] = byte;
  }
  return bytes;
}
