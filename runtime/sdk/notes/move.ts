import { ancestorsOf, childOf, nameOf, namesOf, parentOf } from "../../core/files/relative_path.ts";
import { messageOf, ToolError } from "../../core/result.ts";
import { percentDecoded } from "../../core/url.ts";
import type { Files } from "../context.ts";
import type { SkippedFile } from "../lists.ts";
import { FRONT_MATTER } from "./front_matter.ts";
import { mayHoldQuery, renameInQueries } from "./queries.ts";
import { moveRename } from "./query_renames.ts";
import {
  type LinkChange,
  piecesWith,
  relink,
  type Relinked,
  relinkPieces,
  type Shift,
  unlinkablePart,
} from "./relink.ts";
import { foldName, isBase, isCanvas, isNote, withoutMd } from "./resolver.ts";

/** Whole paths, of a file or a folder. */
export interface Move {
  from: string;
  to: string;
}

/** Its paths are those after the move. */
export interface MoveReport {
  filesMoved: number;
  /** The files whose links were rewritten, with how many. */
  updated: { path: string; links: number }[];
  /** Links and queries that may no longer reach their file. */
  unfixed: (Required<LinkChange> & { path: string })[];
  /** Notes, canvases and bases that could not be read, and so were not checked. */
  skipped: SkippedFile[];
}

export type Progress = (done: number, total: number) => void;

const FILES_PER_REPORT = 500;

/** The new path of each file that `moves` carry. Throws if one of them would put a file beyond the reach of links. */
export async function planMoves(
  files: Files,
  paths: readonly string[],
  moves: readonly Move[],
): Promise<Pick<Shift, "moved" | "places">> {
  const destinations = new Map<string, string>();
  for (const move of moves) {
    const [from, to] = [await spellingOf(files, move.from), await destinationOf(files, move)];
    await checkNames(files, from, to);
    destinations.set(from, to);
  }
  const moved = new Map<string, string>();
  for (const path of paths) {
    const from = [...ancestorsOf(path), path].find((place) => destinations.has(place));
    if (from !== undefined) moved.set(path, destinations.get(from) + path.slice(from.length));
  }
  const taken = new Map(paths.filter((path) => !moved.has(path)).map((path) => [foldName(path), path]));
  for (const path of moved.values()) {
    const other = taken.get(foldName(path));
    if (other === undefined) continue;
    const why = other === path ? "" : `, and links cannot tell it from ${JSON.stringify(path)}`;
    throw new ToolError(`${JSON.stringify(other)} already exists${why}. Choose another path.`, "CONFLICT");
  }
  return { moved, places: destinations };
}

/** Stages the moves and the rewritten links. */
export async function moveWithLinks(
  files: Files,
  moves: readonly Move[],
  shift: Shift,
  progress?: Progress,
): Promise<MoveReport> {
  const { before, moved, places } = shift;
  const report: MoveReport = { filesMoved: moved.size, updated: [], unfixed: [], skipped: [] };
  const mentions = mentionTest([...moved].flat());
  const readIfMentions = mentionReader(files, [...moved, ...places].flat());
  const sources = before.files.filter((path) => isNote(path) || isCanvas(path) || isBase(path));
  const rewritten = new Map<string, Relinked>();
  // Everything is read first, since reading is quicker while nothing is staged.
  for (const [index, source] of sources.entries()) {
    if (index > 0 && index % FILES_PER_REPORT === 0) progress?.(index, sources.length);
    const path = moved.get(source) ?? source;
    try {
      // A file that was just listed is read without its path being resolved again, which is quicker.
      if (index === 0 || parentOf(source) !== parentOf(sources[index - 1])) await files.list(parentOf(source) || ".");
      const text = moved.has(source) ? await files.readText(source) : await readIfMentions(source);
      if (text === undefined) continue;
      const relinked = afterMove(text, source, shift, mentions);
      if (relinked.changes.length > 0) rewritten.set(path, relinked);
    } catch (error) {
      report.skipped.push({ path, reason: messageOf(error) });
    }
  }
  for (const { from, to } of moves) await files.move(from, to);
  for (const [path, { text, changes }] of rewritten) {
    const links = changes.filter(({ problem }) => !problem).length;
    const refusal = links > 0 ? await files.write(path, text).then(() => undefined, messageOf) : undefined;
    if (links > 0 && !refusal) report.updated.push({ path, links });
    for (const { problem = refusal, ...change } of changes) {
      if (problem) report.unfixed.push({ path, ...change, problem });
    }
  }
  return report;
}

/** A disk that folds names finds the old entry under the new name too, and would give back the old spelling. */
async function destinationOf(files: Files, { from, to }: Move): Promise<string> {
  const [source, path] = [from, to].map((written) => namesOf(written).join("/"));
  const changesCase = foldName(source) === foldName(path) && nameOf(source).normalize() !== nameOf(path).normalize();
  return changesCase ? childOf(await spellingOf(files, parentOf(path)), nameOf(path)) : await spellingOf(files, to);
}

/** The text of a note, canvas or base, with its links and its queries following the move. */
function afterMove(text: string, source: string, shift: Shift, mentions: ReturnType<typeof mentionTest>): Relinked {
  if (isCanvas(source)) return relink(text, source, shift);
  const inQueries = (text: string) => renameInQueries(source, text, moveRename(source, shift));
  if (isBase(source)) return inQueries(text);
  const links = shift.moved.has(source)
    ? relink(text, source, shift)
    : relinkPieces(text, piecesWith(text, mentions), source, shift);
  // Links come first, so that one in a template's command is rewritten and not also reported.
  const queries = inQueries(links.text);
  return { text: queries.text, changes: [...links.changes, ...queries.changes] };
}

/** A path as the vault lists it: the part that exists may have another Unicode form on disk. */
async function spellingOf(files: Files, written: string): Promise<string> {
  const path = namesOf(written).join("/");
  for (const known of [path, ...ancestorsOf(path).reverse()]) {
    if (known === "" || !await files.exists(known)) continue;
    const real = (await files.stat(known)).path;
    if (foldName(real) === foldName(known)) return real + path.slice(known.length);
    throw new ToolError(
      `${JSON.stringify(known)} leads to ${JSON.stringify(real)}. Give that path instead.`,
      "INVALID_INPUT",
    );
  }
  return path;
}

async function checkNames(files: Files, from: string, to: string): Promise<void> {
  const refusal = (path: string, why: string) => new ToolError(`${JSON.stringify(path)} ${why}`, "INVALID_INPUT");
  for (const path of [from, to]) {
    if (path === "") throw refusal(".", "is the vault itself. Name a path in it.");
    if (/(^|\/)\./.test(path)) {
      throw refusal(path, "cannot be linked: Obsidian hides names that start with a dot. move_path can move it.");
    }
  }
  for (const path of [...ancestorsOf(to), to]) {
    const part = unlinkablePart(nameOf(path));
    // A name that is there already is not this move's doing.
    if (part === undefined || (path === to ? nameOf(to) === nameOf(from) : await files.exists(path))) continue;
    throw refusal(
      nameOf(path),
      `cannot be linked, because of ${JSON.stringify(part)}. ` +
        "Choose a name without # | ^ : [ ] \\ %% and without a space at either end.",
    );
  }
}

/** A wikilink's path; the rest of a line after `](` or `]:`; and the next line, if one of those ends this one. */
const DESTINATIONS =
  /\[\[[^|#\r\n\]]*(?:\](?!\])[^|#\r\n\]]*)*|\][(:](?!https?:).*|[\r\n](?<=\][(:][ \t]*[\r\n])\s*.*/g;
const OTHER_ESCAPES = /\\[uUx]|&#?\w+;/;

/**
 * A test for whether a file could link to one of `targets`, at a small part of the cost of parsing it. A link holds its
 * file's name however it is quoted or encoded, so letters and digits alone are compared. It errs only towards yes.
 */
export function mentionTest(targets: Iterable<string>): (path: string, text: string) => boolean {
  const isAmong = nameTest(targets);
  return (path, text) => isCanvas(path) || isAmong(mentionsIn(destinationsIn(text)));
}

/** By path. It outlives the call, so that the next need not read a note that has not changed. */
const remembered = new Map<string, { version: string; mentions: Mentions }>();
const MOST_REMEMBERED_CHARACTERS = 16 * 2 ** 20;
/** What an entry takes besides its text, counted as characters. */
const ENTRY_CHARACTERS = 100;
let rememberedCharacters = 0;

/** When full it starts afresh, which also drops the notes that have gone. */
function remember(path: string, version: string, mentions: Mentions): void {
  rememberedCharacters += ENTRY_CHARACTERS + path.length + (mentions?.length ?? 0);
  if (rememberedCharacters <= MOST_REMEMBERED_CHARACTERS) remembered.set(path, { version, mentions });
  else {
    remembered.clear();
    rememberedCharacters = 0;
  }
}

/** The same test, on files: it gives the text of one that passes. */
function mentionReader(files: Files, targets: Iterable<string>): (path: string) => Promise<string | undefined> {
  const isAmong = nameTest(targets);
  return async (path) => {
    if (!isNote(path)) return files.readText(path);
    const version = await files.version(path);
    const known = remembered.get(path);
    if (known?.version === version) return isAmong(known.mentions) ? files.readText(path) : undefined;
    const text = await files.readText(path);
    // A query can name a file anywhere in its text.
    const mentions = mentionsIn(mayHoldQuery(path, text) ? text : destinationsIn(text));
    remember(path, version, mentions);
    return isAmong(mentions) ? text : undefined;
  };
}

/** Every place where a link's destination could be. */
function destinationsIn(text: string): string {
  return `${text.match(FRONT_MATTER)?.[0] ?? ""}\n${text.match(DESTINATIONS)?.join("\n") ?? ""}`;
}

/** The letters of the places where a file could be named; `undefined` if escapes could hide any name. */
type Mentions = string | undefined;

function mentionsIn(places: string): Mentions {
  if (OTHER_ESCAPES.test(places)) return undefined;
  return lettersOf(places.includes("%") ? `${places}\n${percentDecoded(places)}` : places);
}

function nameTest(targets: Iterable<string>): (mentions: Mentions) => boolean {
  const names = [...new Set(Array.from(targets, (path) => lettersOf(withoutMd(nameOf(path)))))];
  return (mentions) => mentions === undefined || names.some((name) => mentions.includes(name));
}

function lettersOf(text: string): string {
  // A capital sigma has two small forms, chosen by what follows it.
  return foldName(text).replace(/[^a-z0-9\x80-\uffff]+/g, "").replaceAll("ς", "σ");
}
