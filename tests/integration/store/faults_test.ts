// The Valkey store while its server restarts, hangs, loses replies or refuses.
import assert from "node:assert/strict";
import { homeFolders } from "../../../runtime/state/home.ts";
import { StoreUnavailable } from "../../../runtime/state/store.ts";
import { ValkeyStore } from "../../../runtime/state/valkey/valkey_store.ts";
import { eventually } from "../../support/runtime.ts";
import { scratch } from "../../support/scratch.ts";
import { NEEDS_VALKEY, valkey, VALKEY_PASSWORD } from "../../support/valkey.ts";

const open = (s, url, leaseMs = undefined) =>
  ValkeyStore.open({ url, source: "VALKEY_URL" }, homeFolders(s.home), leaseMs);
const idsIn = async (records) => (await records.list()).map(({ id }) => id);
const recovered = (store) => eventually(() => store.check().then(() => true, () => false));
const lastingIn = (store) => store.records("approvals", 1, { lasting: true });

Deno.test("a snapshot brings back no record that was taken, and keeps the lasting ones", NEEDS_VALKEY, async () => {
  await using s = scratch();
  await using server = await valkey();
  await using store = await open(s, server.url);
  const [passes, lasting] = [store.records("passes", 1), lastingIn(store)];
  await passes.put("used", {}, { attachments: { txt: "large" } });
  for (const id of ["kept", "revoked", "narrowed"]) await lasting.put(id, { covers: "all" });
  const secret = await store.secret("key");
  await store.ratePlace("tool").reserve(1);
  await server.save();
  assert.ok(await passes.take("used"));
  assert.ok(await lasting.take("revoked"));
  await lasting.put("narrowed", { covers: "less" });

  // The second time, the same snapshot comes back after the store has dealt with it once.
  for (const _ of [1, 2]) {
    await server.restart();
    assert.equal(await server.command("HEXISTS", "toolcrib:1:run:passes", "used"), 1);
    await using fresh = await open(s, server.url);
    assert.equal(await fresh.records("passes", 1).take("used"), undefined);
    await recovered(store);
    assert.deepEqual(await idsIn(lasting), ["kept"]);
    assert.deepEqual(await server.command("KEYS", "toolcrib:1:run:*"), []);
    assert.equal(await store.secret("key"), secret);
    assert.ok(await store.ratePlace("tool").reserve(1) > 0);
  }
  await server.restart();
  await recovered(store);
  assert.ok(await lasting.take("kept"));
});

Deno.test("a revocation from another state folder outlasts a snapshot, once it was seen", NEEDS_VALKEY, async () => {
  await using s = scratch();
  await using elsewhere = scratch();
  await using server = await valkey();
  await using store = await open(s, server.url);
  await using other = await open(elsewhere, server.url);
  for (const id of ["kept", "revoked"]) await lastingIn(store).put(id, {});
  await server.save();
  assert.ok(await lastingIn(other).take("revoked"));
  await lastingIn(store).list();
  await server.restart();
  await recovered(store);
  assert.deepEqual(await idsIn(lastingIn(store)), ["kept"]);
});

Deno.test("a replica is refused, and once it is the primary its older records are void", NEEDS_VALKEY, async () => {
  await using s = scratch();
  await using primary = await valkey(() => ["--repl-diskless-sync-delay", "0"]);
  await using replica = await valkey(() => ["--masterauth", VALKEY_PASSWORD]);
  await using first = await open(s, primary.url);
  await using second = await open(s, replica.url);
  await replica.command("REPLICAOF", "127.0.0.1", primary.port);
  await eventually(async () => (await replica.command("INFO", "replication")).includes("master_link_status:up"));
  await first.records("passes", 1).put("used", {});
  await eventually(() => replica.command("HEXISTS", "toolcrib:1:run:passes", "used").catch(() => 0));
  await assert.rejects(second.records("passes", 1).get("used"), /is a replica of another server/);
  await replica.command("REPLICAOF", "NO", "ONE");
  assert.ok(await first.records("passes", 1).take("used"));
  assert.equal(await second.records("passes", 1).take("used"), undefined);
});

Deno.test("a command whose reply is lost fails, and is not sent again", NEEDS_VALKEY, async () => {
  await using s = scratch();
  await using server = await valkey();
  await using proxy = lossyProxy(server.port);
  await using store = await open(s, server.url.replace(server.port, proxy.port));
  const posts = store.presences("posts", 1);
  await using presence = await posts.publish({});
  proxy.loseReplyTo("once");
  await assert.rejects(posts.send(presence.id, { say: "once" }), /the connection was lost/);
  assert.deepEqual(await presence.receive(), [{ say: "once" }]);
});

Deno.test("a server that is down or hangs fails each use, and then all recovers", NEEDS_VALKEY, async () => {
  await using s = scratch();
  await using server = await valkey();
  await using store = await open(s, server.url, 1_000);
  const posts = store.presences("posts", 1);
  await using presence = await posts.publish({});
  await server.stop();
  await assert.rejects(store.records("passes", 1).take("x"), StoreUnavailable);
  await assert.rejects(store.check(), /ECONNREFUSED|connection was lost/);
  await server.start();
  await eventually(() => posts.get(presence.id).catch(() => {}));

  server.hang();
  await using latecomer = await open(s, server.url);
  await Promise.all([store, latecomer].map((one) => assert.rejects(one.check(), /did not answer within 3 s/)));
  server.resume();
  await Promise.all([store, latecomer].map(recovered));
});

Deno.test("a URL that does not work is explained, without its password", NEEDS_VALKEY, async () => {
  await using s = scratch();
  await using server = await valkey();
  const host = `127.0.0.1:${server.port}`;
  const cases = [
    [undefined, /VALKEY_URL is not set/],
    [`http://:hunter2@${host}`, /VALKEY_URL must be like redis:/],
    [`redis://:hunter2/x@${host}`, /VALKEY_URL must be like redis:/],
    [`redis://:hunter2%@${host}`, /VALKEY_URL must be like redis:/],
    [`redis://${host}?password=hunter2`, /VALKEY_URL must be like redis:/],
    [`redis://:hunter2@${host}`, /WRONGPASS/],
    [`redis://${host}`, /NOAUTH/],
    [`${server.url}/99`, /DB index is out of range/],
  ];
  for (const [url, why] of cases) {
    await using store = await open(s, url);
    const { message } = await store.check().catch((error) => error);
    assert.match(message, why);
    assert.doesNotMatch(message + store.label, /hunter2|pa55word/);
  }

  const rights = "~toolcrib:* +@read +@write +@scripting +@connection -@dangerous +info +time".split(" ");
  await server.command("ACL", "SETUSER", "crib", "on", ">hunter2", ...rights);
  await using store = await open(s, ` redis://crib:hunter2@${host}/1\n`);
  await lastingIn(store).put("a", {});
  assert.deepEqual(await idsIn(lastingIn(store)), ["a"]);
});

/** Passes all on, but closes the connection in place of the reply to the next command that holds a given text. */
function lossyProxy(port) {
  const listener = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  let marker;
  const relay = async (client) => {
    const upstream = await Deno.connect({ hostname: "127.0.0.1", port });
    let isDoomed = false;
    const requests = new TransformStream({
      transform(bytes, out) {
        if (marker && new TextDecoder().decode(bytes).includes(marker)) [isDoomed, marker] = [true, undefined];
        out.enqueue(bytes);
      },
    });
    const replies = new TransformStream({ transform: (bytes, out) => isDoomed ? out.terminate() : out.enqueue(bytes) });
    await Promise.allSettled([
      client.readable.pipeThrough(requests).pipeTo(upstream.writable),
      upstream.readable.pipeThrough(replies).pipeTo(client.writable),
    ]);
  };
  const relays = [];
  const accepting = (async () => {
    for await (const client of listener) relays.push(relay(client));
  })();
  return {
    port: listener.addr.port,
    loseReplyTo: (text) => marker = text,
    async [Symbol.asyncDispose]() {
      listener.close();
      await Promise.all([accepting, ...relays]);
    },
  };
}
