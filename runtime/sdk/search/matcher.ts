// Decides the terms that the index cannot: regular expressions, comparisons, and those about a part of a note.
import { nameOf, parentOf } from "../../core/files/relative_path.ts";
import { ToolError } from "../../core/result.ts";
import type { ToolContext } from "../context.ts";
import type { SkippedFile } from "../lists.ts";
import { leadingCount, lineFinder } from "../notes/lines.ts";
import { leadingTagName } from "../notes/tag_name.ts";
import type { Span } from "../text/splice.ts";
import { composed, type Paced, regexPacer } from "../text/user_regex.ts";
import { compares, fits, hasProperty, keyOf } from "./properties.ts";
import { holds, type Query, type Scope, type Term, termsIn, wantedIn, type Within } from "./query.ts";
import { type Snippet, snippetsOf } from "./snippets.ts";
import { localTime, timeOf } from "./sorting.ts";
import type { Candidate, Lookup } from "./text_index.ts";
import { tokenizable } from "./words.ts";

const NOTES_PER_REPORT = 500;
/** The clock of a regular expression also runs while a note is split and tokenized, so each character counts for more. */
const WORK_PER_CHARACTER = 5;
/** What a note's path and properties count as. */
const CHARACTERS_PER_CANDIDATE = 1_000;

/** A note's text, with LF for its line ends, and the parts of it that the query looks in. */
interface Content {
  text: string;
  spans: Partial<Record<Scope, Span[]>>;
}

/** The work of one query. */
export class Matcher {
  /** The notes that could not be divided into blocks. */
  readonly skipped: SkippedFile[] = [];
  readonly #scopes: Scope[];

  private constructor(
    private readonly ctx: ToolContext,
    private readonly query: Query,
    private readonly hits: Lookup["hits"],
    private readonly paced: Paced,
  ) {
    this.#scopes = termsIn(query).flatMap((term) => term.kind === "within" ? [term.scope] : []);
  }

  static async for(ctx: ToolContext, query: Query, hits: Lookup["hits"]): Promise<Matcher> {
    const paced: Paced = hasRegex(query) ? await regexPacer("A regular expression in the query") : (_, work) => work();
    return new Matcher(ctx, query, hits, paced);
  }

  /** The candidates that meet all the terms, in their order. A note is read only if nothing else decides. */
  async filter(candidates: Candidate[], terms: Query[]): Promise<Candidate[]> {
    if (terms.length === 0) return candidates;
    const all: Query = { kind: "all", parts: terms };
    const verdicts = this.paced(
      candidates.length * CHARACTERS_PER_CANDIDATE,
      () => new Map(candidates.map((note) => [note, holds(all, (term) => this.#test(term, note))])),
    );
    const unread = candidates.filter((note) => verdicts.get(note) === undefined).sort((a, b) =>
      a.path < b.path ? -1 : 1
    );
    let listed;
    for (const [index, note] of unread.entries()) {
      // A file that was just listed is read without its path being resolved again, which is quicker.
      if (parentOf(note.path) !== listed) {
        await this.ctx.files.list((listed = parentOf(note.path)) || ".").catch(() => {});
      }
      const content = await this.#read(note);
      if (!content) continue;
      const test = () => holds(all, (term) => this.#test(term, note, content));
      verdicts.set(note, this.paced(content.text.length * WORK_PER_CHARACTER, test));
      if ((index + 1) % NOTES_PER_REPORT > 0) continue;
      this.ctx.progress(index + 1, unread.length, "Searching notes");
      // Reads never wait, so without this neither a report nor a cancellation would get through.
      await new Promise((resolve) => setTimeout(resolve));
      this.ctx.signal.throwIfAborted();
    }
    return candidates.filter((note) => verdicts.get(note));
  }

  /** The files other than notes that match. One counts only if `file:` names it, or `path:` does with its extension. */
  async attachments(): Promise<Candidate[]> {
    const naming = wantedIn(this.query).filter((term) => {
      if (term.kind === "text" && term.field === "path") return /\.(?!md$)[a-z]\w*$/i.test(term.key);
      return "field" in term && term.field === "file";
    });
    if (naming.length === 0) return [];
    const files: Candidate[] = [];
    for await (const { path, type } of this.ctx.files.walk(".", { filter: ({ name }) => name[0] !== "." })) {
      if (type === "file" && !/\.md$/i.test(path)) files.push({ path });
    }
    const isNamed = (path: string, term: Term) =>
      fits(nameOf(path), term) ||
      (term.kind === "text" && term.field === "path" && keyOf(path, "path", term.matchCase).endsWith(term.key));
    const named = this.paced(
      files.length * CHARACTERS_PER_CANDIDATE,
      () => files.filter(({ path }) => naming.some((term) => isNamed(path, term))),
    );
    return this.filter(named, [this.query]);
  }

  async snippets(note: Candidate): Promise<Snippet[]> {
    const content = note.id !== undefined && await this.#read(note);
    if (!content) return [];
    const linesOf = (within: Within) => {
      const lineAt = lineFinder(content.text);
      const lines = new Set<number>();
      for (const { start, end } of this.#matchingSpans(within, note, content)) {
        for (let line = lineAt(start); line <= lineAt(Math.max(start, end - 1)); line++) lines.add(line - 1);
      }
      return lines;
    };
    return this.paced(content.text.length * WORK_PER_CHARACTER, () => snippetsOf(content.text, this.query, linesOf));
  }

  /** Whether a term holds for a note, or for one `span` of it. It is `undefined` if that takes `content`, which is not given. */
  #test(term: Term, note: Candidate, content?: Content, span?: Span): boolean | undefined {
    const { id, path, details } = note;
    const text = span ? content!.text.slice(span.start, span.end) : content?.text;
    const isInText = (pattern: RegExp, isNameEnough: boolean) => {
      if (id === undefined) return false;
      if (isNameEnough && pattern.test(composed(nameOf(path).slice(0, -".md".length)))) return true;
      return text === undefined ? undefined : pattern.test(composed(text));
    };
    switch (term.kind) {
      case "phrase": {
        const hasWords = span ? term.pattern.test(tokenizable(text!)) : this.hits.get(term)?.has(id ?? -1) ?? false;
        return hasWords && (!term.exactCase || isInText(term.exactCase, term.field === "note"));
      }
      case "within":
        if (id === undefined || this.hits.get(term)?.has(id) === false) return false;
        return content && !this.#matchingSpans(term, note, content, span).next().done;
      case "property":
        return hasProperty(details?.properties ?? {}, term.name, term.value);
      case "time": {
        const time = timeOf(this.ctx.workspace, path, term.time);
        return time !== undefined && compares(localTime(time), term.comparison);
      }
      case "text":
      case "regex":
        if (term.field === "path") return fits(path, term);
        if (term.field === "file") return fits(nameOf(path), term);
        if (term.field !== "tag") return term.kind === "regex" && isInText(term.pattern, term.field === "note");
        return (span ? tagsIn(text!) : details?.tags ?? []).some((tag) => fits(tag, term) || fits(`#${tag}`, term));
      default:
        return false;
    }
  }

  *#matchingSpans({ scope, part }: Within, note: Candidate, content: Content, outer?: Span): Generator<Span> {
    const spans = content.spans[scope] ?? [];
    const { start: from, end: to } = outer ?? { start: 0, end: content.text.length };
    for (let at = leadingCount(spans, ({ end }) => end < from); at < spans.length && spans[at].start <= to; at++) {
      const span = { start: Math.max(from, spans[at].start), end: Math.min(to, spans[at].end) };
      const onlyTouches = span.start === span.end && spans[at].start < spans[at].end;
      if (!onlyTouches && holds(part, (term) => this.#test(term, note, content, span))) yield span;
    }
  }

  async #read({ path }: Candidate): Promise<Content | undefined> {
    // A note that is deleted during the call must not fail it.
    const text = (await this.ctx.files.readText(path).catch(() => undefined))?.replace(/\r\n?/g, "\n");
    if (text === undefined) return;
    const spans: Content["spans"] = {};
    try {
      for (const scope of this.#scopes) {
        // The parser takes a while to load, and most queries do without it.
        spans[scope] ??= scope === "line" ? lineSpans(text) : (await import("./scopes.ts")).spansOf(text, scope);
      }
      return { text, spans };
    } catch (error) {
      if (!(error instanceof ToolError || error instanceof RangeError)) throw error;
      this.skipped.push({ path, reason: error.message });
    }
  }
}

function hasRegex(query: Query): boolean {
  return termsIn(query).some((term) => {
    if (term.kind !== "property") return term.kind === "regex";
    return hasRegex(term.name) || (term.value !== undefined && hasRegex(term.value));
  });
}

function lineSpans(text: string): Span[] {
  let start = 0;
  return text.split("\n").map(({ length }) => ({ start, end: (start += length + 1) - 1 }));
}

function tagsIn(text: string): string[] {
  return Array.from(text.matchAll(/(?<!\S)#(\S+)/g), ([, rest]) => leadingTagName(rest) ?? []).flat();
}
