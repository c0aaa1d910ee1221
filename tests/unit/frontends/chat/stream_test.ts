import assert from "node:assert/strict";
import { linesOf } from "../../../../runtime/frontends/chat/ask_model.ts";
import { RepeatLimiter } from "../../../../runtime/frontends/chat/conversation.ts";
import { OLLAMA, OPENAI } from "../../../../runtime/frontends/chat/wire.ts";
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
