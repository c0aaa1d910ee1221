import { messageOf } from "../../core/result.ts";
import type { ConsoleEvent, Topic, WaitingRow } from "./api.ts";
import { OWNER, sees, type Viewer } from "./viewer.ts";

const POLL_MS = 200;
/** The console still counts as open for this long after its last page, so that a reload parks no call. */
const LINGER_MS = 10_000;
/** How often the sign-in of a team's page is checked again. It may have ended on another replica. */
const READMIT_MS = 5_000;

interface Page {
  token: string;
  viewer: Viewer;
  readmit(): Promise<Viewer>;
  /** The list of waiting calls that it was sent last. */
  sent?: string;
}

export interface Sources {
  waiting(): Promise<WaitingRow[]>;
  /** For each topic, a value, or the promise of one, whose JSON differs whenever that view may. */
  stamps: Record<Topic, () => unknown>;
  /** Told when the first page has come, and when the last has left. */
  onOpenChange?(isOpen: boolean): void;
  /** Told who has a page open, whenever that changes. */
  onViewersChange?(viewers: Viewer[]): Promise<void>;
  notify(line: string): void;
}

/** Tells the open pages what has changed. Other processes make the changes, so the state is polled while a page is open. */
export class Events implements Disposable {
  readonly #sockets = new Map<WebSocket, Page>();
  readonly #seen = new Map<string, string>();
  readonly #faults = new Set<string>();
  /** For each source, the look that is under way, so that a slow one neither piles up nor holds back the rest. */
  readonly #looking = new Map<string, Promise<void>>();
  #timer?: ReturnType<typeof setInterval>;
  #lastPage = 0;
  #lastReadmit = 0;

  constructor(private readonly sources: Sources) {}

  /** A signed-in page has made a request. */
  notePage(): void {
    this.#lastPage = Date.now();
    if (this.#timer !== undefined) return;
    this.#timer = setInterval(() => this.#tick(), POLL_MS);
    this.sources.onOpenChange?.(true);
  }

  add(socket: WebSocket, page: Page): void {
    socket.onopen = async () => {
      await this.#poll();
      if (socket.readyState !== WebSocket.OPEN) return;
      this.#sockets.set(socket, page);
      await this.#tellViewers();
      sendTo(socket, page, { type: "waiting", calls: JSON.parse(this.#seen.get("waiting") ?? "[]") });
    };
    socket.onclose = () => this.#sockets.delete(socket) && this.#tellViewers();
  }

  closeSocketsOf(ended: string): void {
    for (const [socket, { token }] of this.#sockets) if (token === ended) socket.close();
  }

  [Symbol.dispose](): void {
    clearInterval(this.#timer);
    for (const socket of this.#sockets.keys()) socket.close();
    this.#sockets.clear();
  }

  #tick(): void {
    if (this.#sockets.size > 0) {
      this.#lastPage = Date.now();
      this.#poll();
      this.#readmit();
    } else if (Date.now() - this.#lastPage > LINGER_MS) {
      clearInterval(this.#timer);
      this.#timer = undefined;
      this.sources.onOpenChange?.(false);
    }
  }

  async #tellViewers(): Promise<void> {
    await this.sources.onViewersChange?.(Array.from(this.#sockets.values(), ({ viewer }) => viewer));
  }

  /** A page whose person has other rights by now is closed. It connects again, and gets what they may see then. */
  #readmit(): void {
    if (Date.now() - this.#lastReadmit < READMIT_MS) return;
    this.#lastReadmit = Date.now();
    for (const [socket, { viewer, readmit }] of this.#sockets) {
      if (viewer === OWNER) continue;
      readmit().then((now) => JSON.stringify(now) === JSON.stringify(viewer) || socket.close(), () => socket.close());
    }
  }

  async #poll(): Promise<void> {
    const { waiting, stamps } = this.sources;
    this.#follow("waiting", waiting, (calls) => ({ type: "waiting", calls }));
    for (const [topic, stamp] of Object.entries(stamps)) {
      this.#follow(topic, stamp, () => ({ type: "changed", topic: topic as Topic }));
    }
    await Promise.all(this.#looking.values());
  }

  #follow<T>(name: string, look: () => T | Promise<T>, eventOf: (value: T) => ConsoleEvent): void {
    if (this.#looking.has(name)) return;
    this.#looking.set(name, this.#sendIfChanged(name, look, eventOf).finally(() => this.#looking.delete(name)));
  }

  async #sendIfChanged<T>(
    name: string,
    look: () => T | Promise<T>,
    eventOf: (value: T) => ConsoleEvent,
  ): Promise<void> {
    try {
      const value = await look();
      this.#faults.delete(name);
      const text = JSON.stringify(value);
      if (text === this.#seen.get(name)) return;
      this.#seen.set(name, text);
      for (const [socket, page] of this.#sockets) sendTo(socket, page, eventOf(value));
    } catch (error) {
      if (!this.#faults.has(name)) this.sources.notify(`The console cannot follow "${name}": ${messageOf(error)}`);
      this.#faults.add(name);
    }
  }
}

function sendTo(socket: WebSocket, page: Page, event: ConsoleEvent): void {
  if (socket.readyState !== WebSocket.OPEN) return;
  if (event.type !== "waiting") return socket.send(JSON.stringify(event));
  const text = JSON.stringify({ ...event, calls: event.calls.filter((call) => sees(page.viewer, call)) });
  if (text !== page.sent) socket.send(text);
  page.sent = text;
}
