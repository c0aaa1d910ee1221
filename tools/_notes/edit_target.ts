import { type Files, pathArg, ToolError } from "toolcrib";
import { findNote } from "toolcrib/notes";
import { releaseMemory } from "../_release_memory.ts";

/** Each change of a property or a tag is checked by parsing the front matter again. */
const MOST_CHANGES = 200;

export const noteArg = () => pathArg().describe("The note's path, or its name as in a link");

/** `findNote` drops a link's heading, and an edit that was meant for a section would then take the whole note. */
export function checkWholeNote(name: string): void {
  if (!/^!?\[\[[^|]*#.*\]\]$/.test(name)) return;
  const advice = "Give the note alone as path, and the rest as heading or block.";
  throw new ToolError(`${JSON.stringify(name)} names a part of a note. ${advice}`, "INVALID_INPUT");
}

export function checkChangeCount(count: number, what: "properties" | "tags"): void {
  if (count <= MOST_CHANGES) return;
  throw new ToolError(`One call changes at most ${MOST_CHANGES} ${what} of a note, not ${count}.`, "LIMIT");
}

/** The path of the file that `name` means. */
export function notePath(files: Files, name: string): Promise<string> {
  checkWholeNote(name);
  return findNote(files, name);
}

/** A note's text. A link can also reach an attachment, which front matter would ruin. */
export function noteText(files: Files, path: string): Promise<string> {
  releaseMemory();
  if (/\.md$/i.test(path)) return files.readText(path);
  throw new ToolError(`${JSON.stringify(path)} is not a Markdown note. Use read_file or edit_file.`, "INVALID_INPUT");
}

/** Stages what `edit` makes of the note at `path`, if that differs. */
export async function changeNote(files: Files, path: string, edit: (text: string) => string) {
  const edited = await noteText(files, path).then((text) => {
    releaseMemory();
    const result = edit(text);
    return result === text ? undefined : result;
  });
  releaseMemory();
  if (edited !== undefined) await files.write(path, edited);
  return { path, changed: edited !== undefined };
}
