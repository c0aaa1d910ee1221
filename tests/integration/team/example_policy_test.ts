import assert from "node:assert/strict";
import { send } from "../../support/console_api.ts";
import { accept, codeOf, httpMcp } from "../../support/mcp_client.ts";
import { collector } from "../../support/otlp.ts";
import { CHECKOUT, scratch } from "../../support/scratch.ts";
import { signInConsole, signInMcp, teamProvider } from "../../support/sign_in.ts";
import { NEEDS_VALKEY, valkey, VALKEY_PASSWORD } from "../../support/valkey.ts";

Deno.test("the example's policy serves a team once its addresses are set", NEEDS_VALKEY, async (t) => {
  await using s = scratch({ "old.md": "old\n" });
  await using store = await valkey();
  await using provider = await teamProvider();
  await using otlp = collector();
  provider.people.ann.groups = ["engineers"];
  provider.people.lea.groups = ["leads"];
  const example = Deno.readTextFileSync(`${CHECKOUT}/examples/deploy/policy.yaml`)
    .replace("https://login.example", provider.issuer);
  const args = ["--policy", s.write("../policy.yaml", example)];
  await using server = await httpMcp(s, { args, env: { ...otlp.env, VALKEY_URL: store.url } });
  const { url } = server;
  s.write("../policy.yaml", example.replace("https://tools.example/mcp", url));
  provider.addConsole(url);
  const onForm = () => accept({ decision: "yes" });
  await using ann = await signInMcp(s, url, "ann", { generation: "2026", onForm });
  const secrets = [ann.token.split(".")[2], VALKEY_PASSWORD, encodeURIComponent(VALKEY_PASSWORD)];

  await t.step("an engineer signs in, and their call runs only after a lead's yes", async () => {
    assert.equal(codeOf(await ann.call("delete_path", { path: "old.md" })), "APPROVAL_REQUIRED");
    await using lea = await signInConsole(url, "lea");
    secrets.push(lea.token);
    await lea.answer(await lea.waiting(({ tool }) => tool === "delete_path"), "yes");
    assert.equal(s.exists("old.md"), true);
    assert.equal(codeOf(await ann.call("delete_path", { path: "old.md" })), undefined);
    assert.equal(s.exists("old.md"), false);
  });
  await t.step("without the store nothing is approved, and a stranger is not told where it is", async () => {
    await store.stop();
    s.write("new.md", "new\n");
    assert.match((await ann.call("delete_path", { path: "new.md" })).content[0].text, /The store .* is not available/);
    assert.equal(s.exists("new.md"), true);
    const { code, error } = await send(url.replace("mcp", "console"), "GET /api/waiting", {}, { token: "any" });
    assert.deepEqual([code, error.includes(String(store.port))], ["UNAVAILABLE", false]);
  });
  await t.step("the collector learns who called and who approved, and gets no token or password", async () => {
    await server[Symbol.asyncDispose]();
    const { attributes } = otlp.spans().find(({ attributes }) => attributes["toolcrib.outcome"] === "success");
    assert.equal(attributes["user.name"], "ann@example.com");
    assert.equal(attributes["toolcrib.approved_by"], "lea@example.com (console)");
    assert.equal(otlp.total("toolcrib.calls"), 3);
    assert.ok(otlp.logs().some(({ body }) => body.stringValue.includes("is not available")));
    const sent = JSON.stringify(otlp.posts);
    for (const secret of secrets) assert.ok(!sent.includes(secret));
  });
});
