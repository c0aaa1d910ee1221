import { isObject, type JsonObject } from "../../core/json.ts";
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
    if (message.role !== "assistant" || message.calls.length === 0) return plain;
    return {
      role: "assistant",
      content: message.text || null,
      // Arguments that were not JSON go back as none: some servers parse the history, and would refuse it.
      tool_calls: message.calls.map(({ id, name, args = {} }) => ({
        id,
        type: "function",
        function: { name, arguments: JSON.stringify(args) },
      })),
    };
  },
  reader: () => new OpenAiReader(),
};

interface Draft {
  id: string;
  name: string;
  json: string;
}

class OpenAiReader implements ReplyReader {
  ended = false;
  #text = "";
  #finish = "";
  #data: string[] = [];
  readonly #drafts: Draft[] = [];
  readonly #byIndex = new Map<unknown, Draft>();

  take(line: string): string {
    if (line.startsWith("data:")) this.#data.push(line.slice("data:".length));
    else if (/^\s*[{<]/.test(line)) {
      // A body that is not a stream at all, which may yet be an error of the API.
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
      calls: this.#drafts.map(({ id, name, json }) => ({ id: id || newCallId(), name, args: argumentsOf(json) })),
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
    const [id, name] = [textOf(piece.id), textOf(called.name)];
    let draft = this.#byIndex.get(piece.index);
    // Some compatible servers give every call the same index, or none, and tell them apart by id.
    if (!draft || (name && id && draft.id && id !== draft.id)) {
      this.#drafts.push(draft = { id, name, json: "" });
      this.#byIndex.set(piece.index, draft);
    }
    draft.id ||= id;
    draft.name ||= name;
    draft.json += isObject(called.arguments) ? JSON.stringify(called.arguments) : textOf(called.arguments);
  }
}
