import { sha256 } from "../core/sha256.ts";
import { FORMAT_VERSION, parseRecord } from "./entry.ts";
import { chainsIn, filesOf, textOf } from "./folder.ts";
import { retiredThrough } from "./retention.ts";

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

const SEAL = /^,"hash":"([\da-f]{64})"\}$/;
const SEAL_LENGTH = ',"hash":""}'.length + 64;
const LOOKS = 3;

export function verifyLog(folder: string): Verdict {
  const verdict: Verdict = { files: 0, records: 0, faults: [], torn: [], retiredThrough: retiredThrough(folder) };
  for (const name of chainsIn(folder)) {
    let found = examine(folder, name);
    // Writers and sweeps go on meanwhile, and a head can be read in the middle of a write. A real fault stays.
    for (let look = 1; look < LOOKS && found && "problem" in found; look++) found = examine(folder, name);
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

function examine(folder: string, name: string): Finding {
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
    const hash = SEAL.exec(written.slice(-SEAL_LENGTH))?.[1];
    const record = parseRecord(written);
    if (!record || hash !== sha256(written.slice(0, -SEAL_LENGTH))) return { line, problem: "The record was edited." };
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
