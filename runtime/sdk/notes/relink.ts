import { nameOf } from "../../core/files/relative_path.ts";
import type { Link } from "./links.ts";
import { parseNote } from "./parse.ts";
import { canvasStrings } from "./relink_canvas.ts";
import { isPortable, pathFor, spelled } from "./relink_spelling.ts";
import type { Vault } from "./resolve.ts";
import { isCanvas, stemOf } from "./resolve_names.ts";
import { splice } from "./splice.ts";

/** A vault on both sides of a move, and the new path of each file that moves. */
export interface Shift {
  before: Vault;
  after: Vault;
  moved: ReadonlyMap<string, string>;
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
