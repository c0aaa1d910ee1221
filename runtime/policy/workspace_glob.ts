import { pathGlob } from "../core/glob.ts";
import { messageOf } from "../core/result.ts";
import { type Shape, text } from "./shape.ts";

/** A glob over the workspace's paths. One that could never match is refused, since it would protect nothing. */
export const workspaceGlob: Shape<string> = text("a glob relative to the workspace", (glob) => {
  if (/^(\/|~(\/|$)|[a-z]:[\\/])/i.test(glob)) return `Start from the workspace, as in "private/**".`;
  // Before a bracket or a brace a backslash is an escape. Anywhere else it is far more likely a Windows separator.
  if (/\\(?![[\]{}])/.test(glob)) return `Separate folders with "/", on Windows too.`;
  if (glob.startsWith("!")) return `"!" does not negate here; exceptions go in unprotect.`;
  if (glob !== glob.trim()) return "Remove the spaces around it.";
  if (/^[“”„‘’].*[“”‘’]$/.test(glob)) return "Its quotes are curly, and would count as part of the name. Retype them.";
  if (glob.endsWith(",")) return "Remove the comma after it.";
  const names = glob.split("/");
  if (names.includes("..")) return `".." cannot be part of it.`;
  if (names.every((name) => name === "" || name === ".")) return `For the whole workspace, write "**".`;
  try {
    pathGlob(glob);
  } catch (error) {
    return error instanceof RangeError ? "It has too many alternatives; split it into several." : messageOf(error);
  }
});
