import { indent, table } from "../terminal/table.ts";
import type { Command, CommandTable, Options } from "./command.ts";
import { COMMON_OPTIONS } from "./common_options.ts";

export async function programHelp(commands: CommandTable): Promise<string> {
  const rows = await Promise.all(
    Object.entries(commands).map(async ([name, load]) => [name, (await load()).default.summary]),
  );
  return paragraphs(
    "toolcrib runs TypeScript files as tools for AI agents, each in a sandbox and under a policy.",
    "Usage: toolcrib [COMMAND] [OPTIONS]",
    section("Commands:", rows),
    section("Options, before or after any command:", optionRows(COMMON_OPTIONS)),
    `"toolcrib COMMAND --help" says more about a command.`,
  );
}

export function commandHelp(name: string, command: Command): string {
  return paragraphs(
    command.summary,
    `Usage: ${usageLine(name, command)}`,
    command.details,
    section("Options:", optionRows({ ...command.options, ...COMMON_OPTIONS })),
  );
}

export function usageLine(name: string, { usage }: Command): string {
  return ["toolcrib", name, usage, "[OPTIONS]"].filter(Boolean).join(" ");
}

function optionRows(options: Options): string[][] {
  return Object.entries(options).map(([name, { value, short, help }]) => [
    `--${name}${value ? ` ${value}` : ""}${short ? `, -${short}` : ""}`,
    help,
  ]);
}

function section(title: string, rows: string[][]): string {
  return [title, ...indent(table(rows))].join("\n");
}

function paragraphs(...texts: (string | undefined)[]): string {
  return texts.filter(Boolean).join("\n\n");
}
