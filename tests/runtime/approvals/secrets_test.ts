import assert from "node:assert/strict";
import { Remembered } from "../../../runtime/approvals/remembered.ts";
import { canonicalJson } from "../../../runtime/core/json.ts";
import { sha256 } from "../../../runtime/core/sha256.ts";
import { once, parkedIn, storeIn } from "../../support/approvals.ts";
import { runtimeIn, toolSource } from "../../support/runtime.ts";
import { scratch } from "../../support/scratch.ts";

const GRANTED = "Plum-Orchard-Seven";
const SHAPED = `ghp_${"a1B2".repeat(9)}`;
const KEY = "-----BEGIN PRIVATE KEY-----\nc2VjcmV0Ym9keQ==\n-----END PRIVATE KEY-----";
const policy = { secrets: { send: ["APPROVAL_TEST_VALUE"], exec: ["APPROVAL_TEST_VALUE"] } };
const env = ["APPROVAL_TEST_VALUE"];
Deno.env.set(env[0], GRANTED);

/** The names and contents of all files in a folder. */
function textUnder(folder) {
  return [...Deno.readDirSync(folder)].map(({ name, isDirectory }) =>
    `${name}\n${isDirectory ? textUnder(`${folder}/${name}`) : Deno.readTextFileSync(`${folder}/${name}`)}`
  ).join("\n");
}

function assertNotStored(s, ...secrets) {
  const stored = textUnder(`${s.home}/state`).toLowerCase();
  assert.deepEqual(secrets.filter((secret) => stored.includes(secret.toLowerCase())), []);
}

Deno.test("a parked call holds no secret, can be judged, and passes after a yes", async () => {
  await using s = scratch();
  s.tool("send", toolSource({ classification: "EXTERNAL", permissions: { net: ["*"], env } }));
  s.tool("login", toolSource({ classification: "WRITE", sensitive: ["auth.phrase"] }));
  const save = `({ path, value, code }, ctx) => ctx.files.write(path, "keep\\n" + value + "\\ncode " + code + "\\n")`;
  s.tool("save", toolSource({ classification: "WRITE", preview: true, sensitive: ["value", "code"] }, save));
  await using crib = await runtimeIn(s, { policy });
  const parked = parkedIn(s);
  const long = `${"line\n".repeat(5000)}keep ${SHAPED} ${GRANTED}\n${"line\n".repeat(5000)}`;
  const cases = [
    ["send", { note: `keep ${GRANTED}`, more: [btoa(GRANTED), SHAPED] }, [GRANTED, btoa(GRANTED), SHAPED]],
    ["send", { url: `https://${GRANTED}.example/keep` }, []],
    ["login", { auth: { user: "keep", phrase: "open sesame" }, password: "hunter two" }, ["sesame", "hunter"]],
    ["save", { path: "a", value: "first row\nsecond row", code: "x7z" }, ["first row", "second row", "x7z"]],
    ["run_shell", { command: "TOKEN=abc123;echo keep" }, ["abc123", "[redacted] keep"]],
    ["write_file", { path: "k", content: `${KEY}\nkeep\n` }, ["c2VjcmV0Ym9keQ"]],
    ["write_file", { path: "b", content: long }, [GRANTED, SHAPED]],
    ["write_file", { path: `${GRANTED}/c`, content: "keep" }, []],
  ];
  for (const [tool, args, secrets] of cases) {
    await crib.fails("APPROVAL_REQUIRED", tool, args);
    const [call] = await parked.list();
    const stored = textUnder(`${s.home}/state/parked`);
    assert.deepEqual([GRANTED, ...secrets].filter((one) => stored.toLowerCase().includes(one.toLowerCase())), []);
    assert.match(stored, /keep/);
    assert.match(call.text, /Secrets are not stored/);
    await parked.answer(call, "yes");
    await crib.ok(tool, args);
  }
});

Deno.test("an approval for a command holds no secret and no plain digest of one, and still matches", async () => {
  await using s = scratch();
  s.tool("exec", toolSource({ classification: "DESTRUCTIVE", permissions: { run: ["true"], env } }));
  await using crib = await runtimeIn(s, { policy, answer: once("command") });
  const args = { command: `deploy ${GRANTED} ${SHAPED} now` };
  for (const _ of [1, 2]) await crib.ok("exec", args);
  await crib.fails("DECLINED", "exec", { command: `deploy ${GRANTED} ${SHAPED}x now` });
  assertNotStored(s, GRANTED, SHAPED, sha256(canonicalJson(args)));
  const remembered = new Remembered(storeIn(s));
  const [{ id, ...approval }] = await remembered.list();
  assert.equal(approval.scope.value, "deploy [redacted] [redacted] now");

  // The state folder alone is not enough to compute the digest.
  Deno.removeSync(`${s.home}/cache/approvals.key`);
  await crib.fails("DECLINED", "exec", args);

  await remembered.revoke(id);
  await remembered.add({ ...approval, scope: { ...approval.scope, digest: sha256(canonicalJson(args)) } });
  await crib.ok("exec", args);
});

Deno.test("a parked call's key cannot be found by trying PINs, and a yes under the plain key still passes", async () => {
  await using s = scratch();
  s.tool("login", toolSource({ classification: "WRITE", sensitive: ["pin"] }));
  await using crib = await runtimeIn(s);
  const args = { pin: "4821" };
  await crib.fails("APPROVAL_REQUIRED", "login", args);
  const parked = parkedIn(s);
  const [call] = await parked.list();
  const plainKey = sha256(canonicalJson([call.approval, args, undefined]));
  assertNotStored(s, plainKey);
  await parked.store({ ...call, key: plainKey }, { answer: "yes" });
  await crib.ok("login", args);
});
