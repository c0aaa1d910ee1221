// What a model is given to read: the conversation so far, and the window that it must fit in.
import { Buffer } from "node:buffer";
import { LIMITS } from "../../core/limits.ts";
import { ConfigError } from "../../core/result.ts";
import type { Endpoint } from "./endpoint.ts";
import type { Message, Reply } from "./wire.ts";

const LEFT_OUT = "[This result is left out to make room.]";

export class History {
  /** Grouped by turn, so that forgetting never separates a call from its result. */
  #turns: Message[][] = [];

  get messages(): Message[] {
    return this.#turns.flat();
  }

  add(turn: Message[]): void {
    this.#turns.push(turn);
  }

  removeLast(): void {
    this.#turns.pop();
  }

  clear(): void {
    this.#turns = [];
  }

  /** Gives a function that brings back the turns that have been forgotten since, and says whether there were any. */
  checkpoint(): () => boolean {
    const turns = [...this.#turns];
    return () => {
      const hasForgotten = this.#turns.length < turns.length;
      this.#turns = turns;
      return hasForgotten;
    };
  }

  /** Forgets the oldest turns until the rest is within the limit. Returns whether it forgot any. */
  trim(): boolean {
    const sizes = this.#turns.map((turn) => JSON.stringify(turn).length);
    let size = sizes.reduce((sum, one) => sum + one, 0);
    let forgotten = 0;
    while (size > LIMITS.chatHistoryChars) size -= sizes[forgotten++];
    return this.#turns.splice(0, forgotten).length > 0;
  }

  /**
   * Forgets half of the earlier turns or, when there are none, the largest result of this one. Returns what it did, or
   * nothing when there is no more to forget.
   */
  shrink(): string | undefined {
    const earlier = this.#turns.length - 1;
    if (earlier > 0) {
      this.#turns.splice(0, Math.ceil(earlier / 2));
      return "The oldest turns are forgotten to make room.";
    }
    const results = this.messages.filter((message) => message.role === "tool");
    const [largest] = results.sort((a, b) => b.text.length - a.text.length);
    if (!largest || largest.text.length <= LEFT_OUT.length) return undefined;
    largest.text = LEFT_OUT;
    return `A result of ${largest.call.name} is left out to make room.`;
  }
}

/** Prose and JSON take about four bytes to a token, and Chinese about three. */
const BYTES_PER_TOKEN = 3;
const REPLY_TOKENS = 4_096;
const SMALLEST_TOKENS = 2_048;

/**
 * The context window to ask for, where the API lets a client choose. A larger one takes more of the server's memory, and
 * each change loads the model again. So it starts as small as fits, and only ever doubles.
 */
export class ContextWindow {
  #tokens: number;
  readonly #most: number;

  /** `given` is the user's choice of a size. Throws a `ConfigError`. */
  constructor({ wire }: Endpoint, given?: string) {
    if (given !== undefined && !wire.contextFields) {
      throw new ConfigError("--context is for --api ollama. Set the context window where the server is started.");
    }
    if (given !== undefined && !/^[1-9]\d{2,7}$/.test(given)) {
      throw new ConfigError(`--context takes a number of tokens, such as 32768, not ${JSON.stringify(given)}.`);
    }
    this.#tokens = Number(given ?? SMALLEST_TOKENS);
    this.#most = wire.contextFields ? Number(given ?? LIMITS.chatContextTokens) : 0;
  }

  /** The size for a request that holds `content`, with room for the reply. */
  fit(content: unknown): number {
    const needed = tokensIn(content) + REPLY_TOKENS;
    while (this.#tokens < needed && this.grow());
    return this.#tokens;
  }

  /** Returns whether it could. */
  grow(): boolean {
    if (this.#tokens >= this.#most) return false;
    this.#tokens *= 2;
    return true;
  }

  /** An older Ollama cuts a prompt whatever it is told. The sign is that it has read exactly a window of it. */
  seemsCut({ promptTokens = 0 }: Reply, content: unknown): boolean {
    const isUsualSize = promptTokens >= SMALLEST_TOKENS && Number.isInteger(Math.log2(promptTokens));
    return promptTokens >= this.#tokens || (isUsualSize && promptTokens < tokensIn(content));
  }
}

function tokensIn(content: unknown): number {
  return Buffer.byteLength(JSON.stringify(content)) / BYTES_PER_TOKEN;
}
