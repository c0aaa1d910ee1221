import { join } from "node:path";
import { isMissing } from "../core/files/disk.ts";
import { makePrivateFolder, RecordFolder, removeIfThere } from "./private_file.ts";

/** A record that this process has published. Disposal takes it back. */
export interface Published<T, Message> extends Disposable {
  id: string;
  update(record: T): void;
  /** What another process has sent to it, if any has. */
  message(): Message | undefined;
}

/**
 * Records that count only while their process runs, and by which other processes can send it a message. Each has a lock
 * file. The kernel drops the lock when the process dies, whereas a process id could be reused.
 */
export class LiveRecords<T extends object, Message extends object = never> {
  readonly #records: RecordFolder<T>;
  readonly #messages: RecordFolder<Message>;

  constructor(private readonly folder: string, version: number) {
    this.#records = new RecordFolder(folder, version);
    this.#messages = new RecordFolder(join(folder, "messages"), version);
  }

  publish(record: T): Published<T, Message> {
    const id = crypto.randomUUID();
    makePrivateFolder(this.folder);
    using stack = new DisposableStack();
    stack.defer(() => this.#remove(id));
    stack.use(Deno.openSync(this.#lockOf(id), { createNew: true, write: true, mode: 0o600 })).lockSync(true);
    this.#records.put(id, record);
    const held = stack.move();
    return {
      id,
      update: (record) => this.#records.put(id, record),
      message: () => this.#messages.get(id),
      [Symbol.dispose]: () => held.dispose(),
    };
  }

  get(id: string): T & { id: string } | undefined {
    const record = this.#records.get(id);
    return record && this.#isLive(id) ? record : undefined;
  }

  list(): (T & { id: string })[] {
    return this.#records.list().filter(({ id }) => this.#isLive(id));
  }

  /** Says whether the record's process is there to get it. */
  send(id: string, message: Message): boolean {
    if (!this.get(id)) return false;
    this.#messages.put(id, message);
    return true;
  }

  messageOf(id: string): Message | undefined {
    return this.#messages.get(id);
  }

  clearMessage(id: string): void {
    this.#messages.remove(id);
  }

  /** Removes what a killed process has left. */
  #isLive(id: string): boolean {
    try {
      using lock = Deno.openSync(this.#lockOf(id));
      if (!lock.tryLockSync(false)) return true;
    } catch (error) {
      if (!isMissing(error)) throw error;
    }
    this.#remove(id);
    return false;
  }

  #remove(id: string): void {
    this.#messages.remove(id);
    removeIfThere(this.#lockOf(id));
    this.#records.remove(id);
  }

  #lockOf(id: string): string {
    return join(this.folder, `${id}.lock`);
  }
}
