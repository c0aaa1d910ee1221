// The audit folder on disk: where its files are, and how the oldest are dropped to keep it within its size.
import { join } from "node:path";
import { removeIfThere, writePrivateFile } from "../state/private_file.ts";

/** Where the files of the chain `name` are. Heads have a folder of their own, so that they outlast a removed log. */
export function filesOf(folder: string, name: string): { log: string; head: string; retired: string } {
  const head = join(folder, "heads", name);
  return { log: join(folder, `${name}.jsonl`), head: `${head}.head`, retired: `${head}.retired` };
}

/** The chains of which any file is left, oldest first. */
export function chainsIn(folder: string): string[] {
  const heads = join(folder, "heads");
  return [...new Set([...namesIn(folder, ".jsonl"), ...namesIn(heads, ".head"), ...namesIn(heads, ".retired")])].sort();
}

/** The names that end in `suffix`, without it. */
export function namesIn(folder: string, suffix: string): string[] {
  const names = ifThere(() => Array.from(Deno.readDirSync(folder), ({ name }) => name)) ?? [];
  return names.filter((name) => name.endsWith(suffix)).map((name) => name.slice(0, -suffix.length));
}

/** The result of `use`, or `undefined` if its file is missing. Another process may remove a file at any moment. */
export function ifThere<T>(use: () => T): T | undefined {
  try {
    return use();
  } catch (error) {
    if (!(error instanceof Deno.errors.NotFound)) throw error;
  }
}

export function textOf(path: string): string | undefined {
  return ifThere(() => Deno.readTextFileSync(path));
}

/** It is open for reading too, since NFS asks that of a file with a shared lock. */
export function createPrivate(path: string): Deno.FsFile {
  return Deno.openSync(path, { read: true, write: true, createNew: true, mode: 0o600 });
}

/** The least disk space that a chain takes: a block for the log and one for the head. */
export const UNIT = 8192;
/** A sweep is due each time that the log has grown by this fraction of its size limit. */
const SWEEPS_PER_TURNOVER = 16;

/**
 * Counts growth in a file that all processes append to, a byte for each unit, and sweeps when enough has added up.
 * A process that makes only one call then does not have to list thousands of files.
 */
export function noteGrowth(folder: string, units: number, keepBytes: number, current: string): void {
  const tally = join(folder, "growth");
  Deno.writeTextFileSync(tally, ".".repeat(units), { append: true, mode: 0o600 });
  if (Deno.statSync(tally).size * UNIT < keepBytes / SWEEPS_PER_TURNOVER) return;
  Deno.truncateSync(tally);
  sweep(folder, keepBytes, current);
}

/** The time of the newest record that retention has dropped. */
export function retiredThrough(folder: string): string | undefined {
  return textOf(join(folder, "retired"))?.trim();
}

function sweep(folder: string, keepBytes: number, current: string): void {
  const chains = chainsIn(folder).map((name) => {
    const files = filesOf(folder, name);
    // The head of a removed log is evidence, and stays for as long as the log would have.
    const stat = ifThere(() => Deno.statSync(files.log)) ?? ifThere(() => Deno.statSync(files.head));
    return { name, files, size: Math.ceil((stat?.size ?? 0) / UNIT) * UNIT, written: stat?.mtime?.getTime() ?? 0 };
  }).sort((a, b) => a.written - b.written);
  let total = chains.reduce((sum, { size }) => sum + size, 0);
  let through = 0;
  for (const { name, files, size, written } of chains) {
    if (total <= keepBytes) break;
    if (name === current || (ifThere(() => Deno.statSync(files.log))?.mtime?.getTime() ?? 0) > written) continue;
    // With the steps in this order, a sweep that is killed leaves nothing that `verifyLog` reports as tampering.
    ifThere(() => Deno.renameSync(files.head, files.retired));
    removeIfThere(files.log);
    removeIfThere(files.retired);
    total -= size;
    through = written;
  }
  if (through > 0) writePrivateFile(join(folder, "retired"), `${new Date(through).toISOString()}\n`);
}
