import { defineTool, readBody, ToolError, z } from "toolcrib";
import { parseHtml, textOf } from "toolcrib/web";

const MOST_BYTES = 2 * 1024 * 1024;
/** Some plans allow one search a second, and models make several at once. So a wait this short is waited out. */
const SHORT_WAIT_SECONDS = 2;
const RETRIES = 3;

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

    const init = request(url, query, limit);
    const response = await patiently(() => ctx.fetch(url, init));
    const { text = "" } = await readBody(response, MOST_BYTES);
    if (response.status !== 200) throw refusal(provider, response, hints?.[response.status]);
    const hits = await read(text);
    if (!hits) {
      throw new ToolError(`${url.host} did not answer with ${provider} results. It may have blocked the search.`);
    }
    const distinct = new Map(hits.filter(({ url }) => /^https?:\/\//.test(url)).map((hit) => [hit.url, hit]));
    return { provider, results: [...distinct.values()].slice(0, limit) };
  },
});

async function patiently(send: () => Promise<Response>): Promise<Response> {
  for (let retries = 0;; retries++) {
    const response = await send();
    const seconds = response.status === 429 ? secondsToWait(response.headers) : undefined;
    if (seconds === undefined || seconds > SHORT_WAIT_SECONDS || retries === RETRIES) return response;
    await response.body?.cancel();
    await new Promise((resolve) => setTimeout(resolve, seconds * 1000));
  }
}

function secondsToWait(headers: Headers): number | undefined {
  const numbers = (name: string) => headers.get(name)?.match(/\d+/g)?.map(Number) ?? [];
  if (/^\d+$/.test(headers.get("retry-after") ?? "")) return numbers("retry-after")[0];
  // Brave gives one number for each of its windows: the second and the month. A limit of 0 means that there is none.
  const [limits, remaining] = [numbers("x-ratelimit-limit"), numbers("x-ratelimit-remaining")];
  const resets = numbers("x-ratelimit-reset");
  return resets.findLast((_, at) => remaining[at] === 0 && limits[at] !== 0) ?? resets[0];
}

function refusal(provider: string, { status, headers }: Response, hint?: string): ToolError {
  if (status === 429 || status === 402) {
    const seconds = secondsToWait(headers);
    const wait = seconds === undefined
      ? "later"
      : seconds < 7200
      ? `in ${seconds} s`
      : `in ${Math.ceil(seconds / 3600)} h`;
    const message = `The search was rate limited by ${provider} (HTTP ${status}). Try again ${wait}. ${hint ?? ""}`;
    return new ToolError(message.trimEnd(), "LIMIT");
  }
  // DuckDuckGo answers 202 to a client that it takes for a robot, or that has searched too often.
  const what = status === 202 ? "blocked or rate limited" : [403, 418].includes(status) ? "blocked" : "refused";
  return new ToolError(
    `The search was ${what} by ${provider} (HTTP ${status}). ${hint ?? "Try later, or configure another provider."}`,
  );
}

function tooLong(provider: string, most: string): ToolError {
  return new ToolError(`${provider} takes a query of at most ${most}. Shorten it.`, "INVALID_INPUT");
}

interface Hit {
  title: string;
  url: string;
  snippet: string;
}

interface Provider {
  /** Where it is, unless the policy's `config` says otherwise. */
  url?: string;
  request(url: URL, query: string, limit: number): RequestInit;
  /** Nothing if the body is not this service's answer to a search. */
  read(body: string): Promise<Hit[] | undefined> | Hit[] | undefined;
  /** What a refusal with this status is likely to mean. */
  hints?: Record<number, string>;
}

const text = z.string().nullish().transform((value) => value ?? "");

/** SearXNG's limiter refuses a request that accepts no HTML or names no language, even one that asks for JSON. */
const PAGE_HEADERS = { accept: "text/html, application/json", "accept-language": "en, *;q=0.5" };

const duckduckgo: Provider = {
  url: "https://html.duckduckgo.com/html/",
  /** The page's own form is posted. A word such as `!w` is quoted, or it would send the search to another site. */
  request(_url, query) {
    const q = query.replace(/(?<=^|\s)!\S+/g, "'$&'");
    if (q.length > 499) throw tooLong("duckduckgo", "499 characters");
    return { method: "POST", headers: PAGE_HEADERS, body: new URLSearchParams({ q, b: "" }) };
  },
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
    return { headers: PAGE_HEADERS };
  },
  hints: {
    403: "The instance must list json under search.formats in its settings.yml.",
    429: "Its limiter allows four searches an hour, except from an address under pass_ip in its limiter.toml.",
  },
  read(body) {
    const answer = parsed(SearxngAnswer, body);
    // With its engines blocked, SearXNG still answers 200.
    if (answer?.results.length === 0 && answer.unresponsive_engines.length > 0) {
      const failed = answer.unresponsive_engines.map((pair) => pair.join(": ")).join("; ").slice(0, 500);
      throw new ToolError(
        `searxng found nothing, but some of its engines were blocked, rate limited or down (${failed}). Try later.`,
      );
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
  request(url, query, limit) {
    const key = grantedKey();
    if (!key) {
      throw new ToolError(
        "brave needs a key. Set BRAVE_API_KEY, and add secrets: { web_search: [BRAVE_API_KEY] } to the policy.",
      );
    }
    if (query.length > 400 || query.trim().split(/\s+/).length > 50) {
      throw tooLong("brave", "400 characters and 50 words");
    }
    url.searchParams.set("q", query);
    url.searchParams.set("count", String(limit));
    return { headers: { accept: "application/json", "x-subscription-token": key } };
  },
  hints: { 401: "Check BRAVE_API_KEY.", 402: "The plan's credit is used up.", 422: "Check BRAVE_API_KEY." },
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
