// The hash chain that makes the log tamper-evident: how it is written, and how it is verified.
import { dirname } from "node:path";
import { writeAll } from "../core/files/disk.ts";
import { glanceAt } from "../core/files/statx.ts";
import { sha256 } from "../core/sha256.ts";
import { makePrivateFolder } from "../state/private_file.ts";
import { type AuditRecord, FORMAT_VERSION, parseRecord } from "./entry.ts";
import { chainsIn, createPrivate, filesOf, retiredThrough, textOf } from "./folder.ts";

const encoder = new TextEncoder();

/**
 * One log file with one writer. Each record holds the hash of the one before. A separate head file holds the number and
 * hash of the last record, so that a cut tail is noticed.
 */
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
    // The first record's `prev` is the file's name, so records cannot be moved to another file.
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
    this.#inode = glanceAt(log)?.ino ?? null;
  }

  /** Whether the file is still where and as this writer left it. */
  isIntact(): boolean {
    const now = glanceAt(this.#path, { follow: true });
    return !this.#failed && now?.ino === this.#inode && now.size === this.bytes;
  }

  /** Gives the line as it was written, without its end. */
  append(record: AuditRecord): string {
    const body = `${JSON.stringify(record).slice(0, -1)},"seq":${this.#seq + 1},"prev":"${this.#last}"`;
    const hash = sha256(body);
    const line = `${body},"hash":"${hash}"}`;
    const bytes = encoder.encode(`${line}\n`);
    writeAll(this.#log, bytes);
    this.bytes += bytes.length;
    this.#last = hash;
    try {
      // The text never gets shorter, so one write in place replaces it.
      this.#head.seekSync(0, Deno.SeekMode.Start);
      writeAll(this.#head, encoder.encode(`${++this.#seq} ${hash}\n`));
    } catch {
      // The record is written, but verification lets a head lag by only one record, so this file takes no more.
      this.#failed = true;
    }
    return line;
  }

  [Symbol.dispose](): void {
    this.#log.close();
    this.#head.close();
  }
}

export interface Fault {
  file: string;
  line?: number;
  problem: string;
}

export interface Verdict {
  files: number;
  records: number;
  /** The first fault of each file that has one. */
  faults: Fault[];
  /** The files that end in half a line, as a killed process leaves them. */
  torn: string[];
  /** The time of the newest record that retention has dropped. */
  retiredThrough?: string;
}

type Finding = { records: number; torn: boolean } | Omit<Fault, "file"> | undefined;

/** The end of a line, which holds the hash of all before it. */
const HASH_SUFFIX = /^,"hash":"([\da-f]{64})"\}$/;
const HASH_SUFFIX_LENGTH = ',"hash":""}'.length + 64;
const TRIES = 3;

export function verifyLog(folder: string): Verdict {
  const work = verifying(folder);
  for (;;) {
    const step = work.next();
    if (step.done) return step.value;
  }
}

/** It yields before each file, so that a server can do other work in between. */
export function* verifying(folder: string): Generator<void, Verdict> {
  const verdict: Verdict = { files: 0, records: 0, faults: [], torn: [], retiredThrough: retiredThrough(folder) };
  for (const name of chainsIn(folder)) {
    yield;
    let found = verifyChain(folder, name);
    // A concurrent write or sweep can look like a fault for a moment, so only a fault that persists is reported.
    for (let tries = 1; tries < TRIES && found && "problem" in found; tries++) found = verifyChain(folder, name);
    if (!found) continue;
    const file = filesOf(folder, name).log;
    verdict.files++;
    if ("problem" in found) verdict.faults.push({ file, ...found });
    else {
      verdict.records += found.records;
      if (found.torn) verdict.torn.push(file);
    }
  }
  return verdict;
}

function verifyChain(folder: string, name: string): Finding {
  const files = filesOf(folder, name);
  const [before, text, after] = [files.head, files.log, files.head].map(textOf);
  if (after === undefined) {
    if (text === undefined || textOf(files.retired) !== undefined) return;
    return { problem: "Its head is missing, so the file was added or renamed, or its head was removed." };
  }
  const [head, latest] = [before ?? "", after].map(parseHead);
  if (!head || !latest) return { problem: "Its head is damaged." };
  if (text === undefined) {
    return head.seq === 0 ? undefined : { problem: `The file was removed. Its last record was number ${head.seq}.` };
  }

  const lines = text.split("\n");
  const torn = lines.pop() !== "";
  let prev = name;
  for (const [index, written] of lines.entries()) {
    const line = index + 1;
    const hash = HASH_SUFFIX.exec(written.slice(-HASH_SUFFIX_LENGTH))?.[1];
    const record = parseRecord(written);
    if (!record || hash !== sha256(written.slice(0, -HASH_SUFFIX_LENGTH))) {
      return { line, problem: "The record was edited." };
    }
    if (record.v !== FORMAT_VERSION) return { line, problem: `Format ${record.v} needs another version of toolcrib.` };
    if (record.seq !== line) {
      return { line, problem: `Record ${record.seq} is in the place of ${line}: records were removed or reordered.` };
    }
    if (record.prev !== prev) return { line, problem: "The record does not follow from what is before it." };
    if (line === head.seq && hash !== head.hash) return { line, problem: "The record is not the one its head names." };
    prev = hash;
  }
  if (lines.length < head.seq) return { problem: `The tail was cut: ${lines.length} of ${head.seq} records are left.` };
  if (lines.length > latest.seq + 1) return { line: latest.seq + 2, problem: "Records were added after its head." };
  return { records: lines.length, torn };
}

function parseHead(text: string): { seq: number; hash?: string } | undefined {
  if (text === "") return { seq: 0 };
  const match = /^(\d+) ([\da-f]{64})\n$/.exec(text);
  return match ? { seq: Number(match[1]), hash: match[2] } : undefined;
}
