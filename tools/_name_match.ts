import { type FileEntry, pathGlob, ToolError } from "toolcrib";

type Test = (entry: FileEntry) => boolean;

/** A glob with no slash is for a name at any depth. One with a slash is for a path from the workspace or `folder`. */
export function globTest(glob: string, folder = "."): Test {
  let matches: (path: string) => boolean;
  try {
    matches = pathGlob(loose(glob));
  } catch (error) {
    throw error instanceof RangeError ? new ToolError(error.message, "INVALID_INPUT") : error;
  }
  if (!glob.includes("/")) return ({ name }) => matches(loose(name));
  return ({ path }) =>
    matches(loose(path)) || (path.startsWith(`${folder}/`) && matches(loose(path.slice(folder.length + 1))));
}

/** A query is part of a name, or of a path if it has a slash. `[draft]` may be that as well as a glob. */
export function queryTest(query: string, folder: string): Test {
  const part = loose(query).toLowerCase();
  const field = query.includes("/") ? "path" : "name";
  const matchesGlob = /[*?[{]|^\.\//.test(query) ? globTest(query, folder) : () => false;
  return (entry) => matchesGlob(entry) || loose(entry[field]).toLowerCase().includes(part);
}

/** Also makes a plain space of the odd ones, such as that in the name of a macOS screenshot. */
function loose(text: string): string {
  return /[^ -~]/.test(text) ? text.normalize("NFC").replace(/\p{Zs}/gu, " ") : text;
}
