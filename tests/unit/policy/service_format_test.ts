import assert from "node:assert/strict";
import { loadPolicy } from "../../../runtime/policy/load.ts";
import { load, policyFolder, refusal } from "./policy_files.ts";

const STORE = 'store: { url: "${VALKEY_URL}" }\nwebhook: { url: "${env:HOOK}" }\n';

Deno.test("a store's URL is a variable or has no login, and an error never quotes it", async () => {
  assert.deepEqual((await load("store: { url: rediss://db.example/2 }")).store, { url: "rediss://db.example/2" });
  const wrong = [
    ["store: { url: 'redis://:hunter2@db.example' }", /holds a login/],
    ["store: redis://:hunter2@db.example", /must be like \{ url:/],
    ["store: { url: 'redis://:${HUNTER2}@db.example' }", /one variable for the whole URL/],
    ["store: { url: https://hunter2.example }", /must start with redis:\/\/ or rediss:/],
    ["store: {}", /must be like/],
    ["webhook: { url: 'https://me:hunter2@chat.example' }", /holds a login/],
  ];
  for (const [text, why] of wrong) {
    const message = await refusal(text);
    assert.match(message, why);
    assert.doesNotMatch(message, /hunter2/i);
  }
});

Deno.test("the variables of the store and the webhook go to no tool and no server", async () => {
  const uses = [
    "secrets: { run_shell: [{ env: NAME, plain: true }] }",
    "secrets: { mine: [NAME] }",
    'servers: { db: { command: x, env: { URL: "${NAME}" } } }',
    'servers: { db: { command: x, args: ["--url=${env:NAME:-none}"] } }',
    'servers: { db: { url: "https://db.example", headers: { X: "${NAME}" } } }',
  ];
  for (const use of uses) {
    await load(STORE + use.replace("NAME", "VALKEY_URL_2"));
    for (const name of ["VALKEY_URL", "valkey_url", "HOOK"]) {
      assert.match(await refusal(STORE + use.replace("NAME", name)), /cannot have (VALKEY_URL|HOOK)/);
    }
  }
});

Deno.test("the store of the user's own policy holds under a policy that names none", async () => {
  using folder = policyFolder();
  const userFile = folder.write("user.yaml", STORE);
  assert.deepEqual((await loadPolicy({ named: "yolo", userFile })).store, { variable: "VALKEY_URL" });
  const named = { store: { url: "redis://db.example" } };
  assert.deepEqual((await loadPolicy({ named, userFile })).store, named.store);
  await assert.rejects(loadPolicy({ named: { secrets: { mine: ["VALKEY_URL"] } }, userFile }), /cannot have/);
});
