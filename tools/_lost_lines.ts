import { Buffer } from "node:buffer";
import { eachLineOf, withoutEnd } from "./_line_ends.ts";

/** The lines of `old`, a file of `size` bytes, that `text` does not have, and the bytes that they took. */
export function lostLines(old: string, size: number, text: string): { lines: number; bytes: number; of: number } {
  const kept = new Map<string, number>();
  for (const line of eachLineOf(text).map(withoutEnd)) kept.set(line, (kept.get(line) ?? 0) + 1);
  // The size tells the encoding: UTF-8 with or without its mark, or else two bytes or one for each character.
  const utf8 = [0, 3].includes(size - Buffer.byteLength(old));
  const width = size >= old.length * 2 ? 2 : 1;
  let lines = 0, bytes = 0, of = 0;
  for (const line of eachLineOf(old)) {
    of++;
    const left = kept.get(withoutEnd(line));
    if (left) kept.set(withoutEnd(line), left - 1);
    else {
      lines++;
      bytes += utf8 ? Buffer.byteLength(line) : line.length * width;
    }
  }
  return { lines, bytes, of };
}
