import type { Connection } from "./connection.ts";

interface Watched {
  listeners: Set<() => void>;
  /** Aborts when the last listener has left. */
  unwanted: AbortController;
  /** The connection on which the server was asked, and its answer. */
  asked?: { connection: Connection; done: Promise<boolean> };
}

/** The resources that one caller watches on one server. The server is asked once for each, and again after a restart. */
export class Subscriptions {
  readonly #watched = new Map<string, Watched>();

  get isEmpty(): boolean {
    return this.#watched.size === 0;
  }

  /** Lasts until `signal` aborts. Gives false if the server has forgotten the session. */
  async add(connection: Connection, uri: string, onUpdate: () => void, signal: AbortSignal): Promise<boolean> {
    if (signal.aborted) return true;
    const watched = this.#watched.get(uri) ?? { listeners: new Set(), unwanted: new AbortController() };
    this.#watched.set(uri, watched);
    const listener = () => onUpdate();
    const remove = () => {
      signal.removeEventListener("abort", remove);
      if (!watched.listeners.delete(listener) || watched.listeners.size > 0) return;
      this.#watched.delete(uri);
      watched.unwanted.abort();
    };
    watched.listeners.add(listener);
    signal.addEventListener("abort", remove);
    let isSubscribed = false;
    try {
      return isSubscribed = await ask(connection, uri, watched);
    } finally {
      if (!isSubscribed) remove();
    }
  }

  updated(uri: string): void {
    for (const listener of this.#watched.get(uri)?.listeners ?? []) listener();
  }

  /** A resource may have changed while nobody listened, so each counts as updated. */
  renew(connection: Connection): void {
    for (const [uri, watched] of this.#watched) ask(connection, uri, watched).then(() => this.updated(uri), () => {});
  }
}

function ask(connection: Connection, uri: string, watched: Watched): Promise<boolean> {
  if (watched.asked?.connection !== connection) {
    watched.asked = { connection, done: connection.subscribe(uri, watched.unwanted.signal) };
  }
  return watched.asked.done;
}
