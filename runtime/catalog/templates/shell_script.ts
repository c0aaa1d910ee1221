// A value never enters the script: each placeholder becomes a reference to a variable, quoted to suit where it stands.
// So even a misread quote could only split a value into words, never run it. What would run it is refused.
import { PLACEHOLDER, variableOf } from "../../shared/template.ts";

type Context = "plain" | "(" | "`" | "'" | '"' | "((" | "${" | "#";

/** Words after which the next is a command. */
const LEADS = /^(if|then|else|elif|do|while|until|!|\{|time|exec|command|env|nohup|sudo|\w+=.*)$/s;
/** Commands that read a word as code: a shell, or an interpreter with the option that says so. */
const EVALUATES = /^(eval|trap|alias|let|ssh|watch)$/;
const INTERPRETS = /(^|\/)((ba|da|z|k)?sh|python[\d.]*|perl|ruby|node|php)$/;

/** The script for a command with placeholders. Throws if one stands where its value would be read as code. */
export function scriptOf(command: string, params: { name: string; isNumber: boolean }[]): string {
  const stack: { context: Context; words: string[] }[] = [{ context: "plain", words: [""] }];
  const placeholder = new RegExp(PLACEHOLDER.source, "uy");
  let heredocs: { end: string; quoted: boolean }[] = [];
  let inHeredoc = false;
  let script = "";
  let at = 0;
  const commandLevel = () =>
    stack.findLast(({ context }) => context === "plain" || context === "(" || context === "`")!;
  const take = (length: number, inWord = true) => {
    const { words } = commandLevel();
    if (inWord) words[words.length - 1] += command.slice(at, at + length);
    script += command.slice(at, at += length);
  };
  const enter = (context: Context, length: number) => [take(length), stack.push({ context, words: [""] })];
  const leave = (length: number) => [stack.pop(), take(length)];

  while (at < command.length) {
    const { context, words } = stack.at(-1)!;
    const isText = inHeredoc && stack.length === 1;
    const [char, starts] = [command[at], (text: string) => command.startsWith(text, at)];
    placeholder.lastIndex = at;
    const [written = "", dollar, name] = placeholder.exec(command) ?? [];
    const index = params.findIndex((param) => param.name === name);

    if (
      isText && command[at - 1] === "\n" && command.slice(at).split("\n", 1)[0].replace(/^\t+/, "") === heredocs[0].end
    ) {
      take(command.slice(at).split("\n", 1)[0].length, false);
      heredocs = heredocs.slice(1);
      inHeredoc = false;
    } else if (index >= 0 && context !== "#") {
      const refuse = (why: string): never => {
        throw new Error(`${written} cannot stand ${why}.`);
      };
      if (dollar) refuse(`there: write {${name}} for the parameter, with no "$"`);
      if (isText && heredocs[0].quoted) refuse("in a here-document whose end word is quoted");
      if (stack.some((level) => level.context === "((") && !params[index].isNumber) {
        refuse("in arithmetic unless its type is a number");
      }
      if (!isText && context !== "((") checkIsData(commandLevel().words, refuse);
      const variable = variableOf(index);
      const isQuoted = isText || context === '"' || context === "((";
      script += isQuoted
        ? `\${${variable}}`
        : context === "'"
        ? `'"\${${variable}}"'`
        : `\${${variable}+"\${${variable}}"}`;
      commandLevel().words[commandLevel().words.length - 1] += "x";
      at += written.length;
    } else if (context === "#") char === "\n" ? stack.pop() : take(1, false);
    else if (context === "'") char === "'" ? leave(1) : take(1);
    else if (isText && heredocs[0].quoted) take(1, false);
    else if (char === "\\") take(2);
    else if (starts("$((")) enter("((", 3);
    else if (starts("$(")) enter("(", 2);
    else if (starts("${")) enter("${", 2);
    else if (char === "`") context === "`" ? leave(1) : enter("`", 1);
    else if (isText) take(1, false);
    else if (context === "((") starts("))") ? leave(2) : char === "(" ? enter("(", 1) : take(1, false);
    else if (char === '"') context === '"' ? leave(1) : enter('"', 1);
    else if (context === '"') take(1);
    else if (char === "}" && context === "${") leave(1);
    else if (char === "'" && !(context === "${" && stack.at(-2)!.context === '"')) enter("'", 1);
    else if (context === "${") take(1);
    else if (char === "#" && words.at(-1) === "") stack.push({ context: "#", words: [] });
    else if (char === "(") enter("(", 1);
    else if (char === ")" && context === "(") leave(1);
    else if (starts("<<")) {
      const [whole, word = ""] = /^<<-?[ \t]*([^\s;&|<>()]*)/.exec(command.slice(at))!;
      if (word !== "") heredocs.push({ end: word.replace(/['"\\]/g, ""), quoted: /['"\\]/.test(word) });
      take(whole.length, false);
    } else if (/[\s;&|)]/.test(char)) {
      // In `2>&1` the ampersand ends no command.
      if (/[\n;|)]/.test(char) || (char === "&" && !/[<>]/.test(command[at - 1]))) words.splice(0, words.length, "");
      else if (words.at(-1) !== "") words.push("");
      inHeredoc ||= char === "\n" && stack.length === 1 && heredocs.length > 0;
      take(1, false);
    } else take(1);
  }
  const open = stack.find(({ context }) => context !== "plain" && context !== "#");
  if (open) throw new Error(`It has a ${open.context} that is never closed.`);
  return script;
}

/** `words` is the command so far; the placeholder is part of the last. */
function checkIsData(words: string[], refuse: (why: string) => never): void {
  const bare = words.map((word) => word.replace(/['"]/g, ""));
  const first = bare.findIndex((word) => !LEADS.test(word));
  if (first === bare.length - 1) refuse("where a command's name does");
  if (EVALUATES.test(bare[first] ?? "")) refuse(`after ${bare[first]}, which would run its value as code`);
  const interpreter = bare.slice(0, -1).find((word) => INTERPRETS.test(word));
  if (interpreter && /^-\w*[cerp]$/.test(bare.at(-2)!)) {
    refuse(`in the code given to ${interpreter}. Pass it as an argument after that code`);
  }
}
