import { fold, wordsOf } from "./words.ts";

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
