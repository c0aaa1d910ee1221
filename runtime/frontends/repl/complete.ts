import { readdirSync } from "node:fs";
import { join, resolve } from "node:path";
import { leadsToFolder } from "../../core/files/disk.ts";
import { relativeTo } from "../../core/files/relative_path.ts";
import { own } from "../../core/json.ts";
import { printableLine } from "../../core/printable.ts";
import type { ToolInfo } from "../../workspace/tool_list.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { itemsOf, listedValues, propertiesOf, propertyOf, typesOf } from "../terminal/schema_shape.ts";
import { userPath } from "../terminal/user_path.ts";
import { CALL_SWITCHES, COMMAND_MARK, COMMANDS } from "./commands.ts";
import { positionalKey, readWords, type Word } from "./split_words.ts";

type Tool = Pick<ToolInfo, "name" | "inputSchema"> & { pathArguments?: string[] };
type Place = Pick<Workspace, "name" | "path">;

/** The word at the cursor. `quote` is the one that is still open there, or empty. */
interface OpenWord extends Word {
  quote: string;
}

/** Returns the completions of the last word of `line`, and that word. */
export function complete(line: string, tools: readonly Tool[], workspaces: readonly Place[]): [string[], string] {
  const read = readUnfinished(line);
  if (!read) return [[], ""];
  const { before, last } = read;
  // Candidates come from files and the line editor prints them unescaped, so unprintable ones are dropped.
  const fits = (word: string) => word.startsWith(last.typed) && printableLine(word) === word;
  return [[...new Set(candidates(before, last, tools, workspaces))].filter(fits).sort(), last.typed];
}

function readUnfinished(line: string): { before: Word[]; last: OpenWord } | undefined {
  for (const quote of ["", '"', "'"]) {
    // The added letter makes a word even after a space.
    const ending = `x${quote}`;
    try {
      const before = readWords(line + ending);
      const { text, typed } = before.pop()!;
      return { before, last: { text: text.slice(0, -1), typed: typed.slice(0, -ending.length), quote } };
    } catch {
      // Another quote is open.
    }
  }
}

function candidates(before: Word[], last: OpenWord, tools: readonly Tool[], workspaces: readonly Place[]): string[] {
  const [first, ...given] = before;
  const toolNames = tools.map(({ name }) => `${name} `);
  if (first === undefined) {
    const mark = COMMAND_MARK.exec(last.typed)?.[0] ?? "";
    return [...Object.keys(COMMANDS).map((name) => `${mark}${name} `), ...toolNames];
  }
  const tool = tools.find(({ name }) => name === first.text);
  const command = own(COMMANDS, first.text.replace(COMMAND_MARK, ""));
  if (last.typed.startsWith("-")) return tool ? CALL_SWITCHES : command?.switches ?? [];
  const values = given.filter(({ text }) => !text.startsWith("--"));
  if (tool) return argumentWords(tool, values, last, rootOf(values, workspaces));
  if (values.length > 0) return [];
  if (command?.operand === "[DIR]") return pathWords("", last, userPath).filter((word) => word.endsWith("/"));
  return command?.operand?.includes("TOOL") ? toolNames : [];
}

/** The workspace that a call's paths start from, if that is known yet. */
function rootOf(given: Word[], workspaces: readonly Place[]): string | undefined {
  if (workspaces.length === 1) return workspaces[0].path;
  return workspaces.find(({ name }) => given.some(({ text }) => text === `workspace=${name}`))?.path;
}

function argumentWords(tool: Tool, given: Word[], last: OpenWord, root: string | undefined): string[] {
  const schema = tool.inputSchema;
  if (given.some(({ text }) => /^[{@]/.test(text))) return [];
  if (given.length === 0 && last.typed.startsWith("@")) return pathWords("@", last, userPath);
  const [head, name] = /^([\w.-]+)=/.exec(last.typed) ?? [];
  if (head) return valueWords(head, tool, name, last, root);

  const positional = positionalKey([...given, last], schema);
  const isGiven = (name: string) =>
    given.some(({ text }, at) => text.startsWith(`${name}=`) || (at === 0 && name === positional));
  const keys = Object.entries(propertiesOf(schema))
    .filter(([name, field]) => typesOf(field).has("array") || !isGiven(name))
    .map(([name]) => `${name}=`);
  if (given.length > 0 || last.typed === "" || positional === undefined) return keys;
  return [...keys, ...valueWords("", tool, positional, last, root)];
}

/** `head` is what stands before the value in its word. */
function valueWords(head: string, tool: Tool, name: string, last: OpenWord, root: string | undefined): string[] {
  if (root !== undefined && tool.pathArguments?.includes(name)) {
    return pathWords(head, last, (folder) => {
      const path = resolve(root, folder);
      return relativeTo(root, path) === undefined ? undefined : path;
    });
  }
  const field = propertyOf(tool.inputSchema, name);
  const booleans = typesOf(field).has("boolean") ? [true, false] : [];
  return [...listedValues(field), ...listedValues(itemsOf(field)), ...booleans]
    .filter((value) => typeof value !== "object")
    .map((value) => `${head}${escaped(String(value), "")} `);
}

/** The entries of the folder that the word has reached. `locate` gives that folder's absolute path, if it has one. */
function pathWords(head: string, last: OpenWord, locate: (folder: string) => string | undefined): string[] {
  const { quote } = last;
  const value = last.text.slice(head.length);
  const nameStart = value.lastIndexOf("/") + 1;
  const folder = locate(value.slice(0, nameStart) || ".");
  if (folder === undefined) return [];
  const slashEnd = Math.max(last.typed.lastIndexOf("/") + 1, head.length);
  const kept = last.typed.slice(0, last.typed[slashEnd] === quote ? slashEnd + 1 : slashEnd);
  const begun = value.slice(nameStart).replace(/\\$/, "");
  return namesIn(folder)
    .filter((name) => name.startsWith(begun) && (begun !== "" || !name.startsWith(".")))
    .map((name) => kept + escaped(name, quote) + (leadsToFolder(join(folder, name)) ? "/" : `${quote} `));
}

function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch {
    return [];
  }
}

/** `text` as it is typed within `quote`, or with none. */
function escaped(text: string, quote: string): string {
  if (quote === "'") return text.replaceAll("'", "'\\''");
  return text.replace(quote ? /["\\]/g : /[ "'\\]/g, "\\$&");
}
