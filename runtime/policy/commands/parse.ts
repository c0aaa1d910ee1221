import { LIMITS } from "../../core/limits.ts";
import { parseShell, type SyntaxNode } from "../../core/shell_parser.ts";

/** The parser reads the rest of the text again for each level of nesting. This bounds how much it reads in all. */
const MOST_CHARACTERS_READ = 16_000_000;
/** The parser gives up on text that is nested more deeply. */
const DEEPEST = 256;

/** The syntax tree of a command line, or `undefined` if it is not valid or would take too long to read. */
export function parseCommand(text: string): SyntaxNode | undefined {
  if (text.length > LIMITS.parsedCommandCharacters) return undefined;
  const deepest = text.match(/\$[({[]|[<>@?*+!]\(/g)?.length ?? 0;
  if (Math.min(deepest, DEEPEST) * text.length > MOST_CHARACTERS_READ) return undefined;
  try {
    return parseShell(text);
  } catch {
    return undefined;
  }
}

/** A program's name without its folder or Windows' ending, in lower case, since some file systems ignore case. */
export function programOf(word = ""): string {
  return word.slice(word.lastIndexOf("/") + 1).toLowerCase().replace(/(?<=.)\.(exe|cmd)$/, "");
}

/** The name under which the tables of known programs list it: `python` for `/usr/bin/python3.12`. */
export function familyOf(word = ""): string {
  return programOf(word).replace(/(?<=[a-z])-?[\d.]*$/, "");
}
