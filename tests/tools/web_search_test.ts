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
    often: () => page("", 429),
  };
  await using mock = mockServer((request) => answers[queryOf(request)]());
  await using s = scratch();
  await using crib = await runtimeIn(s, { policy: policyFor(mock) });
  assert.deepEqual(await crib.ok("web_search", { query: "a&b c" }), { provider: "duckduckgo", results: [HIT] });
  assert.deepEqual((await crib.ok("web_search", { query: "none" })).results, []);
  for (const query of ["captcha", "accepted", "strange"]) {
    assert.match(await crib.fails("FAILED", "web_search", { query }), /block/);
  }
  await crib.fails("LIMIT", "web_search", { query: "often" });
});

Deno.test("SearXNG gives results, and failed engines are an error", async () => {
  const answers = {
    a: () => Response.json({ results: [{ ...HIT, content: HIT.snippet }], unresponsive_engines: [] }),
    failed: () => Response.json({ results: [], unresponsive_engines: [["google", "CAPTCHA"]] }),
    closed: () => page("Forbidden", 403),
  };
  await using mock = mockServer((request) => answers[queryOf(request)]());
  await using s = scratch();
  await using crib = await runtimeIn(s, { policy: policyFor(mock, { provider: "searxng" }) });
  assert.deepEqual((await crib.ok("web_search", { query: "a" })).results, [HIT]);
  assert.deepEqual(mock.requests, [`${mock.url}/search?q=a&format=json`]);
  assert.match(await crib.fails("FAILED", "web_search", { query: "failed" }), /google: CAPTCHA/);
  assert.match(await crib.fails("FAILED", "web_search", { query: "closed" }), /search\.formats/);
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
