import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { redact } from "../../../runtime/audit/redact.ts";
import { withoutSecrets } from "../../../runtime/audit/secrets.ts";
import { seeded } from "../../support/random.ts";
import { attempt, NOTHING } from "./log_folder.ts";

const kept = (args, hidden = {}, more = {}) => redact(attempt({ args, ...more }), { ...NOTHING, ...hidden });
const letters = (random, length, from = "BCDFGHJKLMNPQRSTVWXZ2346789") =>
  Array.from({ length }, () => random.pick([...from])).join("");

Deno.test("a secret-like name hides its value, in any spelling and place", () => {
  const random = seeded();
  const names = ["api key", "x api key", "authorization", "password", "db pass", "client secret", "access token"];
  const places = [
    (name, value) => ({ deep: [{ [name]: value }] }),
    (name, value) => ({ headers: [{ name, value }] }),
    (name, value) => ({ argv: ["run", `--${name}`, value] }),
    (name, value) => `https://example.test/a?b=1&${name}=${value}&c=2`,
    (name, value) => `https://${name}:${value}@example.test/`,
    (name, value) => `A=1 ${name}=${value} run`,
    (name, value) => `export ${name}="two ${value}"`,
    (name, value) => `run -v --${name} ${value}`,
    (name, value) => `run --env=${name}=${value}`,
    (name, value) => `curl -u ${name}:${value} x`,
    (name, value) => `curl -H '${name}: Basic ${value}'`,
    (name, value) => JSON.stringify({ [name]: value }),
    (name, value) => JSON.stringify(JSON.stringify({ [name]: value })),
  ];
  for (let round = 0; round < 1000; round++) {
    const cased = random.pick([(w) => w, (w) => w.toUpperCase(), (w) => w[0].toUpperCase() + w.slice(1)]);
    const words = random.pick(names).split(" ").map(cased);
    const value = letters(random, 10);
    const args = random.pick(places)(words.join(random.pick(words[0].length === 2 ? ["_"] : ["", "_", "-"])), value);
    const record = JSON.stringify(kept(args, {}, { error: typeof args === "string" ? args : "" }));
    assert.ok(!record.includes(value), `seed ${random.seed}: ${record}`);
  }
});

Deno.test("common token shapes are hidden, also where a message is cut", () => {
  const body = letters(seeded(), 32);
  const prefixes = ["gh" + "p_", "sk" + "-ant-", "sk" + "_live_", "xo" + "xb-", "AK" + "IA", "Bear" + "er "];
  for (const prefix of [...prefixes, "ey" + "Jhbgciabcd.abcd.", "-----BEGIN RSA PRIV" + "ATE KEY-----\n"]) {
    const error = "a ".repeat(1016) + prefix + body;
    assert.ok(
      !JSON.stringify(kept({ note: `use ${prefix}${body}` }, {}, { error })).includes(body.slice(0, 6)),
      prefix,
    );
  }
});

Deno.test("code that computes a secret stays, and a literal beside it goes", () => {
  const code = "const token = getToken(req);\nconst password = form.password;\nlet secret = await load();";
  assert.equal(kept({ content: code }).args.content, code);
  const literals = "token = hunter2.abc\nPASSWORD=pass(word\npassword = 'a(b)';";
  assert.doesNotMatch(kept({ content: literals }).args.content, /hunter2|word\n|a\(b/);
});

Deno.test("ordinary arguments stay as they are", () => {
  const args = {
    path: "src/tokenizer/task-runner-with-a-rather-long-name.ts",
    command: "git log --author=me -n 3 && NODE_ENV=test deno test",
    url: "https://example.test/@me?q=a@b&page=2",
    ...{ key: "title", max_tokens: 5, author: "me", bypass: "no", useAuth: true, list: [1, null, ""] },
  };
  assert.deepEqual(kept(args).args, args);
});

Deno.test("a sensitive field leaks nowhere, not even as a part quoted in an error", () => {
  const random = seeded();
  for (let round = 0; round < 200; round++) {
    const value = letters(random, random.int(3, 60));
    const [field, args] = random.pick([
      ["note", { note: value }],
      ["my_note", { myNote: { a: [value] } }],
      ["a.b", { a: [{ b: value }] }],
      ["a.b", { "a.b": value }],
      ["note", `note ${value}`],
    ]);
    const error = `Refused "${typeof args === "string" ? args : value.slice(0, random.int(8, 60))}…".`;
    const record = kept(args, { fields: [field] }, { error, reason: error });
    assert.equal(record.error, 'Refused "[redacted]…".', `seed ${random.seed}`);
    assert.ok(!JSON.stringify(record).includes(value));
  }
  assert.deepEqual(kept({ a: { b: 1, c: 2 }, b: 3 }, { fields: ["a.b"] }).args, { a: { b: "[redacted]", c: 2 }, b: 3 });
  assert.equal(kept({ a: "x".repeat(1e5) }, { fields: ["a"] }, { error: "xxx" }).error, "[redacted]");
});

Deno.test("a granted secret is replaced in each encoding", () => {
  const random = seeded();
  for (let round = 0; round < 200; round++) {
    const secret = `A${letters(random, random.int(8, 30), 'abcXYZ019 /+="\\é')}Z`;
    const base64 = (text) => new TextEncoder().encode(text).toBase64();
    for (const form of [secret, base64(secret), encodeURIComponent(secret), JSON.stringify(secret).slice(1, -1)]) {
      assert.deepEqual(withoutSecrets([{ [form]: `<${form}>` }], [secret]), [{ "[redacted]": "<[redacted]>" }], form);
      assert.equal(kept({}, { values: [secret] }, { error: form }).error, "[redacted]");
    }
    assert.match(withoutSecrets(base64(`${letters(random, round % 3)}:${secret}!`), [secret]), /^.{0,6}\[\w+\].{0,6}$/);
  }
  assert.equal(withoutSecrets("abcdefgh", ["abcde", "defgh", ""]), "[redacted]");
  const value = { a: 1 };
  assert.equal(withoutSecrets(value, []), value);
});

Deno.test("large content is kept as its size and digest", () => {
  for (const content of ["é".repeat(3000), "x".repeat(16 * 2 ** 20)]) {
    const sha256 = createHash("sha256").update(content).digest("hex");
    assert.deepEqual(kept({ content }).args.content, { bytes: new TextEncoder().encode(content).length, sha256 });
  }
});

Deno.test("any arguments make a record of a bounded size", () => {
  const cycle = { big: 1n, run() {}, bytes: new Uint8Array(9) };
  cycle.self = cycle;
  let [wide, deep] = [[], {}];
  for (let i = 0; i < 40; i++) wide = Array(50).fill(wide);
  for (let i = 0; i < 50_000; i++) deep = { deep };
  const throws = Object.defineProperty({}, "a", { enumerable: true, get: () => assert.fail() });
  const changed = Array(100_000).fill("some/path");
  for (const args of [cycle, { wide }, deep, throws, undefined, { ["k".repeat(1e6)]: new Array(1e9) }]) {
    for (const fields of [[], ["a"]]) {
      const record = kept(args, { fields }, { changed, tool: "t".repeat(1e6), error: "e ".repeat(1e6) });
      assert.ok(JSON.stringify(record).length < 30_000);
      assert.equal(record.changedCount, 100_000);
    }
  }
});
