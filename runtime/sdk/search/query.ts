// A search query as a tree, and the ways to walk one.
import type { Spelling } from "./words.ts";

export type Query = Term | { kind: "all" | "any"; parts: Query[] } | { kind: "not"; part: Query };

export type Term =
  | Phrase
  | Text
  | Within
  | Comparison
  | { kind: "regex"; field: Field; pattern: RegExp }
  | { kind: "property"; name: Query; value?: Query }
  /** A property that has no value. */
  | { kind: "null" }
  | { kind: "time"; time: Time; comparison: Comparison };

/** What a term is looked for in. `note` is the text and the names; `property` is a property's name or its values. */
export type Field = "note" | "content" | "path" | "file" | "tag" | "property";
export type Scope = "line" | "block" | "section" | "task" | "task-todo" | "task-done";
export type Time = "modified" | "created";

/** Words in a note's text. */
export interface Phrase {
  kind: "phrase";
  field: "note" | "content";
  spellings: Spelling[];
  /** Finds the spellings in tokenizable text. */
  pattern: RegExp;
  /** Under `match-case:`, what the text as written must hold too. */
  exactCase?: RegExp;
}

/** Part of a path or file name, a tag, or the whole of a property's name or value. */
export interface Text {
  kind: "text";
  field: Exclude<Field, Phrase["field"]>;
  /** Folded, unless `matchCase` is set. */
  key: string;
  matchCase: boolean;
}

/** One line, block, section or task must meet all of `part`. */
export interface Within {
  kind: "within";
  scope: Scope;
  part: Query;
}

export interface Comparison {
  kind: "comparison";
  operator: "<" | "<=" | ">" | ">=";
  /** A number, or the start of an ISO 8601 time. */
  operand: string;
}

/** Every term, with those under operators such as `line:`, but not those inside a property's brackets. */
export function termsIn(query: Query): Term[] {
  if ("parts" in query) return query.parts.flatMap(termsIn);
  if (query.kind === "not") return termsIn(query.part);
  return query.kind === "within" ? [query, ...termsIn(query.part)] : [query];
}

/** The outermost terms that are not excluded. */
export function wantedIn(query: Query): Term[] {
  if ("parts" in query) return query.parts.flatMap(wantedIn);
  return query.kind === "not" ? [] : [query];
}

/** Whether a query holds, given whether each term does. It is `undefined` if that depends on a term that is. */
export function holds(query: Query, test: (term: Term) => boolean | undefined): boolean | undefined {
  if (query.kind === "not") {
    const inner = holds(query.part, test);
    return inner === undefined ? undefined : !inner;
  }
  if (!("parts" in query)) return test(query);
  const decisive = query.kind === "any";
  let isKnown = true;
  for (const part of query.parts) {
    const result = holds(part, test);
    if (result === decisive) return decisive;
    if (result === undefined) isKnown = false;
  }
  return isKnown ? !decisive : undefined;
}
