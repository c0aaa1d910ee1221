import { isObject, type JsonObject, jsonOrNothing, nestsDeeperThan } from "../../core/json.ts";
import { LIMITS } from "../../core/limits.ts";

export interface ModelCall {
  id: string;
  name: string;
  /** Missing if the model sent anything but a JSON object. */
  args?: JsonObject;
}

export interface Reply {
  text: string;
  calls: ModelCall[];
  /** The model's reasoning, which Ollama expects back with its calls. */
  thinking?: string;
  /** Why the server ended the reply before the model did. */
  cutShort?: string;
}

export type Message =
  | { role: "system" | "user"; text: string }
  | { role: "assistant" } & Reply
  | { role: "tool"; call: ModelCall; text: string };

/** Puts one reply together from the lines of a stream. */
export interface ReplyReader {
  /** Returns the text that the line adds to the reply. Throws a `WireError`. */
  take(line: string): string;
  /** Whether the server has said that nothing follows. */
  readonly ended: boolean;
  /** Returns `undefined` while the reply is incomplete. */
  reply(): Reply | undefined;
}

/** The wire format of one model API. */
export interface Wire {
  path: string;
  message(message: Message): JsonObject;
  reader(): ReplyReader;
}

/** An error that the server reports in a stream, or a line that is not of its API. The text is the server's. */
export class WireError extends Error {
  constructor(readonly kind: "reported" | "malformed", text: string) {
    super(text);
  }
}

function chunkOf(text: string): JsonObject {
  const chunk = jsonOrNothing(text);
  if (!isObject(chunk)) throw new WireError("malformed", text);
  if (chunk.error) throw new WireError("reported", errorTextOf(text));
  return chunk;
}

/** Ollama's `error` is a string, and OpenAI's an object with a `message`. */
export function errorTextOf(body: string): string {
  const parsed = jsonOrNothing(body);
  const error = isObject(parsed) ? parsed.error ?? parsed : undefined;
  return textOf(isObject(error) ? error.message : error) || body;
}

/** Arguments come as an object or as JSON text, and a call that has none may leave them out. */
export function argumentsOf(sent: unknown): JsonObject | undefined {
  const value = typeof sent === "string" ? jsonOrNothing(sent.trim() || "{}") : sent ?? {};
  return isObject(value) && !nestsDeeperThan(value, LIMITS.argumentDepth) ? value : undefined;
}

export function newCallId(): string {
  return `call_${crypto.randomUUID().slice(-12)}`;
}

function textOf(value: unknown): string {
  return typeof value === "string" ? value : "";
}

export function objectsIn(value: unknown): JsonObject[] {
  return Array.isArray(value) ? value.filter(isObject) : [];
}

/** Ollama's own API: one JSON object per line, with each tool call complete in one object. */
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
    const functions = objectsIn(tool_calls).map((call) => call.function);
    for (const called of objectsIn(functions)) {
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

/** Chat Completions: server-sent events, with each call's arguments in pieces. */
export const OPENAI: Wire = {
  path: "/chat/completions",
  message(message) {
    const plain = { role: message.role, content: message.text };
    if (message.role === "tool") return { ...plain, tool_call_id: message.call.id };
    if (message.role !== "assistant" || message.calls.length === 0) return plain;
    return {
      role: "assistant",
      content: message.text || null,
      // Invalid arguments are sent back as `{}`, because some servers parse the history and would reject them.
      tool_calls: message.calls.map(({ id, name, args = {} }) => ({
        id,
        type: "function",
        function: { name, arguments: JSON.stringify(args) },
      })),
    };
  },
  reader: () => new OpenAiReader(),
};

interface PartialCall {
  id: string;
  name: string;
  json: string;
}

class OpenAiReader implements ReplyReader {
  ended = false;
  #text = "";
  #finish = "";
  #data: string[] = [];
  readonly #calls: PartialCall[] = [];
  readonly #byIndex = new Map<unknown, PartialCall>();

  take(line: string): string {
    if (line.startsWith("data:")) this.#data.push(line.slice("data:".length));
    else if (/^\s*[{<]/.test(line)) {
      // The body is not an event stream. If it is one of the API's errors, `chunkOf` throws that.
      chunkOf(line);
      throw new WireError("malformed", line);
    }
    if (line !== "") return "";
    const event = this.#data.splice(0).join("\n").trim();
    if (event === "[DONE]") this.ended = true;
    return event === "" || this.ended ? "" : this.#takeChunk(chunkOf(event));
  }

  reply(): Reply | undefined {
    if (!this.ended && !this.#finish) return undefined;
    return {
      text: this.#text,
      calls: this.#calls.map(({ id, name, json }) => ({ id: id || newCallId(), name, args: argumentsOf(json) })),
      ...["length", "content_filter"].includes(this.#finish) && { cutShort: this.#finish },
    };
  }

  #takeChunk({ choices }: JsonObject): string {
    const choice = objectsIn(choices).at(0);
    this.#finish ||= textOf(choice?.finish_reason);
    if (!isObject(choice?.delta)) return "";
    for (const piece of objectsIn(choice.delta.tool_calls)) this.#takePiece(piece);
    const text = textOf(choice.delta.content) + textOf(choice.delta.refusal);
    this.#text += text;
    return text;
  }

  #takePiece(piece: JsonObject): void {
    const called = isObject(piece.function) ? piece.function : {};
    const id = textOf(piece.id);
    const name = textOf(called.name);
    let call = this.#byIndex.get(piece.index);
    // Some compatible servers give every call the same index, or none, and tell them apart by id.
    if (!call || (name && id && call.id && id !== call.id)) {
      call = { id, name, json: "" };
      this.#calls.push(call);
      this.#byIndex.set(piece.index, call);
    }
    call.id ||= id;
    call.name ||= name;
    call.json += isObject(called.arguments) ? JSON.stringify(called.arguments) : textOf(called.arguments);
  }
}
