import { ToolError } from "../shared/result.ts";
import { didYouMean } from "../shared/suggest.ts";
import type { Span } from "./splice.ts";

export interface Heading extends Span {
  level: number;
  text: string;
  line: number;
  /** From the start of the heading's line to the next heading of the same or a higher level. */
  section: Span;
}

/** The first heading that a link's subpath reaches. `A#B` is heading B under A. */
export function findHeading(note: { headings: Heading[] }, subpath: string): Heading | undefined {
  const names = subpath.split("#").filter((name) => name.trim() !== "");
  // "C" and "C++" are alike to a link, so what is spelt the same comes first.
  for (const fold of [(name: string) => name.trim(), asLinked]) {
    const found = descend(note.headings, names.map(fold), fold) ?? descend(note.headings, [fold(subpath)], fold);
    if (found) return found;
  }
}

/** `findHeading`, or a NOT_FOUND error that says what the note does have. */
export function requireHeading(note: { headings: Heading[] }, subpath: string, path = "The note"): Heading {
  const found = findHeading(note, subpath);
  if (found) return found;
  const names = note.headings.map(({ text }) => text);
  const hint = didYouMean(subpath, names) ||
    (names.length > 0 ? ` Its headings start with ${JSON.stringify(names.slice(0, 20))}.` : " It has no headings.");
  throw new ToolError(`${path} has no heading ${JSON.stringify(subpath)}.${hint}`, "NOT_FOUND");
}

function descend(headings: Heading[], [name, ...rest]: string[], fold: (name: string) => string): Heading | undefined {
  for (const heading of headings) {
    if (fold(heading.text) !== name) continue;
    if (rest.length === 0) return heading;
    const inside = headings.filter(({ start }) => start > heading.start && start < heading.section.end);
    const found = descend(inside, rest, fold);
    if (found) return found;
  }
}

/** A link cannot hold all that a heading can, so punctuation counts as a space. */
function asLinked(name: string): string {
  return name.normalize("NFC").toLowerCase().replace(/[\s!"#$%&()*+,.:;<=>?@^`{|}~/[\]\\]+/g, " ").trim();
}
