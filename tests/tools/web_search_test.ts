import assert from "node:assert/strict";
import { mockServer, runtimeIn } from "../support/runtime.ts";
import { scratch } from "../support/scratch.ts";

const HIT = { title: "A & B", url: "https://a.example/?x=1&y=2", snippet: "The best one" };
const page = (body, status = 200) => new Response(body, { status, headers: { "content-type": "text/html" } });
const queryOf = (request) => new URL(request.url).searchParams.get("q");

/** Every policy here names the mock's address, so that no test can reach a real service. */
const policyFor = (mock, config = {}, more = {}) => ({
  version: 1,
  preset: "yolo",
  network: { allowPrivate: [mock.host] },
  config: { web_search: { url: mock.url, ...config } },
  ...more,
});

Deno.test("DuckDuckGo's page gives results without adverts, and a block is an error", async () => {
  const result = (kind, href) =>
    `<div class="result results_links ${kind}"><div class="links_main result__body"><h2 class="result__title">
    <a rel="nofollow" class="result__a" href="${href}">A &amp; B</a></h2>
    <a class="result__snippet" href="${href}">The <b>best</b> one</a></div></div>`;
  const wrapped = `//duckduckgo.com/l/?uddg=${encodeURIComponent(HIT.url)}&amp;rut=1`;
  const answers = {
    "a&b c": () => page(result("result--ad", "https://ad.example") + result("web-result", wrapped)),
    none: () => page('<div class="no-results">No results.</div>'),
    captcha: () => page('<form id="challenge-form"><div class="anomaly-modal__title">Bots</div></form>'),
    accepted: () => page("", 202),
    strange: () => page("<p>Sign in to this network</p>"),
    forbidden: () => page("", 403),
    often: () => page("", 429),
    "css '!important' a!b": () => page(result("web-result", HIT.url)),
  };
  await using mock = mockServer(async (request) => answers[(await request.formData()).get("q")]());
  await using s = scratch();
  await using crib = await runtimeIn(s, { policy: policyFor(mock) });
  assert.deepEqual(await crib.ok("web_search", { query: "a&b c" }), { provider: "duckduckgo", results: [HIT] });
  assert.deepEqual((await crib.ok("web_search", { query: "none" })).results, []);
  for (const query of ["captcha", "accepted", "strange", "forbidden"]) {
    assert.match(await crib.fails("FAILED", "web_search", { query }), /blocked/);
  }
  assert.match(await crib.fails("LIMIT", "web_search", { query: "often" }), /rate limited/);
  assert.deepEqual((await crib.ok("web_search", { query: "css !important a!b" })).results, [HIT]);
  assert.match(await crib.fails("INVALID_INPUT", "web_search", { query: "a".repeat(500) }), /499 characters/);
});

Deno.test("SearXNG gives results, and failed engines are an error", async () => {
  const answers = {
    a: () => Response.json({ results: [{ ...HIT, content: HIT.snippet }], unresponsive_engines: [] }),
    failed: () => Response.json({ results: [], unresponsive_engines: [["google", "CAPTCHA"]] }),
    closed: () => page("Forbidden", 403),
    often: () => page("Too Many Requests", 429),
  };
  const passesLimiter = ({ headers }) =>
    /text\/html/.test(headers.get("accept")) && /gzip/.test(headers.get("accept-encoding")) &&
    headers.get("accept-language");
  await using mock = mockServer((request) => answers[passesLimiter(request) ? queryOf(request) : "often"]());
  await using s = scratch();
  await using crib = await runtimeIn(s, { policy: policyFor(mock, { provider: "searxng" }) });
  assert.deepEqual((await crib.ok("web_search", { query: "a" })).results, [HIT]);
  assert.deepEqual(mock.requests, [`${mock.url}/search?q=a&format=json`]);
  assert.match(await crib.fails("FAILED", "web_search", { query: "failed" }), /google: CAPTCHA/);
  assert.match(await crib.fails("FAILED", "web_search", { query: "closed" }), /search\.formats/);
  assert.match(await crib.fails("LIMIT", "web_search", { query: "often" }), /rate limited.*pass_ip/);
});

Deno.test("Brave gets its key only through the policy's secrets", async () => {
  const results = [{ title: "A &amp; B", url: HIT.url, description: "The <strong>best</strong> one" }];
  await using mock = mockServer((request) =>
    request.headers.get("x-subscription-token") === "made-up-key"
      ? Response.json({ type: "search", web: { results } })
      : page("", 422)
  );
  await using s = scratch();
  const search = (more) => {
    const file = s.write("../policy.json", JSON.stringify(policyFor(mock, { provider: "brave" }, more)));
    return s.call("web_search", { query: "a" }, ["--policy", file], { env: { BRAVE_API_KEY: "made-up-key" } });
  };
  assert.match((await search()).error, /secrets/);
  assert.deepEqual((await search({ secrets: { web_search: ["BRAVE_API_KEY"] } })).data?.results, [HIT]);
});

Deno.test("Brave's limits: the count and the query's length, a second that is waited out, and a month that is not", async () => {
  const limited = (remaining, limit = "1, 2000") => () => {
    const headers = { "x-ratelimit-limit": limit, "x-ratelimit-remaining": remaining, "x-ratelimit-reset": "0, 86400" };
    return new Response("", { status: 429, headers });
  };
  const found = () => Response.json({ type: "search", web: { results: [{ ...HIT, description: HIT.snippet }] } });
  const answers = [limited("0, 7"), limited("0, 0", "50, 0"), found, limited("1, 0")];
  await using mock = mockServer(() => answers.shift()());
  await using s = scratch();
  const policy = policyFor(mock, { provider: "brave" }, { secrets: { web_search: ["BRAVE_API_KEY"] } });
  const flags = ["--policy", s.write("../policy.json", JSON.stringify(policy))];
  const search = (args) => s.call("web_search", args, flags, { env: { BRAVE_API_KEY: "made-up-key" } });
  assert.deepEqual((await search({ query: "a", limit: 3 })).data?.results, [HIT]);
  assert.deepEqual(mock.requests, Array(3).fill(`${mock.url}/?q=a&count=3`));
  const { code, error } = await search({ query: "a" });
  assert.deepEqual([code, error], ["LIMIT", "The search was rate limited by brave (HTTP 429). Try again in 24 h."]);
  assert.match((await search({ query: "a ".repeat(51) })).error, /400 characters and 50 words/);
  assert.equal(mock.requests.length, 4);
});
