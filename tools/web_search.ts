import { defineTool, readBody, ToolError, z } from "toolcrib";
import { PROVIDERS } from "./_web/providers.ts";

const MOST_BYTES = 2 * 1024 * 1024;

const Config = z.strictObject({
  provider: z.enum(["duckduckgo", "searxng", "brave"]).default("duckduckgo"),
  url: z.url({ protocol: /^https?$/ }).optional(),
});

export default defineTool({
  description: "Search the web. It gives titles, URLs and snippets; read a result with http_fetch.",
  classification: "EXTERNAL",
  category: "web_operations",
  permissions: { net: ["*"], host: ["fetch"], env: ["BRAVE_API_KEY"] },
  inputSchema: z.strictObject({
    query: z.string().min(1).max(1000).describe("What to search for"),
    limit: z.int().min(1).max(20).default(10).describe("The most results to give"),
  }),
  outputSchema: z.object({
    provider: z.string(),
    results: z.array(z.object({ title: z.string(), url: z.string(), snippet: z.string() })),
  }),
  async execute({ query, limit }, ctx) {
    if (!query.trim()) throw new ToolError("The query is blank. Give some words to search for.", "INVALID_INPUT");
    const config = Config.safeParse(ctx.config);
    if (!config.success) throw new ToolError(`The policy's config.web_search: ${z.prettifyError(config.error)}`);
    const { provider } = config.data;
    const { url: usual, request, read, hints } = PROVIDERS[provider];
    const url = URL.parse(config.data.url ?? usual ?? "");
    if (!url) throw new ToolError(`${provider} needs its address in the policy, as config.web_search.url.`);

    const init = request(url, query);
    const response = await ctx.fetch(url, init);
    const { text = "" } = await readBody(response, MOST_BYTES);
    const { status, headers } = response;
    if (status === 429) {
      const wait = /^\d+$/.test(headers.get("retry-after") ?? "") ? `in ${headers.get("retry-after")} s` : "later";
      throw new ToolError(`${provider} is rate-limiting searches (HTTP 429). Try again ${wait}.`, "LIMIT");
    }
    if (status !== 200) {
      const hint = hints?.[status] ?? "Try later, or configure another provider.";
      throw new ToolError(`${provider} refused the search (HTTP ${status}). ${hint}`);
    }
    const hits = await read(text);
    if (!hits) throw new ToolError(`${url.host} did not answer with ${provider} results. It may block the search.`);
    const distinct = new Map(hits.filter(({ url }) => /^https?:\/\//.test(url)).map((hit) => [hit.url, hit]));
    return { provider, results: [...distinct.values()].slice(0, limit) };
  },
});
