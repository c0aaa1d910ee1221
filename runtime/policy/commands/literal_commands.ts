// Reads a command line of which every word is written out, and which dash and bash read alike. Only such a line can be
// approved by its parts. The parser knows bash alone, so the text of each word, and all that lies between the words,
// is checked again here against the small grammar that both shells share.
import { childrenOf, type Command, type SyntaxNode } from "../../core/shell_parser.ts";
import { parseCommand } from "./parse.ts";

export interface LiteralCommand {
  /** The `NAME=value` words before the program, as written. */
  assignments: string[];
  /** The program and its arguments, as written. */
  written: string[];
  /** The same without their quotes. A glob is not expanded. */
  words: string[];
  /** A word is a glob, which the shell expands. */
  hasGlob: boolean;
  /** Its input comes from a pipe. */
  isPiped: boolean;
  /** Its input comes from a file, by `<`. */
  readsFile: boolean;
}

const SINGLE_QUOTED = /'[^']*'/;
/** A dollar sign is only a character where no name or bracket can follow, as at the end of a regular expression. */
const DOUBLE_QUOTED = /"(?:[^"`$\\]|\\[^\n]|\$(?=["\s|)/]))*"/;
const QUOTED = new RegExp(`${SINGLE_QUOTED.source}|${DOUBLE_QUOTED.source}|\\\\[^\\n]`, "g");

/** Any control or invisible character but a tab or a line feed. */
const INVISIBLE = /[^\P{Cc}\t\n]|[\p{Cf}\p{Zl}\p{Zp}]/u;
/** dash knows only descriptors of one digit, and reads `&>` as two operators. */
const HARMLESS_REDIRECTION = /^(?:[12]?>&[12]|(?:[12]?>>?|0?<)[ \t]*\/dev\/null)$/;
const COMMENT = /(?<=^|[ \t\n;&|(])#.*/g;

class NotLiteral extends Error {}

/** The commands of a list or pipeline, in order. `undefined` if the line holds anything else, or no command. */
export function literalCommands(text: string): LiteralCommand[] | undefined {
  const script = INVISIBLE.test(text) ? undefined : parseCommand(text);
  if (!script) return undefined;
  try {
    const reader = new Reader(text);
    reader.read(script, false);
    reader.skipTo(text.length);
    return reader.commands.length > 0 ? reader.commands : undefined;
  } catch (error) {
    if (error instanceof NotLiteral) return undefined;
    throw error;
  }
}

class Reader {
  readonly commands: LiteralCommand[] = [];
  /** Everything before this offset has been checked. */
  #checked = 0;

  constructor(private readonly text: string) {}

  read(node: SyntaxNode, isPiped: boolean): void {
    switch (node.type) {
      case "Command":
        this.commands.push(this.#command(node, isPiped));
        return;
      case "Pipeline":
        require(!node.operators.includes("|&") && node.prefixes.every(({ type }) => type === "Negation"));
        node.commands.forEach((command, index) => this.read(command, isPiped || index > 0));
        return;
      case "Redirect":
        require(HARMLESS_REDIRECTION.test(this.#take(node)));
        return;
      case "Script":
      case "Statement":
      case "AndOr":
      case "CompoundList":
      case "Subshell":
      case "BraceGroup":
      case "Redirected":
        for (const child of childrenOf(node)) this.read(child, isPiped);
        return;
      default:
        throw new NotLiteral();
    }
  }

  /** Passes over operators, blanks and comments. Anything else there is text that the parser has dropped. */
  skipTo(offset: number): void {
    const between = this.text.slice(this.#checked, offset);
    require(offset >= this.#checked && (this.#checked === 0 || !between.startsWith("#")));
    require(!/[^ \t\n;&|(){}!]/.test(between.replace(COMMENT, "").replaceAll(/(?<=[ \t])\\\n/g, "")));
    this.#checked = offset;
  }

  #take({ pos, end }: SyntaxNode): string {
    this.skipTo(pos);
    this.#checked = end;
    return this.text.slice(pos, end);
  }

  #command({ prefix, name, suffix }: Command, isPiped: boolean): LiteralCommand {
    // A command that only assigns would change what the next ones do.
    require(name !== undefined && !isGlob(name.text));
    const command: LiteralCommand = {
      assignments: [],
      written: [],
      words: [],
      hasGlob: false,
      isPiped,
      readsFile: false,
    };
    for (const node of [...prefix, name, ...suffix]) {
      const text = this.#take(node);
      if (node.type === "Redirect") {
        if (HARMLESS_REDIRECTION.test(text)) continue;
        // bash connects to a host for `< /dev/tcp/HOST/PORT`.
        require(
          /^0?<(?![<>&])/.test(text) && isLiteral(node.target?.text ?? "") && !/^\/dev\//.test(node.target!.value),
        );
        command.readsFile = true;
        continue;
      }
      require((node.type === "Word" || node.type === "Assignment") && isLiteral(text));
      if (node.pos < name.pos) {
        require(/^[A-Za-z_]\w*=/.test(text));
        command.assignments.push(text);
      } else {
        command.written.push(text);
        command.hasGlob ||= isGlob(text);
        command.words.push(node.type === "Word" ? node.value : text);
      }
    }
    return command;
  }
}

function require(condition: boolean): asserts condition {
  if (!condition) throw new NotLiteral();
}

/** A word with each quoted part replaced by a letter. */
function unquotedPart(word: string): string {
  return word.replace(QUOTED, "q");
}

function isGlob(word: string): boolean {
  return /[*?]|\[./.test(unquotedPart(word));
}

/** Whether a shell does no more to a word than take off its quotes, and expand a glob or a `~`. */
function isLiteral(word: string): boolean {
  const bare = unquotedPart(word);
  const expandsInBash = bare.includes("{") && /,|\.\./.test(bare.slice(bare.indexOf("{"), bare.lastIndexOf("}") + 1));
  return bare !== "" && !/[ \t\n;&|<>()`$\\'"]/.test(bare) && !expandsInBash;
}
