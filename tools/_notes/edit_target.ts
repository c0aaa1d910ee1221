import { type Files, pathArg, ToolError } from "toolcrib";
import { findNote } from "toolcrib/notes";

export const noteArg = () => pathArg().describe("The note's path, or its name as in a link");

/** The Markdown note that `name` means. A link can also reach an attachment, which front matter would ruin. */
export async function openNote(files: Files, name: string): Promise<{ path: string; text: string }> {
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
