// Reads Obsidian's search syntax. Text that only resembles it, such as a URL, `f(x)` or `[[Note]]`, is words to find.
import { ToolError } from "../../core/result.ts";
import { compileRegex } from "../text/user_regex.ts";
import { isComparable, keyOf } from "./properties.ts";
import type { Comparison, Field, Query, Scope, Time } from "./query.ts";
import { localTime } from "./sorting.ts";
import { exactCasePattern, patternOf, spellingsOf } from "./words.ts";

/** SQLite's parser of full-text queries has a small stack. */
const DEEPEST = 12;

const OPERATOR =
  /(file|path|content|tag|match-case|ignore-case|line|block|section|task|task-todo|task-done):(?!\/\/)\s*/iy;
const TIME = /(modified|created):\s*(?=[<>])/iy;
const OR = /OR(?![^\s()"])/y;
const QUOTED = /"((?:\\"|[^"])*)"?/y;
const REGEX = /\/(?!\s)((?:\\.|\[(?:\\.|[^\\\]])*\]|[^\\[/])+)\/([gimsu]*)(?![^\s)\]:])/y;
const REGEX_SYNTAX = /[\\^$*+?[({|]/;
/** No path starts like this, so it was meant as a regular expression. */
const BROKEN_REGEX = /^\/(?:[\^([]|.*(?:\\|\.[*+])|[^/]*[([][^/]*\/$)/;
const COMPARISON = /([<>]=?)\s*([^\s()<>"]*)(?![^\s)])/y;
const WIKI_LINK = /\[\[[^[\]]*\]\]/y;
const DAYS_FROM_TODAY = /^today(?:([-+]\d{1,5})d?)?$/i;
/** Other search engines' syntax, which is taken as text, by the place where it stands. */
const FOREIGN = {
  word: /^(?:AND|NOT|\|\|?|[\w-]*[<>]=?\d.*|[a-z][a-z-]+:(?![/:]).+)$/,
  /** These words are prose, unless a filter follows. */
  joiner: /(?:or|and|not)(?=\s+-?(?:\[[^[]|(?:tag|path|file):))/y,
  path: /\*/,
  tag: /[*,]/,
  propertyName: /^[^/"]*[<>=]/,
  propertyValue: /^\s*[!=:]|^[^/"]*(?:\d\.\.\d|\*)/,
};

interface Context {
  field: Field;
  matchCase: boolean;
  isExcluded: boolean;
  depth: number;
}

/** What is on each side of the colon in `[name:value]`. */
interface Brackets {
  name: string;
  value?: string;
}

export interface ParsedQuery {
  query: Query;
  /** The terms that look like syntax and were taken as text. */
  foreign: string[];
}

/** Throws `INVALID_INPUT`, with the part at fault, for a query that it cannot read. */
export function parseQuery(written: string): ParsedQuery {
  if (written.trim() === "*") return { query: { kind: "all", parts: [] }, foreign: [] };
  const parser = new Parser(written);
  const query = parser.whole({ field: "note", matchCase: false, isExcluded: false, depth: 0 });
  if (query) return { query, foreign: parser.foreign };
  const message = `${JSON.stringify(written)} has no word or filter. To find punctuation, use /regex/ or search_files.`;
  throw new ToolError(message, "INVALID_INPUT");
}

/** Each method reads from the current place on. It gives `undefined` for punctuation, which asks for nothing. */
class Parser {
  readonly foreign: string[] = [];
  #text: string;
  #at = 0;
  /** A parenthesis without its partner is only punctuation, unless the meaning depends on where the partner goes. */
  readonly #needsPairs: boolean;

  constructor(private readonly written: string) {
    this.#text = written.replace(/[“”]/g, '"');
    this.#needsPairs = /\bOR\b|(?:-|:\s*)\(/.test(written);
  }

  whole(context: Context): Query | undefined {
    if (this.#text.trim() === "OR") return textTerm("OR", false, context);
    const parts = [this.#alternatives(context)];
    while (this.#take(/\)/y)) {
      if (this.#needsPairs) this.#fail('a ")" closes nothing');
      parts.push(this.#alternatives(context));
    }
    return joined("all", parts);
  }

  #alternatives(context: Context): Query | undefined {
    const options = [this.#sequence(context)];
    while (this.#take(OR)) options.push(this.#sequence(context));
    if (options.length > 1 && options.includes(undefined)) this.#fail("OR needs a word or filter on each side");
    return joined("any", options);
  }

  #sequence(context: Context): Query | undefined {
    const start = this.#at;
    const terms = [];
    while (this.#take(/\s*/y) && this.#at < this.#text.length && this.#text[this.#at] !== ")" && !this.#peek(OR)) {
      terms.push(this.#term(context));
    }
    const all = joined("all", terms);
    if (context.field !== "property" || terms.length < 2) return all;
    // `[status:in progress]` is one value, and `[tags:work urgent]` is two.
    return joined("any", [textTerm(this.#text.slice(start, this.#at), true, context), all]);
  }

  #term(context: Context): Query | undefined {
    const minus = context.field === "property" ? /-(?![\s)\d.]|$)/y : /-(?![\s)]|$)/y;
    if (!this.#take(minus)) return this.#operand(context);
    const part = this.#operand({ ...context, isExcluded: !context.isExcluded });
    return part && { kind: "not", part };
  }

  #operand(context: Context): Query | undefined {
    if (context.depth > DEEPEST) this.#fail(`groups and operators nest more than ${DEEPEST} deep`);
    const deeper = { ...context, depth: context.depth + 1 };
    if (this.#take(/\(/y)) {
      const group = this.#alternatives(deeper);
      if (!this.#take(/\)/y) && this.#needsPairs) this.#fail('a "(" is not closed');
      return group;
    }
    const quoted = this.#take(QUOTED)?.[1].replaceAll('\\"', '"');
    if (quoted !== undefined) {
      const isComparison = context.field === "property" && /^[<>]=?\s*-?\d[\d.:T-]*$/.test(quoted);
      return isComparison ? new Parser(quoted).whole(context) : textTerm(quoted, true, context);
    }
    const special = this.#regex(context) ?? (context.field === "property" ? this.#value() : undefined);
    if (special) return special;
    const operator = context.field !== "property" && this.#take(OPERATOR);
    if (operator) return this.#operator(operator[1].toLowerCase(), deeper);
    if (isText(context.field)) {
      const time = this.#take(TIME)?.[1].toLowerCase() as Time | undefined;
      if (time) return this.#timeRange(time);
      const brackets = this.#brackets();
      if (brackets) return this.#property(brackets, deeper);
    }
    const isJoiner = this.#peek(FOREIGN.joiner) !== null;
    const word = this.#word();
    if (BROKEN_REGEX.test(word)) this.#fail(`${word} is not a whole /regular expression/; a slash within one is \\/`);
    if (isForeign(word, context.field) || isJoiner) this.foreign.push(word);
    return textTerm(word, false, context);
  }

  #property({ name, value }: Brackets, context: Context): Query | undefined {
    if (FOREIGN.propertyName.test(name) || FOREIGN.propertyValue.test(value ?? "")) {
      this.foreign.push(value === undefined ? `[${name}]` : `[${name}:${value}]`);
    }
    return propertyTerm({ name, value }, context);
  }

  #operator(name: string, context: Context): Query | undefined {
    if (!this.#peek(/[^)]/y) || this.#peek(/OR\s/y)) {
      this.#fail(`${name}: needs something to find${name.startsWith("task") ? `, or "" for any task` : ""}`);
    }
    if (name.endsWith("-case")) return this.#term({ ...context, matchCase: name === "match-case" });
    if (!isText(context.field)) this.#fail(`${name}: cannot be used inside ${context.field}:`);
    if (name === "file" || name === "path" || name === "tag") return this.#operand({ ...context, field: name });
    const isAny = this.#take(/(?:""|\*)(?![^\s)])/y);
    const part: Query | undefined = isAny ? { kind: "all", parts: [] } : this.#term({ ...context, field: "content" });
    if (!part) this.#fail(`${name}: has only punctuation to find, which takes a /regular expression/`);
    return name === "content" ? part : { kind: "within", scope: name as Scope, part };
  }

  #regex({ field, matchCase }: Context): Query | undefined {
    const match = this.#peek(REGEX);
    if (!match) return;
    const [whole, body, flags] = match;
    const isPlain = !REGEX_SYNTAX.test(body);
    // `/docs/ui` is a path, and so is the folder in `path:/Work/`.
    if (isPlain && flags !== "" && flags !== "i") return;
    const source = this.written.slice(this.#at + 1, this.#at + 1 + body.length);
    this.#at += whole.length;
    if (isPlain && field === "path" && !flags) {
      return { kind: "text", field, key: keyOf(whole, field, matchCase), matchCase };
    }
    const chosen = `m${matchCase ? "" : "i"}${flags.replace(/[gu]/g, "")}`;
    const pattern = compileRegex(source, chosen, "Use JavaScript's syntax, or quotes for plain text.");
    return { kind: "regex", field, pattern };
  }

  #value(): Query | undefined {
    return this.#take(/null(?![^\s)])/y) ? { kind: "null" } : this.#comparison();
  }

  #comparison(): Comparison | undefined {
    const [whole, operator, written] = this.#take(COMPARISON) ?? [];
    if (whole === undefined) return;
    const operand = relativeDay(written) ?? written;
    if (!isComparable(operand)) {
      this.#fail(`${whole} must compare with a number or a date, such as 2030-01-31, today or today-7`);
    }
    return { kind: "comparison", operator: operator as Comparison["operator"], operand };
  }

  /** One comparison, or several in a row, as in `modified:>=2030-01 <2030-03`. */
  #timeRange(time: Time): Query | undefined {
    const parts = [this.#timeComparison(time)];
    while (this.#take(/\s+(?=[<>]=?\s*(?:\d|today))/iy)) parts.push(this.#timeComparison(time));
    return joined("all", parts);
  }

  #timeComparison(time: Time): Query {
    const comparison = this.#comparison();
    if (comparison && /^\d{4}(-|$)/.test(comparison.operand)) return { kind: "time", time, comparison };
    this.#fail(`${time}: must compare with a date, as in ${time}:>=2030-01-31 or ${time}:>=today-7`);
  }

  /** `[[Note]]` and `[label](url)` are text, and give nothing. */
  #brackets(): Brackets | undefined {
    const text = this.#text;
    const start = this.#at;
    if (text[start] !== "[") return;
    let colon: number | undefined;
    for (this.#at++; this.#at < text.length && text[this.#at] !== "]";) {
      const startsTerm = /[\s[(:-]/.test(text[this.#at - 1]);
      if (startsTerm && (this.#take(/"(?:\\"|[^"])*"/y) || this.#take(REGEX))) continue;
      if (colon && this.#take(WIKI_LINK)) continue;
      if (text[this.#at] === "[") break;
      if (text[this.#at] === ":") colon ??= this.#at;
      this.#at++;
    }
    const end = this.#at;
    if (colon && text[end] !== "]") this.#fail(`${text.slice(start, colon + 1)} is not closed by "]"`);
    const name = this.written.slice(start + 1, colon ?? end);
    if (name !== "" && this.#take(colon ? /\](?![^\s)[])/y : /\](?![^\s)])/y)) {
      return { name, value: colon ? this.written.slice(colon + 1, end) : undefined };
    }
    this.#at = start;
  }

  /** It ends at a space, at a quote, or at a parenthesis that closes one from before it. */
  #word(): string {
    const start = this.#at;
    for (let open = 0; this.#peek(/[^\s"]/y); this.#at++) {
      if (this.#text[this.#at] === "(") open++;
      else if (this.#text[this.#at] === ")" && open-- === 0) break;
    }
    const word = this.#text.slice(start, this.#at);
    if (/^[a-z-]+:\([^)]*$/i.test(word)) this.#fail(`${word.split("(")[0]} is not an operator`);
    // The parenthesis in `f(a, b)` is closed in a later word, and is no more syntax there than here.
    if (/\([^)]*$/.test(word)) {
      this.#text = this.#text.slice(0, this.#at) + this.#text.slice(this.#at).replace(/^([^()]*)\)/, "$1 ");
    }
    return word;
  }

  #peek(pattern: RegExp): RegExpExecArray | null {
    pattern.lastIndex = this.#at;
    return pattern.exec(this.#text);
  }

  #take(pattern: RegExp): RegExpExecArray | null {
    const match = this.#peek(pattern);
    if (match) this.#at += match[0].length;
    return match;
  }

  #fail(problem: string): never {
    const message = `In ${JSON.stringify(this.written)}, ${problem}. To find it as text, put it in quotes.`;
    throw new ToolError(message, "INVALID_INPUT");
  }
}

function isForeign(word: string, field: Field): boolean {
  if (field === "property") return false;
  if (isText(field)) return FOREIGN.word.test(word);
  return (field === "tag" ? FOREIGN.tag : FOREIGN.path).test(word);
}

/** The date that `today` or `today-7` stands for. */
function relativeDay(written: string): string | undefined {
  const match = DAYS_FROM_TODAY.exec(written);
  if (!match) return;
  const day = new Date();
  day.setDate(day.getDate() + Number(match[1] ?? 0));
  return localTime(day).split("T")[0];
}

function propertyTerm(brackets: Brackets, outer: Context): Query | undefined {
  const context: Context = { ...outer, field: "property" };
  const [name, value] = [brackets.name, brackets.value ?? ""].map((written) => {
    const parsed = new Parser(written).whole(context);
    // A name or value such as `Cost (net)` or `/a/` is also itself.
    const literal = textTerm(written.replace(/[“”]/g, '"'), true, context);
    const isSame = parsed?.kind === "text" && literal?.kind === "text" && parsed.key === literal.key;
    return isSame ? literal : joined("any", [literal, parsed]);
  });
  return name && { kind: "property", name, value };
}

function textTerm(text: string, isQuoted: boolean, { field, matchCase, isExcluded }: Context): Query | undefined {
  if (!isText(field)) {
    const key = keyOf(text, field, matchCase);
    return key ? { kind: "text", field, key, matchCase } : undefined;
  }
  const spellings = spellingsOf(text, { isQuoted, isWhole: isExcluded });
  if (spellings.length === 0) return;
  const exactCase = matchCase && /\p{LC}/u.test(text) ? exactCasePattern(text, spellings[0].prefix) : undefined;
  return { kind: "phrase", field, spellings, pattern: patternOf(spellings), exactCase };
}

function isText(field: Field): field is "note" | "content" {
  return field === "note" || field === "content";
}

function joined(kind: "all" | "any", given: (Query | undefined)[]): Query | undefined {
  const parts = given.filter((part) => part !== undefined);
  return parts.length > 1 ? { kind, parts } : parts[0];
}
