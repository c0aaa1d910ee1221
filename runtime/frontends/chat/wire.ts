import { isObject, type JsonObject, jsonOrNothing, nestsDeeperThan } from "../../core/json.ts";
import { LIMITS } from "../../core/limits.ts";

export interface ModelCall {
  id: string;
  name: string;
  /** Missing if the model sent anything but a JSON object. */
  args?: JsonObject;
  /** Fields that the server expects back on this call, such as a signature of the model's thoughts. */
  extra?: JsonObject;
}

export interface Reply {
  text: string;
  calls: ModelCall[];
  /** The fields in which the server sent the model's reasoning. It expects them back in a turn that has calls. */
  reasoning?: JsonObject;
  /** How many tokens of the request the model has read, if the server says. */
  promptTokens?: number;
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
  /** The request's fields that ask for a context window of this size, where the API has any. */
  contextFields?(tokens: number): JsonObject;
  reader(): ReplyReader;
}

/** An error that the server reports in a stream, or a line that is not of its API. The text is the server's. */
export class WireError extends Error {
  constructor(readonly kind: "reported" | "malformed", text: string) {
    super(text);
  }
}

export function chunkOf(text: string): JsonObject {
  const chunk = jsonOrNothing(text);
  if (!isObject(chunk)) throw new WireError("malformed", text);
  if (chunk.error) throw new WireError("reported", errorTextOf(text));
  return chunk;
}

/** Ollama's `error` is a string, and OpenAI's an object with a `message`. Gemini puts that in a list. */
export function errorTextOf(body: string): string {
  const [parsed] = [jsonOrNothing(body)].flat();
  const error = isObject(parsed) ? parsed.error ?? parsed : undefined;
  return textOf(isObject(error) ? error.message : error) || body;
}

/** Arguments come as an object or as JSON text, and a call that has none may leave them out. */
export function argumentsOf(sent: unknown): JsonObject | undefined {
  const value = typeof sent === "string" ? jsonOrNothing(sent.trim() || "{}") : sent ?? {};
  return isObject(value) && !nestsDeeperThan(value, LIMITS.argumentDepth) ? value : undefined;
}

/** Mistral's models take only ids of nine letters and digits. */
export function newCallId(): string {
  return crypto.randomUUID().slice(-9);
}

export function textOf(value: unknown): string {
  return typeof value === "string" ? value : "";
}

export function objectsIn(value: unknown): JsonObject[] {
  return Array.isArray(value) ? value.filter(isObject) : [];
}
