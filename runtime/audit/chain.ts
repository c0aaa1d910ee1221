import { dirname } from "node:path";
import { sha256 } from "../core/sha256.ts";
import { makePrivateFolder } from "../state/private_file.ts";
import type { AuditRecord } from "./entry.ts";
import { createPrivate, filesOf, ifThere, writeAll } from "./folder.ts";

const encoder = new TextEncoder();

/** One file of records, each holding the hash of the one before, and a head that names the last. It has one writer. */
export class Chain implements Disposable {
  readonly name: string;
  bytes = 0;
  readonly #path: string;
  readonly #log: Deno.FsFile;
  readonly #head: Deno.FsFile;
  readonly #inode: number | null;
  #seq = 0;
  #last: string;
  #failed = false;

  constructor(folder: string, writer: string) {
    // Starting from the name ties the records to their file.
    this.#last = this.name = `${new Date().toISOString().replace(/[-:.]/g, "")}-${writer}`;
    const { log, head } = filesOf(folder, this.name);
    this.#path = log;
    makePrivateFolder(dirname(head));
    // The head comes first, so that no crash leaves a log without one.
    this.#head = createPrivate(head);
    try {
      this.#log = createPrivate(log);
    } catch (error) {
      this.#head.close();
      Deno.removeSync(head);
      throw error;
    }
    this.#inode = this.#log.statSync().ino;
  }

  /** Whether the file is still where and as this writer left it. */
  isIntact(): boolean {
    const now = ifThere(() => Deno.statSync(this.#path));
    return !this.#failed && now?.ino === this.#inode && now.size === this.bytes;
  }

  /** Gives the number of bytes written. */
  append(record: AuditRecord): number {
    const body = `${JSON.stringify(record).slice(0, -1)},"seq":${this.#seq + 1},"prev":"${this.#last}"`;
    const hash = sha256(body);
    const line = encoder.encode(`${body},"hash":"${hash}"}\n`);
    writeAll(this.#log, line);
    this.bytes += line.length;
    this.#last = hash;
    try {
      // The text never gets shorter, so one write in place replaces it.
      this.#head.seekSync(0, Deno.SeekMode.Start);
      writeAll(this.#head, encoder.encode(`${++this.#seq} ${hash}\n`));
    } catch {
      // The record is safe, and a head may be one behind, but no more: this file ends here.
      this.#failed = true;
    }
    return line.length;
  }

  [Symbol.dispose](): void {
    this.#log.close();
    this.#head.close();
  }
}
