import { join } from "node:path";
import { infoAt, isMissing } from "../core/files/disk.ts";
import { ToolError } from "../core/result.ts";
import { lockFile } from "./file_lock.ts";
import type { HomeFolders } from "./home.ts";
import { LiveRecords } from "./live_records.ts";
import { makePrivateFolder, readCached, RecordFolder, removeIfThere, writePrivateFile } from "./private_file.ts";
import {
  checkRecordId,
  type Presence,
  type Presences,
  type ProcessId,
  type PutOptions,
  RATE_WINDOW_MS,
  type RatePlace,
  type Records,
  type Store,
  type WithId,
} from "./store.ts";

/** How long a call waits for another process to finish counting. */
const RATE_LOCK_MS = 5_000;
const SWEEP_MS = 60_000;

/** The default store. Each kind of record has a folder in the state folder. It touches no file until it is used. */
export class FileStore implements Store {
  readonly isShared = false;
  readonly label: string;

  constructor(private readonly home: HomeFolders) {
    this.label = home.state;
  }

  records<T extends object>(name: string, version: number): Records<T> {
    return new FileRecords(new RecordFolder(join(this.home.state, name), version), () => this.#lock(name));
  }

  presences<T extends object, Message extends object>(name: string, version: number): Presences<T, Message> {
    return new FilePresences(new LiveRecords(join(this.home.state, name), version), () => this.#lock(name));
  }

  ratePlace(name: string): RatePlace {
    return new FileRatePlace(join(this.home.state, "rates", `${name}.json`));
  }

  /** A key lies in the cache, which no tool can read and which is not part of a copy of the state. */
  secret(name: string): Promise<string> {
    return Promise.try(() => {
      const file = join(this.home.cache, `${name}.key`);
      if (!infoAt(file)) makeKey(file);
      return Deno.readTextFileSync(file);
    });
  }

  thisProcess(): Promise<ProcessId> {
    return Promise.resolve({ pid: Deno.pid });
  }

  isRunning({ pid }: ProcessId): Promise<boolean> {
    return Promise.try(() => pid === Deno.pid || Deno.kill(pid, 0))
      .then(() => true, (error) => !(error instanceof Deno.errors.NotFound));
  }

  async check(): Promise<void> {}

  async [Symbol.asyncDispose](): Promise<void> {}

  /** Nothing is awaited under this lock, so the wait for it is short. */
  #lock(name: string): Disposable {
    const folder = join(this.home.state, "locks");
    makePrivateFolder(folder);
    const file = Deno.openSync(join(folder, `${name.split("/")[0]}.lock`), { create: true, write: true, mode: 0o600 });
    file.lockSync(true);
    return file;
  }
}

/** A link fails where a file is, so of several processes that make a key, all use the first. */
function makeKey(file: string): void {
  const draft = `${file}.${crypto.randomUUID()}`;
  writePrivateFile(draft, crypto.getRandomValues(new Uint8Array(32)).toHex());
  try {
    Deno.linkSync(draft, file);
  } catch (error) {
    if (!(error instanceof Deno.errors.AlreadyExists)) throw error;
  } finally {
    removeIfThere(draft);
  }
}

/** `keptUntil` is there only in a record with a time to live. */
type OnDisk<T> = T & { keptUntil?: number };

/** A record is `ID.json`, and its attachments are `ID.KIND`. Only changes and attachments need the lock. */
class FileRecords<T extends object> implements Records<T> {
  #sweptAt = 0;

  constructor(private readonly files: RecordFolder<OnDisk<T>>, private readonly lock: () => Disposable) {}

  get(id: string): Promise<WithId<T> | undefined> {
    return Promise.try(() => this.#get(id));
  }

  list(): Promise<WithId<T>[]> {
    return Promise.try(() => this.files.list().filter((record) => !hasLapsed(record)));
  }

  put(id: string, record: T, { ttlMs, attachments = {} }: PutOptions = {}): Promise<void> {
    return this.#locked(() => {
      checkRecordId(id);
      if (ttlMs !== undefined) this.#sweep();
      if (infoAt(this.files.fileOf(id))) this.#removeAttachments(id);
      for (const [kind, text] of Object.entries(attachments)) {
        if (text !== undefined) writePrivateFile(join(this.files.folder, `${id}.${kind}`), text);
      }
      this.#write(id, record, ttlMs === undefined ? undefined : Date.now() + ttlMs);
    });
  }

  async take(id: string): Promise<WithId<T> | undefined> {
    return this.#get(id) && await this.#locked(() => {
      const record = this.#get(id);
      return record && this.#remove(id) ? record : undefined;
    });
  }

  replace(seen: WithId<OnDisk<T>>, next?: T): Promise<boolean> {
    return this.#locked(() => {
      if (!this.#isUnchanged(seen)) return false;
      if (!next) return this.#remove(seen.id);
      this.#write(seen.id, next, seen.keptUntil);
      return true;
    });
  }

  attachment(seen: WithId<T>, kind: string): Promise<string | undefined> {
    return this.#locked(() => {
      if (!this.#isUnchanged(seen)) return undefined;
      try {
        return Deno.readTextFileSync(join(this.files.folder, `${seen.id}.${kind}`));
      } catch (error) {
        if (!isMissing(error)) throw error;
      }
    });
  }

  #get(id: string): WithId<T> | undefined {
    const record = this.files.get(id);
    return record && !hasLapsed(record) ? record : undefined;
  }

  #isUnchanged(seen: WithId<T>): boolean {
    return JSON.stringify(this.#get(seen.id)) === JSON.stringify(seen);
  }

  #write(id: string, record: T, keptUntil: number | undefined): void {
    this.files.put(id, { ...record, id: undefined, keptUntil });
  }

  #remove(id: string): boolean {
    const wasThere = this.files.remove(id);
    this.#removeAttachments(id);
    return wasThere;
  }

  #removeAttachments(id: string): void {
    for (const { name } of Array.from(Deno.readDirSync(this.files.folder))) {
      if (name.startsWith(`${id}.`) && name !== `${id}.json`) removeIfThere(join(this.files.folder, name));
    }
  }

  #sweep(): void {
    if (Date.now() < this.#sweptAt + SWEEP_MS) return;
    this.#sweptAt = Date.now();
    for (const { id } of this.files.list().filter(hasLapsed)) this.#remove(id);
  }

  #locked<Result>(work: () => Result): Promise<Result> {
    return Promise.try(() => {
      using _lock = this.lock();
      return work();
    });
  }
}

function hasLapsed({ keptUntil = Infinity }: OnDisk<object>): boolean {
  return keptUntil <= Date.now();
}

class FilePresences<T extends object, Message extends object> implements Presences<T, Message> {
  constructor(private readonly live: LiveRecords<T, { queue: Message[] }>, private readonly lock: () => Disposable) {}

  publish(record: T): Promise<Presence<T, Message>> {
    return Promise.try(() => {
      const published = this.live.publish(record);
      const receive = (isLast: boolean) => {
        if (!isLast && !published.message()) return [];
        using _lock = this.lock();
        const messages = published.message()?.queue ?? [];
        if (isLast) published[Symbol.dispose]();
        else this.live.clearMessage(published.id);
        return messages;
      };
      return {
        id: published.id,
        update: (record) => Promise.try(published.update, record),
        receive: () => Promise.try(receive, false),
        close: () => Promise.try(receive, true),
        [Symbol.asyncDispose]: () => Promise.try(() => published[Symbol.dispose]()).catch(() => {}),
      };
    });
  }

  get(id: string): Promise<WithId<T> | undefined> {
    return Promise.try(() => this.live.get(id));
  }

  list(): Promise<WithId<T>[]> {
    return Promise.try(() => this.live.list());
  }

  send(id: string, message: Message): Promise<boolean> {
    return Promise.try(() => {
      using _lock = this.lock();
      return this.live.send(id, { queue: [...this.live.messageOf(id)?.queue ?? [], message] });
    });
  }
}

/** The file holds the times of the last minute's calls and reservations. */
class FileRatePlace implements RatePlace {
  #reservedAt?: number;

  constructor(private readonly file: string) {}

  async reserve(most: number): Promise<number | undefined> {
    using _lock = await this.#lock();
    const now = Date.now();
    const others = this.#others(now);
    if (others.length >= most) return others.at(-most)! + RATE_WINDOW_MS - now;
    writePrivateFile(this.file, JSON.stringify([...others, now]));
    this.#reservedAt = now;
  }

  async release(): Promise<void> {
    using _lock = await this.#lock();
    writePrivateFile(this.file, JSON.stringify(this.#others(Date.now())));
    this.#reservedAt = undefined;
  }

  #others(now: number): number[] {
    const stored = readCached(this.file);
    const times: number[] = Array.isArray(stored) ? stored : [];
    const own = this.#reservedAt === undefined ? -1 : times.indexOf(this.#reservedAt);
    return times.filter((at, i) => i !== own && at > now - RATE_WINDOW_MS && at <= now + RATE_WINDOW_MS);
  }

  async #lock(): Promise<Disposable> {
    const lock = await lockFile(`${this.file}.lock`, RATE_LOCK_MS);
    if (lock) return lock;
    throw new ToolError(`Another process holds ${this.file}.lock, so the call cannot be counted. Try again.`, "LIMIT");
  }
}
