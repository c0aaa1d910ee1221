import type { JsonObject } from "../../core/json.ts";
import type { ToolInfo } from "../../workspace/tool_list.ts";

const MATCHES_A_PAGE = 5;
const SUMMARIES_A_PAGE = 200;
const SUMMARY_CHARACTERS = 160;
const MOST_TERMS = 32;

/** One page of the tools that match `query`, best first and in full; of all tools in brief if it has no words. */
export function searchCatalog(tools: ToolInfo[], query: string, offset: number): JsonObject {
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
    const weights = entries.map(({ title, text }) => title.some(matches) ? 3 : text.some(matches) ? 1 : 0);
    // A word that most tools have, such as "the", says little.
    const rarity = Math.log(1 + entries.length / (weights.filter(Boolean).length || 1));
    entries.forEach((entry, i) => entry.score += weights[i] * rarity);
  }
  return entries.filter(({ score }) => score > 0).sort((a, b) => b.score - a.score).map(({ tool }) => tool);
}

/** Lower case, and without a plural's "s". */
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
