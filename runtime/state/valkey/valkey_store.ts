import { join } from "node:path";
import { idOf } from "../../core/sha256.ts";
import type { HomeFolders } from "../home.ts";
import { shareOwnPorts } from "../own_ports.ts";
import { RecordFolder } from "../private_file.ts";
import {
  type Presence,
  type Presences,
  type ProcessId,
  RATE_WINDOW_MS,
  type RatePlace,
  type Records,
  type Store,
} from "../store.ts";
import { Connection, type ServerSetting } from "./connection.ts";
import { LastingRecords, ValkeyRecords } from "./records.ts";

/** A process counts as gone once it has not renewed its lease for this long. */
const LEASE_MS = 10_000;
const RENEWALS_PER_LEASE = 5;

/** A store on a Valkey or Redis server, which the replicas on several machines share. */
export class ValkeyStore implements Store {
  readonly isShared = true;
  readonly label: string;
  readonly #published = new Set<AsyncDisposable>();
  readonly #processes: Presences<ProcessId, never>;
  #lease?: Promise<string>;

  private constructor(
    private readonly connection: Connection,
    private readonly home: HomeFolders,
    private readonly leaseMs: number,
  ) {
    this.label = connection.label;
    this.#processes = this.presences("processes", 1);
  }

  /** It does not connect yet, so it opens while the server is down too. */
  static async open(setting: ServerSetting, home: HomeFolders, leaseMs = LEASE_MS): Promise<ValkeyStore> {
    const connection = new Connection(setting);
    using _sharing = shareOwnPorts(home.state);
    await connection.closeToTools();
    return new ValkeyStore(connection, home, leaseMs);
  }

  records<T extends object>(name: string, version: number, { lasting = false } = {}): Records<T> {
    if (!lasting) return new ValkeyRecords(this.connection, `run:${name}`, version);
    const folder = join(this.home.state, "receipts", idOf(this.label), name);
    return new LastingRecords(this.connection, `lasting:${name}`, version, new RecordFolder(folder, 1));
  }

  presences<T extends object, Message extends object>(name: string, version: number): Presences<T, Message> {
    const records = new ValkeyRecords<T>(this.connection, `run:${name}`, version);
    return {
      publish: (record) => this.#publish(records, record),
      get: (id) => records.get(id),
      list: () => records.list(),
      send: async (id, message) => await records.run("send", [id, JSON.stringify(message)]) !== null,
    };
  }

  ratePlace(name: string): RatePlace {
    const { connection } = this;
    const [key, id] = [`rate:${name}`, crypto.randomUUID()];
    return {
      reserve: async (most) =>
        await connection.run<number | null>("reserve", key, [id, String(most), String(RATE_WINDOW_MS)]) ?? undefined,
      release: async () => void await connection.run("release", key, [id]),
    };
  }

  secret(name: string): Promise<string> {
    return this.connection.run("secret", `secret:${name}`, [crypto.getRandomValues(new Uint8Array(32)).toHex()]);
  }

  async thisProcess(): Promise<ProcessId> {
    this.#lease ??= this.#processes.publish({ pid: Deno.pid }).then(({ id }) => id, (error) => {
      this.#lease = undefined;
      throw error;
    });
    return { pid: Deno.pid, lease: await this.#lease };
  }

  async isRunning({ lease = "" }: ProcessId): Promise<boolean> {
    const own = await this.#lease?.catch(() => undefined);
    return lease === own || await this.#processes.get(lease) !== undefined;
  }

  async check(): Promise<void> {
    await this.connection.run("check", "");
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await Promise.all(Array.from(this.#published, (presence) => presence[Symbol.asyncDispose]()));
    this.connection[Symbol.dispose]();
  }

  /** Each renewal writes the whole record, so it comes back by itself after the server has restarted. */
  async #publish<T extends object, Message>(records: ValkeyRecords<T>, record: T): Promise<Presence<T, Message>> {
    const id = crypto.randomUUID();
    const renew = () => records.put(id, record, { ttlMs: this.leaseMs });
    await renew();
    const timer = setInterval(() => renew().catch(() => {}), this.leaseMs / RENEWALS_PER_LEASE);
    Deno.unrefTimer(timer);
    const messages = async (operation: "receive" | "close"): Promise<Message[]> =>
      (await records.run<string[]>(operation, [id])).map((text) => JSON.parse(text));
    const presence: Presence<T, Message> = {
      id,
      update: async (next) => {
        record = next;
        if (this.#published.has(presence)) await renew();
      },
      receive: () => messages("receive"),
      close: async () => {
        clearInterval(timer);
        return this.#published.delete(presence) ? await messages("close") : [];
      },
      [Symbol.asyncDispose]: async () => void await presence.close().catch(() => {}),
    };
    this.#published.add(presence);
    return presence;
  }
}
