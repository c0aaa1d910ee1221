import assert from "node:assert/strict";
import { eventually } from "./runtime.ts";

const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const ids = (records) => records.map(({ id }) => id);

/**
 * What every store does. `setUp` gives a disposable with `open()`, which opens one more store on the same data, and
 * `source`, the code with which another process opens one as `store`.
 */
export function storeContract(kind, options, setUp) {
  const test = (name, run) =>
    Deno.test(`${kind}: ${name}`, options, async () => {
      await using place = await setUp();
      await using a = await place.open();
      await using b = await place.open();
      await run(a, b, place);
    });

  for (const lasting of [false, true]) {
    const both = (a, b) => [a, b].map((store) => store.records("things/small", 1, { lasting }));
    const what = lasting ? "a lasting record" : "a record";

    test(`${what} is put, listed and taken`, async (a, b) => {
      const [mine, theirs] = both(a, b);
      assert.deepEqual(await theirs.list(), []);
      const text = 'é "😀" \ud800 \0 \r\n';
      await mine.put("b", { text, nested: { z: [], a: null } });
      await mine.put("a", { n: 1 });
      await mine.put("a", { n: 2 });
      assert.deepEqual(await theirs.list(), [
        { version: 1, id: "a", n: 2 },
        { version: 1, id: "b", text, nested: { z: [], a: null } },
      ]);
      assert.deepEqual(await b.records("things", 1, { lasting }).list(), []);
      assert.equal(await b.records("things/small", 2, { lasting }).get("a"), undefined);
      assert.equal((await theirs.take("a")).n, 2);
      assert.equal(await mine.get("a"), undefined);
      assert.equal(await mine.take("a"), undefined);
      assert.equal(await mine.get("../small/b"), undefined);
      await assert.rejects(mine.put("../x", {}), /cannot be the id/);
    });

    test(`${what} goes to one of many that take or replace it`, async (a, b) => {
      const sides = both(a, b);
      const race = (act) => Promise.all(Array.from({ length: 20 }, (_, i) => act(sides[i % 2], i)));
      await sides[0].put("x", { n: -1 });
      const seen = await sides[1].get("x");
      const replaced = await race((records, n) => records.replace(seen, { ...seen, n }));
      assert.equal(replaced.filter(Boolean).length, 1);
      assert.equal(await sides[0].replace(seen), false);
      const taken = await race((records) => records.take("x"));
      assert.deepEqual(taken.filter(Boolean).map(({ n }) => n), [replaced.indexOf(true)]);
    });
  }

  test("attachments come and go with their record", async (a, b) => {
    const [mine, theirs] = [a.records("things", 1), b.records("things", 1)];
    const large = "é😀\n".repeat(500_000);
    await mine.put("x", { n: 1 }, { attachments: { txt: large, details: "", none: undefined } });
    const first = await theirs.get("x");
    assert.ok(await theirs.attachment(first, "txt") === large);
    assert.equal(await theirs.attachment(first, "details"), "");
    assert.equal(await theirs.attachment(first, "none"), undefined);
    await mine.put("x", { n: 2 }, { attachments: { details: "new" } });
    assert.equal(await theirs.attachment(first, "details"), undefined);
    assert.ok(await mine.replace(await mine.get("x"), { n: 3 }));
    const [third] = await theirs.list();
    assert.equal(await theirs.attachment(third, "details"), "new");
    assert.equal(await theirs.attachment(third, "txt"), undefined);
    assert.ok(await mine.replace(third));
    await mine.put("x", { n: 3 });
    assert.equal(await theirs.attachment(await theirs.get("x"), "details"), undefined);
  });

  test("a record with a time to live lapses", async (a, b) => {
    const [mine, theirs] = [a.records("things", 1), b.records("things", 1)];
    await mine.put("long", {}, { ttlMs: 3_600_000 });
    await mine.put("short", {}, { ttlMs: 20 });
    await mine.put("kept", {}, { ttlMs: 20 });
    await mine.put("kept", {});
    await pause(40);
    assert.equal(await theirs.take("short"), undefined);
    assert.deepEqual(ids(await theirs.list()), ["kept", "long"]);
  });

  test("a published record gets each message once, until it is closed", async (a, b) => {
    const theirs = b.presences("posts", 1);
    await using presence = await a.presences("posts", 1).publish({ n: 1 });
    await presence.update({ n: 2 });
    assert.deepEqual(await theirs.list(), [{ version: 1, id: presence.id, n: 2 }]);
    for (const n of [1, 2]) assert.ok(await theirs.send(presence.id, { n }));
    assert.deepEqual(await presence.receive(), [{ n: 1 }, { n: 2 }]);
    assert.deepEqual(await presence.receive(), []);
    await theirs.send(presence.id, { n: 3 });
    assert.deepEqual(await presence.close(), [{ n: 3 }]);
    assert.equal(await theirs.send(presence.id, { n: 4 }), false);
    assert.equal(await theirs.get(presence.id), undefined);
  });

  test("what a killed process has published ends", async (a, _, { source }) => {
    const code = `${source}
      await store.presences("posts", 1).publish({});
      console.log(JSON.stringify(await store.thisProcess()));
      setInterval(() => {}, 1000);`;
    const child = new Deno.Command(Deno.execPath(), { args: ["eval", code], stdout: "piped" }).spawn();
    const posts = a.presences("posts", 1);
    let process;
    try {
      for await (const line of child.stdout.pipeThrough(new TextDecoderStream())) {
        process = JSON.parse(line);
        break;
      }
      await eventually(async () => await a.isRunning(process) && (await posts.list()).length === 1);
    } finally {
      child.kill("SIGKILL");
      await child.status;
    }
    await eventually(async () => !await a.isRunning(process) && (await posts.list()).length === 0);
    assert.ok(await a.isRunning(await a.thisProcess()));
  });

  test("a count has room for so many, and a place can be renewed or given back", async (a, b) => {
    const places = Array.from({ length: 10 }, (_, i) => (i % 2 ? a : b).ratePlace("who/tool"));
    const waits = await Promise.all(places.map((place) => place.reserve(3)));
    const held = places.filter((_, i) => waits[i] === undefined);
    assert.equal(held.length, 3);
    assert.ok(waits.every((ms) => ms === undefined || (ms > 0 && ms <= 60_000)));
    assert.equal(await held[0].reserve(3), undefined);
    assert.equal(await a.ratePlace("other").reserve(1), undefined);
    await held[1].release();
    assert.equal(await b.ratePlace("who/tool").reserve(3), undefined);
    assert.ok(await b.ratePlace("who/tool").reserve(3) > 0);
  });

  test("every process gets the same secret", async (a, b) => {
    const [first, second, other] = await Promise.all([a.secret("one"), b.secret("one"), a.secret("two")]);
    assert.match(first, /^[\da-f]{64}$/);
    assert.equal(second, first);
    assert.notEqual(other, first);
    await a.check();
  });
}
