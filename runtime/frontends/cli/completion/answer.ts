import { splitWords } from "../../repl/split_words.ts";
import { print } from "../../terminal/output.ts";
import type { CommandTable } from "../command.ts";
import { candidatesFor } from "./candidates.ts";

/** Names and values come from tool files, and bash puts them on the line unquoted: only these need no quotes. */
const PLAIN = /^[\p{L}\p{N}_@%+=:,./-]+$/u;

/**
 * The hidden command. It takes `words WORD... PARTIAL`, or from bash, whose own words break at `=` and `:`,
 * `line LINE TAIL`, where TAIL is the end of the line that bash will replace. It prints `files`, `folders`, or `words`
 * and then one candidate a line.
 */
export async function answerShell([form, ...given]: readonly string[], commands: CommandTable): Promise<void> {
  try {
    // The extra letter makes a last word even where the line ends in a space.
    const words = form === "line" ? splitWords(`${given[0]}x`).slice(1) : [...given];
    const partial = (form === "line" ? words.pop()?.slice(0, -1) : words.pop()) ?? "";
    const found = await candidatesFor(words, partial, commands);
    if (typeof found === "string") return print(found);
    const kept = form === "line" ? Math.max(0, partial.length - (given[1] ?? partial).length) : 0;
    const fitting = [...new Set(found)].filter((word) => word.startsWith(partial) && PLAIN.test(word)).sort();
    print(["words", ...fitting.map((word) => word.slice(kept))].join("\n"));
  } catch {
    // An open quote or a broken policy. A message would garble the line, and running it will tell the user.
    print("files");
  }
}
