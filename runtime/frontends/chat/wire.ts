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
  /** Ollama wants a model's reasoning back with its calls. */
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
  /** Gives the text that the line adds. Throws a `WireError`. */
  take(line: string): string;
  /** Whether the server has said that nothing follows. */
  readonly ended: boolean;
  /** Nothing while the reply is incomplete. */
  reply(): Reply | undefined;
}

/** What differs between two model APIs. */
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

export function chunkOf(text: string): JsonObject {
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

export function textOf(value: unknown): string {
  return typeof value === "string" ? value : "";
}

export function objectsIn(value: unknown): JsonObject[] {
  return Array.isArray(value) ? value.filter(isObject) : [];
}
