// The index behind search_notes. It holds where words are, and not the text, so it is about a third of the notes' size.
import type { DatabaseSync } from "node:sqlite";
import type { Note } from "./note.ts";
import type { IndexDefinition } from "./note_index.ts";
import { fold, type Phrase, propertyKey, type Term, tokenizable, wordsOf } from "./query.ts";

/** A token that no query has, so that no phrase runs from one name into the next. */
const BETWEEN_NAMES = " ¦ ";
const NAME_WEIGHT = 8;

/** What filters look for, each as a line of a note's `facts`. A tag's is open-ended, and so starts those nested in it. */
const FACT = {
  tag: (name: string) => `\n#${name}/`,
  property: (name: string, value?: string) => `\n[${name}\t${value === undefined ? "" : `${value}]\t`}`,
  name: (words: string[]) => `\n=${words.toSorted().join(" ")}=`,
};

export const TEXT_INDEX: IndexDefinition = {
  file: "index.db",
  version: 1,
  tables: `
    CREATE TABLE filters (id INTEGER PRIMARY KEY, place TEXT NOT NULL, facts TEXT NOT NULL);
    CREATE VIRTUAL TABLE words USING fts5(names, body, content='', contentless_delete=1, tokenize='ascii');
    INSERT INTO words (words, rank) VALUES ('hashsize', 8000000)`,
  writer(db) {
    const addFilters = db.prepare("INSERT INTO filters VALUES (?, ?, ?)");
    const addWords = db.prepare("INSERT INTO words (rowid, names, body) VALUES (?, ?, ?)");
    const removals = ["filters", "words"].map((table) => db.prepare(`DELETE FROM ${table} WHERE rowid = ?`));
    return {
      add(id, note) {
        addFilters.run(id, fold(note.path), factsOf(note));
        addWords.run(BigInt(id), note.names.map(tokenizable).join(BETWEEN_NAMES), tokenizable(note.text));
      },
      remove: (id) => removals.forEach((removal) => removal.run(BigInt(id))),
    };
  },
};

/** One page of the notes that meet every term: those named just so, those with every word in a name, then by BM25. */
export function matchingNotes(
  db: DatabaseSync,
  terms: Term[],
  { offset, limit }: { offset: number; limit: number },
): { paths: string[]; total: number } {
  const wanted = phrasesOf(terms);
  const values: Record<string, string> = {};
  const bind = (value: string) => {
    const name = `:v${Object.keys(values).length}`;
    values[name] = value;
    return name;
  };
  const having = (match: string) => `+notes.id IN (SELECT rowid FROM words WHERE words MATCH ${bind(match)})`;
  const test = (term: Term) => {
    if (term.kind === "phrase") return having(matchOf(term));
    if (term.kind === "path") return `instr(place, ${bind(term.value)})`;
    return `instr(facts, ${
      bind(term.kind === "property" ? FACT.property(term.name, term.value) : FACT.tag(term.value))
    })`;
  };
  const where = terms.filter((term) => term.excluded || term.kind !== "phrase")
    .map((term) => `${term.excluded ? "NOT " : ""}${test(term)}`).join(" AND ") || "true";
  const match = wanted.map(matchOf).join(" AND ");
  const hits = match
    ? `SELECT rowid AS id, bm25(words, ${NAME_WEIGHT}, 1) AS score FROM words WHERE words MATCH ${bind(match)}`
    : "SELECT id, 0 AS score FROM filters";
  const isNamed = match && `instr(facts, ${bind(FACT.name(wanted.flatMap(({ words }) => words)))}) > 0`;
  const order = match ? `${isNamed} DESC, ${having(`names: (${match})`)} DESC, score, path` : "path";
  const rows = db.prepare(
    `WITH hits AS MATERIALIZED (${hits})
     SELECT notes.id FROM hits CROSS JOIN filters USING (id) CROSS JOIN notes USING (id) WHERE ${where} ORDER BY ${order}`,
  ).all(values);
  const pathOf = db.prepare("SELECT path FROM notes WHERE id = ?");
  return { paths: rows.slice(offset, offset + limit).map(({ id }) => `${pathOf.get(id)!.path}`), total: rows.length };
}

/** The phrases that a note must have. */
function phrasesOf(terms: Term[]): Phrase[] {
  return terms.flatMap((term) => term.kind === "phrase" && !term.excluded ? [term] : []);
}

/** Words hold no punctuation, so none can be FTS5 syntax. A whole word matches twice, and so outranks a longer one. */
function matchOf({ words, prefix }: Phrase): string {
  const phrase = `"${words.join(" ")}"`;
  return prefix ? `(${phrase} OR ${phrase}*)` : phrase;
}

function factsOf({ names, tags, properties }: Note): string {
  const facts = [...names.map((name) => FACT.name(wordsOf(name))), ...tags.map((tag) => FACT.tag(fold(tag)))];
  for (const [name, values] of properties) {
    const key = propertyKey(name);
    facts.push(FACT.property(key), ...values.map((value) => FACT.property(key, propertyKey(value))));
  }
  return facts.join("");
}

const MOST_SNIPPETS = 3;
const WIDTH = 200;
const STEP = WIDTH / 2;

export interface Snippet {
  line: number;
  text: string;
}

/** The lines that show the most of the query, in their order. A note found by its title alone has none. */
export function snippetsOf(text: string, terms: Term[]): Snippet[] {
  const patterns = terms.flatMap(patternOf);
  const shown = (piece: string) => patterns.filter((pattern) => pattern.test(piece));
  const lines = text.split(/\r\n?|\n/);
  const tokenized = lines.map(tokenizable);
  const candidates = tokenized.map((line, at) => ({ at, shows: shown(line) })).filter(({ shows }) => shows.length > 0);
  // A phrase that is wrapped is on no one line, so the line that it starts on stands for it.
  for (const pattern of patterns.filter((one) => !candidates.some(({ shows }) => shows.includes(one)))) {
    const whole = tokenized.join("\n");
    const start = whole.search(pattern);
    if (start >= 0) candidates.push({ at: whole.slice(0, start).split("\n").length - 1, shows: [pattern] });
  }
  const chosen = new Set<number>();
  const unseen = new Set(patterns);
  const worth = ({ shows }: { shows: RegExp[] }) =>
    shows.filter((pattern) => unseen.has(pattern)).length * patterns.length + shows.length;
  while (chosen.size < MOST_SNIPPETS && candidates.length > 0) {
    const [{ at, shows }] = candidates.splice(indexOfBest(candidates.map(worth)), 1);
    chosen.add(at);
    for (const pattern of shows) unseen.delete(pattern);
  }
  return [...chosen].sort((a, b) => a - b)
    .map((at) => ({ line: at + 1, text: clip(lines[at].trim(), (piece) => shown(tokenizable(piece)).length) }));
}

/** What shows a term in tokenizable text. Words hold no punctuation, so they need no escaping. */
function patternOf(term: Term): RegExp[] {
  if (term.excluded || term.kind === "path") return [];
  const words = term.kind === "phrase" ? term.words : wordsOf(term.kind === "property" ? term.name : term.value);
  const inWord = "a-z0-9\\x80-\\uffff";
  const end = term.kind === "phrase" && term.prefix ? "" : `(?![${inWord}])`;
  return words.length > 0 ? [new RegExp(`(?<![${inWord}])${words.join(`[^${inWord}]+`)}${end}`, "i")] : [];
}

/** The best stretch of a long line. Folding moves offsets, so stretches are tried, not worked out. */
function clip(line: string, score: (piece: string) => number): string {
  if (line.length <= WIDTH) return line;
  const scores = Array.from({ length: Math.ceil(line.length / STEP) - 1 }, (_, n) => {
    const piece = line.slice(n * STEP, n * STEP + WIDTH);
    // A match near the middle has its context on both sides.
    return score(piece) + score(piece.slice(n && STEP / 2, -STEP / 2)) / 2;
  });
  const start = indexOfBest(scores) * STEP;
  const piece = line.slice(start, start + WIDTH).replace(/\p{Surrogate}/gu, "");
  return `${start > 0 ? "…" : ""}${piece}${start + WIDTH < line.length ? "…" : ""}`;
}

function indexOfBest(scores: number[]): number {
  return scores.reduce((best, score, at) => score > scores[best] ? at : best, 0);
}
