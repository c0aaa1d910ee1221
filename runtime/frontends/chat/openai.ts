import { isObject, type JsonObject, jsonOrNothing } from "../../core/json.ts";
import {
  argumentsOf,
  chunkOf,
  newCallId,
  objectsIn,
  type Reply,
  type ReplyReader,
  textOf,
  type Wire,
  WireError,
} from "./wire.ts";

/** Chat Completions: server-sent events, with each call's arguments in pieces. */
export const OPENAI: Wire = {
  path: "/chat/completions",
  message(message) {
    const plain = { role: message.role, content: message.text };
    if (message.role === "tool") return { ...plain, tool_call_id: message.call.id };
    if (message.role !== "assistant") return plain;
    if (message.calls.length === 0) return { ...plain, ...message.reasoning };
    return {
      role: "assistant",
      content: message.text || null,
      ...message.reasoning,
      // Invalid arguments are sent back as `{}`, because some servers parse the history and would reject them.
      tool_calls: message.calls.map(({ id, name, args = {}, extra }) => ({
        ...extra,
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
  extra?: JsonObject;
}

class OpenAiReader implements ReplyReader {
  ended = false;
  #text = "";
  #finish = "";
  #data: string[] = [];
  readonly #reasoning = new Reasoning();
  readonly #calls: PartialCall[] = [];
  readonly #byIndex = new Map<unknown, PartialCall>();

  take(line: string): string {
    if (line.startsWith("data:")) this.#data.push(line.slice("data:".length));
    else if (/^\s*[{<]/.test(line)) {
      // The body is not an event stream. If it is one of the API's errors, `chunkOf` throws that.
      chunkOf(line);
      throw new WireError("malformed", line);
    }
    // Some servers leave out the blank line that ends an event, above all after their last one.
    if (line !== "" && !(this.#data.length === 1 && isWholeEvent(line.slice("data:".length)))) return "";
    const event = this.#data.splice(0).join("\n").trim();
    if (event === "[DONE]") this.ended = true;
    return event === "" || this.ended ? "" : this.#takeChunk(chunkOf(event));
  }

  reply(): Reply | undefined {
    if (!this.ended && !this.#finish) return undefined;
    return {
      text: this.#text,
      calls: this.#calls.map(({ id, json, ...rest }) => ({ ...rest, id: id || newCallId(), args: argumentsOf(json) })),
      reasoning: this.#reasoning.fields,
      ...["length", "content_filter"].includes(this.#finish) && { cutShort: this.#finish },
    };
  }

  #takeChunk({ choices }: JsonObject): string {
    const choice = objectsIn(choices).at(0);
    this.#finish ||= textOf(choice?.finish_reason);
    if (!isObject(choice?.delta)) return "";
    for (const piece of objectsIn(choice.delta.tool_calls)) this.#takePiece(piece);
    this.#reasoning.take(choice.delta);
    const text = contentOf(choice.delta.content) + textOf(choice.delta.refusal);
    this.#text += text;
    return text;
  }

  #takePiece(piece: JsonObject): void {
    const called = isObject(piece.function) ? piece.function : {};
    const id = textOf(piece.id);
    const name = textOf(called.name);
    let call = this.#byIndex.get(piece.index);
    // Some compatible servers give every call the same index, or none, and tell them apart by id or not at all.
    const hasOtherId = id && call?.id && id !== call.id;
    const isUnnumbered = piece.index === undefined && !id;
    if (!call || (name && (hasOtherId || isUnnumbered))) {
      call = { id, name, json: "" };
      this.#calls.push(call);
      this.#byIndex.set(piece.index, call);
    }
    call.id ||= id;
    call.name ||= name;
    // Gemini refuses a call that comes back without its thought signature.
    if (isObject(piece.extra_content)) call.extra = { extra_content: piece.extra_content };
    call.json += isObject(called.arguments) ? JSON.stringify(called.arguments) : textOf(called.arguments);
  }
}

function isWholeEvent(data: string): boolean {
  return data.trim() === "[DONE]" || isObject(jsonOrNothing(data));
}

/** Mistral's reasoning models send a list of parts, of which only the `text` parts are the answer. */
function contentOf(content: unknown): string {
  return textOf(content) || objectsIn(content).map((part) => part.type === "text" ? textOf(part.text) : "").join("");
}

/**
 * Collects the reasoning in a stream. The API itself has no field for it, so each server has made up its own, and may
 * refuse another's. It therefore goes back under the names that it came with.
 */
class Reasoning {
  readonly fields: JsonObject = {};
  readonly #details: JsonObject[] = [];

  take(delta: JsonObject): void {
    for (const name of ["reasoning_content", "reasoning"]) {
      // An empty text is kept, since DeepSeek requires the field even then.
      if (typeof delta[name] === "string") this.fields[name] = textOf(this.fields[name]) + delta[name];
    }
    if (isObject(delta.extra_content)) this.fields.extra_content = delta.extra_content;
    for (const piece of objectsIn(delta.reasoning_details)) this.#takeDetail(piece);
  }

  /** OpenRouter streams a block in pieces, and a block's signature holds only for its whole text. */
  #takeDetail(piece: JsonObject): void {
    this.fields.reasoning_details = this.#details;
    const last = this.#details.at(-1);
    const key = piece.type === "reasoning.summary" ? "summary" : "text";
    const isEncrypted = piece.type === "reasoning.encrypted";
    if (!last || isEncrypted || last.type !== piece.type || last.index !== piece.index) {
      return void this.#details.push({ ...piece });
    }
    last[key] = textOf(last[key]) + textOf(piece[key]);
    for (const name of ["signature", "id", "format"]) if (piece[name]) last[name] = piece[name];
  }
}
