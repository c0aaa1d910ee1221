import { type Files, pathArg, ToolError } from "toolcrib";
import { findNote } from "toolcrib/notes";

export const noteArg = () => pathArg().describe("The note's path, or its name as in a link");

/** The Markdown note that `name` means. A link can also reach an attachment, which front matter would ruin. */
export async function openNote(files: Files, name: string): Promise<{ path: string; text: string }> {
  // `findNote` drops a link's heading, and an edit that was meant for a section would then take the whole note.
  if (/^!?\[\[[^|]*#.*\]\]$/.test(name)) {
    const advice = "Give the note alone as path, and the rest as heading or block.";
    throw new ToolError(`${JSON.stringify(name)} names a part of a note. ${advice}`, "INVALID_INPUT");
  }
  const path = await findNote(files, name);
  if (/\.md$/i.test(path)) return { path, text: await files.readText(path) };
  throw new ToolError(`${JSON.stringify(path)} is not a Markdown note. Use read_file or edit_file.`, "INVALID_INPUT");
}

/** Stages what `edit` makes of a note, if that differs. */
export async function changeNote(files: Files, name: string, edit: (text: string, path: string) => string) {
  const { path, text } = await openNote(files, name);
  const edited = edit(text, path);
  if (edited !== text) await files.write(path, edited);
  return { path, changed: edited !== text };
}
