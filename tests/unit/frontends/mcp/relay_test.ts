import assert from "node:assert/strict";
import { parseHostAndPort } from "../../../../runtime/frontends/mcp/http/address.ts";
import { eventsIn } from "../../../../runtime/frontends/mcp/http/replicas/relay.ts";
import { issueId, issuerOf } from "../../../../runtime/frontends/mcp/issued_ids.ts";
import { seeded } from "../../../support/random.ts";

Deno.test("a relayed stream comes out as its whole events, however it was cut, and half an event is dropped", async () => {
  const random = seeded();
  for (let round = 0; round < 200; round++) {
    const event = () =>
      random.pick([": keepalive\n\n", `event: message\ndata: "${"é☃".repeat(random.int(0, 9))}"\n\n`]);
    const events = random.list(6, event);
    const bytes = new TextEncoder().encode(events.join("") + random.pick(["", "event: message\nda"]));
    const cuts = [0, ...random.list(40, () => random.int(0, bytes.length)).sort((a, b) => a - b)];
    const chunks = cuts.map((start, at) => bytes.subarray(start, cuts[at + 1]));
    const found = await Array.fromAsync(eventsIn(chunks), (one) => new TextDecoder().decode(one));
    assert.deepEqual(found, events, `seed ${random.seed}, round ${round}`);
  }
});

Deno.test("an id names its issuer, and nothing else does", () => {
  const issuer = crypto.randomUUID();
  assert.equal(issuerOf(issueId(issuer)), issuer);
  for (
    const id of [issueId(undefined), `../../trust/x.${issuer}`, `${issueId(issuer)}\n`, "", null, [issueId(issuer)]]
  ) {
    assert.equal(issuerOf(id), undefined);
  }
});

Deno.test("--advertise takes a host, with or without a port", () => {
  assert.deepEqual(parseHostAndPort("Tools-1"), { hostname: "tools-1", port: undefined });
  assert.deepEqual(parseHostAndPort("10.0.0.5:8080"), { hostname: "10.0.0.5", port: 8080 });
  assert.deepEqual(parseHostAndPort("[::1]"), { hostname: "[::1]", port: undefined });
  assert.deepEqual(parseHostAndPort("[::1]:80"), { hostname: "[::1]", port: 80 });
  for (const written of ["", "8080", "http://a:1", "a:0", "a:70000", "a b", "0.0.0.0"]) {
    assert.throws(() => parseHostAndPort(written), /--advertise takes HOST\[:PORT\]/, written);
  }
});
