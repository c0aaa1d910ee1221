import { own } from "../../../core/json.ts";
import type { ToolInfo } from "../../../workspace/tool_list.ts";
import { complete } from "../../repl/complete.ts";
import type { CommandTable, Option, Options } from "../command.ts";
import { COMMON_OPTIONS, hostOptionsOf } from "../common_options.ts";
import { parseOptions, takeOperand } from "../parse_options.ts";

/** Words, not yet narrowed to those that fit, or the kind of path that the shell should complete by itself. */
export type Candidates = readonly string[] | "files" | "folders";

const PATIENCE_MS = 3000;

/** What may stand where `partial` is, after the words `before`. */
export async function candidatesFor(before: string[], partial: string, commands: CommandTable): Promise<Candidates> {
  const { operand: name, rest } = takeOperand(before, COMMON_OPTIONS);
  const command = name === undefined ? undefined : (await own(commands, name)?.())?.default;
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
  if (wanted === "tools") return namesOf(await toolsFor(rest, options));
  if (typeof wanted === "string" || !("tool" in wanted)) return wanted;
  if (partial.startsWith("@")) return "files";
  const tools = await toolsFor(rest, options);
  // Only the names of the earlier arguments matter, and their values may hold anything.
  const earlier = wanted.given.map((word) => /^[{@]/.test(word) ? "@" : /^[\w.-]+=/.exec(word)?.[0] ?? "");
  const [words] = complete([wanted.tool, ...earlier, partial].join(" "), tools);
  return words.length === 0 && partial.includes("=") ? "files" : words.map((word) => word.trimEnd());
}

async function valuesOf(option: Option, partial: string, args: string[], options: Options): Promise<Candidates> {
  if (option.choices === "tools") return namesOf(await toolsFor(args, options));
  if (option.choices?.some((choice) => choice.startsWith(partial))) return option.choices;
  return option.value?.endsWith("DIR") ? "folders" : option.value?.endsWith("FILE") ? "files" : [];
}

/** The catalog as the options on the line make it. Without `offerTrust`, the host has no way to prompt. */
async function toolsFor(args: string[], options: Options): Promise<ToolInfo[]> {
  const { values } = parseOptions(args, { ...options, ...COMMON_OPTIONS });
  const { openHost } = await import("../../../host/host.ts");
  await using host = await openHost({ ...hostOptionsOf(values), notify: undefined, inspecting: true });
  // A tool file that hangs must not hang the shell.
  await Promise.race([host.settled(), new Promise((done) => Deno.unrefTimer(setTimeout(done, PATIENCE_MS)))]);
  return host.list();
}

function namesOf(tools: ToolInfo[]): string[] {
  return tools.map(({ name }) => name);
}
