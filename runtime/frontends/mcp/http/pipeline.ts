import type { Socket } from "node:net";

/** With more requests than this waiting on one connection, no more are read from it. */
const MOST_PIPELINED = 32;

/**
 * The requests of one connection. HTTP lets a client send the next before it has read a response, and the server would
 * otherwise run them all and keep every response in memory. Here each waits until the one before it has been sent.
 */
export class Pipeline {
  readonly #waiting: (() => Promise<unknown>)[] = [];
  #isServing = false;

  constructor(private readonly socket: Socket) {
    // The HTTP server resumes the socket whenever a body is read.
    socket.on("resume", () => this.#pauseIfFull());
  }

  /** `serve` resolves when its response has left this process. It never runs if the client leaves first. */
  add(serve: () => Promise<unknown>): void {
    this.#waiting.push(serve);
    this.#pauseIfFull();
    if (!this.#isServing) this.#serveAll();
  }

  async #serveAll(): Promise<void> {
    this.#isServing = true;
    for (let serve; !this.socket.destroyed && (serve = this.#waiting.shift());) {
      if (this.#waiting.length === MOST_PIPELINED) this.socket.resume();
      await serve();
    }
    this.#isServing = false;
  }

  #pauseIfFull(): void {
    if (this.#waiting.length > MOST_PIPELINED) this.socket.pause();
  }
}
