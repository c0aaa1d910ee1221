import { RevealingError } from "../shared/revealing_error.ts";
import { didYouMean } from "../shared/suggest.ts";
import type { Span } from "./splice.ts";

export interface Heading extends Span {
  level: number;
  text: string;
  line: number;
  /** From the start of its line to the next heading of the same or a higher level, or the end of its quote or item. */
  section: Span;
}

type Outline = { headings: Heading[] };
type Fold = (name: string) => string;

/** The first heading that a link's subpath reaches. `A#B` is heading B under A. */
export function findHeading({ headings }: Outline, subpath: string): Heading | undefined {
  const names = subpath.split("#").filter((name) => name.trim() !== "");
  // "C" and "C++" are alike to a link, so what is spelt the same comes first.
  const [found] = firstMatches(headings, [
    [[subpath], asWritten],
    [names, asWritten],
    [names, asLinked],
    [[subpath], asLinked],
  ]);
  return found;
}

/** `findHeading`, or a NOT_FOUND error that says what the note does have. */
export function requireHeading(note: Outline, subpath: string, path = "The note"): Heading {
  const found = findHeading(note, subpath);
  if (found) return found;
  throw notFound(note, subpath, path);
}

/** A link takes the first of two like headings, and "C#" for "C++". An edit must not guess. */
export function onlyHeading(note: Outline, given: string, path: string): Heading {
  const [, marks = "", subpath] = /^(?:(#{1,6}) |#)?([^]*)$/.exec(given.trim())!;
  const tries = [asWritten, asTyped].flatMap((fold) =>
    [[given], [subpath], subpath.split("#")].map((names): [string[], Fold] => [names, fold])
  );
  const all = subpath === "" ? [] : firstMatches(note.headings, tries);
  const atLevel = all.filter(({ level }) => level === marks.length);
  const [heading, twin] = atLevel.length > 0 ? atLevel : all;
  if (!heading) throw notFound(note, given, path);
  if (!twin) return heading;
  const way = heading.level === twin.level
    ? `Name the heading above it too, as in "Parent#${heading.text}"`
    : `Give its level too, as in "${"#".repeat(heading.level)} ${heading.text}"`;
  throw new RevealingError(
    `${path} has the heading ${JSON.stringify(given)} on lines ${heading.line} and ${twin.line}. ` +
      `${way}, or use edit_file.`,
    "INVALID_INPUT",
    { path, otherwise: `${path} has the heading ${JSON.stringify(given)} more than once.` },
  );
}

function notFound({ headings }: Outline, subpath: string, path: string): RevealingError {
  const names = headings.map(({ text }) => text);
  const hint = didYouMean(subpath, names) ||
    (names.length > 0 ? ` Its headings start with ${JSON.stringify(names.slice(0, 20))}.` : " It has no headings.");
  const problem = `${path} has no heading ${JSON.stringify(subpath)}.`;
  return new RevealingError(problem + hint, "NOT_FOUND", { path, otherwise: problem });
}

function firstMatches(headings: Heading[], tries: [names: string[], fold: Fold][]): Heading[] {
  for (const [names, fold] of tries) {
    const found = matches(headings, names.map(fold), fold);
    if (found.length > 0) return found;
  }
  return [];
}

/** The headings that have the last name, and lie under the names before it. */
function matches(headings: Heading[], names: string[], fold: Fold): Heading[] {
  // For each heading that is still open, how many of the names before the last it and those above it have.
  const above: { end: number; count: number }[] = [];
  return headings.filter(({ start, text, section }) => {
    while (above.length > 0 && above.at(-1)!.end <= start) above.pop();
    const count = above.at(-1)?.count ?? 0;
    const [fits, isLast] = [fold(text) === names[count], count === names.length - 1];
    above.push({ end: section.end, count: fits && !isLast ? count + 1 : count });
    return fits && isLast;
  });
}

function asWritten(name: string): string {
  return name.normalize("NFC").trim();
}

/** Without case, emphasis, and the marks that a link has to leave out. */
function asTyped(name: string): string {
  return name.normalize("NFC").toLowerCase().replace(/[\s:|^[\]\\*`]+/g, " ").trim();
}

/** A link cannot hold all that a heading can, so punctuation counts as a space. */
function asLinked(name: string): string {
  return name.normalize("NFC").toLowerCase().replace(/[\s!"#$%&()*+,.:;<=>?@^`{|}~/[\]\\]+/g, " ").trim();
}
