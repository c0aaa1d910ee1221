import type { Received } from "./json_rpc.ts";

interface Batch {
  /** The ids that have no reply yet. Scripts do reuse an id, so it is a list. */
  awaited: unknown[];
  replies: object[];
}

/** Holds back the replies to a batch until there are all of them, since they go out as one list. */
export class Batches {
  readonly #open = new Set<Batch>();

  constructor(private readonly write: (replies: object[]) => void) {}

  expect(messages: Received[]): void {
    const awaited = messages.flatMap((message) => {
      if ("unreadable" in message) return [message.isReply ? null : message.id];
      return "method" in message && "id" in message ? [message.id] : [];
    });
    if (awaited.length > 0) this.#open.add({ awaited, replies: [] });
  }

  /** Returns whether the request is part of a batch. A cancelled one has no `reply`. */
  settle(id: unknown, reply?: object): boolean {
    for (const batch of this.#open) {
      const at = batch.awaited.indexOf(id);
      if (at < 0) continue;
      batch.awaited.splice(at, 1);
      if (reply) batch.replies.push(reply);
      if (batch.awaited.length > 0) return true;
      this.#open.delete(batch);
      if (batch.replies.length > 0) this.write(batch.replies);
      return true;
    }
    return false;
  }
}
