// A PDF holds Arabic and Hebrew as they are drawn, from the left. PDF.js turns each piece of text around by itself, which
// leaves the pieces of a line, and the letters of a ligature, out of reading order.

/** What is used of a piece of text on a page. `transform` ends with its x and y. */
export interface Item {
  str: string;
  hasEOL: boolean;
  dir: string;
  width: number;
  height: number;
  transform: number[];
}

const WORDLIKE = /[\p{L}\p{N}]/u;
const ARABIC_LETTER = /[\u0621-\u064a\u0671-\u06d3]/;
/** The ligatures that fonts have, in reading order. Some programs record them reversed, and those need no change. */
const LIGATURE = /^(ل.|الله)/;

const leftOf = (item: Item) => item.transform[4];
const rightOf = (item: Item) => leftOf(item) + item.width;

/** Programs draw the pieces of a line with right-to-left text in any order, so those are ordered by where they stand. */
export function lineOf(items: Item[]): string {
  const isUpright = items.every(({ transform }) => transform[0] > 0 && transform[1] === 0);
  if (!isUpright || !items.some(({ dir }) => dir === "rtl")) return items.map(({ str }) => str).join("");
  const pieces = withSignsInside(items.filter(({ str }) => str.trim() !== "").sort((a, b) => leftOf(a) - leftOf(b)));
  const lettersOf = (dir: string) =>
    pieces.flatMap((item) => item.dir === dir && item.str.match(/\p{L}/gu) || []).length;
  const main = lettersOf("rtl") >= lettersOf("ltr") ? "rtl" : "ltr";
  if (main === "rtl") pieces.reverse();
  // Neighbours that run against the line's direction are read from their other end.
  const runs: Item[][] = [];
  const isAgainst = (item?: Item) => item && item.dir !== main && WORDLIKE.test(item.str);
  for (const [index, item] of pieces.entries()) {
    if (isAgainst(item) && isAgainst(pieces[index - 1])) runs[runs.length - 1].unshift(item);
    else runs.push([main === "rtl" && isSign(item) ? { ...item, str: [...item.str].reverse().join("") } : item]);
  }
  const gapOf = (a: Item, b: Item) => Math.max(leftOf(a) - rightOf(b), leftOf(b) - rightOf(a));
  const isApart = (a: Item, b?: Item) => b && gapOf(a, b) > a.height / 8;
  const line = runs.map((run, at) => {
    const text = run.map((item, index) => (isApart(item, run[index - 1]) ? " " : "") + item.str).join("");
    return at > 0 && isApart(run[run.length - 1], runs[at - 1][0]) ? ` ${text}` : text;
  }).join("");
  // Many programs record the bracket that they drew, which in such a line is the opposite one.
  return /^[^()]*\)\p{L}/u.test(line) ? line.replace(/[()]/g, (one) => one === "(" ? ")" : "(") : line;
}

/** Punctuation that PDF.js has left as it was drawn. */
function isSign({ dir, str }: Item): boolean {
  return dir === "ltr" && /^[\p{P}\s]+$/u.test(str);
}

/**
 * Punctuation from another font is drawn into a gap between the words of a piece. It joins the word that ends nearest to
 * it. `pieces` are in order from the left.
 */
function withSignsInside(pieces: Item[]): Item[] {
  const joined: Item[] = [];
  for (const piece of pieces) {
    const words = joined.at(-1);
    const isInside = words?.dir === "rtl" && isSign(piece) && leftOf(piece) > leftOf(words) &&
      rightOf(piece) < rightOf(words) && words.str.includes(" ");
    if (!isInside) {
      joined.push({ ...piece });
      continue;
    }
    const estimate = words.str.length * (rightOf(words) - rightOf(piece)) / words.width;
    const gaps = Array.from(words.str.matchAll(/ /g), ({ index }) => index);
    const gap = gaps.reduce((best, one) => Math.abs(one - estimate) < Math.abs(best - estimate) ? one : best);
    const at = /^[([{]/.test(piece.str) ? gap + 1 : gap;
    words.str = words.str.slice(0, at) + piece.str + words.str.slice(at);
  }
  return joined;
}

export function mayHaveLigatures(items: Item[]): boolean {
  return items.some(({ dir, str }) => dir === "rtl" && str.includes("ل"));
}

/** Only the glyphs tell the ligature لا from the article ال. `glyphs` has the text of each, in the order of drawing. */
export function withLigaturesRestored(items: Item[], glyphs: string[]): Item[] {
  let drawn = "";
  /** The number of letters in each ligature, by its place in `drawn`. */
  const ligatures = new Map<number, number>();
  for (const glyph of glyphs) {
    const letters = [...glyph.normalize("NFKC")].filter((one) => ARABIC_LETTER.test(one)).join("");
    if (LIGATURE.test(letters)) ligatures.set(drawn.length, letters.length);
    drawn += letters;
  }
  let done = 0;
  return items.map((item) => {
    if (item.dir !== "rtl") return item;
    const characters = [...item.str];
    const places = [...characters.keys()].filter((at) => ARABIC_LETTER.test(characters[at])).reverse();
    const letters = places.map((at) => characters[at]);
    const start = drawn.indexOf(letters.join(""), done);
    if (start < 0) return item;
    done = start + letters.length;
    for (const index of letters.keys()) {
      const end = index + (ligatures.get(start + index) ?? 0);
      places.slice(index, end).reverse().forEach((at, step) => characters[at] = letters[index + step]);
    }
    return { ...item, str: characters.join("") };
  });
}
