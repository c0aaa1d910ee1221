import { type JsonSchema, own } from "../../core/json.ts";
import { printableLine } from "../../core/printable.ts";
import type { ToolInfo } from "../../workspace/tool_list.ts";
import { itemsOf, listedValues, propertiesOf, propertyOf, typesOf } from "../terminal/schema_shape.ts";
import { CALL_SWITCHES, COMMAND_MARK, COMMANDS } from "./commands.ts";
import { splitWords } from "./split_words.ts";

type Tool = Pick<ToolInfo, "name" | "inputSchema">;

/** Returns the completions of the last word of `line`, and that word. */
export function complete(line: string, tools: readonly Tool[]): [string[], string] {
  const start = Math.max(line.lastIndexOf(" "), line.lastIndexOf("\t")) + 1;
  const partial = line.slice(start);
  let before: string[];
  try {
    before = splitWords(line.slice(0, start));
  } catch {
    return [[], partial]; // Inside quotes.
  }
  // Candidates come from tool files and the line editor prints them unescaped, so unprintable ones are dropped.
  const fits = (word: string) => word.startsWith(partial) && printableLine(word) === word;
  return [[...new Set(candidates(before, partial, tools))].filter(fits).sort(), partial];
}

function candidates([first, ...given]: string[], partial: string, tools: readonly Tool[]): string[] {
  const toolNames = tools.map(({ name }) => `${name} `);
  if (first === undefined) {
    const mark = COMMAND_MARK.exec(partial)?.[0] ?? "";
    return [...Object.keys(COMMANDS).map((name) => `${mark}${name} `), ...toolNames];
  }
  const tool = tools.find(({ name }) => name === first);
  if (tool) return partial.startsWith("-") ? CALL_SWITCHES : argumentWords(tool.inputSchema, given, partial);
  const command = own(COMMANDS, first.replace(COMMAND_MARK, ""));
  if (partial.startsWith("-")) return command?.switches ?? [];
  return command?.operand?.includes("TOOL") && given.length === 0 ? toolNames : [];
}

function argumentWords(schema: JsonSchema, given: string[], partial: string): string[] {
  if (given.some((word) => /^[{@]/.test(word))) return [];
  if (!partial.includes("=")) {
    return Object.entries(propertiesOf(schema))
      .filter(([name, field]) => typesOf(field).has("array") || !given.some((word) => word.startsWith(`${name}=`)))
      .map(([name]) => `${name}=`);
  }
  const [name] = partial.split("=", 1);
  const field = propertyOf(schema, name);
  const booleans = typesOf(field).has("boolean") ? [true, false] : [];
  return [...listedValues(field), ...listedValues(itemsOf(field)), ...booleans]
    .filter((value) => typeof value !== "object")
    .map((value) => `${name}=${String(value).replace(/[ "'\\]/g, "\\$&")} `);
}
