import assert from "node:assert/strict";
import { RoundTrips } from "../../../../runtime/frontends/mcp/round_trips.ts";

const PARAMS = { name: "tool", arguments: { a: 1, b: 2 } };
const request = (fields = {}) => ({ signal: new AbortController().signal, ...fields });
const answering = (form) => request({ inputResponses: { form } });
const formOf = (reply) => reply.inputRequests.form.params;

/** Begins a call that shows one form. `ended` tells what it got. */
async function parked(trips, signal = undefined) {
  const ended = Promise.withResolvers();
  const reply = await trips.begin(PARAMS, request(), async (channel) => {
    const response = await channel.elicit({ message: "?" }, signal ?? channel.signal);
    ended.resolve({ response, cancelled: channel.signal.aborted });
    return { success: true, data: response };
  });
  return { state: reply.requestState, ended: ended.promise };
}

Deno.test("a call that nobody answers in time is cancelled, and its state is void", async () => {
  using trips = new RoundTrips({ answerMs: 1 });
  const { state, ended } = await parked(trips);
  assert.deepEqual(await ended, { response: undefined, cancelled: true });
  assert.throws(() => trips.resume(state, PARAMS, answering("yes")), /expired/);
});

Deno.test("with too many calls waiting, the oldest is cancelled and the others can still be answered", async () => {
  using trips = new RoundTrips();
  const calls = [];
  for (let n = 0; n < 33; n++) calls.push(await parked(trips));
  assert.equal((await calls[0].ended).cancelled, true);
  assert.equal((await trips.resume(calls[1].state, PARAMS, answering("yes"))).data, "yes");
});

Deno.test("the order of the arguments' keys does not matter to a retry", async () => {
  using trips = new RoundTrips();
  const { state } = await parked(trips);
  assert.equal((await trips.resume(state, { name: "tool", arguments: { b: 2, a: 1 } }, answering("yes"))).data, "yes");
});

Deno.test("an answer on a retry that is already cancelled is not delivered", async () => {
  using trips = new RoundTrips();
  const { state, ended } = await parked(trips);
  await trips.resume(state, PARAMS, { ...answering("yes"), signal: AbortSignal.abort() });
  assert.deepEqual(await ended, { response: undefined, cancelled: true });
});

Deno.test("a call that ends while its form is open gives its result to the retry", async () => {
  using trips = new RoundTrips();
  const withdrawn = new AbortController();
  const { state, ended } = await parked(trips, withdrawn.signal);
  withdrawn.abort();
  await ended;
  assert.deepEqual(await trips.resume(state, PARAMS, answering("yes")), { success: true, data: undefined });
});

Deno.test("questions asked at once are shown in turn, and each gets its own answer", async () => {
  using trips = new RoundTrips();
  const first = await trips.begin(PARAMS, request(), async ({ elicit, signal }) => ({
    success: true,
    data: await Promise.all([elicit({ message: "one" }, signal), elicit({ message: "two" }, signal)]),
  }));
  const second = await trips.resume(first.requestState, PARAMS, answering("1"));
  assert.deepEqual([formOf(first).message, formOf(second).message], ["one", "two"]);
  assert.deepEqual((await trips.resume(second.requestState, PARAMS, answering("2"))).data, ["1", "2"]);
});
