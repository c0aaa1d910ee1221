// The index behind search_notes. It holds where words are, and not the text, so it is about a third of the notes' size.
import type { DatabaseSync } from "node:sqlite";
import type { Note } from "./note.ts";
import type { IndexDefinition } from "./note_index.ts";
import { valuesOf } from "./properties.ts";
import { type Phrase, type Query, termsIn, wantedIn } from "./query.ts";
import { fold, propertyKey, tokenizable, wordsOf } from "./words.ts";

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
  version: 2,
  tables: `
    CREATE TABLE filters (id INTEGER PRIMARY KEY, place TEXT NOT NULL, facts TEXT NOT NULL);
    CREATE TABLE details (id INTEGER PRIMARY KEY, json TEXT NOT NULL);
    CREATE VIRTUAL TABLE words USING fts5(names, body, content='', contentless_delete=1, tokenize='ascii');
    INSERT INTO words (words, rank) VALUES ('hashsize', 8000000)`,
  writer(db) {
    const addFilters = db.prepare("INSERT INTO filters VALUES (?, ?, ?)");
    const addDetails = db.prepare("INSERT INTO details VALUES (?, ?)");
    const addWords = db.prepare("INSERT INTO words (rowid, names, body) VALUES (?, ?, ?)");
    const removals = ["filters", "details", "words"].map((table) => db.prepare(`DELETE FROM ${table} WHERE rowid = ?`));
    return {
      add(id, note) {
        addFilters.run(id, fold(note.path), factsOf(note));
        addDetails.run(id, JSON.stringify({ tags: note.tags, properties: note.properties } satisfies Details));
        addWords.run(BigInt(id), note.names.map(tokenizable).join(BETWEEN_NAMES), tokenizable(note.text));
      },
      remove: (id) => removals.forEach((removal) => removal.run(BigInt(id))),
    };
  },
};

export type Details = Pick<Note, "tags" | "properties">;

export interface Candidate {
  path: string;
  /** A file that is not a note has none. */
  id?: number;
  /** Only if they were asked for, or `undecided` needs them. */
  details?: Details;
}

/** What the index knows about a query. */
export interface Lookup {
  /** Best first: the notes named just so, those with every word in a name, and then by BM25. */
  candidates: Candidate[];
  /** The terms that the index cannot decide. A candidate matches if it meets them all. */
  undecided: Query[];
  /** For the phrases and operators among those terms, the notes that have the words that they need. */
  hits: Map<Query, Set<number>>;
}

export function lookUp(db: DatabaseSync, query: Query, needsDetails = false): Lookup {
  const values: Record<string, string> = {};
  const bind = (value: string) => {
    const name = `:v${Object.keys(values).length}`;
    values[name] = value;
    return name;
  };
  const terms = (query.kind === "all" ? query.parts : [query]).filter((term) => !isWordsAlone(term));
  const undecided = terms.filter((term) => !conditionOf(term, () => "?"));
  const where = terms.filter((term) => !undecided.includes(term)).map((term) => conditionOf(term, bind));

  const wanted = phrasesIn(query);
  const needed = neededWords(query);
  const match = needed ?? wanted.map(matchOf).join(" OR ");
  let scores = "SELECT id, 0 AS score FROM filters";
  let order = "path";
  if (match) {
    const scored = `SELECT rowid AS id, bm25(words, ${NAME_WEIGHT}, 1) AS score FROM words WHERE words MATCH ${
      bind(match)
    }`;
    scores = needed ? scored : `${scored} UNION ALL ${scores} WHERE NOT ${having(bind(match))}`;
    const name = FACT.name(wanted.flatMap(({ spellings }) => spellings[0].words));
    order = `instr(facts, ${bind(name)}) > 0 DESC, ${having(bind(`names: (${match})`))} DESC, score, path`;
  }
  const inner = undecided.flatMap(termsIn);
  const hasDetails = needsDetails ||
    inner.some((term) => term.kind === "property" || "field" in term && term.field === "tag");
  const details = hasDetails ? `',"details":', (SELECT json FROM details WHERE details.id = notes.id),` : "";
  // Parsing one text is several times quicker than taking thousands of rows from the driver.
  const { list } = db.prepare(
    `WITH scores AS MATERIALIZED (${scores})
     SELECT group_concat(concat('{"id":', id, ',"path":', json_quote(path), ${details} '}') ORDER BY ${order}) AS list
     FROM scores CROSS JOIN filters USING (id) CROSS JOIN notes USING (id) WHERE ${where.join(" AND ") || "true"}`,
  ).get(values)!;
  const candidates: Candidate[] = JSON.parse(`[${list ?? ""}]`);

  const hits: Lookup["hits"] = new Map();
  for (const term of inner) {
    const words = neededWords(term);
    const rows = words && db.prepare("SELECT rowid FROM words WHERE words MATCH ?").all(words);
    if (rows) hits.set(term, new Set(rows.map(({ rowid }) => Number(rowid))));
  }
  return { candidates, undecided, hits };
}

/** The properties that `query` names and no note has. If there are any, `known` holds those that notes do have. */
export function unknownProperties(db: DatabaseSync, query: Query): { unknown: string[]; known: string[] } {
  const names = termsIn(query).flatMap((term) =>
    term.kind === "property" && term.name.kind === "text" ? term.name.key : []
  );
  const isUsed = (name: string) =>
    db.prepare("SELECT 1 FROM filters WHERE instr(facts, ?) LIMIT 1").get(FACT.property(propertyKey(name)));
  const unknown = [...new Set(names)].filter((name) => !isUsed(name));
  if (unknown.length === 0) return { unknown, known: [] };
  const rows = db.prepare("SELECT DISTINCT key FROM details, json_each(details.json, '$.properties')").all();
  return { unknown, known: rows.map(({ key }) => String(key)) };
}

/** The SQL for a term, if the index can decide all of it. */
function conditionOf(term: Query, bind: (value: string) => string): string | undefined {
  switch (term.kind) {
    case "all":
    case "any": {
      const parts = term.parts.map((part) => conditionOf(part, bind));
      return parts.every(Boolean) ? `(${parts.join(term.kind === "all" ? " AND " : " OR ") || "true"})` : undefined;
    }
    case "not": {
      const part = conditionOf(term.part, bind);
      return part && `NOT ${part}`;
    }
    case "phrase":
      return term.exactCase ? undefined : having(bind(matchOf(term)));
    case "text":
      if (term.matchCase || term.field === "file") return;
      return term.field === "path" ? `instr(place, ${bind(term.key)})` : `instr(facts, ${bind(FACT.tag(term.key))})`;
    case "property": {
      const { name, value } = term;
      if (name.kind !== "text" || name.matchCase || (value && (value.kind !== "text" || value.matchCase))) return;
      return `instr(facts, ${bind(FACT.property(name.key, value?.key))})`;
    }
  }
}

function having(parameter: string): string {
  return `+id IN (SELECT rowid FROM words WHERE words MATCH ${parameter})`;
}

/** An FTS5 query that every note meets that meets `term`, if there is one. */
function neededWords(term: Query): string | undefined {
  if (term.kind === "phrase") return matchOf(term);
  if (term.kind === "within") return neededWords(term.part);
  if (term.kind !== "all" && term.kind !== "any") return;
  const parts = term.parts.map(neededWords).filter(Boolean);
  if (parts.length === 0 || (term.kind === "any" && parts.length < term.parts.length)) return;
  return `(${parts.join(term.kind === "all" ? " AND " : " OR ")})`;
}

/** Whether `neededWords` is all that the term asks for. */
function isWordsAlone(term: Query): boolean {
  if (term.kind === "all" || term.kind === "any") return term.parts.length > 0 && term.parts.every(isWordsAlone);
  return term.kind === "phrase" && !term.exactCase;
}

function phrasesIn(query: Query): Phrase[] {
  return wantedIn(query).flatMap((term) => {
    if (term.kind === "within") return phrasesIn(term.part);
    return term.kind === "phrase" ? [term] : [];
  });
}

/** Words hold no punctuation, so none can be FTS5 syntax. A whole word matches twice, and so outranks a longer one. */
function matchOf({ spellings, field }: Phrase): string {
  const options = spellings.flatMap(({ words, prefix }) => {
    const phrase = `"${words.join(" ")}"`;
    return prefix ? [phrase, `${phrase}*`] : [phrase];
  });
  return `${field === "content" ? "body: " : ""}(${options.join(" OR ")})`;
}

function factsOf({ names, tags, properties }: Note): string {
  const facts = [...names.map((name) => FACT.name(wordsOf(name))), ...tags.map((tag) => FACT.tag(fold(tag)))];
  for (const [name, value] of Object.entries(properties)) {
    const key = propertyKey(name);
    facts.push(FACT.property(key));
    for (const item of valuesOf(value)) facts.push(FACT.property(key, propertyKey(item)));
  }
  return facts.join("");
}
