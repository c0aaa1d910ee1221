import assert from "node:assert/strict";
import { checkEndpoint } from "../../../runtime/catalog/mounted/login/endpoints.ts";
import { tokensOf } from "../../../runtime/catalog/mounted/login/tokens.ts";
import { canonicalJson } from "../../../runtime/core/json.ts";
import { seeded } from "../../support/random.ts";
import { load, refusal } from "../policy/policy_files.ts";

/** No name is really looked up here, and nothing is sent. */
const NAMES = {
  "mcp.example": ["203.0.113.1"],
  "login.example": ["203.0.113.2"],
  "mcp.corp.example": ["10.0.0.5"],
  "alias.corp.example": ["10.0.0.5"],
  "login.corp.example": ["10.0.0.9"],
  "mixed.example": ["203.0.113.2", "fd00::1"],
  "mapped.example": ["::ffff:10.0.0.9"],
};

function check(url, ...namedHosts) {
  return checkEndpoint(new URL(url), namedHosts, (name) => Promise.resolve(NAMES[name] ?? []));
}

Deno.test("a login goes over https or loopback, to public addresses and the server's own", async () => {
  await check("https://login.example", "mcp.example");
  await check("https://login.example", "127.0.0.1");
  await check("https://alias.corp.example", "mcp.corp.example");
  await check("https://login.corp.example", "mcp.corp.example", "login.corp.example");
  await check("http://localhost:1", "127.0.0.1");
  await check("http://[::1]:1", "localhost");
  for (const host of ["login.corp.example", "mixed.example", "mapped.example", "[fd00::1]", "a.localhost", "0x7f.1"]) {
    for (const server of ["mcp.example", "mcp.corp.example"]) {
      await assert.rejects(check(`https://${host}`, server), /private address/, host);
    }
  }
  await assert.rejects(check("http://localhost:1", "mcp.example"), /private address/);
  for (const url of ["http://mcp.example", "http://127.0.0.1.example"]) {
    await assert.rejects(check(url, "mcp.example"), /needs https/);
  }
  await assert.rejects(check("editor://mcp.example/open", "mcp.example"), /only web addresses/);
});

Deno.test("a private address is open to the server that has it and to no other, however it is written", async () => {
  const random = seeded();
  for (let round = 0; round < 200; round++) {
    const bytes = [
      ...random.pick([[10, random.int(0, 255)], [172, random.int(16, 31)], [192, 168]]),
      random.int(1, 255),
      7,
    ];
    const number = bytes.reduce((sum, byte) => sum * 256 + byte);
    const url = `https://${random.pick([bytes.join("."), number, `0x${number.toString(16)}`, `${bytes.join(".")}.`])}`;
    await check(url, bytes.join("."));
    await assert.rejects(check(url, "mcp.corp.example"), /private address/, `${url}, seed ${random.seed}`);
  }
});

Deno.test("a token is due shortly before it expires, and never if it has no lifetime", () => {
  const timesOf = (expires_in) => {
    const { refreshAt, expiresAt } = tokensOf({ access_token: "a", token_type: "bearer", expires_in }, 1_000, "read");
    return [refreshAt, expiresAt];
  };
  assert.deepEqual(timesOf(3_600), [3_541_000, 3_601_000]);
  assert.deepEqual(timesOf(20), [16_000, 21_000]);
  for (const none of [undefined, 0, -1, 1e308]) assert.deepEqual(timesOf(none), [undefined, undefined]);
  assert.throws(() => tokensOf({ access_token: "a\nb", token_type: "Bearer" }, 0, ""), /does not fit/);
});

const entry = (oauth) => `servers: { web: { url: "https://mcp.example", oauth: ${oauth} } }`;

Deno.test("an entry's oauth is read as other clients write it, and its mistakes are named", async () => {
  const { servers: [{ oauth }] } = await load(entry(`{ client_id: 007, scopes: "a  b:c", callbackPort: 8765 }`));
  assert.deepEqual(oauth, { clientId: "007", scopes: ["a", "b:c"], redirectUri: "http://localhost:8765/callback" });
  const typed = await refusal(entry("{ clientId: a, clientSecret: hunter2 }"));
  assert.match(typed, /must name a variable/);
  assert.doesNotMatch(typed, /hunter2/);
  assert.match(await refusal(entry('{ clientSecret: "${S}" }')), /needs a clientId/);
  assert.match(await refusal(entry('{ redirectUri: "http://mcp.example:8765/" }')), /a loopback URL/);
  assert.match(await refusal(entry('{ redirectUri: "http://localhost:1/", callbackPort: 2 }')), /has both/);
  assert.match(await refusal("servers: { s: { command: x, oauth: {} } }"), /only for a server with a url/);
});

Deno.test("an entry without oauth keeps the form that its approvals were hashed from", async () => {
  const { servers: [server] } = await load(`servers: { web: { url: "https://mcp.example" } }`);
  const released = '{"classification":"EXTERNAL","classified":[],"headers":{},"name":"web","transport":"http",' +
    '"url":"https://mcp.example"}';
  assert.equal(canonicalJson(server), released);
});
