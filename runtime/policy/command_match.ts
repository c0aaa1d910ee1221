/** Words that run the command after them. */
const WRAPPERS = new Set(
  ("! if then elif else while until do time command builtin exec eval env nice nohup timeout xargs sudo doas " +
    "sh bash zsh dash").split(" "),
);

/**
 * Whether a shell would run `text` as one program with the arguments that it shows. Quotes excuse nothing, since shells
 * disagree on what they quote.
 */
export function isPlainCommand(text: string): boolean {
  if (/[;&|<>()`${}\\\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/u.test(text.replaceAll("\t", " "))) return false;
  const [program] = bareText(text).split(" ", 1);
  return program !== "" && !program.includes("=");
}

/** `text` with no quotes or escapes, and one space between words. */
export function bareText(text: string): string {
  return unquoted(text).replace(/\s+/g, " ").trim();
}

/**
 * What `text` may run, each as `bareText`. It splits inside quotes too, where `sh -c` and `"$(...)"` keep commands: for
 * a rule that restricts, a command too many is the safe error.
 */
export function simpleCommands(text: string): string[] {
  const parts = unquoted(text).replace(/\$\{IFS\}|\$IFS\b/g, " ").split(/[;&|\n\r()`{}]/);
  const commands = new Set<string>();
  for (const part of new Set(parts)) {
    const command = bareText(part);
    const words = bareText(command.replace(/(?<!\S)\d(?=[<>])/g, "").replace(/[<>]+ ?[^ <>]*/g, " ")).split(" ");
    const start = words.findIndex((word) => !WRAPPERS.has(programOf(word)) && !/^(\w+=|-|\d+[smh]?$)/.test(word));
    commands.add(command).add(words.join(" "));
    for (const [program, ...rest] of [words, words.slice(Math.max(start, 0))]) {
      commands.add([program, ...rest].join(" ")).add([programOf(program), ...rest].join(" "));
    }
  }
  commands.delete("");
  return [...commands];
}

function unquoted(text: string): string {
  return text.replace(/\\\r?\n|\$?["']|\\/g, "");
}

function programOf(word: string): string {
  return word.slice(word.lastIndexOf("/") + 1);
}
