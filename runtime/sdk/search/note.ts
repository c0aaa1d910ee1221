import { ToolError } from "../../core/result.ts";
import type { Files } from "../context.ts";
import { readProperties } from "../notes/front_matter.ts";
import { parseNote } from "../notes/parse.ts";
import { valuesOf } from "./properties.ts";

/** Parsing takes many times a note's size in memory, and one huge file must not end every search. */
const LARGEST_NOTE = 4 * 2 ** 20;
/** Every tag passes this and most notes do not, which spares them the Markdown parser. */
const MAYBE_TAG = /(?<![^\s>|])#[^\s#]/;

/** What the indexes need of a note. */
export interface Note {
  path: string;
  text: string;
  /** The file's name, the `title` property and the aliases. */
  names: string[];
  tags: string[];
  properties: Record<string, unknown>;
  /** Why the properties could not be read. The rest of the note still counts. */
  problem?: string;
}

export async function readNote(files: Files, path: string): Promise<Note> {
  const text = await files.readText(path);
  // A character has at most four bytes.
  const size = text.length * 4 > LARGEST_NOTE ? (await files.stat(path)).size : 0;
  if (size > LARGEST_NOTE) {
    throw new ToolError(`It has ${size} bytes, and at most ${LARGEST_NOTE} are indexed. Use search_files.`, "LIMIT");
  }
  const { properties, propertiesError: error, bodyStart } = readProperties(text);
  const problem = error && `Only its text is searched. Invalid properties at line ${error.line}: ${error.message}`;
  const names = [path.slice(path.lastIndexOf("/") + 1, -".md".length), ...valuesOf(properties.title)];
  for (const aliases of [properties.aliases, properties.alias]) {
    // Older notes list them in one string.
    names.push(...typeof aliases === "string" ? aliases.split(",") : valuesOf(aliases));
  }
  const hasTagsProperty = Object.keys(properties).some((name) => /^tags?$/i.test(name));
  const hasTagsInBody = MAYBE_TAG.test(text.slice(bodyStart));
  const tagged = hasTagsInBody ? text : hasTagsProperty ? text.slice(0, bodyStart) : "";
  const tags = tagged ? parseNote(tagged).tags.map(({ name }) => name) : [];
  return { path, text, names, properties, tags, problem };
}
