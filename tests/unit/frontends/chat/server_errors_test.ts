import assert from "node:assert/strict";
import { retryWaitMs } from "../../../../runtime/frontends/chat/ask_model.ts";
import { endpointOf } from "../../../../runtime/frontends/chat/endpoint.ts";
import { ContextError, httpError } from "../../../../runtime/frontends/chat/server_errors.ts";

const endpoint = endpointOf({ api: "openai", url: "http://127.0.0.1/v1" });
const bodyOf = (message) => JSON.stringify({ error: { message } });
const errorOf = (status, message) => httpError(endpoint, "m", status, bodyOf(message));

Deno.test("a full context window is recognised in the words of LM Studio, vLLM and llama.cpp", () => {
  const messages = [
    "The number of tokens to keep from the initial prompt is greater than the context length.",
    "Try to load the model with a larger context length, or provide a shorter input",
    "Cannot truncate prompt with n_keep (7000) >= n_ctx (4096)",
    "The decoder prompt (length 9000) is longer than the maximum model length of 8192.",
    "Context size has been exceeded.",
  ];
  for (const message of messages) assert.ok(errorOf(400, message) instanceof ContextError, message);
  assert.ok(!(errorOf(500, "context deadline exceeded") instanceof ContextError));
});

Deno.test("a request that is over a minute's tokens by itself is shortened, and one that came too soon is repeated", () => {
  const tooLarge = "Request too large for m in organization o on tokens per min (TPM): Limit 6000, Requested 9000.";
  const tooSoon = "Rate limit reached for m in organization o on tokens per min (TPM): Limit 6000, Used 5000.";
  const wait = (message) => retryWaitMs(new Response(null, { status: 429 }), bodyOf(message), 0);
  assert.deepEqual([tooLarge, tooSoon].map(wait), [undefined, 1000]);
  for (const status of [413, 429]) assert.ok(errorOf(status, tooLarge) instanceof ContextError);
  assert.ok(!(errorOf(429, tooSoon) instanceof ContextError));
});

Deno.test("the wait that Gemini names in its body is kept to", () => {
  const body = JSON.stringify([{ error: { details: [{ retryDelay: "42s" }] } }], null, 2);
  assert.equal(retryWaitMs(new Response(null, { status: 429 }), body, 0), 43_000);
});

Deno.test("a server that takes fewer tools gets advice on offering fewer", () => {
  const message = "Invalid 'tools': array too long. Expected an array with maximum length 128.";
  assert.match(errorOf(400, message).message, /so many tools.*--agent/);
});
