import { own } from "../../core/json.ts";
import type { Host } from "../../host/host.ts";
import type { ToolInfo } from "../../workspace/tool_list.ts";
import { complete } from "../repl/complete.ts";
import { splitWords } from "../repl/split_words.ts";
import { print } from "../terminal/output.ts";
import type { CommandTable, Option, Options } from "./command.ts";
import { COMMON_OPTIONS, hostOptionsOf, parseOptions, takeOperand } from "./options.ts";

/** Only candidates that need no quoting are offered: they come from tool files, and bash inserts them unquoted. */
const PLAIN = /^[\p{L}\p{N}_@%+=:,./-]+$/u;

/**
 * The hidden `__complete` command. It takes `words WORD... PARTIAL`. Bash splits words at `=` and `:`, so it sends
 * `line LINE TAIL` instead, where TAIL is the end of the line that bash will replace. The output is `files`, `folders`,
 * or `words` followed by one candidate per line.
 */
export async function printCompletions([form, ...given]: readonly string[], commands: CommandTable): Promise<void> {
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
    // The cause is an open quote or a broken policy. A message would garble the line; running the command shows it.
    print("files");
  }
}

/** Words, not yet filtered by what was typed, or the kind of path that the shell should complete by itself. */
type Candidates = readonly string[] | "files" | "folders";

const LOAD_WAIT_MS = 3000;

/** The candidates for the word `partial`, which follows the words `before`. */
async function candidatesFor(before: string[], partial: string, commands: CommandTable): Promise<Candidates> {
  const { operand: name, rest } = takeOperand(before, COMMON_OPTIONS);
  const command = name === undefined ? undefined : await own(commands, name)?.();
  const options: Options = { ...command?.options, ...COMMON_OPTIONS };

  const pending = /^--([^=]+)$/.exec(rest.at(-1) ?? "");
  const inline = /^(--([^=]+)=)(.*)$/s.exec(partial);
  const option = own(options, pending?.[1] ?? "");
  const attached = own(options, inline?.[2] ?? "");
  if (option?.value) return valuesOf(option, partial, rest.slice(0, -1), options);
  if (inline && attached?.value) {
    const values = await valuesOf(attached, inline[3], rest, options);
    return typeof values === "string" ? values : values.map((value) => inline[1] + value);
  }
  if (partial.startsWith("-")) return Object.keys(options).map((known) => `--${known}`);
  if (name === undefined || (name === "help" && before.at(-1) === name)) return [...Object.keys(commands), "help"];

  const { operands } = parseOptions(rest, options);
  const wanted = command?.completes?.(operands) ?? [];
  if (wanted === "tools" && rest.includes("--source")) return await sourcesFor(rest, options);
  if (wanted === "tools") return namesOf(await toolsFor(rest, options));
  if (wanted === "servers") return await serversFor(rest, options);
  if (wanted === "sources") return await sourcesFor(rest, options);
  if (typeof wanted === "string" || !("tool" in wanted)) return wanted;
  if (partial.startsWith("@")) return "files";
  const tools = await toolsFor(rest, options);
  // Only the names of the earlier arguments matter, and their values may hold anything.
  const earlier = wanted.given.map((word) => {
    if (/^[{@]/.test(word)) return "@";
    return /^[\w.-]+=/.exec(word)?.[0] ?? "";
  });
  // The shell completes paths by itself, and only the REPL takes a value with no key.
  const words = complete([wanted.tool, ...earlier, partial].join(" "), tools, [])[0].filter((word) =>
    word.includes("=")
  );
  return words.length === 0 && partial.includes("=") ? "files" : words.map((word) => word.trimEnd());
}

async function valuesOf(option: Option, partial: string, args: string[], options: Options): Promise<Candidates> {
  if (option.choices === "tools") return namesOf(await toolsFor(args, options));
  if (option.choices?.some((choice) => choice.startsWith(partial))) return option.choices;
  if (option.value?.endsWith("DIR")) return "folders";
  return /(FILE|SOURCE)$/.test(option.value ?? "") ? "files" : [];
}

/** Opens a host under the options typed so far. It gets no `offerTrust`, so it cannot prompt. */
async function hostFor(args: string[], options: Options): Promise<Host> {
  const { values } = parseOptions(args, { ...options, ...COMMON_OPTIONS });
  const { openHost } = await import("../../host/host.ts");
  return await openHost({ ...hostOptionsOf(values), notify: undefined, inspecting: true });
}

async function serversFor(args: string[], options: Options): Promise<string[]> {
  await using host = await hostFor(args, options);
  const reports = (await host.logins()).list();
  return reports.filter(({ state }) => state !== "header").map(({ server }) => server);
}

async function sourcesFor(args: string[], options: Options): Promise<string[]> {
  const { values } = parseOptions(args, { ...options, ...COMMON_OPTIONS });
  return (await import("./commands/sharing.ts")).sourceNamesFor("user" in values, hostOptionsOf(values));
}

async function toolsFor(args: string[], options: Options): Promise<ToolInfo[]> {
  await using host = await hostFor(args, options);
  // A tool file that hangs must not hang the shell.
  await Promise.race([host.settled(), new Promise((done) => Deno.unrefTimer(setTimeout(done, LOAD_WAIT_MS)))]);
  return host.list();
}

function namesOf(tools: ToolInfo[]): string[] {
  return tools.map(({ name }) => name);
}
