import { defineTool, readBody, ToolError, z } from "toolcrib";
import { parseHtml, textOf } from "toolcrib/web";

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
    limit: z.int().min(1).max(20).default(10).describe("The most to give"),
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

interface Hit {
  title: string;
  url: string;
  snippet: string;
}

interface Provider {
  /** Where it is, unless the policy's `config` says otherwise. */
  url?: string;
  request(url: URL, query: string): RequestInit;
  /** Nothing if the body is not this service's answer to a search. */
  read(body: string): Promise<Hit[] | undefined> | Hit[] | undefined;
  /** What a refusal with this status is likely to mean. */
  hints?: Record<number, string>;
}

const text = z.string().nullish().transform((value) => value ?? "");

const duckduckgo: Provider = {
  url: "https://html.duckduckgo.com/html/",
  request(url, query) {
    url.searchParams.set("q", query);
    return { headers: { accept: "text/html" } };
  },
  hints: { 202: "It is limiting or blocking automated searches." },
  async read(body) {
    const page = await parseHtml(body);
    if (page.querySelector("#challenge-form, .anomaly-modal__modal, .anomaly-modal__title")) {
      throw new ToolError("duckduckgo blocked the search with a CAPTCHA. Try later, or configure another provider.");
    }
    const links = Array.from(page.querySelectorAll("a.result__a"));
    if (links.length === 0) return page.querySelector(".no-results, .result--no-result") ? [] : undefined;
    return links.filter((link) => !link.closest(".result--ad")).map((link) => {
      const href = URL.parse(link.getAttribute("href") ?? "", "https://duckduckgo.com");
      const wrapped = href?.hostname === "duckduckgo.com" ? href.searchParams.get("uddg") : href?.href;
      const snippet = textOf(link.closest(".result")?.querySelector(".result__snippet"));
      return { title: textOf(link), url: wrapped ?? "", snippet };
    });
  },
};

const SearxngAnswer = z.object({
  results: z.array(z.object({ title: text, url: text, content: text })),
  unresponsive_engines: z.array(z.array(z.unknown())).default([]),
});

const searxng: Provider = {
  request(url, query) {
    url.pathname = url.pathname.replace(/(\/search)?\/?$/, "/search");
    url.searchParams.set("q", query);
    url.searchParams.set("format", "json");
    return { headers: { accept: "application/json" } };
  },
  hints: { 403: "The instance must list json under search.formats in its settings.yml." },
  read(body) {
    const answer = parsed(SearxngAnswer, body);
    // With its engines blocked, SearXNG still answers 200.
    if (answer?.results.length === 0 && answer.unresponsive_engines.length > 0) {
      const failed = answer.unresponsive_engines.map((pair) => pair.join(": ")).join("; ").slice(0, 500);
      throw new ToolError(`searxng found nothing, but some of its engines failed (${failed}). Try later.`);
    }
    return answer?.results.map(({ title, url, content }) => ({ title, url, snippet: content }));
  },
};

const BraveAnswer = z.object({
  type: z.literal("search"),
  web: z.object({ results: z.array(z.object({ title: text, url: text, description: text })) }).nullish(),
});

const brave: Provider = {
  url: "https://api.search.brave.com/res/v1/web/search",
  request(url, query) {
    const key = grantedKey();
    if (!key) {
      throw new ToolError(
        "brave needs a key. Set BRAVE_API_KEY, and add secrets: { web_search: [BRAVE_API_KEY] } to the policy.",
      );
    }
    url.searchParams.set("q", query);
    return { headers: { accept: "application/json", "x-subscription-token": key } };
  },
  hints: { 401: "Check BRAVE_API_KEY.", 422: "Check BRAVE_API_KEY, and that the query is not too long." },
  async read(body) {
    const answer = parsed(BraveAnswer, body);
    const plain = async (html: string) => textOf(await parseHtml(html));
    return answer && await Promise.all((answer.web?.results ?? []).map(async ({ title, url, description }) => (
      { title: await plain(title), url, snippet: await plain(description) }
    )));
  },
};

const PROVIDERS = { duckduckgo, searxng, brave };

function grantedKey(): string | undefined {
  try {
    return Deno.env.get("BRAVE_API_KEY");
  } catch {
    return undefined;
  }
}

function parsed<Data>(schema: z.ZodType<Data>, json: string): Data | undefined {
  try {
    return schema.parse(JSON.parse(json));
  } catch {
    return undefined;
  }
}
