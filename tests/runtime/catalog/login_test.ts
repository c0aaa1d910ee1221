import assert from "node:assert/strict";
import { globSync } from "node:fs";
import { join } from "node:path";
import { openHost } from "../../../runtime/host/host.ts";
import { codeOf, connectMcp, httpMcp } from "../../support/mcp_client.ts";
import { addressFrom, authorizationServer, browse, DAY, HOUR, logIn, protectedServer } from "../../support/oauth.ts";
import { atTerminal, needsTerminal, piped } from "../../support/running.ts";
import { eventually, mockServer, runtimeIn } from "../../support/runtime.ts";
import { run, scratch } from "../../support/scratch.ts";

const ADVICE = /Run "toolcrib login web"/;

/** The two servers, and a user whose own policy mounts one of them as `web`. */
async function setUp({ entry = {}, authorization = {} } = {}) {
  const stack = new AsyncDisposableStack();
  const s = stack.use(scratch());
  const auth = stack.use(await authorizationServer(authorization));
  const web = stack.use(protectedServer(auth));
  const mount = (entry, more = {}) => {
    const servers = { web: { url: web.url, classification: "READ", ...entry } };
    s.write(join(s.home, "toolcrib.yaml"), JSON.stringify({ servers, ...more }));
  };
  mount(entry);
  stack.adopt(Date.now, (real) => Date.now = real);
  return {
    s,
    auth,
    web,
    mount,
    /** Moves this process's clock, and so that of both servers and of a runtime. */
    skip(seconds) {
      const before = Date.now;
      Date.now = () => before() + seconds * 1000;
    },
    states: async () => JSON.parse((await s.cli(["login", "--json"])).stdout).map(({ state }) => state),
    /** What a login that must fail says. */
    async refusal() {
      const { code, stdout, stderr } = await s.cli(["login", "web"]);
      assert.deepEqual([code === 0, stdout], [false, ""], stderr);
      return stderr;
    },
    [Symbol.asyncDispose]: () => stack.disposeAsync(),
  };
}

function filesHolding(folder, text) {
  const files = globSync(["state/**", "cache/servers/*"], { cwd: folder });
  const holds = (path) => Deno.lstatSync(path).isFile && Deno.readTextFileSync(path).includes(text);
  return files.filter((file) => holds(join(folder, file)));
}

Deno.test("a running host takes up a login, and a logout revokes it", async () => {
  await using t = await setUp();
  const { s, auth, web } = t;
  await using crib = await runtimeIn(s);
  assert.match(await crib.fails("FAILED", "web_whoami"), /web needs a login\. Run "toolcrib login web"/);
  assert.match((await s.cli(["doctor"])).stdout, /Login to web: needs a login: run "toolcrib login web"/);
  // With the clock stopped, a backoff would never end.
  const now = Date.now();
  Date.now = () => now;
  t.skip(60);
  await crib.fails("FAILED", "web_whoami");

  const { address, page } = await logIn(s, ["web"]);
  const asked = ["code_challenge_method", "resource", "scope"].map((name) => address.searchParams.get(name));
  assert.deepEqual(asked, ["S256", web.url, "read offline_access"]);
  assert.match(page, /You are logged in/);
  assert.equal(await crib.ok("web_whoami"), "ann");
  assert.match((await s.cli(["login"])).stdout, /^web +http\S+ +logged in \(read\)$/m);

  await logIn(s, ["web"], "bob");
  assert.equal(await crib.ok("web_whoami"), "bob");
  const [, annsRefresh, access, refresh] = auth.tokens;
  const alive = async () =>
    [
      await auth.provider.RefreshToken.find(annsRefresh),
      await auth.provider.AccessToken.find(access),
      await auth.provider.RefreshToken.find(refresh),
    ].map(Boolean);
  assert.deepEqual(await alive(), [false, true, true]);
  assert.match((await s.cli(["logout", "web"])).stderr, /Its tokens are revoked/);
  assert.deepEqual(await alive(), [false, false, false]);
  assert.deepEqual(filesHolding(s.home, refresh), []);
  assert.match(await crib.fails("FAILED", "web_whoami"), ADVICE);
});

Deno.test("the first listing after a login waits for the server's tools", async () => {
  await using t = await setUp();
  assert.doesNotMatch((await t.s.cli(["list"])).stdout, /web_whoami/);
  await logIn(t.s, ["web"]);
  // This is longer than a command waits for a server whose tools it knows.
  t.web.onList = () => new Promise((resolve) => setTimeout(resolve, 1_500));
  assert.match((await t.s.cli(["list"])).stdout, /web_whoami/);
});

Deno.test("a token is renewed once before it expires, outlives an outage, and at last expires for good", async () => {
  await using t = await setUp();
  const { s, auth, web } = t;
  await logIn(s, ["web"]);
  await using crib = await runtimeIn(s);
  await crib.ok("web_whoami");
  assert.deepEqual(auth.grants, ["authorization_code"]);

  t.skip(HOUR - 59);
  web.bearers.length = 0;
  const names = await Promise.all(Array.from({ length: 8 }, () => crib.ok("web_whoami")));
  assert.deepEqual(new Set(names), new Set(["ann"]));
  assert.deepEqual(auth.grants, ["authorization_code", "refresh_token"]);
  assert.deepEqual(new Set(web.bearers), new Set([auth.tokens[2]]));

  auth.isDown = true;
  t.skip(HOUR - 59);
  assert.equal(await crib.ok("web_whoami"), "ann");
  t.skip(HOUR);
  assert.match(await crib.fails("FAILED", "web_whoami"), /could not be renewed for now.*503/);
  auth.isDown = false;
  assert.equal(await crib.ok("web_whoami"), "ann");

  t.skip(2 * DAY);
  assert.match(await crib.fails("FAILED", "web_whoami"), /has expired\. Run "toolcrib login web"/);
});

Deno.test("two processes whose token is refused at once share one refresh", async () => {
  await using t = await setUp();
  const { s, auth, web } = t;
  await logIn(s, ["web"]);
  const both = Promise.withResolvers();
  let waiting = 0;
  web.onCall = async (token) => {
    if (token !== auth.tokens[0]) return;
    if (++waiting === 2) both.resolve();
    await both.promise;
    return new Response(null, { status: 401 });
  };
  const results = await Promise.all([s.call("web_whoami"), s.call("web_whoami")]);
  assert.deepEqual(results.map(({ data }) => data), ["ann", "ann"]);
  assert.deepEqual(auth.grants, ["authorization_code", "refresh_token"]);
});

Deno.test("a host that closes during a refresh keeps the new tokens", async () => {
  await using t = await setUp();
  const { s, auth } = t;
  await logIn(s, ["web"]);
  await using crib = await runtimeIn(s);
  await crib.ok("web_whoami");
  const closed = Promise.withResolvers();
  auth.onRequest = () => {
    closed.resolve(crib[Symbol.asyncDispose]());
    // A host that did not wait would close within this pause. One that waits passes however long it is.
    return new Promise((resolve) => setTimeout(resolve, 300));
  };
  t.skip(2 * HOUR);
  const call = crib.call("web_whoami");
  await closed.promise;
  assert.deepEqual(auth.grants, ["authorization_code", "refresh_token"]);
  assert.equal(filesHolding(s.home, auth.tokens[3]).length, 1);
  await call;
});

Deno.test("a login that was revoked at the server is reported as expired, until the next one", async () => {
  await using t = await setUp();
  const { s, auth } = t;
  await logIn(s, ["web"]);
  await (await auth.provider.AccessToken.find(auth.tokens[0])).destroy();
  await (await auth.provider.RefreshToken.find(auth.tokens[1])).destroy();
  assert.match((await s.call("web_whoami")).error, /has expired\. Run "toolcrib login web"/);
  assert.match((await s.cli(["doctor"])).stdout, /Login to web: expired: run "toolcrib login web"/);
  await logIn(s, ["web"]);
  assert.equal((await s.call("web_whoami")).data, "ann");
});

Deno.test("a login with no refresh token outlives a stray refusal, and ends with its access token", async () => {
  await using t = await setUp({ authorization: { issueRefreshToken: () => false } });
  await logIn(t.s, ["web"]);
  await using crib = await runtimeIn(t.s);
  t.web.onCall = () => new Response(null, { status: 401 });
  assert.match(await crib.fails("FAILED", "web_whoami"), /refuses its login.*Run "toolcrib login web"/);
  t.web.onCall = () => {};
  assert.equal(await crib.ok("web_whoami"), "ann");
  t.skip(HOUR);
  assert.match(await crib.fails("FAILED", "web_whoami"), /has expired/);
});

Deno.test("the next login adds the scopes that a call lacked, unless the entry lists its own", async () => {
  await using t = await setUp({ entry: { oauth: { scopes: ["read"] } } });
  const { s } = t;
  await using crib = await runtimeIn(s);
  const scopeOfLogin = async () => (await logIn(s, ["web"])).address.searchParams.get("scope");
  await scopeOfLogin();
  assert.match(await crib.fails("FAILED", "web_save"), /more scopes: write\. Add them to the entry's oauth\.scopes/);
  assert.equal(await scopeOfLogin(), "read offline_access");

  t.mount({});
  assert.match((await s.call("web_save")).error, /more scopes: write\. Run "toolcrib login web"/);
  assert.deepEqual(await t.states(), ["needs scopes"]);
  assert.equal(await crib.ok("web_whoami"), "ann");
  assert.deepEqual((await scopeOfLogin()).split(" ").sort(), ["offline_access", "read", "write"]);
  assert.equal(await crib.ok("web_save"), "saved");
  assert.deepEqual(await t.states(), ["active"]);
});

Deno.test("a token is in one private file, and in no result, listing, error or log", async () => {
  await using t = await setUp();
  const { s, auth } = t;
  const { output } = await logIn(s, ["web"]);
  await using crib = await runtimeIn(s);
  assert.equal(await crib.ok("web_leak"), "[redacted] [redacted]");
  for (const as of ["error", "status"]) {
    assert.match(await crib.fails("FAILED", "web_leak", { as }), /Bad \[redacted\]/);
  }
  assert.match(JSON.stringify(crib.list()), /Listed for \[redacted\]/);
  const shown = output + (await s.cli(["login", "--json"])).stdout;
  for (const token of auth.tokens) {
    const [file, ...others] = filesHolding(s.home, token);
    assert.deepEqual([shown.includes(token), others], [false, []]);
    assert.equal(JSON.parse(s.read(join(s.home, file))).version, 1);
    if (Deno.build.os !== "windows") assert.equal(Deno.statSync(join(s.home, file)).mode & 0o777, 0o600);
  }
});

Deno.test("an entry that reuses the name with another URL gets nothing, and --all ends the login that is left", async () => {
  await using t = await setUp();
  const { s, auth } = t;
  await logIn(s, ["web"]);
  await using other = protectedServer(auth);
  t.mount({ url: other.url });
  assert.match((await s.call("web_whoami")).error, ADVICE);
  assert.deepEqual(other.bearers, []);
  assert.match((await s.cli(["logout", "web"])).stderr, /have 1 login\. Add --all/);
  t.mount({});
  assert.equal((await s.call("web_whoami")).data, "ann");
  t.mount({ url: other.url });
  auth.isDown = true;
  assert.match((await s.cli(["logout", "web", "--all"])).stderr, /deleted here, but could not be revoked/);
  assert.deepEqual(filesHolding(s.home, auth.tokens[1]), []);
});

Deno.test("a registered client's secret comes from a variable, is not stored, and goes to one issuer", async () => {
  const secret = "a-secret-of-the-client";
  const spare = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  const redirectUri = `http://127.0.0.1:${spare.addr.port}/back`;
  const grant_types = ["authorization_code", "refresh_token"];
  const clients = [{ client_id: "mine", client_secret: secret, redirect_uris: [redirectUri], grant_types }];
  await using t = await setUp({ authorization: { clients, features: { registration: { enabled: false } } } });
  const { s, auth, web } = t;
  assert.match(await t.refusal(), /lets no client register itself.*oauth\.clientId/);
  t.mount({ oauth: { clientId: "mine", clientSecret: "${TEST_CLIENT_SECRET}", redirectUri } });
  assert.match(await t.refusal(), /needs port \d+/);
  spare.close();
  s.env.TEST_CLIENT_SECRET = secret;
  await logIn(s, ["web"]);
  assert.deepEqual(filesHolding(s.home, secret), []);

  await (await auth.provider.AccessToken.find(auth.tokens[0])).destroy();
  const callWith = (value) => s.call("web_whoami", {}, [], { env: { TEST_CLIENT_SECRET: value } });
  assert.match((await callWith("")).error, /needs the variable TEST_CLIENT_SECRET/);
  assert.match((await callWith("mistyped")).error, /could not be renewed for now.*invalid_client/);
  assert.equal((await callWith(secret)).data, "ann");

  await using other = await authorizationServer();
  web.metadata.authorization_servers = [other.issuer];
  assert.match(await t.refusal(), /was used with .* but the server now names/);
  assert.match((await s.cli(["logout", "web"])).stderr, /Its tokens are revoked/);
});

Deno.test("a redirect can be pasted, and counts only with the login's state and issuer", async () => {
  await using t = await setUp();
  const { s, auth } = t;
  const changed = (url, name, value) => {
    const copy = new URL(url);
    if (value === undefined) copy.searchParams.delete(name);
    else copy.searchParams.set(name, value);
    return copy;
  };
  for (const iss of [undefined, `${auth.issuer}/other`]) {
    await using login = piped(s, "login", "web");
    const page = await fetch(changed(await browse(await addressFrom(login), "ann"), "iss", iss));
    assert.match(await page.text(), /has failed/);
    assert.deepEqual([await login.finished, auth.grants], [1, []]);
    assert.match(login.output(), /issuer/i);
  }

  await using declined = piped(s, "login", "web");
  await declined.send(`${changed(await browse(await addressFrom(declined)), "error_description", "No\x1b[2J")}\n`);
  await declined.sees("said access_denied: No\\u001b[2J");
  assert.equal(await declined.finished, 1);

  await using login = piped(s, "login", "web");
  const redirect = await browse(await addressFrom(login), "ann");
  const stray = await fetch(changed(redirect, "state", "other"));
  assert.match(await stray.text(), /not the answer/);
  await login.send(`${changed(redirect, "state")}\n`);
  await login.sees("not the answer");
  await login.send(`  "${redirect}"\r\n`);
  assert.equal(await login.finished, 0);
  assert.equal((await s.call("web_whoami")).data, "ann");
});

Deno.test("only a login at a terminal opens the browser", needsTerminal(), async () => {
  await using t = await setUp();
  const { s } = t;
  s.env.BROWSER = s.write("../browser", `#!/bin/sh\necho "$1" >> "${s.at("opened")}"\n`);
  Deno.chmodSync(s.env.BROWSER, 0o755);
  await using call = atTerminal(s, "call", "web_whoami");
  await call.sees("needs a login");
  await logIn(s, ["web"]);
  await using quiet = atTerminal(s, "login", "web", "--no-browser");
  await quiet.sees("Address: ");
  await quiet.send("\x04");
  await quiet.sees("cancelled");

  await using login = atTerminal(s, "login", "web");
  const address = await addressFrom(login);
  await eventually(() => s.exists("opened") && s.read("opened"));
  assert.equal(s.read("opened"), `${address}\n`);
  await login.sees("Address: ");
  await login.send(`${await browse(address, "bob")}\r`);
  await login.sees("Logged in to web.");
});

/** Only Linux has a second loopback address from the start. */
Deno.test("metadata leads to another private address only if the entry names it", {
  ignore: Deno.build.os !== "linux",
}, async () => {
  await using t = await setUp();
  let requests = 0;
  await using other = Deno.serve({ hostname: "127.0.0.2", port: 0, onListen() {} }, () => {
    requests++;
    return new Response(null, { status: 404 });
  });
  const issuer = `http://127.0.0.2:${other.addr.port}`;
  t.web.metadata.authorization_servers = [issuer];
  assert.match(await t.refusal(), /a private address that is not its own.*oauth\.issuer/);
  await using redirecting = mockServer(() => Response.redirect(issuer));
  t.web.metadata.authorization_servers = [redirecting.url];
  assert.match(await t.refusal(), /No authorization server describes itself/);
  assert.equal(requests, 0);

  t.mount({ oauth: { issuer } });
  assert.match(await t.refusal(), /oauth\.issuer is .* but the server names/);
  t.web.metadata.authorization_servers = [t.auth.issuer, issuer];
  assert.match(await t.refusal(), /No authorization server describes itself/);
  assert.ok(requests > 0);
});

Deno.test("metadata that is not sound ends a login before it shows an address", async () => {
  await using t = await setUp();
  const real = await (await fetch(`${t.auth.issuer}/.well-known/openid-configuration`)).json();
  let changes = {};
  await using copy = mockServer(() => Response.json({ ...real, issuer: copy.url, ...changes }));
  t.web.metadata.authorization_servers = [copy.url];
  for (
    const [change, expected] of [
      [{ authorization_endpoint: `file://${t.s.at("page.html")}` }, /only web addresses/],
      [{ code_challenge_methods_supported: undefined }, /does not offer PKCE/],
      [{ issuer: t.auth.issuer }, /issuer/i],
      [{ token_endpoint: 5 }, /lacks a field/],
      [{ padding: "x".repeat(2 ** 21) }, /reply is over/],
    ]
  ) {
    changes = change;
    assert.match(await t.refusal(), expected);
  }
  changes = {};
  await using sound = piped(t.s, "login", "web");
  await addressFrom(sound);
  t.web.metadata.resource = copy.url;
  assert.match(await t.refusal(), /which is not its own URL/);
});

Deno.test("a server of the older transport takes a login too", async () => {
  await using t = await setUp();
  t.mount({ type: "sse", url: `${t.web.url}/sse` });
  await using crib = await runtimeIn(t.s);
  assert.match(await crib.fails("FAILED", "web_whoami"), ADVICE);
  await logIn(t.s, ["web"]);
  await crib.ok("web_whoami");
  t.skip(2 * HOUR);
  assert.equal(await crib.ok("web_leak"), "[redacted] [redacted]");
});

Deno.test("login starts no server, contacts none of an untrusted policy, and names what it cannot log in to", async () => {
  await using t = await setUp();
  const { s, web } = t;
  const servers = {
    web: { url: web.url },
    local: { command: "touch", args: [s.at("started")] },
    keyed: { url: web.url, headers: { authorization: "Bearer key" } },
  };
  const policy = s.write("../download/policy.json", JSON.stringify({ servers }));
  const login = (...args) => s.cli(["login", ...args, "--policy", policy]);
  assert.match((await login("web")).stderr, /not trusted/);
  assert.match((await login()).stdout, /^web .* not logged in\nkeyed .* Authorization header\n$/);
  assert.deepEqual(web.requests, []);

  await s.cli(["trust", s.at("../download")]);
  for (const [name, expected] of [["local", /local program/], ["keyed", /Authorization/], ["wbe", /mean "web"/]]) {
    const { code, stderr } = await login(name);
    assert.equal(code, 2);
    assert.match(stderr, expected);
  }
  await logIn(s, ["web", "--policy", policy]);
  const words = ["__complete", "words", "logout", "--policy", policy, "--workspace", s.workspace, ""];
  const start = s.cliArgs().slice(0, s.cliArgs().indexOf("--tools"));
  assert.equal((await run(s.program, [...start, ...words], { env: s.env })).stdout, "words\nweb\n");
  assert.equal(s.exists("started"), false);
});

Deno.test("an HTTP token acts under the login only if the entry shares it", async () => {
  await using t = await setUp();
  const { s } = t;
  const value = "t".repeat(40);
  s.env.TEST_TOKEN = value;
  const more = {
    features: { remote: { preset: "read_only" } },
    tokens: { ci: { env: "TEST_TOKEN", feature: "remote" } },
  };
  t.mount({ shared: true }, more);
  await logIn(s, ["web"]);
  await using server = await httpMcp(s);
  await using remote = await connectMcp(s, { url: server.url, token: value });
  const refused = await remote.call("web_whoami");
  assert.equal(codeOf(refused), "NOT_PERMITTED");
  assert.match(refused.content[0].text, /servers\.web\.oauth\.shareWithTokens/);
  const resources = async () => (await remote.client.listResources()).resources.map(({ name }) => name).join();
  assert.doesNotMatch(await resources(), /Of ann/);
  t.mount({ shared: true, oauth: { shareWithTokens: true } }, more);
  await eventually(async () => (await remote.call("web_whoami")).content[0].text === "ann");
  await eventually(async () => (await resources()).includes("Of ann"));
});

Deno.test("a token hears no more of a resource once there is a login that it does not get", async () => {
  for (const shared of [false, true]) {
    await using t = await setUp({ entry: { shared } });
    t.web.isOpen = true;
    await using host = await openHost({ workspace: t.s.workspace, home: t.s.home, notify() {} });
    const heard = [];
    for (const principal of ["ci", undefined]) {
      const subscriber = { onUpdate: () => heard.push(principal), signal: new AbortController().signal };
      const caller = { frontend: "library", session: "test", principal, subscriber };
      assert.ok((await host.call("web-resources", { uri: "notes://mine", subscribe: true }, caller)).success);
    }
    t.web.isOpen = false;
    await logIn(t.s, ["web"]);
    // Each new session renews its subscriptions, and reports them as updated.
    await eventually(async () => {
      await host.call("web_whoami", {}, { frontend: "library", session: "test" });
      await host.settled();
      return heard.length > 0;
    });
    assert.deepEqual(heard, [undefined]);
  }
});
