import assert from "node:assert/strict";
import { parkedIn } from "../../support/approvals.ts";
import { consoleIn } from "../../support/console_api.ts";
import { eventually, mockServer, runtimeIn } from "../../support/runtime.ts";
import { scratch } from "../../support/scratch.ts";

const ARGS = { path: "private-name.txt", content: "private content" };

Deno.test("a waiting call is announced once, with a link and with none of its arguments", async () => {
  await using s = scratch();
  await using ui = await consoleIn(s);
  const bodies = [];
  await using hook = mockServer(async (request) => new Response(String(bodies.push(await request.text()))));
  const rules = [{ tool: "write_file", when: { path: "private-*" }, permission: "ASK_USER" }];
  {
    await using crib = await runtimeIn(s, { policy: { rules, webhook: { url: hook.url } } });
    for (const _ of [1, 2]) await crib.fails("APPROVAL_REQUIRED", "write_file", ARGS);
    await crib.ok("list_directory", {});
  }
  const [{ id }] = await parkedIn(s).list();
  const url = `${ui.url}/#/waiting/${id}`;
  assert.equal(bodies.length, 1);
  assert.partialDeepStrictEqual(JSON.parse(bodies[0]), { version: 1, id, tool: "write_file", classes: ["WRITE"], url });
  assert.doesNotMatch(bodies[0], /private/);
});

Deno.test("a webhook that is slow or fails does not affect the call, and its URL is not shown", async () => {
  await using s = scratch();
  const { promise: reply, resolve } = Promise.withResolvers();
  await using hook = mockServer(() => reply);
  await using crib = await runtimeIn(s, { policy: { webhook: { url: `${hook.url}/secret-path` } } });
  await crib.fails("APPROVAL_REQUIRED", "write_file", ARGS);
  await eventually(() => hook.requests.length > 0);
  resolve(Response.redirect(`${hook.url}/elsewhere`, 307));
  const notice = await eventually(() => crib.notices.find((line) => line.includes("webhook")));
  assert.doesNotMatch(notice, /secret-path/);
  assert.equal(hook.requests.length, 1);
  const parked = parkedIn(s);
  await parked.answer((await parked.list())[0], "yes");
  await crib.ok("write_file", ARGS);
});
