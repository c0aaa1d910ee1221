// What counts as the same word. The index, the query and the snippets all come through here, so they agree.

const BEYOND_ASCII = /[^\0-\x7f]+/g;
/** Accents, vowel points, Arabic's stretching stroke and what is invisible. Other scripts' marks are in effect letters. */
const IGNORED = /[\u0300-\u036f\u0591-\u05bd\u05c1\u05c2\u0640\u064b-\u065f]|\p{Default_Ignorable_Code_Point}/gu;
/** Letters that Unicode does not take apart. */
const PLAIN: Record<string, string> = { ß: "ss", ς: "σ", ø: "o", ł: "l", đ: "d", ı: "i", æ: "ae", œ: "oe" };
const NOT_PLAIN = new RegExp(`[${Object.keys(PLAIN).join("")}]`, "g");
/** Normalising sorts the marks on a letter in quadratic time. No script has more of them than are kept here. */
const PILE_OF_MARKS = /(\p{M}{30})\p{M}+/gu;
const SEPARATOR = /[^\p{L}\p{N}\p{M}\p{Extended_Pictographic}]/gu;
/** Where spaces do not mark words, each character is one, and a word of the query is a phrase of them. */
const STANDS_ALONE =
  /[\p{scx=Han}\p{scx=Hira}\p{scx=Kana}\p{sc=Hang}\p{sc=Thai}\p{sc=Laoo}\p{sc=Khmr}\p{sc=Mymr}\p{Extended_Pictographic}]/gu;

/** Without case or accents. */
export function fold(text: string): string {
  return text.replace(BEYOND_ASCII, foldRun).toLowerCase();
}

/** Text for FTS5's `ascii` tokenizer, which does the rest far faster: it lowers ASCII and splits at its punctuation. */
export function tokenizable(text: string): string {
  return text.replace(BEYOND_ASCII, (run) => foldRun(run).replace(SEPARATOR, " ").replace(STANDS_ALONE, " $& "));
}

/** The words that the index makes of `text`. */
export function wordsOf(text: string): string[] {
  return tokenizable(text).toLowerCase().match(/[a-z0-9\x80-\uffff]+/g) ?? [];
}

/** The form in which the names and values of properties are compared. A link counts as its text. */
export function propertyKey(text: string, matchCase = false): string {
  return (matchCase ? text.normalize("NFC") : fold(text)).replace(/\[\[|\]\]|"/g, "").replace(/[\s\0]+/g, " ").trim();
}

/** Shorter words start too many others. */
const SHORTEST_PREFIX = 3;
/** The Arabic article, alone and after the words for "and", "with", "like", "so" and "for", which are joined to it. */
const ARTICLES = ["ال", "وال", "بال", "كال", "فال", "لل"];
/** After a joined word more letters must be left, since many short words merely start that way. */
const WITH_ARTICLE = /^(?:ال(?=..)|(?:[وبكف]ال|لل)(?=...))/;
/** An alef with a hamza is never the article's, and these few words are not themselves without it. */
const ONLY_LOOKS_SO = /^[وبكف]?[أإآ]|^(?:الله|الذي|التي|الذين|الآن)$/;

/** Words that must be adjacent and in order. With `prefix`, the last may go on. */
export interface Spelling {
  words: string[];
  prefix: boolean;
}

/** The ways to write what was typed, the typed one first. An unquoted Arabic word has them with and without the article. */
export function spellingsOf(typed: string, { isQuoted, isWhole }: { isQuoted: boolean; isWhole: boolean }): Spelling[] {
  const words = wordsOf(typed);
  if (words.length === 0) return [];
  const mayGoOn = (word: string) => !isQuoted && !isWhole && word.length >= SHORTEST_PREFIX;
  const asTyped = { words, prefix: mayGoOn(words.at(-1)!) };
  if (isQuoted || words.length > 1 || !/^[\u0621-\u064a]{2}/.test(words[0])) return [asTyped];
  const stem = ONLY_LOOKS_SO.test(typed.normalize("NFC")) ? words[0] : words[0].replace(WITH_ARTICLE, "");
  // Three lams in a row are written as two.
  const forms = ["", ...ARTICLES].map((article) => (article + stem).replace(/^للل/, "لل"));
  const others = forms.filter((word) => word !== words[0]);
  return [asTyped, ...others.map((word) => ({ words: [word], prefix: mayGoOn(stem) }))];
}

/** Finds any of the spellings in tokenizable text. Words hold no punctuation, so they need no escaping. */
export function patternOf(spellings: Spelling[]): RegExp {
  const inWord = "a-z0-9\\x80-\\uffff";
  const options = spellings.map(({ words, prefix }) => words.join(`[^${inWord}]+`) + (prefix ? "" : `(?![${inWord}])`));
  return new RegExp(`(?<![${inWord}])(?:${options.join("|")})`, "i");
}

/** Finds the words of `typed` in composed text, in just that case. */
export function exactCasePattern(typed: string, prefix: boolean): RegExp {
  const words = typed.normalize("NFC").split(SEPARATOR).filter(Boolean).map(RegExp.escape);
  const cased = String.raw`[\p{LC}\p{N}]`;
  const edge = `(?:(?<!${cased})|(?!${cased}))`;
  return new RegExp(edge + words.join(`${SEPARATOR.source}+`) + (prefix ? "" : edge), "u");
}

function foldRun(run: string): string {
  return run.replace(PILE_OF_MARKS, "$1").normalize("NFKD").toLowerCase().replace(IGNORED, "").replace(
    NOT_PLAIN,
    (letter) => PLAIN[letter],
  )
    .normalize("NFC");
}
