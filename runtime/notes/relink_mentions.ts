import { nameOf } from "../shared/files/relative_path.ts";
import { foldName, isCanvas, withoutMd } from "./resolve_names.ts";

const FRONT_MATTER = /^\ufeff?---[^]*?[\r\n]---[ \t]*(?:[\r\n]|$)/;
const DESTINATIONS = /\[\[[^|#\n\]]*(?:\](?!\])[^|#\n\]]*)*|\][(:](?!https?:)\s*.*(?:\s*>.*)?/g;
const OTHER_ESCAPES = /\\[uUx]|&#?\w+;/;

/**
 * A test for whether a file could link to one of `targets`, at a small part of the cost of parsing it. A link holds its
 * file's name however it is quoted or encoded, so letters and digits alone are compared. It errs only towards yes.
 */
export function mentionTest(targets: Iterable<string>): (path: string, text: string) => boolean {
  const names = [...new Set(Array.from(targets, (path) => lettersOf(withoutMd(nameOf(path)))))];
  return (path, text) => {
    if (isCanvas(path)) return true;
    const places = `${text.match(FRONT_MATTER)?.[0] ?? ""}\n${text.match(DESTINATIONS)?.join("\n") ?? ""}`;
    if (OTHER_ESCAPES.test(places)) return true;
    const letters = lettersOf(places.includes("%") ? `${places}\n${decoded(places)}` : places);
    return names.some((name) => letters.includes(name));
  };
}

function lettersOf(text: string): string {
  // A capital sigma has two small forms, chosen by what follows it.
  return foldName(text).replace(/[^a-z0-9\x80-\uffff]+/g, "").replaceAll("ς", "σ");
}

function decoded(text: string): string {
  return text.replace(
    /(?:%[0-9a-f]{2})+/gi,
    (run) => new TextDecoder().decode(Uint8Array.fromHex(run.replaceAll("%", ""))),
  );
}

/** Where a note can be cut off before parsing: at an empty line, since no Markdown depends on what follows one. */
export function endOfMentions(text: string, mentions: (path: string, text: string) => boolean): number {
  const bodyStart = text.match(FRONT_MATTER)?.[0].length ?? 0;
  const gaps = [...text.matchAll(/\n\r?\n/g)].map(({ index }) => index + 1).filter((at) => at > bodyStart);
  let end = text.length;
  for (const gap of gaps.reverse()) {
    if (mentions("", text.slice(gap, end))) break;
    end = gap;
  }
  return end;
}
