import { nameOf, parentOf } from "../../core/files/relative_path.ts";
import { ToolError } from "../../core/result.ts";
import { type Span, splice } from "../text/splice.ts";
import { FRONT_MATTER } from "./front_matter.ts";
import { lineFinder } from "./lines.ts";
import { type Link, parseNote } from "./parse.ts";
import { foldName, isCanvas, isNote, isRelative, type LinkResolver, stemOf, withoutMd } from "./resolver.ts";

/** A vault on both sides of a move, and the new path of each file that moves. */
export interface Shift {
  before: LinkResolver;
  after: LinkResolver;
  moved: ReadonlyMap<string, string>;
  /** The files and folders that were asked to move, each with its new path. */
  places: ReadonlyMap<string, string>;
  /** The `stemOf` every old and new path. In a file that stays, a link with another stem is not affected. */
  stems: ReadonlySet<string>;
}

export interface LinkChange {
  line: number;
  /** As it was written. */
  link: string;
  /** The file that it must reach. */
  target: string;
  /** Why it could not be rewritten. */
  problem?: string;
}

export interface Relinked {
  text: string;
  changes: LinkChange[];
}

/** Holds nothing that Markdown or YAML gives a meaning to. */
const PLAIN_PATH = /^[\p{L}\p{N}\p{M} ./_-]+$/u;
/** Each try parses the note. The links that are still in doubt after these are reported. */
const MOST_TRIES = 100;

/** The text of the note or canvas at `source`, with its links reaching after the move what they reached before. */
export function relink(text: string, source: string, shift: Shift): Relinked {
  return isCanvas(source) ? relinkCanvas(text, source, shift) : relinkMarkdown(text, source, shift);
}

function relinkMarkdown(text: string, source: string, shift: Shift): Relinked {
  const note = parseNote(text);
  const changes: LinkChange[] = [];
  const wanted: { link: Link; path: string; change: LinkChange }[] = [];
  for (const link of note.links) {
    const need = needOf(link, source, shift);
    if (!need) continue;
    const change: LinkChange = { line: link.line, link: text.slice(link.start, link.end), target: need.target };
    changes.push(change);
    if (need.path === undefined) change.problem = "No link can spell the file's path.";
    else wanted.push({ link, path: need.path, change });
  }
  if (note.propertiesError) changes.push(...inInvalidYaml(text.slice(0, note.bodyStart), source, shift));

  const edited = (some: typeof wanted) =>
    splice(text, some.map(({ link, path }) => ({ ...link.pathSpan, text: spelled(path, link) })));
  // A name can change how the text around it reads, as a backtick or a dollar does, so the result is parsed again.
  const readsBack = (some: typeof wanted) => {
    const paths = new Map(some.map(({ link, path }) => [link, path]));
    const { links } = parseNote(edited(some));
    return links.length === note.links.length &&
      note.links.every((link, i) => links[i].path === (paths.get(link) ?? link.path));
  };
  const isPlain = wanted.every(({ link, path }) => PLAIN_PATH.test(link.path) && PLAIN_PATH.test(path));
  if (isPlain) return { text: edited(wanted), changes };
  const safe: typeof wanted = [];
  let tries = 0;
  const admit = (some: typeof wanted) => {
    if (tries++ < MOST_TRIES && readsBack([...safe, ...some])) { for (const one of some) safe.push(one); }
    else if (some.length > 1 && tries < MOST_TRIES) {
      admit(some.slice(0, some.length >> 1));
      admit(some.slice(some.length >> 1));
    } else for (const { change } of some) change.problem = "With the new name it would not read as a link here.";
  };
  admit(wanted);
  return { text: edited(safe), changes };
}

/** Nothing if the link can stay. A link that reached no file stays. */
function needOf(link: Link, source: string, { before, after, moved, stems }: Shift) {
  if (!moved.has(source) && !stems.has(stemOf(link.path))) return;
  const target = link.path === "" ? undefined : before.resolve(link.path, source);
  if (target === undefined) return;
  const now = { source: moved.get(source) ?? source, target: moved.get(target) ?? target };
  const reaches = after.resolve(link.path, now.source) === now.target;
  const becomesAmbiguous = after.isAmbiguous(link.path) && !before.isAmbiguous(link.path);
  const staysPortable = isPortable(link, now) || !isPortable(link, { source, target });
  if (reaches && staysPortable && !becomesAmbiguous && nameOf(target) === nameOf(now.target)) return;
  const path = pathFor(link, { source, target }, now, after);
  return path === link.path || (reaches && path === undefined) ? undefined : { path, target: now.target };
}

/** Without valid YAML there is no telling how a name must be quoted, so these links are only reported. */
function inInvalidYaml(frontMatter: string, source: string, shift: Shift): LinkChange[] {
  return frontMatter.split(/\r\n?|\n/).flatMap((row, index) =>
    parseNote(row.trim()).links.flatMap((link) => {
      const target = needOf(link, source, shift)?.target;
      const problem = "The front matter is not valid YAML.";
      return target ? [{ line: index + 1, link: row.trim().slice(link.start, link.end), target, problem }] : [];
    })
  );
}

function relinkCanvas(text: string, source: string, shift: Shift): Relinked {
  const changes: LinkChange[] = [];
  const edits = canvasStrings(text).flatMap(({ holds, value, start, end, line }) => {
    const result = holds === "path" ? relinkPath(value, shift) : relinkMarkdown(value, source, shift);
    for (const change of result.changes) changes.push({ ...change, line });
    return result.text === value ? [] : [{ start, end, text: JSON.stringify(result.text) }];
  });
  return { text: splice(text, edits), changes };
}

/** A canvas names a file by its whole path. */
function relinkPath(path: string, { before, moved }: Shift): Relinked {
  const target = moved.get(before.resolve(`/${path}`, "") ?? "");
  return { text: target ?? path, changes: target ? [{ line: 1, link: path, target }] : [] };
}

// How a link is written so that it reaches a given file.

/** The part of a path that no link can hold, if there is one. */
export function unlinkablePart(path: string): string | undefined {
  return path.match(/[#|^:[\]\\\p{Cc}]|%%|^\s|\s$/u)?.[0];
}

interface Ends {
  source: string;
  target: string;
}

/** A path that leads from `now.source` to `now.target`, in the style that the link has. */
function pathFor(link: Link, was: Ends, now: Ends, vault: LinkResolver): string | undefined {
  const full = now.target;
  const relative = relativePath(now);
  const styled = (path: string) => isNote(link.path) ? path : withoutMd(path);
  const choices: string[] = [];
  if (isRelative(link.path)) choices.push(isRelative(relative) ? relative : `./${relative}`);
  else if (link.path.startsWith("/")) choices.push(`/${full}`);
  else if (isPortable(link, was)) choices.push(relative);
  else if (!link.path.includes("/") || !isLike(link, was.target)) {
    const short = full.split("/").slice(-link.path.split("/").length).join("/");
    if (!vault.isAmbiguous(styled(short))) choices.push(short);
  }
  choices.push(full, nameOf(full));
  return choices.flatMap((path) => [styled(path), path])
    .find((path) => unlinkablePart(path) === undefined && vault.resolve(path, now.source) === full);
}

/** Whether the link also works in other Markdown programs, which read every destination from the note's folder. */
function isPortable(link: Link, ends: Ends): boolean {
  return link.kind === "markdown" && isLike(link, relativePath(ends));
}

function isLike(link: Link, path: string): boolean {
  return foldName(withoutMd(path)) === foldName(withoutMd(link.path));
}

/** `path` as it must stand in the place of the link's own. */
function spelled(path: string, link: Link): string {
  const text = link.kind === "wiki" ? path : path.replace(link.angled ? /[<>%`]/g : /[\s<>%`()"]/g, percentEncoded);
  if (link.yamlQuote === "'") return text.replaceAll("'", "''");
  return link.yamlQuote === '"' ? text.replaceAll('"', '\\"') : text;
}

function percentEncoded(char: string): string {
  return char === "(" ? "%28" : char === ")" ? "%29" : encodeURIComponent(char);
}

function relativePath({ source, target }: Ends): string {
  const from = parentOf(source).split("/").filter(Boolean);
  const to = target.split("/");
  let shared = 0;
  while (shared < from.length && from[shared] === to[shared]) shared++;
  return "../".repeat(from.length - shared) + to.slice(shared).join("/");
}

const LANDMARKS = /\n\r?\n(?=[A-Za-z#\xc0-\ud7ff])|^(`{3,}|~{3,})(.*)|```|~~~|\$\$|^[-+*>.)\d \t\ufeff]*</gm;
const ODD_LINE_END = /\r(?!\n)|[\u2028\u2029]/;

/**
 * The pieces of a note that must be parsed to find every mention, each of which reads the same by itself. No Markdown
 * depends on what follows an empty line; and after one, a line that starts with a letter depends on nothing before it,
 * unless it is within a fence, math or HTML.
 */
export function piecesWith(text: string, mentions: (path: string, text: string) => boolean): Span[] {
  const bodyStart = text.match(FRONT_MATTER)?.[0].length ?? 0;
  const starts = [0];
  let fence: string | undefined;
  for (const { 0: found, 1: marks, 2: rest, index } of ODD_LINE_END.test(text) ? [] : text.matchAll(LANDMARKS)) {
    if (index < bodyStart) continue;
    if (found.trim() === "") {
      if (!fence) starts.push(index + found.length);
    } else if (fence) {
      if (marks?.startsWith(fence) && /^[ \t]*$/.test(rest)) fence = undefined;
      else if (/`{3}|~{3}/.test(found)) break;
    } else if (marks && !rest.includes("`")) fence = marks;
    // It takes the parser to tell where this one ends.
    else break;
  }
  const pieces = starts.map((start, n) => ({ start, end: starts[n + 1] ?? text.length }));
  return pieces.filter(({ start, end }) => mentions("", text.slice(start, end)));
}

export function relinkPieces(text: string, pieces: Span[], source: string, shift: Shift): Relinked {
  if (pieces.length === 0) return { text, changes: [] };
  const lineAt = lineFinder(text);
  const changes: LinkChange[] = [];
  const edits = pieces.map(({ start, end }) => {
    const piece = relink(text.slice(start, end), source, shift);
    for (const change of piece.changes) changes.push({ ...change, line: change.line + lineAt(start) - 1 });
    return { start, end, text: piece.text };
  });
  return { text: splice(text, edits), changes };
}

/** A string in a canvas that names a file, or is the Markdown of a card. The span includes its quotes. */
interface CanvasString {
  holds: "path" | "markdown";
  value: string;
  start: number;
  end: number;
  line: number;
}

const MEMBER = /"(file|background|text)"\s*:\s*("[^"\\]*(?:\\.[^"\\]*)*")/g;

/** Found in the text, not the parsed JSON, so that an edit leaves every other byte as it is. */
export function canvasStrings(text: string): CanvasString[] {
  try {
    if (text.trim() !== "") JSON.parse(text);
  } catch {
    throw new ToolError("The canvas is not valid JSON.", "INVALID_INPUT");
  }
  let line = 1, counted = 0;
  return Array.from(text.matchAll(MEMBER), ({ 0: member, 1: key, 2: quoted, index }) => {
    const end = index + member.length;
    line += text.slice(counted, end).split("\n").length - 1;
    counted = end;
    const value: string = JSON.parse(quoted);
    return { holds: key === "text" ? "markdown" : "path", value, start: end - quoted.length, end, line };
  });
}
