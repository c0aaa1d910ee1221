// How far a plan has got is the name of a file in its scratch folder. Renaming that is a change of the same kind as the
// plan's own, on the same disk, so the two stay in order whenever the process stops.
import { dirname, join } from "node:path";
import { infoAt } from "../shared/files/disk.ts";
import { Draft } from "../shared/files/draft.ts";
import { ToolError } from "../shared/result.ts";
import { digestAt } from "./digest.ts";
import type { Plan, Rename } from "./plan.ts";

const MARK = "reached-";

export function carryOut({ scratch, renames }: Plan): void {
  for (const [index, { from, to, backup }] of renames.entries()) {
    mark(scratch, index - 1, index);
    const present = infoAt(to);
    if (backup ? !present?.isFile : present) {
      throw new ToolError(`${to} changed while it was being written.`, "CONFLICT");
    }
    if (backup) keep(to, present!, backup, from);
    Deno.renameSync(from, to);
  }
}

/** Takes back as much of a plan as was carried out. Gives a sentence for each later edit that was in the way. */
export async function rollBack({ scratch, renames }: Plan): Promise<string[]> {
  const names = infoAt(scratch) ? Array.from(Deno.readDirSync(scratch), ({ name }) => name) : [];
  const reached = Number(names.find((name) => name.startsWith(MARK))?.slice(MARK.length) ?? -1);
  const remarks: string[] = [];
  for (let index = reached; index >= 0; index--) {
    const remark = await takeBack(renames[index], scratch);
    if (remark) remarks.push(remark);
    mark(scratch, index, index - 1);
  }
  return remarks;
}

async function takeBack({ from, to, backup, digest }: Rename, scratch: string): Promise<string | undefined> {
  const isEdited = async () => digest !== undefined && await digestAt(new Draft(scratch), to) !== digest;
  if (backup) {
    if (infoAt(from) || !infoAt(backup)) return;
    if (await isEdited()) return putBeside(backup, to);
    Deno.renameSync(backup, to);
  } else if (infoAt(to)) {
    if (infoAt(from)) return dirname(to) === scratch ? putBeside(to, from) : undefined;
    if (await isEdited()) return `${to} has been edited since, and stays.`;
    Deno.mkdirSync(dirname(from), { recursive: true });
    Deno.renameSync(to, from);
  }
}

function putBeside(old: string, path: string): string {
  const beside = `${path}.recovered-${crypto.randomUUID().slice(0, 8)}`;
  Deno.mkdirSync(dirname(path), { recursive: true });
  Deno.renameSync(old, beside);
  return `${path} has been edited since, and stays; its earlier content is in ${beside}.`;
}

/** The old file stays in place until the new one replaces it in one step, so no reader finds it missing. */
function keep(file: string, { mode, uid, gid, nlink }: Deno.FileInfo, backup: string, successor: string): void {
  if (Deno.build.os !== "windows") {
    attempt(() => Deno.chownSync(successor, uid, gid)) || attempt(() => Deno.chownSync(successor, null, gid));
    attempt(() => Deno.chmodSync(successor, mode! & 0o7777));
  }
  // A file with other names could be edited through them, backup and all.
  if (nlink !== 1 || !attempt(() => Deno.linkSync(file, backup))) Deno.copyFileSync(file, backup);
}

/** For what only some users may do, and only some file systems can. */
function attempt(action: () => void): boolean {
  try {
    action();
    return true;
  } catch {
    return false;
  }
}

function mark(scratch: string, from: number, to: number): void {
  const at = (index: number) => join(scratch, MARK + index);
  if (from < 0) Deno.writeTextFileSync(at(to), "");
  else if (to < 0) Deno.removeSync(at(from));
  else Deno.renameSync(at(from), at(to));
}
