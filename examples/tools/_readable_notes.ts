// A helper: a file whose name starts with `_` is not a tool.
import { type Files, ToolError } from "toolcrib";

/** Each note with its text. One that is not text goes into `skipped`, so that it cannot stop work on a whole vault. */
export async function* readableNotes(files: Files, paths: readonly string[], skipped: string[]) {
  for (const path of paths) {
    try {
      yield { path, text: await files.readText(path) };
    } catch (error) {
      if (!(error instanceof ToolError && error.code === "INVALID_INPUT")) throw error;
      skipped.push(path);
    }
  }
}
