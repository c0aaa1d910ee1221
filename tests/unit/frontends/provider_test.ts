import assert from "node:assert/strict";
import { compareWithCaller } from "../../../runtime/approvals/approvers.ts";
import { LIMITS } from "../../../runtime/core/limits.ts";
import { Tenants } from "../../../runtime/frontends/mcp/http/tenants.ts";
import { beginSignIn, finishSignIn } from "../../../runtime/frontends/oidc/code_flow.ts";
import { personOf } from "../../../runtime/frontends/oidc/person.ts";
import { InvalidToken, Provider, ProviderDown } from "../../../runtime/frontends/oidc/provider.ts";
import { browse } from "../../support/oauth.ts";
import { eventually } from "../../support/runtime.ts";
import { CONSOLE_CLIENT, signingKey, teamProvider } from "../../support/sign_in.ts";

const FAR = { exp: 2 ** 32 };

Deno.test("a withdrawn key stops working, and an outage is borne only for so long", async () => {
  await using real = await teamProvider();
  let now = Date.now();
  const said = [];
  const provider = new Provider(real.issuer, (line) => said.push(line), () => now);
  const verify = async (token) => (await provider.verify(await token, "aud")).sub;
  const old = real.token("ann", "aud", FAR);
  assert.equal(await verify(old), "ann");

  real.rotate({ keepOld: false });
  now += LIMITS.providerKeysMs + 1;
  const before = real.requests;
  const stranger = real.token("ann", "aud", FAR, signingKey());
  await Promise.all([old, ...Array(20).fill(stranger)].map((token) => assert.rejects(verify(token), InvalidToken)));
  assert.ok(real.requests - before <= 4, "unknown keys share their requests");

  const current = real.token("ann", "aud", FAR);
  real.isDown = true;
  now += LIMITS.providerKeysMs + 1;
  assert.equal(await verify(current), "ann");
  now += LIMITS.providerOutageMs;
  await assert.rejects(verify(current), ProviderDown);
  real.isDown = false;
  now += 1000;
  assert.equal(await verify(current), "ann");
  assert.deepEqual(said.map((line) => /cannot be used|answers again/.exec(line)[0]), [
    "cannot be used",
    "answers again",
  ]);
});

Deno.test("an issuer that is spelled otherwise than the provider spells it is named in the log", async () => {
  await using real = await teamProvider();
  const said = [];
  await assert.rejects(new Provider(`${real.issuer}/`, (line) => said.push(line)).metadata(), ProviderDown);
  assert.match(said[0], /calls itself "http:\S+\d", and auth.issuer must be exactly that/);
});

Deno.test("the console signs in as a public client, or with a secret in the way that the provider takes", async () => {
  const secretVariable = `SECRET_${Date.now()}`;
  Deno.env.set(secretVariable, "a secret");
  for (const method of ["none", "client_secret_basic", "client_secret_post"]) {
    await using real = await teamProvider({ clientAuthMethods: [method], features: {} });
    const secret = method === "none" ? undefined : "a secret";
    real.addConsole("https://tools.example/mcp", { secret, token_endpoint_auth_method: method });
    const provider = new Provider(real.issuer, () => {});
    const signIn = async (secretVariable) => {
      const redirectUri = "https://tools.example/console/";
      const client = { clientId: CONSOLE_CLIENT, scopes: ["openid", "profile"], redirectUri, secretVariable };
      const { url, verifier } = await beginSignIn(provider, client);
      const code = (await browse(url, "lea")).searchParams.get("code");
      return await finishSignIn(provider, client, { code, verifier });
    };
    assert.deepEqual((await signIn(secret && secretVariable)).groups, ["staff", "leads"], method);
    if (secret) await assert.rejects(signIn(undefined), /refused the console with invalid_client/);
  }
  Deno.env.delete(secretVariable);
});

Deno.test("a principal follows the issuer and the subject alone", () => {
  const of = (claims, issuer = "a", subjectClaims = ["uid", "sub"]) => personOf(claims, { issuer, subjectClaims });
  const { principal, person } = of({ uid: "00u1", sub: "Ann@example.com" });
  assert.equal(of({ sub: "00u1", email: "new@example.com" }).principal, principal);
  assert.notEqual(of({ sub: "00u1" }, "b").principal, principal);
  assert.equal(
    compareWithCaller(of({ sub: "x", email: "ann@example.com" }), { principal, aliases: person.aliases }),
    "same",
  );
  assert.ok(!of({ sub: "x", name: "a\n\x1b[2J" }).person.name.match(/\p{Cc}/u));
  for (const sub of ["", {}, ["a"], true, "a".repeat(256)]) assert.throws(() => of({ sub }), InvalidToken);
});

Deno.test("an approver differs from a caller only by a claim that both have, and that names a person", () => {
  const auth = { issuer: "a", subjectClaims: ["sub"] };
  const lea = personOf({ sub: "lea", email: "lea@example.com" }, auth);
  const cases = [
    [{ sub: "ann" }, false, "different"],
    [{ sub: "ann" }, true, "unknown"],
    [{ sub: "lea" }, true, "same"],
    [{ sub: "x", email: "ann@example.com" }, true, "different"],
    [{ sub: "x", email: "LEA@example.com" }, true, "same"],
    [{ sub: "x", email: "typed@example.com", email_verified: false }, true, "unknown"],
    [{ sub: "x", oid: "the approver has none" }, true, "unknown"],
  ];
  for (const [claims, isPairwise, expected] of cases) {
    const { principal, person: { aliases } } = personOf(claims, auth, { isPairwise });
    assert.equal(compareWithCaller(lea, { principal, aliases }), expected, JSON.stringify(claims));
  }
  assert.equal(compareWithCaller(lea, { principal: "ci" }), "different");
});

Deno.test("a person's tenant ends once it is idle, unless a valid token holds a stream", async () => {
  const left = [];
  const open = { busy: "requests", listening: "streams", lapsed: "streams" };
  const tenants = new Tenants({
    limits: { httpIdleMinutes: 0.0005 },
    create: ({ principal }) => ({ has: (kind) => open[principal] === kind, expireSessions() {}, close() {} }),
    onLeft: (principal) => left.push(principal),
  });
  const expiries = { token: undefined, busy: 0, listening: Infinity, lapsed: 0, gone: Infinity };
  for (const [principal, expires] of Object.entries(expiries)) tenants.of({ identity: { principal }, expires });
  await eventually(() => left.includes("gone"));
  assert.deepEqual(left, ["lapsed", "gone"]);
  assert.equal(tenants.all.length, 3);
  await tenants.close();
});
