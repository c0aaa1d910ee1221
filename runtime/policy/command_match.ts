// The forms of a command line against which a rule's pattern is matched. It splits on characters and is no parser, so
// each function errs on the strict side. What needs a syntax tree is in commands/, which is loaded on demand.

/** Words that run the command after them. */
const WRAPPERS = new Set(
  ("! if then elif else while until do time command builtin exec eval env nice nohup timeout xargs sudo doas " +
    "sh bash zsh dash").split(" "),
);

/**
 * Whether a shell would run `text` as one program with the arguments that it shows. An operator inside quotes counts
 * too, since shells differ in how they read quotes.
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
 * The commands that `text` may run, each as `bareText`. It splits inside quotes too, because `sh -c` and `"$(...)"`
 * hold commands there. Only rules that restrict use this, so finding too many is safe.
 */
export function simpleCommands(text: string): string[] {
  const parts = unquoted(text).replace(/\$\{IFS\}|\$IFS\b/g, " ").split(/[;&|\n\r()`{}]/);
  const commands = new Set<string>();
  for (const part of new Set(parts)) {
    const command = bareText(part);
    const withoutRedirections = command.replace(/(?<!\S)\d(?=[<>])/g, "").replace(/[<>]+ ?[^ <>]*/g, " ");
    const words = bareText(withoutRedirections).split(" ");
    const start = words.findIndex((word) => !WRAPPERS.has(programOf(word)) && !/^(\w+=|-|\d+[smh]?$)/.test(word));
    commands.add(command).add(words.join(" "));
    for (const [program, ...rest] of [words, words.slice(Math.max(start, 0))]) {
      commands.add([program, ...rest].join(" ")).add([programOf(program), ...rest].join(" "));
    }
  }
  commands.delete("");
  return [...commands];
}

export function hasParentStep(text: string): boolean {
  return /(^|[\s/\\=])\.\.($|[\s/\\])/.test(text);
}

export function spaced(text: string): string {
  return text.replace(/[ \t]+/g, " ").trim();
}

function unquoted(text: string): string {
  return text.replace(/\\\r?\n|\$?["']|\\/g, "");
}

function programOf(word: string): string {
  return word.slice(word.lastIndexOf("/") + 1).replace(/(?<=.)\.(exe|cmd)$/i, "");
}
