import assert from "node:assert/strict";
import { linesOf, retryWaitMs } from "../../../../runtime/frontends/chat/ask_model.ts";
import { RepeatLimiter } from "../../../../runtime/frontends/chat/conversation.ts";
import { OLLAMA } from "../../../../runtime/frontends/chat/ollama.ts";
import { OPENAI } from "../../../../runtime/frontends/chat/openai.ts";
import { wireText } from "../../../runtime/frontends/chat/mock_model.ts";

// A socket may join the chunks that a mock splits. Here they stay apart.
for (const [api, wire] of [["ollama", OLLAMA], ["openai", OPENAI]]) {
  Deno.test(`${api}: a reply that comes a byte at a time is whole`, async () => {
    const say = { text: "é 日本 🎉", calls: [["a", { x: "ü" }], ["b", {}]] };
    const chunks = Array.from(new TextEncoder().encode(wireText(api, say)), (byte) => Uint8Array.of(byte));
    const reader = wire.reader();
    for await (const line of linesOf(ReadableStream.from(chunks))) reader.take(line);
    const { text, calls } = reader.reply();
    assert.deepEqual({ text, calls: calls.map(({ name, args }) => [name, args]) }, say);
  });
}

Deno.test("the fourth identical call within 30 s is refused, whatever the order of its keys", () => {
  const repeats = new RepeatLimiter();
  const at = (now) => repeats.allows("tool", now % 2 ? { a: 1, b: 2 } : { b: 2, a: 1 }, now);
  assert.deepEqual([0, 1, 2, 3, 29_999, 30_000].map(at), [true, true, true, false, false, true]);
  assert.ok(repeats.allows("tool", { a: 2 }, 30_000));
});

/** The assistant's message that goes back to a server which streamed these deltas. */
function sentBack(...deltas) {
  const reader = OPENAI.reader();
  for (const data of [...deltas.map((delta) => JSON.stringify({ choices: [{ delta }] })), "[DONE]"]) {
    reader.take(`data: ${data}`);
    reader.take("");
  }
  return OPENAI.message({ role: "assistant", ...reader.reply() });
}

Deno.test("reasoning goes back whole, under the names that the server gave it", () => {
  const call = { id: "a", type: "function", function: { name: "tool", arguments: "{}" } };
  const calling = { tool_calls: [{ index: 0, ...call }] };
  const message = (more) => ({ role: "assistant", content: null, tool_calls: [call], ...more });
  assert.deepEqual(sentBack({ reasoning_content: null }, calling), message());
  for (const name of ["reasoning_content", "reasoning"]) {
    assert.deepEqual(sentBack({ [name]: "I " }, { [name]: "think" }, calling), message({ [name]: "I think" }));
  }

  const block = (more) => ({ type: "reasoning.text", index: 0, ...more });
  const sealed = (data) => ({ type: "reasoning.encrypted", index: 0, data });
  const pieces = [block({ text: "I " }), block({ text: "think" }), block({ signature: "s" }), sealed("x"), sealed("y")];
  assert.deepEqual(
    sentBack(...pieces.map((piece) => ({ reasoning_details: [piece] })), calling),
    message({ reasoning_details: [block({ text: "I think", signature: "s" }), sealed("x"), sealed("y")] }),
  );

  const signed = { ...call, extra_content: { google: { thought_signature: "s" } } };
  const second = { ...call, id: "b" };
  assert.deepEqual(sentBack({ tool_calls: [signed, second] }), message({ tool_calls: [signed, second] }));
});

Deno.test("content in parts, and calls with no index or id, are understood", () => {
  const parts = [{ type: "thinking", thinking: [{ type: "text", text: "Hm" }] }, { type: "text", text: "Yes" }];
  assert.equal(sentBack({ content: parts }).content, "Yes");
  const calls = ["a", "b"].map((name) => ({ id: "", function: { name, arguments: "{}" } }));
  const { tool_calls } = sentBack({ tool_calls: calls });
  assert.deepEqual(tool_calls.map((call) => call.function.name), ["a", "b"]);
  for (const { id } of tool_calls) assert.match(id, /^[a-zA-Z0-9]{9}$/);
});

Deno.test("a busy server is waited for as long as it asks, or ever longer, but not for ever", () => {
  const wait = (status, retries, after, body = "") =>
    retryWaitMs(new Response(null, { status, headers: after ? { "retry-after": after } : {} }), body, retries);
  assert.deepEqual([0, 1, 2, 3, 4, 5].map((n) => wait(503, n)), [1000, 2000, 4000, 8000, 16_000, undefined]);
  const asked = ["7", "0.5", "61", "soon", "Wed, 21 Oct 2015 07:28:00 GMT"];
  assert.deepEqual(asked.map((after) => wait(429, 0, after)), [7000, 500, undefined, 1000, 0]);
  assert.equal(wait(429, 0, "1", '{"error":{"code":"insufficient_quota"}}'), undefined);
  assert.deepEqual([400, 401, 500].map((status) => wait(status, 0)), [undefined, undefined, undefined]);
});

Deno.test("an event needs no blank line after it and may span lines, but half of one is not taken", () => {
  const textOf = (...lines) => {
    const reader = OPENAI.reader();
    for (const line of lines) reader.take(line);
    return reader.reply()?.text;
  };
  const event = (content, finish_reason) =>
    `data: ${JSON.stringify({ choices: [{ delta: { content }, finish_reason }] })}`;
  assert.equal(textOf(event("a"), "", event("b", "stop")), "ab");
  assert.equal(textOf(event("a"), event("b"), "data: [DONE]"), "ab");
  assert.equal(textOf('data: {"choices":', 'data: [{"delta":{"content":"a"}}]}', "", "data: [DONE]"), "a");
  assert.equal(textOf(event("a"), "", event("b", "stop").slice(0, -1)), undefined);
});
