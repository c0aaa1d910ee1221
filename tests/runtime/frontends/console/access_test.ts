import assert from "node:assert/strict";
import { request } from "node:http";
import { findConsole } from "../../../../runtime/approvals/consoles.ts";
import { filesBeneath } from "../../../../runtime/core/files/disk.ts";
import { LIMITS } from "../../../../runtime/core/limits.ts";
import { openConsole } from "../../../../runtime/frontends/console/serve.ts";
import { SignIn } from "../../../../runtime/frontends/console/sign_in.ts";
import { storeIn } from "../../../support/approvals.ts";
import { consoleIn, openTab, send } from "../../../support/console_api.ts";
import { codeOf, connectMcp } from "../../../support/mcp_client.ts";
import { atTerminal, needsTerminal } from "../../../support/running.ts";
import { eventually, mockServer, toolSource } from "../../../support/runtime.ts";
import { scratch } from "../../../support/scratch.ts";

const codeIn = (link) => link.split("#code=")[1];

/** `fetch` does not let its caller choose the Host. */
function responseTo(url, headers) {
  return new Promise((resolve, reject) => {
    request(url, { headers, agent: false }, (response) => response.resume().on("end", () => resolve(response)))
      .on("error", reject).end();
  });
}

Deno.test("every route needs a token, which a link gives once", async () => {
  await using s = scratch();
  await using ui = await consoleIn(s);
  const contract = Deno.readTextFileSync(new URL("../../../../runtime/frontends/console/api.ts", import.meta.url));
  const routes = Array.from(contract.matchAll(/^ {2}"(\w+ \/api\/\S+)":/gm), ([, route]) => route);
  assert.ok(routes.length > 20);
  const [replaced, link] = [ui.newLink(), ui.newLink()];
  for (const route of routes.filter((one) => one !== "POST /api/session")) {
    for (const token of [undefined, codeIn(link)]) {
      assert.equal((await send(ui.url, route, {}, { token })).code, "UNAUTHORIZED", route);
    }
  }
  const signIn = async (code) => (await send(ui.url, "POST /api/session", { code })).code;
  assert.equal(await signIn(codeIn(replaced)), "UNAUTHORIZED");
  assert.equal(await signIn("x".repeat(20_000)), "TOO_LARGE");
  assert.equal(await signIn(7), "BAD_REQUEST");
  await using second = await openTab(link);
  assert.equal(await signIn(codeIn(link)), "UNAUTHORIZED");

  const stored = filesBeneath(`${s.home}/state`).map((file) => Deno.readTextFileSync(`${s.home}/state/${file}`)).join();
  assert.ok(stored.includes(ui.url) && ![ui.token, second.token, codeIn(link)].some((one) => stored.includes(one)));
  await second.ok("POST /api/session/end");
  await second.closed;
  assert.equal((await second.request("GET /api/session")).code, "UNAUTHORIZED");
  assert.equal((await ui.ok("GET /api/session")).workspace, s.workspace);
});

Deno.test("a link that is not used expires", () => {
  let now = 0;
  const signIn = new SignIn(() => now);
  for (const [age, works] of [[LIMITS.signInMs - 1, true], [LIMITS.signInMs, false]]) {
    const code = signIn.newCode();
    now += age;
    assert.equal(signIn.exchange(code) !== undefined, works);
  }
});

Deno.test("only its own Host and Origin are served, and no reply may be framed", async () => {
  await using s = scratch();
  await using ui = await consoleIn(s);
  const { port } = new URL(ui.url);
  const authorization = `Bearer ${ui.token}`;
  const cases = [
    [200, {}],
    [200, { origin: ui.url }],
    [200, { host: `localhost:${port}`, origin: `http://localhost:${port}` }],
    [403, { host: `example.test:${port}` }],
    [403, { host: "127.0.0.1" }],
    [403, { origin: "http://127.0.0.1:3000" }],
    [403, { origin: "null" }],
  ];
  for (const [status, more] of cases) {
    const { statusCode, headers } = await responseTo(`${ui.url}/api/session`, { authorization, ...more });
    assert.equal(statusCode, status, JSON.stringify(more));
    assert.match(headers["content-security-policy"], /^default-src 'none';.* frame-ancestors 'none'$/);
    assert.equal(headers["access-control-allow-origin"], undefined);
  }
  assert.equal((await responseTo(ui.url, { host: `example.test:${port}` })).statusCode, 403);
  const opens = (token, origin) =>
    new Promise((resolve) => {
      const address = `ws://127.0.0.1:${port}/api/events`;
      const socket = new WebSocket(address, { protocols: ["toolcrib", token], headers: { origin } });
      socket.onopen = () => socket.close();
      socket.onclose = ({ wasClean }) => resolve(wasClean);
    });
  assert.equal(await opens(ui.token, ui.url), true);
  assert.equal(await opens(ui.token, "http://example.test"), false);
  assert.equal(await opens("wrong", ui.url), false);
});

Deno.test("a tool of another process cannot reach the console, though loopback is open to it", async () => {
  await using s = scratch();
  await using mock = mockServer();
  const fields = { classification: "EXTERNAL", permissions: { net: ["*"] } };
  s.tool("get", toolSource(fields, "async ({ url }) => (await fetch(url)).status"));
  const policy = s.write("p.json", JSON.stringify({ preset: "yolo", network: { allowPrivate: ["127.0.0.1"] } }));
  await using mcp = await connectMcp(s, { args: ["--policy", policy] });
  const codesFor = (url) =>
    Promise.all(["get", "http_fetch"].map(async (tool) => codeOf(await mcp.call(tool, { url }))));
  // These calls leave processes that are older than the console.
  assert.deepEqual(await codesFor(mock.url), [undefined, undefined]);
  await using ui = await consoleIn(s);
  assert.deepEqual(await codesFor(`${ui.url}/api/session`), ["NOT_PERMITTED", "NOT_PERMITTED"]);
  assert.deepEqual(await codesFor(mock.url), [undefined, undefined]);
});

Deno.test("a console is open only once a page has signed in, and a second one takes another port", async () => {
  await using s = scratch();
  const options = { workspace: s.workspace, home: s.home };
  const found = () => findConsole(storeIn(s));
  await using first = await openConsole(options);
  await using second = await openConsole(options);
  assert.equal((await found()).isOpen, false);
  await using _tab = await openTab(second.newLink());
  assert.deepEqual([(await found()).url, (await found()).isOpen, first.url === second.url], [second.url, true, false]);
  await assert.rejects(openConsole(options, Number(new URL(first.url).port)), /Choose another --port/);
});

Deno.test("ui prints its link only to a terminal, and another for each Enter", needsTerminal(), async () => {
  await using s = scratch();
  const piped = await s.cli(["ui"]);
  assert.deepEqual([piped.code, piped.stdout], [2, ""]);
  assert.match((await s.cli(["ui", "--port", "65536"])).stderr, /--port takes a number/);

  await using terminal = atTerminal(s, "ui");
  const link = (n) => eventually(() => terminal.output().match(/http:\S+(?=\r)/g)?.[n]);
  await using first = await openTab(await link(0));
  await terminal.send("\n");
  await using second = await openTab(await link(1));
  for (const tab of [first, second]) await tab.ok("GET /api/session");
  await terminal.send("\x03");
  assert.equal(await terminal.finished, 0);
  assert.equal(await findConsole(storeIn(s)), undefined);
});
