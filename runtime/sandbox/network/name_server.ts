// Serves programs that ignore the proxy variables, as Node's `fetch` does before version 22. Each allowed name gets a
// loopback address of its own in the sandbox, where the proxy listens. No query leaves the sandbox.
import { messageOf } from "../../core/result.ts";
import type { Egress, Target } from "./egress.ts";
import { acceptAll, type Listener } from "./listeners.ts";
import { type Connection, Peer } from "./peer.ts";

/** With no resolv.conf, the C library asks 127.0.0.1. These make it do so over TCP, and add no domain to a name. */
export const RESOLVER_VARIABLES = { RES_OPTIONS: "use-vc", LOCALDOMAIN: "." };

/** What the name server needs of a sandbox's network. */
export interface Inside {
  listen(address: string, port: number): Listener;
  serveAs(target: Target, client: Connection): Promise<void>;
  /** Aborts when the sandbox ends. */
  signal: AbortSignal;
}

interface Question {
  host: string;
  wantsAddress: boolean;
  /** Where the question ends in its message. */
  end: number;
}

const HEADER_BYTES = 12;
const NO_SUCH_NAME = 3;
/** Each name holds a few descriptors. Past this many, the one that was asked for longest ago is closed. */
const OPEN_NAMES = 100;

export class NameServer {
  readonly #names = new Map<string, { address: number[]; close: AbortController }>();
  #count = 0;

  /** `portsOf` gives the ports at which a host may be reached. The proxy still judges each connection. */
  constructor(
    private readonly inside: Inside,
    private readonly egress: Egress,
    private readonly portsOf: (host: string) => number[],
  ) {}

  start(): void {
    acceptAll(this.inside.listen("127.0.0.1", 53), this.inside.signal, (connection) => this.#serve(connection));
  }

  async #serve(connection: Connection): Promise<void> {
    using client = new Peer(connection, this.inside.signal);
    for (;;) {
      const [high = 0, low = 0] = await readExactly(client, 2);
      const query = await readExactly(client, high * 256 + low);
      const question = questionOf(query);
      if (!question) return;
      const reply = replyTo(query, question, await this.#addressOf(question.host));
      await client.write(Uint8Array.of(reply.length >> 8, reply.length & 255, ...reply));
    }
  }

  async #addressOf(host: string): Promise<number[] | undefined> {
    const ports = this.portsOf(host);
    if (ports.length === 0) {
      // git and others look up the machine's own name, with no wish to connect to it.
      if (host === Deno.hostname().toLowerCase()) return undefined;
      const target = { host, port: 443 };
      await this.egress.authorize(target).catch((error) => this.egress.report(target, messageOf(error)));
      return undefined;
    }
    const name = this.#names.get(host) ?? this.#open(host, ports);
    this.#names.delete(host);
    this.#names.set(host, name);
    if (this.#names.size > OPEN_NAMES) {
      const [[oldest, { close }]] = this.#names;
      this.#names.delete(oldest);
      close.abort();
    }
    return name.address;
  }

  /** A closed name's address is not given out again for a long time, since a program may have kept it. */
  #open(host: string, ports: number[]) {
    const { inside } = this;
    const count = ++this.#count;
    const address = [127, 64 + (count >> 16) % 64, (count >> 8) & 255, count & 255];
    const close = new AbortController();
    const signal = AbortSignal.any([inside.signal, close.signal]);
    try {
      for (const port of ports) {
        acceptAll(inside.listen(address.join("."), port), signal, (client) => inside.serveAs({ host, port }, client));
      }
    } catch (error) {
      close.abort();
      throw error;
    }
    return { address, close };
  }
}

/** Fewer bytes only at the end of the stream. */
async function readExactly(client: Peer, length: number): Promise<number[]> {
  const bytes: number[] = [];
  while (bytes.length < length) {
    const piece = await client.read(length - bytes.length);
    if (piece.length === 0) break;
    bytes.push(...piece);
  }
  return bytes;
}

/** The first question of a DNS query. `undefined` unless that is about a plain host name. */
export function questionOf(query: number[]): Question | undefined {
  const labels: string[] = [];
  let at = HEADER_BYTES;
  for (; query[at] > 0; at += query[at] + 1) {
    labels.push(String.fromCharCode(...query.slice(at + 1, at + 1 + query[at])));
  }
  const end = at + 5;
  const host = labels.join(".").toLowerCase();
  const isName = labels.every((label) => /^[\w-]{1,63}$/.test(label)) && URL.parse(`http://${host}`)?.hostname === host;
  if (end > query.length || host.length > 253 || !isName) return undefined;
  return { host, wantsAddress: query[at + 1] === 0 && query[at + 2] === 1, end };
}

/** A name has one IPv4 address, and no other record. */
function replyTo(query: number[], { wantsAddress, end }: Question, address: number[] | undefined): number[] {
  // A pointer to the question's name, the type A, the class IN, no time to live, and the address's length.
  const answer = address && wantsAddress ? [0xc0, HEADER_BYTES, 0, 1, 0, 1, 0, 0, 0, 0, 0, 4, ...address] : [];
  const flags = [0x85, 0x80 | (address ? 0 : NO_SUCH_NAME)];
  const counts = [0, 1, 0, Number(answer.length > 0), 0, 0, 0, 0];
  return [...query.slice(0, 2), ...flags, ...counts, ...query.slice(HEADER_BYTES, end), ...answer];
}
