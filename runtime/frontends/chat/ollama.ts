import { isObject } from "../../core/json.ts";
import { argumentsOf, chunkOf, newCallId, objectsIn, type Reply, type ReplyReader, textOf, type Wire } from "./wire.ts";

/** Ollama's own API: a JSON object a line, with each call whole. */
export const OLLAMA: Wire = {
  path: "/api/chat",
  message(message) {
    const plain = { role: message.role, content: message.text };
    if (message.role === "tool") return { ...plain, tool_name: message.call.name };
    if (message.role !== "assistant" || message.calls.length === 0) return plain;
    return {
      ...plain,
      ...message.thinking && { thinking: message.thinking },
      tool_calls: message.calls.map(({ name, args = {} }, index) => ({
        type: "function",
        function: { index, name, arguments: args },
      })),
    };
  },
  reader: () => new OllamaReader(),
};

class OllamaReader implements ReplyReader {
  ended = false;
  readonly #reply: Reply & { thinking: string } = { text: "", thinking: "", calls: [] };

  take(line: string): string {
    if (line.trim() === "") return "";
    const { message, done, done_reason } = chunkOf(line);
    const { content, thinking, tool_calls } = isObject(message) ? message : {} as Record<string, unknown>;
    this.#reply.text += textOf(content);
    this.#reply.thinking += textOf(thinking);
    for (const called of objectsIn(objectsIn(tool_calls).map((call) => call.function))) {
      this.#reply.calls.push({ id: newCallId(), name: textOf(called.name), args: argumentsOf(called.arguments) });
    }
    if (done_reason === "length") this.#reply.cutShort = done_reason;
    this.ended = done === true;
    return textOf(content);
  }

  reply(): Reply | undefined {
    return this.ended ? this.#reply : undefined;
  }
}
