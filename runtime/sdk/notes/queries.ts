// Carries a rename into the queries of a vault. A base has a documented syntax, so its strings are rewritten where their
// use is certain. Every other query is only reported.
import { isPair, isScalar, parseDocument, type Scalar, visit } from "npm:yaml@2.9.1";
import { type Splice, splice } from "../text/splice.ts";
import { FRONT_MATTER, LONGEST_FRONT_MATTER } from "./front_matter.ts";
import { checkSize, syntaxTree } from "./grammar.ts";
import { lineFinder, lineStart, nextLine, withPlainLineEnds } from "./lines.ts";
import type { LinkChange, Relinked } from "./relink.ts";
import { isBase } from "./resolver.ts";

/** A string in a base's expression. */
export interface Literal {
  value: string;
  /** `link` for a call's whole first argument, `link,` for a later one, `file.path ==` in a comparison, or else "". */
  use: string;
  expression: string;
}

/** What a rename means for queries. */
export interface Rename {
  /** Nothing if the string is not affected. Without a new `value`, it may be, and is reported. */
  inLiteral(literal: Literal): { target: string; value?: string } | undefined;
  /** The new name of what this line of a query seems to mention. */
  inLine(line: string): string | undefined;
}

const QUERY_BLOCK = /^(?:`{3,}|~{3,})[ \t]*(base|dataview(?:js)?|datacore\w*|tasks|query)[ \t]*$/im;
/** Dataview's inline queries, Templater's commands, and the HTML and URLs that point at a file. */
const INLINE_QUERY = /`\$?=[^`\n]+`|<%(?:(?!<%|%>)[^]){1,9999}%>|\b(?:src|href)=(["'])(?!\w+:\/\/)[^"'\n]*\1/g;
const QUERY_START = /(?:```|~~~)[ \t]*(?:base|data|tasks|query)|`\$?=|<%|\b(?:src|href)=["'](?!\w+:\/\/)/i;
const LONGEST_QUOTE = 200;

/** A quick test, which errs only towards yes. */
export function mayHoldQuery(path: string, text: string): boolean {
  return isBase(path) || QUERY_START.test(text);
}

/** The text of a base or a note after `rename`. A change with a `problem` was not made. */
export function renameInQueries(path: string, text: string, rename: Rename): Relinked {
  if (!mayHoldQuery(path, text)) return { text, changes: [] };
  if (isBase(path)) return renameInBase(text, rename);
  checkSize(text);
  const lineAt = lineFinder(text);
  const edits: Splice[] = [];
  const changes: LinkChange[] = [];
  const add = (start: number, found: LinkChange[]) => {
    for (const change of found) changes.push({ ...change, line: change.line + lineAt(start) - 1 });
  };
  const blocks = fencedBlocks(text);
  for (const { start, end, language, isQuoted } of blocks) {
    const query = text.slice(start, end);
    if (language === "base" && !isQuoted) {
      const renamed = renameInBase(query, rename);
      edits.push({ start, end, text: renamed.text });
      add(start, renamed.changes);
    } else if (language) add(start, mentions(query, rename, `A ${language} block is not rewritten here.`));
  }
  const prose = splice(text, blocks.map(({ start, end }) => ({ start, end, text: " ".repeat(end - start) })));
  for (const { 0: query, index } of prose.matchAll(INLINE_QUERY)) {
    add(index, mentions(query, rename, "An inline query, a template's command or HTML is not rewritten."));
  }
  return { text: splice(text, edits), changes };
}

/** The lines between each pair of fences. Only a query has a `language`. */
function fencedBlocks(text: string) {
  const offset = FRONT_MATTER.exec(text)?.[0].length ?? Number(text[0] === "\ufeff");
  const blocks: { start: number; end: number; language?: string; isQuoted: boolean }[] = [];
  syntaxTree(text.slice(offset)).iterate({
    enter({ name, from, to, node }) {
      if (name !== "FencedCode") return;
      const closing = node.getChildren("CodeMark")[1];
      const start = nextLine(text, offset + from);
      const end = Math.max(start, closing ? lineStart(text, offset + closing.from) : offset + to);
      const language = QUERY_BLOCK.exec(text.slice(offset + from, start))?.[1].toLowerCase();
      const isQuoted = text.slice(lineStart(text, offset + from), offset + from).includes(">");
      blocks.push({ start, end, language, isQuoted });
    },
  });
  return blocks;
}

function mentions(query: string, rename: Rename, problem: string): LinkChange[] {
  return withPlainLineEnds(query).split("\n").flatMap((row, index) => {
    const target = rename.inLine(row);
    return target === undefined ? [] : [{ line: index + 1, link: excerpt(row), target, problem }];
  });
}

function excerpt(text: string): string {
  return text.trim().slice(0, LONGEST_QUOTE).toWellFormed();
}

// Bases.

const EXPRESSION_KEYS = ["filters", "formulas", "summaries"];
/** Their values are paths, without an expression's quotes. */
const PATH_KEYS = ["newItemFolder", "newItemTemplate"];

interface BaseString {
  scalar: Scalar<string>;
  /** Set for one of `PATH_KEYS`. */
  key?: string;
}

/** The strings of a base that a rename can affect, or nothing if it is not valid YAML. */
function stringsOf(text: string): BaseString[] | undefined {
  if (text.length > LONGEST_FRONT_MATTER) return;
  const document = parseDocument(text.replace(/\r(?!\n)/g, "\n"), { logLevel: "error", uniqueKeys: false });
  if (document.errors.length > 0) return;
  const strings: BaseString[] = [];
  visit(document, {
    Scalar(role, scalar, ancestors) {
      if (role === "key" || typeof scalar.value !== "string") return;
      const keys = ancestors.filter(isPair).map(({ key }) => String(isScalar(key) && key.value));
      const key = PATH_KEYS.find((name) => name === keys.at(-1));
      if (key || keys.some((name) => EXPRESSION_KEYS.includes(name))) {
        strings.push({ scalar: scalar as Scalar<string>, key });
      }
    },
  });
  return strings;
}

function renameInBase(text: string, rename: Rename): Relinked {
  const unchanged = (problem: string) => ({ text, changes: mentions(text, rename, problem) });
  const strings = stringsOf(text);
  if (!strings) return unchanged("The base is not valid YAML.");
  const lineAt = lineFinder(text);
  const changes: LinkChange[] = [];
  const wanted = strings.map(({ scalar, key }) => {
    const renamed = key ? renameInPath(scalar.value, key, rename) : renameInExpression(scalar.value, rename);
    // The text of a block scalar starts on the line after its header.
    const linesBefore = lineAt(scalar.range![0]) - (scalar.type!.startsWith("BLOCK") ? 0 : 1);
    for (const change of renamed.changes) changes.push({ ...change, line: change.line + linesBefore });
    return { scalar, key, value: renamed.text };
  });
  const edited = wanted.filter(({ scalar, value }) => value !== scalar.value);
  if (edited.length === 0) return { text, changes };

  // A new name can need quotes that the old one did not, so the result is parsed again.
  for (const keepsStyle of [true, false]) {
    const result = splice(
      text,
      edited.map(({ scalar, key, value }) => {
        const [start, limit] = scalar.range!;
        const written = text.slice(start, limit).trimEnd();
        const inPlace = () => key ? value : renameInExpression(written, rename).text;
        const end = start + written.length;
        if (!keepsStyle || scalar.type === "QUOTE_DOUBLE") return { start, end, text: JSON.stringify(value) };
        return { start, end, text: scalar.type === "QUOTE_SINGLE" ? `'${value.replaceAll("'", "''")}'` : inPlace() };
      }),
    );
    const after = stringsOf(result);
    const readsBack = after?.length === wanted.length &&
      after.every(({ scalar }, i) => scalar.value === wanted[i].value);
    if (readsBack) return { text: result, changes };
  }
  const problem = "With the new name the base would not read the same.";
  return { text, changes: changes.map((change) => ({ problem, ...change })) };
}

function renameInPath(path: string, key: string, rename: Rename): Relinked {
  const { target, value } = rename.inLiteral({ value: path, use: key, expression: "" }) ?? {};
  if (target === undefined || value === undefined) return { text: path, changes: [] };
  return { text: value, changes: [{ line: 1, link: path, target }] };
}

const TOKEN = /"(?:\\.|[^"\\]){0,9999}"|'(?:\\.|[^'\\]){0,9999}'|[()]/g;
/** How far around a token its use is looked for. */
const CONTEXT = 100;

function renameInExpression(expression: string, rename: Rename): Relinked {
  const lineAt = lineFinder(expression);
  const edits: Splice[] = [];
  const changes: LinkChange[] = [];
  const callees: string[] = [];
  for (const { 0: token, index: start } of expression.matchAll(TOKEN)) {
    const end = start + token.length;
    const before = expression.slice(Math.max(0, start - CONTEXT), start);
    // `list(tags).contains` counts as `tags.contains`.
    if (token === "(") callees.push(/[\w.]*$/.exec(before.replace(/list\(([\w.]+)\)(?=\.\w+$)/, "$1"))![0]);
    if (token === ")") callees.pop();
    if (token.length === 1) continue;

    const use = useOf(before.trimEnd(), expression.slice(end, end + CONTEXT).trimStart(), callees.at(-1));
    const found = rename.inLiteral({ value: token.slice(1, -1).replace(/\\(["'\\])/g, "$1"), use, expression });
    if (!found) continue;
    const change: LinkChange = { line: lineAt(start), link: excerpt(token), target: found.target };
    changes.push(change);
    if (found.value === undefined) change.problem = "The base may use this text as the old name.";
    else edits.push({ start, end, text: quoted(found.value, token[0]) });
  }
  return { text: splice(expression, edits), changes };
}

function useOf(before: string, after: string, callee = ""): string {
  const compared = /([\w.]+)\s*[=!]=$/.exec(before)?.[1];
  if (compared && /^($|[),&|])/.test(after)) return `${compared} ==`;
  if (!/^[,)]/.test(after)) return "";
  if (before.endsWith("(")) return callee;
  return before.endsWith(",") ? `${callee},` : "";
}

function quoted(value: string, quote: string): string {
  return quote + value.replaceAll("\\", "\\\\").replaceAll(quote, `\\${quote}`) + quote;
}
