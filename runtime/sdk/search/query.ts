/** Words that must be adjacent and in order. With `prefix`, the last may go on. */
export interface Phrase {
  kind: "phrase";
  words: string[];
  prefix: boolean;
}

type Condition =
  | Phrase
  | { kind: "tag" | "path"; value: string }
  | { kind: "property"; name: string; value?: string };

export type Term = Condition & { excluded: boolean };

/** Shorter words start too many others. */
const SHORTEST_PREFIX = 3;
/** `[[Note]]` and `[label](url)` are text to find, so a property filter has single brackets and stands alone. */
const TERM = /(-?)(?:\[([^[\]:]+)(?::((?:\[\[[^[\]]*\]\]|[^[\]])*))?\](?!\S)|(tag:|path:)?(?:"([^"]*)"?|([^\s"]+)))/giy;

/** The terms of a query, all of which must hold. Any text parses: what is not syntax is words, or else dropped. */
export function parseQuery(query: string): Term[] {
  const text = query.replace(/[“”]/g, '"').replace(/(?<=(?:^|\s)-?(?:tag|path):)\s+/gi, "");
  const terms: Term[] = [];
  for (let at = 0; at < text.length;) {
    TERM.lastIndex = at;
    const match = TERM.exec(text);
    at += match?.[0].length ?? 1;
    const condition = match && conditionOf(match);
    if (condition) terms.push({ ...condition, excluded: match[1] === "-" });
  }
  return terms;
}

/** The form in which the names and values of properties are compared. A link counts as its text. */
export function propertyKey(text: string): string {
  return fold(text).replace(/\[\[|\]\]|"/g, "").replace(/[\s\0]+/g, " ").trim();
}

function conditionOf([, minus, name, value, operator, quoted, bare]: RegExpExecArray): Condition | undefined {
  if (name !== undefined) {
    const wanted = propertyKey(value ?? "") || undefined;
    return propertyKey(name) ? { kind: "property", name: propertyKey(name), value: wanted } : undefined;
  }
  const text = quoted ?? bare;
  if (operator) {
    const kind = fold(operator) === "tag:" ? "tag" : "path";
    const value = fold(text).replace(kind === "tag" ? /^#|\/$/g : /^\.?\//, "");
    return value ? { kind, value } : undefined;
  }
  const words = wordsOf(text);
  if (words.length === 0) return undefined;
  return { kind: "phrase", words, prefix: !minus && !quoted && words.at(-1)!.length >= SHORTEST_PREFIX };
}

// What counts as the same word. The index, the query and the snippets all come through here, so they agree.

const BEYOND_ASCII = /[^\0-\x7f]+/g;
/** Accents, Hebrew and Arabic vowel points, and what is invisible. Other scripts' marks are letters in effect. */
const IGNORED = /[\u0300-\u036f\u0591-\u05bd\u05c1\u05c2\u064b-\u065f]|\p{Default_Ignorable_Code_Point}/gu;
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

function foldRun(run: string): string {
  return run.replace(PILE_OF_MARKS, "$1").normalize("NFKD").toLowerCase().replace(IGNORED, "").replace(
    NOT_PLAIN,
    (letter) => PLAIN[letter],
  )
    .normalize("NFC");
}
