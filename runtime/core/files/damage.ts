/** What a decoder shows for bytes that are no character. */
export const MARK = "\ufffd";

/**
 * The bytes behind each U+FFFD of the decoded text, in order, as strings with a character for each byte. A U+FFFD that
 * the file really holds is among them. The cuts are those of the WHATWG decoders, which `TextDecoder` follows.
 */
export function bytesBehindMarks(bytes: Uint8Array, charset: "utf-8" | "utf-16le" | "utf-16be"): string[] {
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
