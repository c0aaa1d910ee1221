import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { secretNamesOf, withVariables } from "../../../runtime/catalog/mounted/variables.ts";
import { grantsInWords, grantsOf } from "../../../runtime/sandbox/grants.ts";
import { echoesOf, Replacer, withValues } from "../../../runtime/sandbox/network/placeholders.ts";
import { placeholderOf } from "../../../runtime/sandbox/secret_values.ts";
import { seeded } from "../../support/random.ts";
import { load } from "../policy/policy_files.ts";

const TOKEN = { env: "TOKEN", hosts: ["a.example"], header: "authorization", value: "s3cr$&t/+välue" };
const KEY = { env: "TOKEN_2", hosts: ["a.example"], header: "x-key", value: "other-value" };
const bytes = (text) => Buffer.from(text).toString("latin1");

async function grantsUnder(secrets, permissions) {
  const manifest = { name: "t", classification: "EXTERNAL", permissions };
  return grantsOf(manifest, await load(`secrets: { t: ${secrets} }`));
}

Deno.test("a tool gets the secrets that it declares, and a shell also those that are not bare names", async () => {
  const secrets = "[OLD, { env: RAW, plain: true }, { env: BOUND, hosts: [API.Example], header: X-Key }]";
  const bound = [{ env: "BOUND", hosts: ["api.example"], header: "x-key" }];
  const given = async (permissions) => {
    const { env, boundSecrets } = await grantsUnder(secrets, permissions);
    return [env, boundSecrets];
  };
  assert.deepEqual(await given({ env: ["BOUND", "RAW", "OLD", "OTHER"] }), [["RAW", "OLD"], bound]);
  assert.deepEqual(await given({ run: ["sh"] }), [["RAW"], bound]);
  assert.deepEqual(await given({ run: ["git"], net: ["*"] }), [[], undefined]);
  const words = grantsInWords(await grantsUnder(secrets, { env: ["BOUND"] }), "/w");
  assert.deepEqual(words, ["have BOUND sent to api.example, without seeing it"]);
});

Deno.test("a confined server's entry gets the placeholder of a secret with hosts, whose value is redacted", async () => {
  const { servers: [server] } = await load(`
servers: { s: { command: x, args: ["--key=\${BOUND}"], env: { OWN: "\${env:BOUND:-none}" }, sandbox: {} } }
secrets: { S: [{ env: BOUND, hosts: [a.example] }, { env: UNUSED, hosts: [a.example] }] }`);
  const { args, env } = withVariables(server);
  assert.deepEqual([args, env], [[`--key=${placeholderOf("BOUND")}`], { OWN: placeholderOf("BOUND") }]);
  assert.deepEqual(new Set(secretNamesOf(server)), new Set(["BOUND", "UNUSED"]));
});

Deno.test("bare names give the grants that stored approvals hold a hash of", async () => {
  assert.equal(
    JSON.stringify(await grantsUnder("[A, B, A]", { env: ["B", "C", "A"] })),
    '{"access":"none","rawWrite":false,"run":[],"env":["B","A"],"call":[],"host":[]}',
  );
});

Deno.test("a value goes only into its own header, also within a Basic login", () => {
  const [token, key] = [TOKEN, KEY].map(({ env }) => placeholderOf(env));
  const fill = (name, text) => withValues([[name, text]], [TOKEN, KEY]).headers[0][1];
  assert.equal(fill("AUTHORIZATION", `Bearer ${token} ${key}`), `Bearer ${bytes(TOKEN.value)} ${key}`);
  assert.equal(fill("X-Key", `${token} ${key}`), `${token} ${KEY.value}`);
  assert.equal(fill("Cookie", token), token);
  assert.equal(fill("Authorization", `basic ${btoa(`me:${token}`)}`), `basic ${btoa(bytes(`me:${TOKEN.value}`))}`);
  assert.equal(fill("Authorization", `Basic ${btoa(`${token}:`)}`), `Basic ${btoa(bytes(`${TOKEN.value}:`))}`);
  assert.equal(fill("Authorization", `Basic ${token}`), `Basic ${bytes(TOKEN.value)}`);
  assert.equal(withValues([["Authorization", "Basic bWU6cHc"]], [TOKEN]).isFilled, false);
});

Deno.test("an echo becomes the placeholder, however the server has written it", () => {
  const { value } = TOKEN;
  const echoes = new Replacer(echoesOf([TOKEN]));
  for (const form of [value, bytes(value), encodeURIComponent(value), btoa(bytes(value)), Buffer.from(value).toHex()]) {
    assert.equal(echoes.replace(bytes(`é<${form}>`)), bytes(`é<${placeholderOf("TOKEN")}>`));
  }
});

Deno.test("text is replaced in the same way wherever it is cut, and little of it is held back", () => {
  const random = seeded();
  const word = (most) => random.list(most, () => random.pick(["a", "b", "c"])).join("");
  for (let round = 0; round < 2_000; round++) {
    const swaps = new Map(random.list(4, () => [`a${word(4)}`, word(3).toUpperCase()]));
    const pieces = random.list(8, () => word(5));
    const longestFirst = new RegExp([...swaps.keys()].sort((a, b) => b.length - a.length).join("|") || "x", "g");
    const expected = pieces.join("").replace(longestFirst, (found) => swaps.get(found));
    const replacer = new Replacer(swaps);
    const about = `seed ${random.seed}: ${JSON.stringify([[...swaps], pieces])}`;
    assert.equal(pieces.map((piece) => replacer.push(piece)).join("") + replacer.end(), expected, about);
    assert.equal(replacer.replace(pieces.join("")), expected, about);
  }
  const replacer = new Replacer(new Map([["secret", "X"]]));
  assert.deepEqual([replacer.push("data: 1\n\n"), replacer.push("a sec"), replacer.push("t")], [
    "data: 1\n\n",
    "a ",
    "sect",
  ]);
});
