import { createHash } from "node:crypto";
import { isObject } from "../../core/json.ts";
import { messageOf } from "../../core/result.ts";
import type { RecordFolder } from "../private_file.ts";
import { checkRecordId, type PutOptions, type Records, type WithId } from "../store.ts";
import type { Connection } from "./connection.ts";
import { type Operation, UNCONFIRMED } from "./script.ts";

export class ValkeyRecords<T extends object> implements Records<T> {
  constructor(
    private readonly connection: Connection,
    private readonly name: string,
    private readonly version: number,
  ) {}

  async get(id: string): Promise<WithId<T> | undefined> {
    return this.#parse(id, await this.run("get", [id]));
  }

  async list(): Promise<WithId<T>[]> {
    const texts = await this.texts();
    return [...texts.keys()].sort().flatMap((id) => this.#parse(id, texts.get(id)!) ?? []);
  }

  async put(id: string, record: T, { ttlMs, attachments = {} }: PutOptions = {}): Promise<void> {
    checkRecordId(id);
    const attached = Object.entries(attachments).flatMap(([kind, text]) => text === undefined ? [] : [kind, text]);
    await this.run("put", [id, this.textOf(record), String(ttlMs ?? ""), ...attached]);
  }

  async take(id: string): Promise<WithId<T> | undefined> {
    return this.#parse(id, await this.run("take", [id]));
  }

  async replace(seen: WithId<T>, next?: T): Promise<boolean> {
    return await this.run("replace", [seen.id, this.textOf(seen), ...next ? [this.textOf(next)] : []]) === 1;
  }

  async attachment(seen: WithId<T>, kind: string): Promise<string | undefined> {
    return await this.run<string | null>("attachment", [seen.id, this.textOf(seen), kind]) ?? undefined;
  }

  run<Reply>(operation: Operation, args: string[] = []): Promise<Reply> {
    return this.connection.run(operation, this.name, args);
  }

  protected async texts(): Promise<Map<string, string>> {
    const flat = await this.run<string[]>("list");
    return new Map(flat.flatMap((id, i) => i % 2 === 0 ? [[id, flat[i + 1]]] : []));
  }

  protected textOf(record: T): string {
    return JSON.stringify({ version: this.version, ...record, id: undefined });
  }

  #parse(id: string, text: string | null): WithId<T> | undefined {
    try {
      const stored = JSON.parse(text ?? "null");
      return isObject(stored) && stored.version === this.version ? { ...stored as T, id } : undefined;
    } catch {
      return undefined;
    }
  }
}

/**
 * Records that outlast a restart of the server. Its snapshot may hold one that has been removed since, so each has a
 * receipt in the state folder, which is deleted before the record is. After a restart, only those with a receipt stay.
 */
export class LastingRecords<T extends object> extends ValkeyRecords<T> {
  /** The records as they were when the receipts were last compared with them. */
  #compared?: string;

  constructor(
    connection: Connection,
    name: string,
    version: number,
    private readonly receipts: RecordFolder<{ digest: string }>,
  ) {
    super(connection, name, version);
  }

  override async put(id: string, record: T, options?: PutOptions): Promise<void> {
    this.receipts.remove(id);
    await super.put(id, record, options);
    if (options?.ttlMs === undefined) this.receipts.put(id, { digest: digestOf(this.textOf(record)) });
  }

  override async take(id: string): Promise<WithId<T> | undefined> {
    // The record is confirmed first, or it would be dropped unseen for want of its receipt.
    await this.get(id);
    this.receipts.remove(id);
    return await super.take(id);
  }

  override async replace(seen: WithId<T>, next?: T): Promise<boolean> {
    if (this.receipts.get(seen.id)?.digest === digestOf(this.textOf(seen))) this.receipts.remove(seen.id);
    const isReplaced = await super.replace(seen, next);
    if (isReplaced && next) this.receipts.put(seen.id, { digest: digestOf(this.textOf(next)) });
    return isReplaced;
  }

  override async run<Reply>(operation: Operation, args?: string[]): Promise<Reply> {
    try {
      return await super.run(operation, args);
    } catch (error) {
      if (!messageOf(error).includes(UNCONFIRMED)) throw error;
      await super.run("confirm", this.receipts.list().flatMap(({ id, digest }) => [id, digest]));
      return await super.run(operation, args);
    }
  }

  /** A process with another state folder cannot delete the receipt of a record that it removes, so that is done here. */
  protected override async texts(): Promise<Map<string, string>> {
    const first = await super.texts();
    if (JSON.stringify([...first]) === this.#compared) return first;
    // A receipt is written after its record, so it must be read before.
    const receipts = this.receipts.list();
    const texts = await super.texts();
    for (const { id, digest } of receipts) if (digest !== digestOf(texts.get(id) ?? "")) this.receipts.remove(id);
    this.#compared = JSON.stringify([...texts]);
    return texts;
  }
}

/** SHA-1 is the only digest that a script on the server has. */
function digestOf(text: string): string {
  return createHash("sha1").update(text).digest("hex");
}
