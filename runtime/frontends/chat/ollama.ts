import { isObject, type JsonObject } from "../../core/json.ts";
import { argumentsOf, chunkOf, newCallId, objectsIn, type Reply, type ReplyReader, textOf, type Wire } from "./wire.ts";

/** Ollama's own API: one JSON object per line, with each tool call complete in one object. */
export const OLLAMA: Wire = {
  path: "/api/chat",
  message(message) {
    const plain = { role: message.role, content: message.text };
    if (message.role === "tool") return { ...plain, tool_name: message.call.name, tool_call_id: message.call.id };
    if (message.role !== "assistant") return plain;
    const calls = message.calls.map(({ id, name, args = {} }, index) => ({
      id,
      type: "function",
      function: { index, name, arguments: args },
    }));
    return { ...plain, ...message.reasoning, ...calls.length > 0 && { tool_calls: calls } };
  },
  // Without `truncate` and `shift`, Ollama drops the start of what does not fit, and does not say so.
  contextFields: (tokens) => ({ options: { num_ctx: tokens }, truncate: false, shift: false }),
  reader: () => new OllamaReader(),
};

class OllamaReader implements ReplyReader {
  ended = false;
  #thinking = "";
  readonly #reply: Reply = { text: "", calls: [] };

  take(line: string): string {
    if (line.trim() === "") return "";
    const { message, done, done_reason, prompt_eval_count } = chunkOf(line);
    const { content, thinking, tool_calls }: JsonObject = isObject(message) ? message : {};
    this.#reply.text += textOf(content);
    this.#thinking += textOf(thinking);
    for (const { id, function: called } of objectsIn(tool_calls)) {
      if (!isObject(called)) continue;
      const args = argumentsOf(called.arguments);
      this.#reply.calls.push({ id: textOf(id) || newCallId(), name: textOf(called.name), args });
    }
    if (done_reason === "length") this.#reply.cutShort = done_reason;
    if (typeof prompt_eval_count === "number") this.#reply.promptTokens = prompt_eval_count;
    this.ended = done === true;
    return textOf(content);
  }

  reply(): Reply | undefined {
    if (!this.ended) return undefined;
    return { ...this.#reply, ...this.#thinking && { reasoning: { thinking: this.#thinking } } };
  }
}
