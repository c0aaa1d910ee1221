// A value never enters the script: each placeholder becomes a reference to a variable, quoted to suit where it stands.
// The finished script is then parsed again, to follow where those variables go.
import { PLACEHOLDER, type ShellTemplate, variableOf } from "../../core/manifest.ts";
import { childrenOf, parseShell, type SyntaxNode } from "../../core/shell_parser.ts";
import type { Param } from "./argument.ts";
import { traceValues } from "./trace_values.ts";

type Quoting = "none" | "single" | "double" | "hereDocument" | { refusal: string };

/** While the command is parsed, a numbered marker stands for each placeholder. To a shell it is ordinary text. */
const MARKER = /\uE000(\d+)\uE001/g;

/** The script for a command with placeholders. Throws if one stands where its value could be read as code. */
export function compileCommand(command: string, params: Param[]): Pick<ShellTemplate, "script" | "checks"> {
  if (command.search(MARKER) >= 0) throw new Error("It cannot hold the private-use characters U+E000 and U+E001.");
  const indexOf = (name: string) => params.findIndex((param) => param.name === name);
  const marked = command.replace(
    PLACEHOLDER,
    (written, dollar: string, name: string, offset: number) =>
      indexOf(name) < 0 ? written : `${dollar}\uE000${offset}\uE001`,
  );
  const quotings = new Map<number, Quoting>();
  findMarkers(parseShell(marked), "none", quotings);

  const script = command.replace(PLACEHOLDER, (written, dollar: string, name: string, offset: number) => {
    // A marker that is nowhere in the tree is in a comment.
    const quoting = quotings.get(offset);
    if (quoting === undefined) return written;
    if (typeof quoting === "object") throw new Error(`${written} cannot stand ${quoting.refusal}.`);
    const isEscaped = quoting !== "single" && followsBackslash(command, offset);
    if (dollar && !isEscaped) {
      throw new Error(`${written} cannot stand there: write {${name}} for the parameter, with no "$".`);
    }
    if (isEscaped && !dollar) return written;
    return dollar + referenceTo(variableOf(indexOf(name)), quoting);
  });
  return { script, checks: params.length > 0 ? traceValues(script, params) : [] };
}

function referenceTo(variable: string, quoting: Quoting): string {
  if (quoting === "single") return `'"\${${variable}}"'`;
  // Outside quotes, a value that was left out gives no word at all.
  if (quoting === "none") return `\${${variable}+"\${${variable}}"}`;
  return `\${${variable}}`;
}

function followsBackslash(text: string, offset: number): boolean {
  let start = offset;
  while (text[start - 1] === "\\") start--;
  return (offset - start) % 2 === 1;
}

/** Children are visited after their parent, so the innermost node that holds a marker decides its quoting. */
function findMarkers(node: SyntaxNode, outer: Quoting, found: Map<number, Quoting>): void {
  const quoting = quotingIn(node, outer);
  const text = node.type === "ArithmeticWord" ? node.value : "text" in node ? node.text : "";
  for (const [, offset] of text.matchAll(MARKER)) found.set(Number(offset), quoting);
  for (const child of childrenOf(node)) findMarkers(child, quoting, found);
}

function quotingIn(node: SyntaxNode, outer: Quoting): Quoting {
  switch (node.type) {
    case "Script":
      return "none";
    case "SingleQuoted":
      return "single";
    case "DoubleQuoted":
    case "LocaleString":
    case "ArithmeticWord":
      return "double";
    case "ParameterExpansion":
      return outer === "hereDocument" ? outer : "none";
    case "HereDoc":
      return node.delimiter?.quoted ? { refusal: "in a here-document whose end word is quoted" } : "hereDocument";
    case "HereDocDelimiter":
      return { refusal: "in the end word of a here-document" };
    case "AnsiCQuoted":
      return { refusal: "in $'...', which shells read in different ways" };
    default:
      return outer;
  }
}
