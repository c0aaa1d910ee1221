// A strict parser for shell scripts, for code that must refuse what it cannot understand. audit/command_spans.ts and
// policy/command_match.ts read shell text too, but accept any input. Import this module lazily: the parser is large.
import { forEachChild, parse, type ParsedScript, type SyntaxNode } from "npm:unbash@6.0.6";

export type { Assignment, Command, ParameterExpansionPart, Redirection, SyntaxNode, Word } from "npm:unbash@6.0.6";

/**
 * The syntax tree of a script, read with bash's grammar, which includes that of `sh`.
 * The parser recovers from errors by guessing. No decision may rest on a guess, so this throws a `SyntaxError` instead.
 */
export function parseShell(source: string): ParsedScript {
  const script = parse(source);
  const pending: SyntaxNode[] = [script];
  for (let node = pending.pop(); node; node = pending.pop()) {
    // A substitution is parsed on first use, and keeps its own errors.
    if (node.type === "Script" && node.errors?.length) throw notValid(node.errors[0].message);
    if ("script" in node && !node.script) throw notValid("it nests too deeply");
    forEachChild(node, (child) => pending.push(child));
  }
  return script;
}

export function childrenOf(node: SyntaxNode): SyntaxNode[] {
  const children: SyntaxNode[] = [];
  forEachChild(node, (child) => children.push(child));
  return children;
}

function notValid(why: string): SyntaxError {
  return new SyntaxError(`It is not valid shell syntax: ${why.replace(/^unterminated (.*)/, "a $1 is never closed")}.`);
}
