import { nameOf } from "../../core/files/relative_path.ts";
import { percentDecoded } from "../../core/url.ts";
import type { Files } from "../files.ts";
import { FRONT_MATTER } from "./front_matter.ts";
import { foldName, isCanvas, withoutMd } from "./resolve_names.ts";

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
  return (path, text) => isCanvas(path) || isAmong(mentionsIn(text));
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
export function mentionReader(files: Files, targets: Iterable<string>): (path: string) => Promise<string | undefined> {
  const isAmong = nameTest(targets);
  return async (path) => {
    if (isCanvas(path)) return files.readText(path);
    const version = await files.version(path);
    const known = remembered.get(path);
    if (known?.version === version) return isAmong(known.mentions) ? files.readText(path) : undefined;
    const text = await files.readText(path);
    const mentions = mentionsIn(text);
    remember(path, version, mentions);
    return isAmong(mentions) ? text : undefined;
  };
}

/** The letters of every place where a link's destination could be; `undefined` if escapes could hide any name. */
type Mentions = string | undefined;

function mentionsIn(text: string): Mentions {
  const places = `${text.match(FRONT_MATTER)?.[0] ?? ""}\n${text.match(DESTINATIONS)?.join("\n") ?? ""}`;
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
