// Encodes the edited text of a file so that what was not edited keeps its bytes: the same encoding, the same byte order
// mark, and the same invalid bytes. A decoder shows invalid bytes as U+FFFD, which this file calls a mark.
import { ToolError } from "../result.ts";
import { type Charset, decodeText, detectEncoding, type TextEncoding, UTF8 } from "./encoding.ts";

const MARK = "\ufffd";
/** How many characters on each side of a mark are compared. */
const CONTEXT = 200;
const MOST_PAIRS = 100_000;

interface Mark {
  /** How many marks come before it. */
  index: number;
  at: number;
  line: number;
}

/** How many characters two marks have in common on each side. */
interface Similarity {
  left: number;
  right: number;
  bytes: string;
}

/**
 * The bytes for `text`, which replaces a file that held `replaced`. Each U+FFFD that stood for invalid bytes gets those
 * bytes back. Throws where that cannot be done without a guess.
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
  // A leading U+FEFF is the caller's copy of the byte order mark, unless the old text itself held that character.
  const whole = bom && (!text.startsWith("\ufeff") || old.includes("\ufeff")) ? `\ufeff${text}` : text;
  const plain = (piece: string) => encodeText(piece, { charset, bom: false });
  if (!text.includes(MARK) || !old.includes(MARK)) return plain(whole);

  const realMark = String.fromCharCode(...plain(MARK));
  const behind = bytesBehindMarks(replaced, charset);
  if (behind.every((bytes) => bytes === realMark)) return plain(whole);
  const bytes = withDamage(plain(whole), charset, carryMarks(old, behind, text).map((kept) => kept ?? realMark));
  if (new TextDecoder(charset, { ignoreBOM: true }).decode(bytes) === whole) return bytes;
  throw new ToolError(
    "The file has damaged bytes, shown as U+FFFD, and after this change they would run into the text beside them. " +
      "Replace the U+FFFD next to the change as well.",
    "INVALID_INPUT",
  );
}

/** Replaces each encoded U+FFFD by the next of `kept`, which has a character for each byte and is at most 1 longer. */
function withDamage(encoded: Uint8Array, charset: Charset, kept: string[]): Uint8Array {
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

function toWindows1252(text: string): Uint8Array {
  const all = decodeText(Uint8Array.from({ length: 256 }, (_, byte) => byte), { charset: "windows-1252" });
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

/**
 * The bytes behind each U+FFFD of the decoded text, in order, as strings with a character for each byte. A U+FFFD that
 * the file really holds is among them. Invalid bytes are grouped as `TextDecoder` groups them.
 */
function bytesBehindMarks(bytes: Uint8Array, charset: "utf-8" | "utf-16le" | "utf-16be"): string[] {
  const spans = charset === "utf-8" ? inUtf8(bytes) : inUtf16(bytes, charset === "utf-16le");
  return Array.from(spans, ([start, end]) => String.fromCharCode(...bytes.subarray(start, end)));
}

function* inUtf8(bytes: Uint8Array): Generator<[number, number]> {
  for (let at = 0; at < bytes.length;) {
    const start = at, lead = bytes[at++];
    if (lead < 0x80) continue;
    const length = lead < 0xc2 || lead > 0xf4 ? 0 : lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
    // The second byte's range rules out overlong forms, surrogates and all above U+10FFFF.
    let low = lead === 0xe0 ? 0xa0 : lead === 0xf0 ? 0x90 : 0x80;
    let high = lead === 0xed ? 0x9f : lead === 0xf4 ? 0x8f : 0xbf;
    for (; at - start < length && bytes[at] >= low && bytes[at] <= high; at++) [low, high] = [0x80, 0xbf];
    if (at - start !== length || (lead === 0xef && bytes[start + 1] === 0xbf && bytes[start + 2] === 0xbd)) {
      yield [start, at];
    }
  }
}

function* inUtf16(bytes: Uint8Array, littleEndian: boolean): Generator<[number, number]> {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  for (let at = 0; at < bytes.length; at += 2) {
    if (at + 2 > bytes.length) return yield [at, bytes.length];
    const unit = view.getUint16(at, littleEndian);
    const leads = unit >> 10 === 0x36;
    if (leads && at + 4 > bytes.length) return yield [at, bytes.length];
    if (leads && view.getUint16(at + 2, littleEndian) >> 10 === 0x37) at += 2;
    else if (unit >> 11 === 0x1b || unit === 0xfffd) yield [at, at + 2];
  }
}

/**
 * For each mark in `text`, the item of `behind` that it stood for in `old`, or `undefined` if the mark is new. Marks on
 * unchanged lines are matched by their lines; the others by their order and by the text around them.
 */
function carryMarks(old: string, behind: string[], text: string): (string | undefined)[] {
  const [before, after] = [marksByLine(old), marksByLine(text)];
  const kept = new Array<string | undefined>([...after.values()].reduce((sum, marks) => sum + marks.length, 0));
  kept.fill(undefined);
  for (const [line, marks] of after) {
    const oldMarks = before.get(line);
    if (oldMarks?.length !== marks.length) continue;
    marks.forEach(({ index }, i) => kept[index] = behind[oldMarks[i].index]);
    before.delete(line);
    after.delete(line);
  }
  const [sources, marks] = [before, after].map((lines) => [...lines.values()].flat().sort((a, b) => a.at - b.at));
  if (sources.length === 0) return kept;
  if (marks.length > sources.length) throw unclear(marks[0]);

  const alike = sources.every(({ index }) => behind[index] === behind[sources[0].index]);
  marks.forEach((mark, i) => {
    const inOrder = marks.length === sources.length;
    if (alike || (inOrder && marks.length ** 2 > MOST_PAIRS)) {
      kept[mark.index] = behind[sources[i].index];
      return;
    }
    if (marks.length * sources.length > MOST_PAIRS) throw unclear(mark);
    const candidates = sources.map(({ at, index }): Similarity => ({
      left: shared(old, at, text, mark.at, -1),
      right: shared(old, at, text, mark.at, 1),
      bytes: behind[index],
    }));
    const best = candidates.reduce((a, b) => b.left + b.right > a.left + a.right ? b : a);
    const clear = candidates.every((other) => other.bytes === best.bytes || beats(best, other));
    // A mark counts as moved only if the text on both its sides fits another old mark better.
    const moved = inOrder && best.left > candidates[i].left && best.right > candidates[i].right;
    if (inOrder && !moved) kept[mark.index] = candidates[i].bytes;
    else if (clear) kept[mark.index] = best.bytes;
    else throw unclear(mark);
  });
  // With no mark added or removed, the same bytes must all still be there.
  if (marks.length === sources.length) {
    const [had, has] = [sources.map(({ index }) => behind[index]).sort(), marks.map(({ index }) => kept[index]).sort()];
    if (had.some((bytes, i) => bytes !== has[i])) throw unclear(marks[0]);
  }
  return kept;
}

function marksByLine(text: string): Map<string, Mark[]> {
  const lines = new Map<string, Mark[]>();
  let start = 0, index = 0;
  text.split("\n").forEach((content, line) => {
    if (content.includes(MARK)) {
      const key = content.endsWith("\r") ? content.slice(0, -1) : content;
      const marks = lines.get(key) ?? [];
      for (let at = -1; (at = content.indexOf(MARK, at + 1)) >= 0;) {
        marks.push({ index: index++, at: start + at, line: line + 1 });
      }
      lines.set(key, marks);
    }
    start += content.length + 1;
  });
  return lines;
}

function shared(a: string, inA: number, b: string, inB: number, step: 1 | -1): number {
  let count = 0;
  while (count < CONTEXT && a[inA += step] === b[inB += step]) count++;
  return count;
}

function beats(a: Similarity, b: Similarity): boolean {
  return a.left >= b.left && a.right >= b.right && a.left + a.right > b.left + b.right;
}

function unclear({ line }: Mark): ToolError {
  return new ToolError(
    `The file has damaged bytes, shown as U+FFFD, and it is not clear which of them line ${line} of the new text ` +
      "should keep. Make one change at a time, or replace each U+FFFD there with the character that was meant.",
    "INVALID_INPUT",
  );
}
