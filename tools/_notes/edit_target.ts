import { type Files, pathArg, ToolError } from "toolcrib";
import { findNote } from "toolcrib/notes";

export const noteArg = () => pathArg().describe("The note's path, or its name as in a link");

/** `findNote` drops a link's heading, and an edit that was meant for a section would then take the whole note. */
export function checkWholeNote(name: string): void {
  if (!/^!?\[\[[^|]*#.*\]\]$/.test(name)) return;
  const advice = "Give the note alone as path, and the rest as heading or block.";
  throw new ToolError(`${JSON.stringify(name)} names a part of a note. ${advice}`, "INVALID_INPUT");
}

/** The path of the file that `name` means. */
export function notePath(files: Files, name: string): Promise<string> {
  checkWholeNote(name);
  return findNote(files, name);
}

/** A note's text. A link can also reach an attachment, which front matter would ruin. */
export function noteText(files: Files, path: string): Promise<string> {
  if (/\.md$/i.test(path)) return files.readText(path);
  throw new ToolError(`${JSON.stringify(path)} is not a Markdown note. Use read_file or edit_file.`, "INVALID_INPUT");
}

/** Stages what `edit` makes of the note at `path`, if that differs. */
export async function changeNote(files: Files, path: string, edit: (text: string) => string) {
  const text = await noteText(files, path);
  const edited = edit(text);
  if (edited !== text) await files.write(path, edited);
  return { path, changed: edited !== text };
}
