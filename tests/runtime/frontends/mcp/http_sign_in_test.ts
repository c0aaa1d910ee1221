import assert from "node:assert/strict";
import { globSync } from "node:fs";
import { SignJWT } from "jose";
import { auditRecords } from "../../../../runtime/host/admin/audit.ts";
import { codeOf, GENERATIONS, httpMcp } from "../../../support/mcp_client.ts";
import { eventually, mockServer, toolSource } from "../../../support/runtime.ts";
import { scratch } from "../../../support/scratch.ts";
import { signingKey, signInMcp, teamProvider, unsigned } from "../../../support/sign_in.ts";
import { initialize, limitedServer, rawCaller } from "./raw_http.ts";

const FEATURES = { edit: { preset: "edit_mode" }, research: { preset: "read_only" } };
const PUBLIC_URL = "https://tools.example/mcp";
const STATIC = "s".repeat(32);
const WRITE = { arguments: { path: "a.md", content: "one" } };

const writePolicy = (s, policy) => s.write("../policy.json", JSON.stringify({ features: FEATURES, ...policy }));

Deno.test("people sign in through the provider", async (t) => {
  await using s = scratch({ "../outside/a.txt": "outside" });
  await using provider = await teamProvider();
  s.tool(
    "peek",
    toolSource({}, `() => ({ text: Deno.readTextFileSync(${JSON.stringify(s.at("../outside/a.txt"))}) })`),
  );
  const policyFor = (auth) => ({
    auth,
    features: { ...FEATURES, edit: { preset: "edit_mode", overrides: { peek: "APPROVE" } } },
    tools: { write_file: "APPROVE" },
    folders: { peek: { read: [s.at("../outside")] } },
    tokens: { ann: { env: "STATIC", feature: "edit" } },
  });
  const args = ["--policy", writePolicy(s, policyFor(provider.auth(PUBLIC_URL)))];
  await using server = await httpMcp(s, { args, env: { STATIC } });
  const { url } = server;
  writePolicy(s, policyFor(provider.auth(url)));
  const lastRecord = () => auditRecords({ home: s.home }).filter(({ tool }) => tool !== "(sign-in)").at(-1);
  const callerWith = async (account, claims, generation = "2026") =>
    await rawCaller(url, generation, { token: await provider.token(account, url, claims) });

  await t.step("a request with no token is told where to sign in", async () => {
    const { status, headers } = await initialize(url);
    const metadataUrl = url.replace("/mcp", "/.well-known/oauth-protected-resource/mcp");
    assert.equal(status, 401);
    assert.equal(
      headers["www-authenticate"],
      `Bearer realm="toolcrib", resource_metadata="${metadataUrl}", scope="tools"`,
    );
    for (const address of [metadataUrl, metadataUrl.slice(0, -"/mcp".length)]) {
      const { resource, authorization_servers } = await (await fetch(address)).json();
      assert.deepEqual([resource, authorization_servers], [url, [provider.issuer]]);
    }
    assert.equal(provider.requests, 0);
  });
  for (const generation of GENERATIONS) {
    await t.step(`the official ${generation} client signs in, and the log names the person`, async () => {
      await using ann = await signInMcp(s, url, "ann", { generation });
      assert.equal(codeOf(await ann.call("write_file", { path: `${generation}.md`, content: "hi" })), undefined);
      const { principal, person, feature } = lastRecord();
      assert.match(principal, /^user:\w{8}:ann$/);
      assert.deepEqual([person, feature], ["ann@example.com", "edit"]);
      const stored = globSync(`${s.home}/**/*.json*`).map((file) => Deno.readTextFileSync(file)).join("");
      assert.ok(stored.includes(person) && !stored.includes(ann.token.split(".")[2]));
    });
  }
  await t.step("the audit command finds a person by name", async () => {
    const { stdout } = await s.cli(["audit", "--principal", "ann@example.com"]);
    assert.equal(stdout.match(/mcp-http as ann@example.com/g).length, 2);
  });
  await t.step("expired, forged, unsigned and misdirected tokens get 401", async () => {
    const now = Math.floor(Date.now() / 1000);
    const good = await provider.token("ann", url);
    const [header, , signature] = good.split(".");
    const [, otherClaims] = (await provider.token("lea", url)).split(".");
    const publicKey = JSON.stringify((await (await fetch(`${provider.issuer}/jwks`)).json()).keys[0]);
    const symmetric = new SignJWT(JSON.parse(atob(good.split(".")[1].replaceAll("-", "+").replaceAll("_", "/"))))
      .setProtectedHeader({ alg: "HS256", kid: provider.key.kid }).sign(new TextEncoder().encode(publicKey));
    const cases = [
      [provider.token("ann", url, { exp: now - 60 }), /expired/],
      [provider.token("ann", url, { exp: undefined }), /exp claim/],
      [provider.token("ann", url, { nbf: now + 600 }), /not valid yet/],
      [provider.token("ann", PUBLIC_URL), /another audience/],
      [provider.token("ann", undefined), /another audience/],
      [provider.token("ann", url, { iss: "https://other.example" }), /another issuer/],
      [provider.token("ann", url, { sub: undefined }), /no usable sub/],
      [provider.token("ann", url, { cnf: { jkt: "a" } }), /bound to a key/],
      [provider.token("ann", url, {}, { ...signingKey(), kid: provider.key.kid }), /not signed/],
      [provider.token("ann", url, {}, signingKey()), /not signed/],
      [[header, otherClaims, signature].join("."), /not signed/],
      [unsigned(good), /not signed/],
      [symmetric, /not signed/],
      ["a.b.c", /not signed/],
      ["opaque", /not a JWT/],
    ];
    for (const [token, words] of cases) {
      const { status, headers, last } = await initialize(url, { token: await token });
      assert.equal(status, 401, String(words));
      assert.match(last.error.message, words);
      assert.match(headers["www-authenticate"], /error="invalid_token", resource_metadata=/);
    }
    assert.equal((await initialize(url, { token: good })).status, 200);
    assert.equal((await initialize(url, { token: await provider.token("ann", ["other", url]) })).status, 200);
    assert.ok(auditRecords({ home: s.home, tool: "(sign-in)" }).some(({ error }) => /expired/.test(error)));
  });
  await t.step("claims choose the feature, which is a ceiling, and no match is no entry", async () => {
    const [ann, rae] = [await callerWith("ann"), await callerWith("rae")];
    assert.equal(codeOf((await rae("write_file", WRITE)).last.result), "DENIED");
    assert.equal(codeOf((await rae("peek")).last.result), "NOT_PERMITTED");
    assert.equal((await ann("peek")).last.result.structuredContent.text, "outside");
    const demoted = await callerWith("ann", { groups: ["readers"] });
    assert.equal(codeOf((await demoted("peek")).last.result), "NOT_PERMITTED");
    const { status, last } = await initialize(url, { token: await provider.token("out", url) });
    assert.equal(status, 403);
    assert.match(last.error.message, /auth\.features.*groups/);
  });
  await t.step(
    "a person keeps their session and history under a new address, and shares them with nobody",
    async () => {
      const ann = await callerWith("ann", {}, "2025");
      const { changeId: id } = (await ann("write_file", WRITE)).last.result.structuredContent;
      const { principal } = lastRecord();
      const heir = await provider.token("bob", url, { email: "ann@example.com" });
      for (const token of [STATIC, heir]) {
        assert.equal((await ann("get_time", {}, { token })).status, 404);
        const other = await rawCaller(url, "2026", { token });
        assert.equal(codeOf((await other("undo_change", { arguments: { id } })).last.result), "NOT_FOUND");
      }
      const token = await provider.token("ann", url, { email: "ann.new@example.com" });
      assert.equal((await ann("get_time", {}, { token })).status, 200);
      assert.deepEqual([lastRecord().principal, lastRecord().person], [principal, "ann.new@example.com"]);
    },
  );
  await t.step("a new key works at once, and known keys outlast an outage", async () => {
    provider.rotate();
    const token = await provider.token("ann", url);
    assert.equal((await initialize(url, { token })).status, 200);
    provider.isDown = true;
    provider.rotate();
    const newer = await provider.token("ann", url);
    assert.equal((await initialize(url, { token: newer })).status, 503);
    await server.says(/provider .* cannot be used: .*503/);
    for (const good of [token, STATIC]) assert.equal((await initialize(url, { token: good })).status, 200);
    provider.isDown = false;
    assert.equal((await initialize(url, { token: newer })).status, 200);
  });
  await t.step("an edit of the policy applies at once, and without auth nobody gets in", async () => {
    const ann = await callerWith("ann");
    writePolicy(s, { auth: provider.auth(url, { features: { claim: "scope", value: "more", feature: "edit" } }) });
    const { status, headers } = await ann("get_time");
    assert.equal(status, 403);
    assert.match(headers["www-authenticate"], /error="insufficient_scope".*scope="tools more"/);
    assert.equal((await (await callerWith("ann", { scope: "tools more" }))("get_time")).status, 200);
    writePolicy(s, {});
    assert.equal((await ann("get_time")).status, 401);
    assert.equal((await initialize(url)).status, 401);
  });
});

Deno.test("a mounted server never gets a person's token, and their connection ends when they have left", async () => {
  await using s = scratch();
  await using provider = await teamProvider();
  const seen = [];
  await using mounted = mockServer(async (request) => {
    const text = await request.text();
    seen.push(JSON.stringify([...request.headers]) + text);
    if (request.method !== "POST") return new Response(null, { status: request.method === "GET" ? 405 : 200 });
    const { id, method } = JSON.parse(text);
    if (id === undefined) return new Response(null, { status: 202 });
    const result = {
      initialize: {
        protocolVersion: "2025-11-25",
        capabilities: { tools: {} },
        serverInfo: { name: "m", version: "0" },
      },
      "tools/list": { tools: [{ name: "who", inputSchema: { type: "object" } }] },
      "tools/call": { content: [{ type: "text", text: request.headers.get("mcp-session-id") }] },
    }[method];
    const headers = method === "initialize" ? { "mcp-session-id": crypto.randomUUID() } : {};
    const reply = result ? { result } : { error: { code: -32601, message: "No such method." } };
    return Response.json({ jsonrpc: "2.0", id, ...reply }, { headers });
  });
  const policy = writePolicy(s, {
    auth: provider.auth(PUBLIC_URL),
    tokens: { ci: { env: "STATIC", feature: "edit" } },
    servers: { m: { url: `${mounted.url}/mcp`, classification: "READ" } },
  });
  s.env.STATIC = STATIC;
  await using server = await limitedServer(s, { httpIdleMinutes: 0.005 }, { policy });
  const token = await provider.token("ann", PUBLIC_URL);
  const [ann, ci] = await Promise.all([token, STATIC].map((token) => rawCaller(server.url, "2026", { token })));
  const sessionOf = async (caller) => {
    const { result } = (await caller("m_who")).last;
    assert.equal(codeOf(result), undefined);
    return result.content[0].text;
  };
  const [ofToken, ofAnn] = [await sessionOf(ci), await sessionOf(ann)];
  assert.notEqual(ofAnn, ofToken);
  await eventually(async () => {
    await new Promise((resolve) => setTimeout(resolve, 1000));
    return await sessionOf(ann) !== ofAnn;
  }, "the person's connection has ended");
  assert.equal(await sessionOf(ci), ofToken);
  assert.ok(!seen.some((request) => request.includes(token.split(".")[2]) || request.includes(STATIC)));
  // The public name needs no --allow-host.
  assert.equal((await initialize(server.url, { token, headers: { host: "tools.example" } })).status, 200);
  assert.equal((await initialize(server.url, { token, headers: { host: "other.example" } })).status, 403);
});
