// Replicas find each other in the state folder, which they share. Their addresses are not in the store, so that
// sessions and forms outlast its restart, and so that whoever can write to it cannot have callers' tokens sent to them.
import { join } from "node:path";
import { LIMITS } from "../../../../core/limits.ts";
import { ConfigError } from "../../../../core/result.ts";
import { lockFile } from "../../../../state/file_lock.ts";
import { LiveRecords, type Published } from "../../../../state/live_records.ts";
import type { Address } from "../address.ts";

interface ReplicaRecord {
  /** A digest of what the server offers. Servers with different ones never pass each other a request. */
  group: string;
  /** Random, and the same for all replicas that have run side by side. */
  generation: string;
  /** Another replica proves with it that it can read the state folder. */
  secret: string;
  name?: string;
  /** Absent until it listens. */
  address?: Address;
  isDraining?: boolean;
}

export type Peer = ReplicaRecord & { id: string; name: string; address: Address };

/** This server's entry among the running ones. An entry counts for as long as its process holds the lock on it. */
export class Registry implements Disposable {
  readonly #published: Published<ReplicaRecord, never>;

  private constructor(private readonly records: LiveRecords<ReplicaRecord>, readonly own: ReplicaRecord) {
    this.#published = records.publish(own);
  }

  static async join(state: string, group: string): Promise<Registry> {
    const folder = join(state, "replicas");
    // Replicas that start together must agree on the generation.
    using lock = await lockFile(join(folder, "join"), LIMITS.commitWaitMs);
    if (!lock) throw new ConfigError(`Another toolcrib has held the lock in ${folder} for too long.`);
    const records = new LiveRecords<ReplicaRecord>(folder, 1);
    const generation = records.list().find((one) => one.group === group)?.generation ?? crypto.randomUUID();
    return new Registry(records, { group, generation, secret: crypto.randomUUID() });
  }

  get id(): string {
    return this.#published.id;
  }

  /** Another process removes the entry only if it cannot see this one's lock. */
  get isListed(): boolean {
    return this.records.get(this.id) !== undefined;
  }

  update(changes: Pick<ReplicaRecord, "name" | "address" | "isDraining">): void {
    this.#published.update(Object.assign(this.own, changes));
  }

  /** The other running server with this id, whatever its group. */
  find(id: string): Peer | undefined {
    const record = id === this.id ? undefined : this.records.get(id);
    return record?.address && record as Peer;
  }

  /** The other running replicas. */
  peers(): Peer[] {
    const isPeer = ({ id, group, address }: ReplicaRecord & { id: string }) =>
      id !== this.id && group === this.own.group && address !== undefined;
    return this.records.list().filter(isPeer) as Peer[];
  }

  [Symbol.dispose](): void {
    this.#published[Symbol.dispose]();
  }
}
