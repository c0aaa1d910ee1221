// What a text's script decides: its direction, and which region's forms its Chinese characters take.
import bidiFactory from "npm:bidi-js@1.1.0";
import type { Language, Span } from "./blocks.ts";

export const RIGHT_TO_LEFT = /[\p{sc=Hebrew}\p{sc=Arabic}\p{sc=Syriac}\p{sc=Thaana}\p{sc=Nko}]/u;
/** The characters of Chinese and Japanese, which put no spaces between words, with their punctuation. */
export const UNSPACED = /[\p{sc=Han}\u3000-\u30ff\uff00-\uff9f]/u;

/** Each pattern has letters that are common in one language and not written in the others. */
const TELLING: [Language, RegExp][] = [
  ["ja-JP", /[\p{sc=Hiragana}\p{sc=Katakana}]/gu],
  ["ko-KR", /\p{sc=Hangul}/gu],
  ["zh-CN", /[们这为说时对发过还经现实样关开门问间长东车见书电话语气简]/g],
  ["zh-TW", /[們這說對發經實樣關氣體國學會來與點當]/g],
];

export function languageOf(text: string): Language | undefined {
  const counts = TELLING.map(([, letters]) => text.match(letters)?.length ?? 0);
  const most = Math.max(...counts);
  return most > 0 ? TELLING[counts.indexOf(most)][0] : undefined;
}

/** The direction of most of the words, or else of the first. An Arabic sentence often opens with an English name. */
export function isRightToLeft(text: string): boolean | undefined {
  if (!RIGHT_TO_LEFT.test(text)) return /\p{L}/u.test(text) ? false : undefined;
  const words = text.replace(/https?:\/\/\S+/g, "").match(/\p{L}[\p{L}\p{M}]*/gu) ?? [];
  const count = words.filter((word) => RIGHT_TO_LEFT.test(word)).length;
  return count * 2 === words.length ? RIGHT_TO_LEFT.test(words[0] ?? text) : count * 2 > words.length;
}

/** What is used of bidi-js, which has no types of its own. */
interface Bidi {
  getEmbeddingLevels(text: string, direction: "ltr" | "rtl"): { levels: Uint8Array };
  getMirroredCharacter(character: string): string | null;
}

const bidi = (bidiFactory as unknown as () => Bidi)();

/** Splits a paragraph's spans so that each has one `level` of Unicode's bidirectional algorithm. */
export function withLevels(spans: Span[], rtl = false): Span[] {
  const whole = spans.map(({ text }) => text).join("");
  if (!rtl && !RIGHT_TO_LEFT.test(whole)) return spans;
  // The library would take each half of an emoji for a Latin letter.
  const plain = whole.replace(/(?!\p{L})[\u{10000}-\u{10ffff}]/gu, "\ufffc\ufffc").replaceAll("\n", "\u2028");
  const { levels } = bidi.getEmbeddingLevels(plain, rtl ? "rtl" : "ltr");
  let offset = 0;
  return spans.flatMap((span) => {
    const parts: Span[] = [];
    for (let start = 0, end = 1; end <= span.text.length; end++) {
      if (end < span.text.length && levels[offset + end] === levels[offset + start]) continue;
      parts.push({ ...span, text: span.text.slice(start, end), level: levels[offset + start] });
      start = end;
    }
    offset += span.text.length;
    return parts;
  });
}

export function runsBackwards({ level = 0 }: Span): boolean {
  return level % 2 === 1;
}

/** The spans of one line from left to right, with the brackets in right-to-left ones turned around. */
export function inVisualOrder(line: Span[]): Span[] {
  const mirror = (character: string) => bidi.getMirroredCharacter(character) ?? character;
  const spans = line.map((span) =>
    runsBackwards(span) ? { ...span, text: span.text.replace(/\p{Bidi_M}/gu, mirror) } : span
  );
  const levelAt = (index: number) => spans[index]?.level ?? 0;
  for (let level = spans.reduce((most, _, index) => Math.max(most, levelAt(index)), 0); level > 0; level--) {
    for (let start = 0, end = 0; start < spans.length; start = ++end) {
      while (levelAt(end) >= level) end++;
      spans.splice(start, end - start, ...spans.slice(start, end).reverse());
    }
  }
  return spans;
}
