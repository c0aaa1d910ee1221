// A TCP socket as a bare descriptor. Deno's own sockets cannot be made in another network namespace, and cannot pass
// bytes on without copying them twice.
import { cString } from "../../core/libc.ts";
import type { Connection } from "./peer.ts";
import { check, CLOEXEC, libc, NONBLOCK } from "./system_calls.ts";

export const STREAM = 1 | NONBLOCK | CLOEXEC;
export const SOL_SOCKET = 1;

const AF_INET = 2;
const AF_INET6 = 10;
const SOL_IP = 0;
const SOL_TCP = 6;
const SO_REUSEADDR = 2;
const IP_FREEBIND = 15;
const TCP_NODELAY = 1;
const TCP_CONGESTION = 13;
const SIMPLEST_CONTROL = "reno";
const SHUT_WR = 1;
const F_SETPIPE_SZ = 1031;
const SPLICE_F_NONBLOCK = 2;
/** EAGAIN, EALREADY and EINPROGRESS. */
const NOT_YET = [11, 114, 115];

const BACKLOG = 1_024;
const PIPE_BYTES = 1024 * 1024;
/** How long a socket that is always ready may keep the host from its other work. */
const TURN_MS = 4;

export function familyOf(address: string): number {
  return address.includes(":") ? AF_INET6 : AF_INET;
}

export class LinuxSocket implements Connection {
  #fd: number;
  #waitedAt = performance.now();

  constructor(fd: number) {
    this.#fd = fd;
    this.#enable(SOL_TCP, TCP_NODELAY);
    (poller ??= new Poller()).add(fd);
  }

  /** A socket in the host's own network. */
  static for(address: string): LinuxSocket {
    return new LinuxSocket(check(libc.socket(familyOf(address), STREAM, 0)));
  }

  /** Closes the socket if it fails. */
  listen(address: string, port: number): this {
    // A wall may not have brought its loopback device up yet.
    this.#enable(SOL_IP, IP_FREEBIND);
    this.#enable(SOL_SOCKET, SO_REUSEADDR);
    // Loopback has no congestion, and where BBR is the default, its pacing costs a download much processor time.
    libc.setsockopt(this.#fd, SOL_TCP, TCP_CONGESTION, cString(SIMPLEST_CONTROL), SIMPLEST_CONTROL.length);
    const name = socketAddress(address, port);
    try {
      check(libc.bind(this.#fd, name, name.length));
      check(libc.listen(this.#fd, BACKLOG));
      return this;
    } catch (error) {
      this.close();
      throw error;
    }
  }

  async accept(): Promise<LinuxSocket> {
    return new LinuxSocket(await this.#whenReady(() => libc.accept4(this.#fd, null, null, NONBLOCK | CLOEXEC)));
  }

  /** Closes the socket if it fails. */
  async connect(address: string, port: number, signal?: AbortSignal): Promise<this> {
    const close = () => this.close();
    signal?.addEventListener("abort", close);
    try {
      signal?.throwIfAborted();
      const name = socketAddress(address, port);
      await this.#whenReady(() => libc.connect(this.#fd, name, name.length));
      return this;
    } catch (error) {
      close();
      throw error;
    } finally {
      signal?.removeEventListener("abort", close);
    }
  }

  async read(buffer: Uint8Array): Promise<number | null> {
    return await this.#whenReady(() => libc.read(this.#fd, buffer as BufferSource, BigInt(buffer.length))) || null;
  }

  write(bytes: Uint8Array): Promise<number> {
    return this.#whenReady(() => libc.write(this.#fd, bytes as BufferSource, BigInt(bytes.length)));
  }

  /** Passes on up to `limit` bytes within the kernel, and returns how many. None if `target` is of another kind. */
  async spliceTo(target: Connection, limit: number): Promise<number> {
    const pipe = new Int32Array(2);
    if (!(target instanceof LinuxSocket) || libc.pipe2(pipe, NONBLOCK | CLOEXEC) < 0) return 0;
    const splice = (from: number, to: number, bytes: number) =>
      libc.splice(from, null, to, null, BigInt(bytes), SPLICE_F_NONBLOCK);
    let moved = 0;
    try {
      // Past the user's quota the pipe stays small, which is only slower.
      libc.fcntl(pipe[0], F_SETPIPE_SZ, PIPE_BYTES);
      while (moved < limit) {
        let held = await this.#whenReady(() => splice(this.#fd, pipe[1], Math.min(PIPE_BYTES, limit - moved)));
        if (held === 0) break;
        moved += held;
        while (held > 0) held -= await target.#whenReady(() => splice(pipe[0], target.#fd, held));
      }
      return moved;
    } finally {
      pipe.forEach((fd) => libc.close(fd));
    }
  }

  closeWrite(): Promise<void> {
    libc.shutdown(this.#fd, SHUT_WR);
    return Promise.resolve();
  }

  /** Whatever waits on it fails. */
  close(): void {
    if (this.#fd < 0) return;
    poller!.remove(this.#fd);
    libc.close(this.#fd);
    this.#fd = -1;
  }

  #enable(level: number, option: number): void {
    libc.setsockopt(this.#fd, level, option, new Int32Array([1]), 4);
  }

  async #whenReady(call: () => number): Promise<number> {
    for (;;) {
      if (this.#fd < 0) throw new Error("The connection was closed");
      if (performance.now() - this.#waitedAt > TURN_MS) poller!.repeat(this.#fd);
      else {
        const result = check(call(), NOT_YET);
        if (result >= 0) return result;
      }
      await poller!.changeOf(this.#fd);
      this.#waitedAt = performance.now();
    }
  }
}

/** A `sockaddr_in` or a `sockaddr_in6`. */
function socketAddress(address: string, port: number): Uint8Array<ArrayBuffer> {
  const family = familyOf(address);
  const bytes = new Uint8Array(family === AF_INET ? 16 : 28);
  bytes.set([family, 0, port >> 8, port & 255]);
  const isValid = libc.inet_pton(family, cString(address), bytes.subarray(family === AF_INET ? 4 : 8)) === 1;
  if (!isValid) throw new Error(`${address} is not an IP address`);
  return bytes;
}

const EPOLL_CTL_ADD = 1;
const EPOLL_CTL_DEL = 2;
const EPOLL_CTL_MOD = 3;
/** EPOLLIN, EPOLLOUT and EPOLLET: an event whenever it becomes readable or writable. */
const CHANGES = 1 | 4 | 2 ** 31;
/** The 32-bit words of a `struct epoll_event`, which is packed on x86 only. The last two are its data. */
const EVENT_WORDS = Deno.build.arch === "x86_64" ? 3 : 4;
const MAX_EVENTS = 64;

let poller: Poller | undefined;

/** Waits for all the sockets on one thread, since Deno has only a few threads for blocking calls. */
class Poller {
  readonly #epoll = check(libc.epoll_create1(CLOEXEC));
  readonly #waiting = new Map<number, (() => void)[]>();
  readonly #alwaysReady = check(libc.eventfd(0, CLOEXEC));
  #isRunning = false;

  constructor() {
    this.#control(EPOLL_CTL_ADD, this.#alwaysReady);
  }

  add(fd: number): void {
    this.#waiting.set(fd, []);
    this.#control(EPOLL_CTL_ADD, fd);
    if (!this.#isRunning) this.#run();
  }

  /** Has an event sent if the socket is ready, even though nothing has changed. */
  repeat(fd: number): void {
    this.#control(EPOLL_CTL_MOD, fd);
  }

  changeOf(fd: number): Promise<void> {
    return new Promise((resolve) => this.#waiting.get(fd)!.push(resolve));
  }

  remove(fd: number): void {
    this.#wake(fd);
    this.#waiting.delete(fd);
    this.#control(EPOLL_CTL_DEL, fd);
    // The thread must stop waiting, or the host could not exit.
    if (this.#waiting.size === 0) this.repeat(this.#alwaysReady);
  }

  async #run(): Promise<void> {
    this.#isRunning = true;
    const events = new Uint32Array(MAX_EVENTS * EVENT_WORDS);
    while (this.#waiting.size > 0) {
      const count = await libc.epoll_wait(this.#epoll, events, MAX_EVENTS, -1);
      for (let index = 1; index <= count; index++) this.#wake(events[index * EVENT_WORDS - 2]);
    }
    this.#isRunning = false;
  }

  #wake(fd: number): void {
    for (const resolve of this.#waiting.get(fd)?.splice(0) ?? []) resolve();
  }

  #control(operation: number, fd: number): void {
    const event = new Uint32Array(EVENT_WORDS);
    event[0] = CHANGES;
    event[EVENT_WORDS - 2] = fd;
    libc.epoll_ctl(this.#epoll, operation, fd, event);
  }
}
