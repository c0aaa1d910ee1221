// Splits a command line into words, and remembers where each character came from, so that redaction can hide a value
// in place. core/shell_parser.ts cannot do this job: it refuses invalid text, and the log has to take any text.

/** Text with its quoting taken off. The arrays have an item for each character of `text`. */
export interface Word {
  text: string;
  /** The character was written from `from` up to `to`. The span is empty for one that stands for a substitution. */
  from: number[];
  to: number[];
  /** 0 outside quotes, else a number that the characters of one pair of quotes share. */
  quote: number[];
}

export interface SimpleCommand {
  words: Word[];
  /** The targets of its redirections, its here-documents and its comment. */
  attached: Word[];
  /** The command after its `|`. */
  pipesTo?: SimpleCommand;
}

export interface ShellText {
  /** Those inside `$(…)` too. */
  commands: SimpleCommand[];
  /** What stands between backquotes. */
  scripts: Word[];
  /** From here on shells differ, or the text is not valid, so nothing is known about its quotes. */
  unsureFrom: number;
}

/** What stands in a word for the output of a command. */
const SUBSTITUTED = "$_";
const DEEPEST = 32;
const REDIRECTION = /\d{0,9}(?:<<<|<<-?|[<>]&|>[>|]?|<>?)(?!\()/y;
const DELIMITER = /^[A-Za-z_][\w .-]*$/;

/** Thrown where the text is invalid, or shells would read it differently. */
class Unsure extends Error {}

interface HereDocument {
  command: SimpleCommand;
  delimiter: Word;
  stripsTabs: boolean;
}

export function readShell(text: string): ShellText {
  return new Reader(text).read();
}

function emptyWord(): Word {
  return { text: "", from: [], to: [], quote: [] };
}

/** The words with a space between them, as `eval` and `ssh` put them together. */
export function joined(words: readonly Word[]): Word {
  const whole = emptyWord();
  for (const word of words) {
    for (let at = 0; at < word.text.length; at++) append(whole, word.text[at], word.from[at], word.to[at]);
    append(whole, " ", 0, 0);
  }
  return whole;
}

function append(word: Word, character: string, from: number, to: number, quote = 0): void {
  word.text += character;
  word.from.push(from);
  word.to.push(to);
  word.quote.push(quote);
}

class Reader {
  readonly #commands: SimpleCommand[] = [];
  readonly #scripts: Word[] = [];
  #at = 0;
  #quotes = 0;
  #depth = 0;
  /** How much had been read at the start of the latest outermost command. */
  #sure = { at: 0, commands: 0, scripts: 0 };

  constructor(private readonly text: string) {}

  read(): ShellText {
    try {
      this.#readCommands();
      return { commands: this.#commands, scripts: this.#scripts, unsureFrom: this.text.length };
    } catch (error) {
      if (!(error instanceof Unsure)) throw error;
      const { at, commands, scripts } = this.#sure;
      return { commands: this.#commands.slice(0, commands), scripts: this.#scripts.slice(0, scripts), unsureFrom: at };
    }
  }

  /** Reads to the end of the text, or past the `)` that ends a substitution. */
  #readCommands(): void {
    const isNested = this.#depth > 0;
    const documents: HereDocument[] = [];
    let command = this.#startCommand();
    let parentheses = 0;
    while (this.#at < this.text.length) {
      const character = this.text[this.#at];
      if (character === " " || character === "\t") this.#at++;
      else if (this.text.startsWith("\\\n", this.#at)) this.#at += 2;
      else if (character === "#") command.attached.push(this.#readComment());
      else if (this.#readRedirection(command, documents)) continue;
      else if (";&|()<>\n".includes(character)) {
        this.#at++;
        if (character === "(") parentheses++;
        if (character === ")" && --parentheses < 0 && isNested) {
          if (documents.length > 0) throw new Unsure();
          return;
        }
        if (character === "\n") documents.splice(0).forEach((document) => this.#readHereDocument(document));
        const ended = command;
        command = this.#startCommand();
        if (character === "|") ended.pipesTo = command;
      } else {
        const word = this.#readWord();
        // The patterns of a case end in a `)` that closes nothing.
        if (isNested && word.text === "case") throw new Unsure();
        command.words.push(word);
      }
    }
    if (isNested) throw new Unsure();
  }

  #startCommand(): SimpleCommand {
    if (this.#depth === 0) {
      this.#sure = { at: this.#at, commands: this.#commands.length, scripts: this.#scripts.length };
    }
    const command = { words: [], attached: [] };
    this.#commands.push(command);
    return command;
  }

  #readComment(): Word {
    const word = emptyWord();
    const quote = ++this.#quotes;
    for (this.#at++; this.#at < this.text.length && this.text[this.#at] !== "\n";) this.#take(word, quote);
    return word;
  }

  #readRedirection(command: SimpleCommand, documents: HereDocument[]): boolean {
    REDIRECTION.lastIndex = this.#at;
    const operator = REDIRECTION.exec(this.text)?.[0].replace(/^\d+/, "");
    if (!operator) return false;
    this.#at = REDIRECTION.lastIndex;
    while (this.text[this.#at] === " " || this.text[this.#at] === "\t") this.#at++;
    const target = this.#readWord();
    if (operator !== "<<" && operator !== "<<-") command.attached.push(target);
    else if (DELIMITER.test(target.text)) {
      documents.push({ command, delimiter: target, stripsTabs: operator === "<<-" });
    } else throw new Unsure();
    return true;
  }

  #readHereDocument({ command, delimiter, stripsTabs }: HereDocument): void {
    const isLiteral = delimiter.quote.some(Boolean);
    const body = emptyWord();
    const quote = ++this.#quotes;
    while (this.#at < this.text.length) {
      const lineBreak = this.text.indexOf("\n", this.#at);
      const end = lineBreak < 0 ? this.text.length : lineBreak + 1;
      const line = this.text.slice(this.#at, lineBreak < 0 ? end : lineBreak);
      if ((stripsTabs ? line.replace(/^\t+/, "") : line) === delimiter.text) {
        this.#at = end;
        break;
      }
      // Shells differ on whether a continued line, or one inside a substitution, can end the document.
      const isContinued = !isLiteral && line.endsWith("\\");
      if (isContinued && delimiter.text.startsWith(line.slice(0, -1).trimStart())) throw new Unsure();
      while (this.#at < end) {
        if (isLiteral) this.#take(body, quote);
        else this.#readExpanding(body, quote, "$`\\");
      }
      if (this.#at > end || (isContinued && this.text.startsWith(delimiter.text, end))) throw new Unsure();
    }
    command.attached.push(body);
  }

  #readWord(): Word {
    const word = emptyWord();
    while (this.#at < this.text.length && !" \t\n;&|()<>".includes(this.text[this.#at])) this.#readPart(word);
    return word;
  }

  #readPart(word: Word): void {
    const character = this.text[this.#at];
    if (character === "'") this.#readSingleQuotes(word);
    else if (character === '"') this.#readDoubleQuotes(word);
    else if (character === "\\") this.#readEscape(word, ++this.#quotes);
    else this.#readExpanding(word, 0, "");
  }

  #readSingleQuotes(word: Word): void {
    const end = this.text.indexOf("'", this.#at + 1);
    // In `$'…'`, bash takes `\'` for a quote in the text, and dash for the end.
    if (end < 0 || (this.text[this.#at - 1] === "$" && this.text[end - 1] === "\\")) throw new Unsure();
    const quote = ++this.#quotes;
    for (this.#at++; this.#at < end;) this.#take(word, quote);
    this.#at++;
  }

  #readDoubleQuotes(word: Word): void {
    const quote = ++this.#quotes;
    for (this.#at++; this.#peek() !== '"';) this.#readExpanding(word, quote, '$`\\"');
    this.#at++;
  }

  /** Reads one character or one expansion, where a backslash counts only before one of `escapable`. */
  #readExpanding(word: Word, quote: number, escapable: string): void {
    const [character, next] = [this.text[this.#at], this.text[this.#at + 1]];
    if (character === "\\" && (next === "\n" || escapable.includes(next))) this.#readEscape(word, quote);
    else if (character === "`") this.#readBackquotes(word);
    else if (character === "$" && next === "(") this.#readSubstitution(word);
    else if (character === "$" && next === "{") this.#readBraces(word, quote);
    else this.#take(word, quote);
  }

  #readEscape(word: Word, quote: number): void {
    const escaped = this.text[this.#at + 1];
    if (escaped === undefined) return this.#take(word, quote);
    // A continued line may split `$(` in two.
    if (escaped === "\n" && this.text[this.#at - 1] === "$") throw new Unsure();
    if (escaped !== "\n") append(word, escaped, this.#at, this.#at + 2, quote);
    this.#at += 2;
  }

  #readSubstitution(word: Word): void {
    this.#at += 2;
    this.#nested(() => this.#readCommands());
    for (const character of SUBSTITUTED) append(word, character, 0, 0);
  }

  #readBackquotes(word: Word): void {
    const script = emptyWord();
    for (this.#at++; this.#peek() !== "`";) {
      const escaped = this.text[this.#at] === "\\" ? this.text[this.#at + 1] : undefined;
      if (escaped === '"') throw new Unsure();
      if (escaped && "$`\\".includes(escaped)) this.#readEscape(script, 0);
      else this.#take(script, 0);
    }
    this.#at++;
    this.#scripts.push(script);
    for (const character of SUBSTITUTED) append(word, character, 0, 0);
  }

  #readBraces(word: Word, quote: number): void {
    this.#take(word, quote);
    this.#take(word, quote);
    // Newer shells run the commands in `${ …; }`.
    if (/[\s|]/.test(this.#peek())) throw new Unsure();
    this.#nested(() => {
      while (this.#peek() !== "}") {
        if ("'(".includes(this.#peek())) throw new Unsure();
        this.#readPart(word);
      }
    });
    this.#take(word, quote);
  }

  #nested(read: () => void): void {
    if (++this.#depth > DEEPEST) throw new Unsure();
    read();
    this.#depth--;
  }

  /** The next character, inside something that has to be closed. */
  #peek(): string {
    if (this.#at >= this.text.length) throw new Unsure();
    return this.text[this.#at];
  }

  #take(word: Word, quote: number): void {
    append(word, this.text[this.#at], this.#at, ++this.#at, quote);
  }
}

export const ASSIGNMENT = /^([A-Za-z_]\w*)\+?=/;

const KEYWORD = /^(?:[!{]|if|then|elif|else|while|until|do|coproc)$/;
const SHELL = /^(?:a|ba|da|k|mk|z|c|tc|fi)?sh$/;
const LISTS_VARIABLES = /^(?:env|set)$/;
/** These put their arguments together, and give them to a shell. */
const EVALUATOR = /^(?:eval|trap|watch|ssh|su|runuser|script|parallel)$/;
/**
 * Programs that start the program named after their options, each with the letters of the options that take a value.
 */
const LAUNCHERS = new Map(Object.entries({
  builtin: "",
  busybox: "",
  command: "",
  doas: "Cu",
  env: "Cau",
  exec: "a",
  nice: "n",
  nohup: "",
  setsid: "",
  stdbuf: "eio",
  sudo: "CDRTUghprtu",
  time: "fo",
  timeout: "ks",
  xargs: "EILPadns",
}));

/** Which words of a command name the program, and which are run as code. Redaction must leave both readable. */
export interface Roles {
  /** The index of the word that names the program. It is the number of words if there is none. */
  programAt: number;
  /** Its name, without the folder. */
  program: string;
  /** The index from which the words are shell code. */
  codeFrom: number;
  /** Whether it may run text that another command has written. */
  runsText: boolean;
}

export function rolesOf(words: readonly Word[]): Roles {
  const names = words.map(({ text }) => text.slice(text.lastIndexOf("/") + 1));
  const programAt = programIndex(words, names);
  const program = names[programAt] ?? "";
  // A program that is named by a variable or a pattern could be `eval` or a shell.
  const evaluates = EVALUATOR.test(program) || /[$*?]/.test(program);
  const codeFrom = Math.min(evaluates ? programAt + 1 : words.length, scriptIndex(words, names));
  const runsText = evaluates || codeFrom < words.length || names.some((name) => SHELL.test(name)) ||
    program === "." || program === "source";
  return { programAt, program, codeFrom, runsText };
}

/** Whether a shell may be reading the variables as code, as in `printenv NAME | sh`. */
export function runsEnvironment(commands: readonly SimpleCommand[]): boolean {
  const bare = commands.map(({ words }) => words.map(({ text }) => text).filter((text) => !/^-|=/.test(text)));
  const prints = bare.some(([program, operand]) =>
    program === "printenv" || (LISTS_VARIABLES.test(program) && !operand)
  );
  return prints && bare.some((words) => words.length === 1 && SHELL.test(words[0]));
}

function programIndex(words: readonly Word[], names: readonly string[]): number {
  let valued: string | undefined;
  for (let at = 0; at < words.length; at++) {
    const { text } = words[at];
    if (ASSIGNMENT.test(text) || KEYWORD.test(text)) continue;
    if (LAUNCHERS.has(names[at])) valued = LAUNCHERS.get(names[at]);
    else if (valued === undefined || !/^[-\d]|=/.test(text)) return at;
    else if (/^-[A-Za-z]+$/.test(text) && valued.includes(text.at(-1)!)) at++;
  }
  return words.length;
}

/** Where the text of a `sh -c` or an `env -S` starts. Any program may be the one that starts the shell. */
function scriptIndex(words: readonly Word[], names: readonly string[]): number {
  let option: RegExp | undefined;
  for (let at = 0; at < words.length; at++) {
    const { text } = words[at];
    if (option?.test(text)) return at + 1;
    if (SHELL.test(names[at]) || names[at] === "flock") option = /^-[a-z]*c[a-z]*$/;
    else if (names[at] === "env") option = /^-[a-z]*S$/;
    else if (/\.sh$/.test(text)) option = undefined;
  }
  return words.length;
}
