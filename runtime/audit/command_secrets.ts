// Finds the secrets in a command line. What is hidden is always the literal text of a value: never an operator, a
// substitution or a program's name. Any quoted word may be a script, so it is searched as a command line of its own.
import {
  ASSIGNMENT,
  joined,
  readShell,
  type Roles,
  rolesOf,
  runsEnvironment,
  type SimpleCommand,
  type Word,
} from "./command_spans.ts";
import { isSecretName, isSecretParameter, namedValueSpans, tokenSpans } from "./secret_shapes.ts";

/** How many layers of quotes are taken off. */
const DEEPEST = 6;

const NAMED = /(?<![\w.%-])([\w.%-]+)\]?\+?([:=])/g;
const LAST_NAME = /(?<![\w.%-])([\w.%-]+)\]?[:=]?$/;
const OPTION = /^--?\w[\w.-]*$/;
/** Such a name holds a command that gives the secret, or takes no value at all. */
const HOLDS_NO_SECRET = /(?:command|cmd|helper|program|exec|script|stdin)$|^alias\.|^--no-/i;
const USER_OPTION = /^(?:-u|--user|--proxy-user)$/;
const USER_INFO = /:\/\/([^\s/?#]+)@/g;
const WHOLE_URL = /^(?:[\w-]+=)?[a-z][a-z\d+.-]*:\/\/\S*$/i;
const PRIVATE_KEY = /(-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----)((?:(?!-----)[\w\s+/=:,\\-])*)/g;
const PRINTER = /^(?:echo|printf|cat|tee)$/;
const TAKES_VARIABLES = /^(?:export|declare|local|readonly|docker|podman|kubectl)$/;
const VARIABLE = /\$\{?(\w+)/g;
/** `printf`, `echo` and `$'…'` can turn these into quotes and operators. */
const CODED_CHARACTER = /\\(?:x[\da-f]{2}|u[\da-f]{4}|[0-7]{2})/i;
/** A line of a private key: too long and too mixed to be the name of a program. */
const KEY_LINE = /(?<![A-Za-z\d+/])[A-Za-z\d+/]{60,}={0,2}/g;
/** The start of JSON or YAML, which names no program. */
const STARTS_FIELDS = /^[{[]|:$/;

/** How a text that is found inside a word is used. */
type Use = "code" | "data";

/** Marks the characters of `command` that are secret with a 1. */
export function secretsInCommand(command: string): Uint8Array {
  const { covered } = new Search(command, "code", 0);
  for (const [from, to] of tokenSpans(command)) covered.fill(1, from, to);
  for (const { 0: key, index: start } of command.matchAll(PRIVATE_KEY)) {
    for (const { 0: line, index } of key.matchAll(KEY_LINE)) {
      if (!line.includes("////")) covered.fill(1, start + index, start + index + line.length);
    }
  }
  return covered;
}

class Search {
  readonly covered: Uint8Array;
  /** The variables that name a program, and those that are put into code. */
  readonly #runVariables = new Set<string>();
  readonly #codeVariables = new Set<string>();

  constructor(private readonly text: string, private readonly use: Use, private readonly depth: number) {
    this.covered = new Uint8Array(text.length);
    if (depth > DEEPEST) {
      this.#hideUnparsed(0);
      return;
    }
    const { commands, scripts, unsureFrom } = readShell(text);
    const all = commands.map((command) => ({ command, roles: rolesOf(command.words) }));
    const runsText = unsureFrom < text.length || all.some(({ roles }) => roles.runsText);
    this.#hideUnparsed(unsureFrom);
    addVariables(this.#codeVariables, text.slice(unsureFrom));
    for (const script of scripts) this.#searchInside(script, "code");
    const consumed = withConsumedOutput(all);
    // Code comes first, since it tells which variables hold commands.
    for (const { command, roles } of all) {
      const printsCode = use === "code" && runsText && PRINTER.test(roles.program) && !consumed.has(command);
      if (printsCode) roles.codeFrom = roles.programAt + 1;
      this.#searchCode(command, roles, printsCode || roles.runsText);
    }
    const showsSettings = runsEnvironment(commands);
    for (const { command, roles } of all) {
      this.#searchWords(command.words.slice(0, roles.codeFrom), roles, showsSettings);
    }
  }

  #searchCode({ words, attached }: SimpleCommand, { programAt, codeFrom }: Roles, runsInput: boolean): void {
    const program = words[programAt]?.text ?? "";
    if (/^\$\{?\w+\}?$/.test(program)) addVariables(this.#runVariables, program);
    if (codeFrom < words.length) this.#searchInside(joined(words.slice(codeFrom)), "code");
    for (const word of attached) {
      if (runsInput) this.#searchInside(word, "code");
      else this.#searchWord(word, false);
    }
  }

  #searchWords(words: Word[], { programAt, program }: Roles, showsSettings: boolean): void {
    if (program === "alias") return;
    const isText = this.use === "data" || PRINTER.test(program) || STARTS_FIELDS.test(words[programAt]?.text ?? "");
    let hidesRest = false;
    for (const [at, word] of words.entries()) {
      // A word before `(` is a function call in another language, as in `token = run()`, and no secret.
      if (this.text[word.to.at(-1) ?? -1] === "(" && !word.quote.some(Boolean)) continue;
      if (showsSettings && word.text.includes("=") && (at < programAt || program === "export")) continue;
      const variable = ASSIGNMENT.exec(word.text)?.[1];
      if (variable && this.#runVariables.has(variable)) continue;
      if (variable && this.#codeVariables.has(variable) && /[;&|`\n]|\$\(/.test(word.text)) {
        this.#searchInside(word, "code");
        continue;
      }
      const before = words[at - 1]?.text ?? "";
      const isSetting = at < programAt || TAKES_VARIABLES.test(program) || /^(?:-H|--header)$/.test(before);
      this.#searchWord(word, isSetting);
      if (at <= programAt) continue;
      // The rest of `password: two words` is a value, where no program could start it.
      hidesRest ||= isLabel(before, ":") && (at - 1 === programAt || PRINTER.test(program));
      const earlier = words[at - 2]?.text ?? "";
      if (hidesRest || isValue(word.text, before, earlier) || (isText && isField(before, earlier))) this.#hide(word, 0);
      else if (USER_OPTION.test(before) && word.text.includes(":")) this.#hide(word, word.text.indexOf(":") + 1);
    }
  }

  /** `isSetting` says that the word is a whole variable or header, even if its name is inside the quotes. */
  #searchWord(word: Word, isSetting: boolean): void {
    const { text, quote } = word;
    let hiddenTo = 0;
    for (const { 0: label, 1: name, 2: separator, index } of text.matchAll(NAMED)) {
      const start = index + label.length;
      const isOutsideQuotes = quote[start - 1] === 0;
      if (start <= hiddenTo || !(isOutsideQuotes || (index === 0 && (isSetting || name.startsWith("--"))))) continue;
      const mark = text[index - 1] ?? this.text[word.from[0] - 1];
      const inQuery = separator === "=" && (mark === "?" || mark === "&");
      if (name === "--user" && text.includes(":", start)) this.#hide(word, text.indexOf(":", start) + 1);
      if (name === "--user") hiddenTo = text.length;
      if (!holdsSecret(name) && !(inQuery && isSecretParameter(name))) continue;
      hiddenTo = endOfValue(word, start, separator === ":" && isOutsideQuotes, inQuery && index > 0);
      this.#hide(word, text[start] === " " && separator === ":" ? start + 1 : start, hiddenTo);
    }
    const isQuoted = quote.some(Boolean);
    if (!isQuoted || WHOLE_URL.test(text)) {
      for (const { 1: user, index } of text.matchAll(USER_INFO)) this.#hide(word, index + 3, index + 3 + user.length);
    }
    if (!isQuoted) return;
    for (const { 0: key, 1: header, index } of text.matchAll(PRIVATE_KEY)) {
      this.#hide(word, index + header.length, index + key.length);
    }
    this.#searchInside(word, "data");
  }

  #searchInside(word: Word, use: Use): void {
    const isOpaque = use === "code" && CODED_CHARACTER.test(word.text);
    // `printf`, `echo` and `$'…'` can also turn `\n` into a line break.
    const text = use === "code" ? word.text.replaceAll("\\n", " \n") : word.text;
    const inner = new Search(text, use, isOpaque ? Infinity : this.depth + 1);
    inner.covered.forEach((isCovered, at) => isCovered && this.#hide(word, at, at + 1));
    if (use === "data") return;
    addVariables(this.#codeVariables, word.text);
    for (const name of inner.#runVariables) this.#runVariables.add(name);
  }

  /** Where the quotes are not known, a value ends at the first character that a shell could act on. */
  #hideUnparsed(start: number): void {
    const rest = this.text.slice(start);
    // In code, even a space may come before a program's name.
    const harmless = this.use === "data" ? /^(\\?["']?)([^;&|`$()<>\n]*)/ : /^(\\?["']?)([^;&|`$()<>\s"'\\]*)/;
    for (const [from, to] of namedValueSpans(rest)) {
      if (this.use === "code" && /\s/.test(rest[from - 1])) continue;
      const [whole, opening] = harmless.exec(rest.slice(from, to))!;
      this.covered.fill(1, start + from + opening.length, start + from + whole.length);
    }
  }

  #hide({ from, to }: Word, start: number, end = from.length): void {
    for (let at = start; at < end; at++) this.covered.fill(1, from[at], to[at]);
  }
}

/** The commands whose output is piped to a program that neither runs nor saves it, as in `echo "$TOKEN" | login`. */
function withConsumedOutput(all: { command: SimpleCommand; roles: Roles }[]): Set<SimpleCommand> {
  const consumers = new Set<SimpleCommand | undefined>();
  const consumed = new Set<SimpleCommand>();
  for (const { command, roles: { program, runsText } } of all.toReversed()) {
    if (consumers.has(command.pipesTo)) consumed.add(command);
    const keepsText = program === "" || program === "read" || PRINTER.test(program) || command.attached.length > 0;
    if (!runsText && !keepsText && (!command.pipesTo || consumed.has(command))) consumers.add(command);
  }
  return consumed;
}

/** Whether the two words before `word` announce a secret: `--password`, `secret =` or `Bearer`. */
function isValue(word: string, before: string, earlier: string): boolean {
  if (OPTION.test(before)) return holdsSecret(before) && !word.startsWith("-");
  if (/^(?:bearer|basic|token)$/i.test(before) && (isLabel(earlier, ":") || OPTION.test(earlier))) {
    return holdsSecret(LAST_NAME.exec(earlier)![1]);
  }
  if (/^bearer$/i.test(before)) return word.length >= 12;
  return before === "=" && isLabel(earlier + before, "=");
}

/** Whether the two words end in the name of a secret field, as `"token":` or `"token" :`. */
function isField(before: string, earlier: string): boolean {
  return isLabel(before === ":" ? earlier + before : before, ":");
}

function isLabel(word: string, separator: string): boolean {
  return word.endsWith(separator) && holdsSecret(LAST_NAME.exec(word)?.[1] ?? "");
}

function holdsSecret(name: string): boolean {
  return isSecretName(name) && !HOLDS_NO_SECRET.test(name);
}

/** A value runs to the end of its word. One in JSON ends with its quotes, and one in a URL at the next parameter. */
function endOfValue({ text, quote }: Word, start: number, inJson: boolean, inQuery: boolean): number {
  const ends = (at: number) => {
    if (inQuery) return text[at] === "&" || text[at] === "#";
    return inJson && quote[start] !== 0 && quote[at] === 0;
  };
  let end = start;
  while (end < text.length && !ends(end)) end++;
  return end;
}

function addVariables(names: Set<string>, text: string): void {
  for (const [, name] of text.matchAll(VARIABLE)) names.add(name);
}
