// Compact mode offers two fixed tools in place of the catalog, for clients that cap the tool list or never reread it.
import type { Tool } from "@modelcontextprotocol/server";
import { isObject, type JsonObject, jsonOrNothing } from "../../core/json.ts";
import type { CallResult, Failure } from "../../core/result.ts";
import type { ToolInfo } from "../../workspace/tool_list.ts";
import type { CallParams } from "./round_trips.ts";

export const COMPACT_TOOLS: Tool[] = [{
  name: "search_tools",
  description: "Find tools to run with call_tool. Gives the best matches with their input schemas. " +
    "Without a query, lists every tool by name with a one-line summary.",
  inputSchema: {
    type: "object",
    properties: {
      query: { type: "string", description: "A few keywords, or a tool's exact name" },
      offset: { type: "integer", minimum: 0, description: "The nextOffset of an earlier search, to get more" },
    },
    additionalProperties: false,
  },
  annotations: { readOnlyHint: true, destructiveHint: false, idempotentHint: true, openWorldHint: false },
}, {
  name: "call_tool",
  description: "Run a tool that search_tools found, with arguments that fit its input schema.",
  inputSchema: {
    type: "object",
    properties: {
      name: { type: "string", description: "The tool's name" },
      arguments: { type: "object", additionalProperties: true, description: "The tool's own arguments" },
    },
    required: ["name"],
    additionalProperties: false,
  },
  annotations: { readOnlyHint: false, destructiveHint: true, idempotentHint: false, openWorldHint: true },
}];

/**
 * Turns `call_tool` into the call that it wraps. A search or a malformed call gets its result here, without the gate.
 */
export async function resolveCompact(
  sent: CallParams,
  list: () => Promise<ToolInfo[]>,
): Promise<CallParams | CallResult> {
  const args = isObject(sent.arguments) ? sent.arguments : {};
  if (sent.name === "call_tool") return innerCall(args);
  if (sent.name !== "search_tools") {
    const name = JSON.stringify(sent.name);
    const error = `The only tools here are search_tools and call_tool. Give ${name} to call_tool as its name.`;
    return { success: false, code: "UNKNOWN_TOOL", error };
  }
  const query = args.query ?? "";
  const offset = Number(args.offset ?? 0);
  if (typeof query !== "string" || !Number.isInteger(offset) || offset < 0 || hasOthers(args, "query", "offset")) {
    return invalid('search_tools takes only "query", a string, and "offset", a whole number.');
  }
  return { success: true, data: searchCatalog(await list(), query, offset) };
}

function innerCall(args: JsonObject): CallParams | Failure {
  const given = args.arguments ?? {};
  // Models often send an object as a JSON string.
  const inner = typeof given === "string" ? jsonOrNothing(given) : given;
  if (typeof args.name === "string" && isObject(inner) && !hasOthers(args, "name", "arguments")) {
    return { name: args.name, arguments: inner };
  }
  return invalid(
    'call_tool takes { "name": "TOOL", "arguments": { ... } }, with all that is for the tool in "arguments".',
  );
}

function hasOthers(args: JsonObject, ...known: string[]): boolean {
  return Object.keys(args).some((key) => !known.includes(key));
}

function invalid(error: string): Failure {
  return { success: false, code: "INVALID_INPUT", error };
}

const MATCHES_A_PAGE = 5;
const SUMMARIES_A_PAGE = 200;
const SUMMARY_CHARACTERS = 160;
const MOST_TERMS = 32;

/** One page of the tools that match `query`, best first, with their schemas. An empty query lists summaries of all. */
function searchCatalog(tools: ToolInfo[], query: string, offset: number): JsonObject {
  const browsing = wordsOf(query).length === 0;
  const found = browsing ? tools : ranked(tools, query);
  const end = offset + (browsing ? SUMMARIES_A_PAGE : MATCHES_A_PAGE);
  return {
    tools: found.slice(offset, end).map(browsing ? inBrief : inFull),
    total: found.length,
    ...end < found.length && { nextOffset: end },
    ...found.length === 0 && !browsing && { hint: "Nothing matches. Search without a query to see every tool." },
  };
}

function ranked(tools: ToolInfo[], query: string): ToolInfo[] {
  const entries = tools.map((tool) => ({
    tool,
    title: wordsOf(`${tool.name} ${tool.displayName ?? ""}`),
    text: wordsOf(`${tool.description} ${tool.category ?? ""}`),
    score: tool.name === query.trim() ? Number.MAX_SAFE_INTEGER : 0,
  }));
  for (const term of [...new Set(wordsOf(query))].slice(0, MOST_TERMS)) {
    const matches = (word: string) => word === term || (term.length > 2 && word.startsWith(term));
    const weights = entries.map(({ title, text }): number => {
      if (title.some(matches)) return 3;
      return text.some(matches) ? 1 : 0;
    });
    // A word that most tools have, such as "the", counts for less.
    const rarity = Math.log(1 + entries.length / (weights.filter(Boolean).length || 1));
    entries.forEach((entry, i) => entry.score += weights[i] * rarity);
  }
  return entries.filter(({ score }) => score > 0).sort((a, b) => b.score - a.score).map(({ tool }) => tool);
}

/** The words of `text` in lower case, with camelCase split and a plural "s" removed. */
function wordsOf(text: string): string[] {
  const words = text.replace(/(\p{Ll})(\p{Lu})/gu, "$1 $2").toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
  return words.map((word) => word.length > 3 ? word.replace(/s$/, "") : word);
}

function inBrief({ name, description }: ToolInfo): JsonObject {
  return { name, summary: description.split(/(?<=\.)\s|\n/, 1)[0].slice(0, SUMMARY_CHARACTERS) };
}

function inFull({ name, description, classification, permission, inputSchema }: ToolInfo): JsonObject {
  return { name, description, classification, permission, inputSchema };
}
