import { cpSync } from "node:fs";
import { infoAt } from "../shared/files/disk.ts";
import { absoluteOf } from "../shared/files/relative_path.ts";
import type { ChangeSet } from "./change_set.ts";

/** Makes a call's changes, unless the disk has changed beneath them. Each file is replaced in one step. */
export function commit(changes: ChangeSet): void {
  changes.checkUnchanged();
  const at = (path: string) => absoluteOf(changes.draft.root, path);
  for (const change of changes.draft.changes) {
    const path = at(change.path);
    if (change.op === "write") replace(path, change.data);
    else if (change.op === "mkdir") Deno.mkdirSync(path, { recursive: true });
    else if (!("from" in change)) Deno.removeSync(path, { recursive: true });
    else if (change.op === "move") Deno.renameSync(at(change.from), path);
    else cpSync(at(change.from), path, { recursive: true, verbatimSymlinks: true });
  }
}

function replace(path: string, data: Uint8Array): void {
  const temporary = `${path.slice(0, path.lastIndexOf("/"))}/.toolcrib-${crypto.randomUUID()}`;
  Deno.writeFileSync(temporary, data, { createNew: true, mode: infoAt(path)?.mode ?? undefined });
  Deno.renameSync(temporary, path);
}
