import assert from "node:assert/strict";
import { Pastes } from "../../../../runtime/frontends/terminal/pastes.ts";

Deno.test("a key reaches the editor at once, but the beginning of a mark waits for its rest", () => {
  const got = [];
  const pastes = new Pastes((keys) => got.push(keys));
  const keys = ["a", "\x1b[D", "\x1b[1;5C", "\x1b[3~"];
  for (const key of keys) pastes.take(key);
  assert.deepEqual(got.splice(0), keys);
  for (const byte of "\x1b[200~a\rb\x1b[201~") pastes.take(byte);
  assert.equal(got.join(""), "[paste 1: 2 lines]");
  assert.equal(pastes.expand(got.join("")), "a\nb");
});

Deno.test("one long line stays out of the editor, whether or not it is marked", async () => {
  const line = "word ".repeat(40_000);
  for (const sent of [`\x1b[200~${line}\x1b[201~`, line]) {
    const { promise, resolve } = Promise.withResolvers();
    const pastes = new Pastes((keys) => keys && resolve(keys));
    pastes.take(sent);
    assert.equal(await promise, "[paste 1: 1 line]");
    assert.equal(pastes.expand(await promise), line);
  }
});
