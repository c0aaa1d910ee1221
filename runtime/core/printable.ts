// Controls, format characters (direction marks, zero widths) and line separators. The joiners stay: scripts and emoji
// need them, and they cannot move or hide text.
export const HIDDEN = /(?![\u200c\u200d])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu;

/** Text that cannot move the cursor, recolour or reorder a terminal. Line feeds and tabs stay. */
export function printable(text: string): string {
  return text.replace(HIDDEN, (char) => char === "\n" || char === "\t" ? char : escaped(char));
}

/** Like `printable`, but it escapes line feeds and tabs too. */
export function printableLine(text: string): string {
  return text.replace(HIDDEN, escaped);
}

function escaped(char: string): string {
  const named: Record<string, string> = { "\n": "\\n", "\r": "\\r", "\t": "\\t" };
  const hex = char.codePointAt(0)!.toString(16);
  return named[char] ?? (hex.length > 4 ? `\\u{${hex}}` : `\\u${hex.padStart(4, "0")}`);
}
