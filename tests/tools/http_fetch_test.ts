import assert from "node:assert/strict";
import { isClosedV6, networkGrant } from "../../runtime/sandbox/network_grant.ts";
import { readBody } from "../../runtime/sdk/read_body.ts";
import { mockServer, runtimeIn, toolSource } from "../support/runtime.ts";
import { scratch } from "../support/scratch.ts";

const typed = (body, type, status = 200) => new Response(body, { status, headers: { "content-type": type } });
const policyFor = (mocks, more = {}) => ({
  version: 1,
  preset: "yolo",
  network: { allowPrivate: mocks.map(({ host }) => host) },
  ...more,
});

/** Redirects to `?to=` with `?status=`, or else tells what it was sent. */
async function relay(request) {
  const { searchParams, pathname } = new URL(request.url);
  const [body, location] = [await request.text(), pathname === "/loop" ? "/loop" : searchParams.get("to")];
  if (location) return new Response(null, { status: Number(searchParams.get("status") ?? 302), headers: { location } });
  return Response.json({ method: request.method, headers: Object.fromEntries(request.headers), body });
}

Deno.test("http_fetch gives pages as Markdown, pages long text, and keeps to its caps", async () => {
  const html = `<!doctype html><html><head><title>A &amp; B</title><base href="/docs/"><style>p{}</style></head><body>
    <nav>Menu</nav><h1>Head</h1><script>hidden()</script><p>See <a href="x(1)">this</a> <img alt="pic" src="/p.png"></p>
    <table><thead><tr><th>a</th><th></th><th>c</th></tr></thead><tr><td>1|2</td><td>3</td><td></td></tr></table>
    <pre>a\n  *b*</pre></body></html>`;
  const routes = {
    "/page": () => typed(html, "text/html"),
    "/long": () => typed("ab😀cd", "text/plain", 404),
    "/gbk": () => typed(Uint8Array.fromHex("ccecc6f8"), "text/html"),
    "/pdf": () => typed("%PDF-1.7 raw", "application/pdf"),
    "/endless": () =>
      typed(new ReadableStream({ pull: (c) => c.enqueue(new Uint8Array(65536).fill(97)) }), "text/plain"),
  };
  await using mock = mockServer((request) => routes[new URL(request.url).pathname]());
  await using s = scratch();
  await using crib = await runtimeIn(s, { policy: policyFor([mock]) });
  const get = (path, more) => crib.ok("http_fetch", { url: mock.url + path, ...more });

  const page = await get("/page");
  assert.equal(page.title, "A & B");
  assert.deepEqual(page.content.split("\n\n"), [
    "# Head",
    `See [this](${mock.url}/docs/x%281%29) ![pic](${mock.url}/p.png)`,
    "| a |  | c |\n| --- | --- | --- |\n| 1\\|2 | 3 |  |",
    "```\na\n  *b*\n```",
  ]);
  assert.equal((await get("/page", { raw: true })).content, html);
  const first = await get("/long", { limit: 3 });
  assert.deepEqual([first.status, first.content, (await get("/long", first.next)).content], [404, "ab😀", "cd"]);
  assert.deepEqual([(await get("/gbk")).content, (await get("/gbk", { encoding: "gbk" })).content], ["ÌìÆø", "天气"]);
  await crib.fails("INVALID_INPUT", "http_fetch", { url: `${mock.url}/gbk`, encoding: "zh" });
  const pdf = await get("/pdf");
  assert.deepEqual([pdf.contentType, pdf.bytes, pdf.content], ["application/pdf", 12, undefined]);
  const endless = await get("/endless");
  assert.deepEqual([endless.truncated, endless.bytes], [true, 4 * 1024 * 1024]);
  for (const bad of [{ url: "no url" }, { url: "file:///a" }, { body: "x" }, { method: "POST", offset: 1 }]) {
    await crib.fails("INVALID_INPUT", "http_fetch", { url: mock.url, ...bad });
  }
});

Deno.test("a redirect to a mock that the policy does not allow sends it nothing", async () => {
  await using first = mockServer(relay);
  await using second = mockServer(relay);
  await using s = scratch();
  const approve = { tool: "http_fetch", when: { url: first.url, method: "GET" }, permission: "APPROVE" };
  const deny = (url) => ({ tool: "http_fetch", when: { url }, permission: "DENY" });
  const both = (...rules) => policyFor([first, second], { preset: "cautious", rules: [approve, ...rules] });
  for (
    const [code, policy, answer, to = second.url] of [
      ["APPROVAL_REQUIRED", both()],
      ["DECLINED", both(), "no"],
      ["DENIED", both(deny(second.url)), "yes"],
      ["DENIED", both(deny(`${first.url}/admin`)), "yes", "/admin"],
      ["NOT_PERMITTED", policyFor([first])],
      ["NOT_PERMITTED", policyFor([first]), undefined, `http://[::ffff:127.0.0.1]:${second.port}`],
    ]
  ) {
    await using crib = await runtimeIn(s, { policy, answer });
    await crib.fails(code, "http_fetch", { url: `${first.url}/?to=${to}` });
  }
  assert.deepEqual([first.requests.length, second.requests], [6, []]);
});

Deno.test("an approved redirect carries no credentials, is logged, and can be remembered", async () => {
  await using first = mockServer(relay);
  await using second = mockServer(relay);
  await using s = scratch();
  await using crib = await runtimeIn(s, { policy: policyFor([first, second], { preset: "cautious" }), answer: "host" });
  const headers = { authorization: "Bearer hush-one", cookie: "c=hush-two", "x-key": "hush-three" };
  const seen = async (query, more) =>
    JSON.parse((await crib.ok("http_fetch", { url: `${first.url}/?${query}`, headers, ...more })).content);

  assert.equal((await seen("to=/same")).headers["x-key"], "hush-three");
  assert.equal(crib.asked.length, 1);
  const other = await seen(`to=http://me:pw@${second.host}/far`, { method: "POST", body: "b" });
  assert.deepEqual([other.method, other.body, other.headers.authorization], ["GET", "", undefined]);
  assert.doesNotMatch(JSON.stringify(other), /hush/);
  assert.deepEqual([crib.asked[1].args.url, crib.asked[1].args.method], [`${second.url}/far`, "GET"]);
  assert.match(crib.asked[1].text, /redirects here/);
  const kept = await seen(`status=307&to=${second.url}`, { method: "put", body: "b" });
  assert.deepEqual([kept.method, kept.body, crib.asked.length], ["PUT", "b", 2]);
  await crib.fails("LIMIT", "http_fetch", { url: `${first.url}/loop` });
  await crib.fails("FAILED", "http_fetch", { url: `${first.url}/?to=file:///a` });

  const { stdout } = await s.cli(["audit", "--json"]);
  assert.ok(stdout.includes(`"${second.url}/far"`), stdout);
  assert.doesNotMatch(stdout, /hush/);
});

Deno.test("ctx.fetch needs its capability", async () => {
  await using mock = mockServer();
  await using s = scratch();
  const fields = { classification: "EXTERNAL", permissions: { net: [mock.host] } };
  s.tool("plain", toolSource(fields, `(_, ctx) => ctx.fetch("${mock.url}")`));
  await using crib = await runtimeIn(s, { policy: "yolo" });
  assert.match(await crib.fails("NOT_PERMITTED", "plain", {}), /permissions\.host/);
});

Deno.test("private and IPv4-mapped IPv6 literals are closed unless the policy opens them", () => {
  const closed = (host, ...allowPrivate) =>
    isClosedV6(new URL(`http://${host}`), networkGrant(["*"], { allowPrivate }));
  for (const host of ["[::1]", "[fd00::1]", "[FE80::1]", "[::ffff:10.0.0.1]", "[64:ff9b::a00:1]", "[2002:a00:1::]"]) {
    assert.ok(closed(host), host);
  }
  assert.ok(closed("[fd00::1]:81", "[fd00::1]:80"));
  assert.ok(!closed("[fd00::1]", "[fd00:0::1]:80") && !closed("[::1]:9", "localhost"));
  assert.ok(!closed("[2001:db8::1]") && !closed("example.com"));
});

Deno.test("readBody honours marks, headers and meta tags, in that order", async () => {
  const text = async (bytes, type, cap = 99) =>
    (await readBody(typed(Uint8Array.from(bytes, (one) => one.charCodeAt(0)), type), cap)).text;
  assert.equal(await text("\xff\xfea\0", "text/plain; charset=koi8-r"), "a");
  assert.equal(await text("<meta charset=koi8-r>\xff", 'text/html; charset="windows-1251"'), "<meta charset=koi8-r>я");
  assert.equal(await text("<meta charset=koi8-r>\xd1", "text/html"), "<meta charset=koi8-r>я");
  assert.equal(await text("caf\xe9", "text/plain; charset=nonsense"), "café");
  assert.equal(await text("a\xc3\xa9", "application/ld+json", 2), "a");
  assert.equal(await text("%PDF-1.4", "text/plain"), undefined);
});
