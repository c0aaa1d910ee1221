import assert from "node:assert/strict";
import { consoleUrlOf, featureFor, isApprover } from "../../../runtime/policy/auth.ts";
import { load } from "./policy_files.ts";

const FEATURES = "features: { Edit: { preset: edit_mode }, research: { preset: read_only } }\n";
const BASE = {
  issuer: "https://login.example",
  audience: "https://tools.example/mcp",
  features: [{ claim: "groups", value: "staff", feature: "edit" }],
};
const authOf = async (more) => (await load(`${FEATURES}auth: ${JSON.stringify({ ...BASE, ...more })}`)).auth;

Deno.test("auth has defaults, and approvers bring a console", async () => {
  const plain = await authOf({});
  assert.deepEqual([plain.url, plain.subjectClaims, plain.console], [BASE.audience, ["sub"], undefined]);
  const auth = await authOf({ approvers: { claim: "groups", value: "leads" } });
  assert.deepEqual(auth.console.scopes, ["openid", "profile", "email"]);
  assert.deepEqual([["leads"], ["staff"]].map((groups) => isApprover(auth, { groups })), [true, false]);
  const console = { clientId: "ui", clientSecret: "${UI_SECRET}", scopes: "groups" };
  const entra = await authOf({ audience: "0a1b", url: "https://tools.example/team/mcp/", console });
  assert.deepEqual(entra.console, { clientId: "ui", secretVariable: "UI_SECRET", scopes: ["openid", "groups"] });
  assert.equal(consoleUrlOf(entra), "https://tools.example/team/console/");
});

Deno.test("the first entry whose claim has exactly its value gives the feature", async () => {
  const cases = [
    ["groups", "staff", { groups: ["a", "staff"] }, { groups: ["Staff", "staffers", ["staff"], "a staff"] }],
    ["groups", "staff", { groups: "staff" }, { groups: "not staff" }],
    ["realm_access.roles", "dev", { realm_access: { roles: ["dev"] } }, { realm_access: "dev" }],
    ["https://a.example/roles", "dev", { "https://a.example/roles": ["dev"] }, {}],
    ["scope", "write", { scope: "read write" }, { scope: "read overwrite" }],
    ["admin", true, { admin: true }, { admin: false }],
    ["level", "007", { level: "007" }, { level: 7 }],
    ["email", "a@b.example", { email: "a@b.example" }, { email: "a@b.example", email_verified: false }],
    ["constructor.name", "Object", { constructor: { name: "Object" } }, {}],
    ["missing", "undefined", { missing: "undefined" }, {}],
  ];
  for (const [claim, value, matching, other] of cases) {
    const everyone = { claim: "iss", value: "i", feature: "research" };
    const auth = await authOf({ features: [{ claim, value, feature: "edit" }, everyone] });
    const featureOf = (claims) => featureFor(auth, claims)?.featureName;
    const found = [{ ...matching, iss: "i" }, { ...other, iss: "i" }, other].map(featureOf);
    assert.deepEqual(found, ["Edit", "research", undefined], claim);
  }
});

Deno.test("a mistake in auth is named, with its line", async () => {
  const mistakes = [
    [{ issuer: undefined }, /auth needs issuer/],
    [{ issuer: "http://login.example" }, /https/],
    [{ issuer: "https://login.example/?a" }, /query/],
    [{ audience: "api://tools" }, /needs a url/],
    [{ features: [] }, /empty list/],
    [{ features: [{ claim: "groups", feature: "edit" }] }, /needs value/],
    [{ features: [{ claim: "groups", value: "a", feature: "edti" }] }, /no feature "edti".*Edit/],
    [{ approvers: null }, /needs claim and value/],
    [{ approvers: [] }, /empty list/],
    [{ console: { clientId: BASE.audience } }, /client for the console alone/],
    [{ console: { clientSecret: "hunter2" } }, /must name a variable(?!.*hunter2)/],
  ];
  for (const [more, words] of mistakes) {
    await assert.rejects(authOf(more), ({ message }) => words.test(message) && /:2\b/.test(message), String(words));
  }
  const auth = { ...BASE, console: { clientSecret: "${UI}" } };
  await assert.rejects(load(`${FEATURES}secrets: { a: [UI] }\nauth: ${JSON.stringify(auth)}`), /cannot have UI/);
});
