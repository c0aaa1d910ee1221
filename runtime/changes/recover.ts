import { join } from "node:path";
import { infoAt } from "../shared/files/disk.ts";
import { isObject } from "../shared/json.ts";
import { readCached, removeIfThere } from "../shared/private_file.ts";
import { rollBack } from "./carry_out.ts";
import { type Journal, JOURNAL_VERSION } from "./journal.ts";
import type { Plan } from "./plan.ts";

/** Settles what a commit left behind, because it failed or its process died. Only under the commit lock. */
export async function recover(journal: Journal): Promise<string[]> {
  const remarks: string[] = [];
  if (infoAt(journal.plan)) {
    const plan = readCached(journal.plan);
    if (isObject(plan) && Number(plan.version) > JOURNAL_VERSION) {
      throw new Error(
        `A later toolcrib left a change to ${journal.workspace} unfinished. Start that one to settle it.`,
      );
    }
    remarks.push(...isPlan(plan) ? await settle(journal, plan) : [setAside(journal)]);
  }
  removeIfThere(journal.pending);
  removeIfThere(journal.plan);
  return remarks;
}

async function settle(journal: Journal, plan: Plan): Promise<string[]> {
  const isUnfinished = infoAt(journal.pending) !== undefined && plan.renames.length > 0;
  const remarks = isUnfinished ? await rollBack(plan) : [];
  removeIfThere(plan.scratch);
  return isUnfinished
    ? [`A change to ${journal.workspace} was interrupted, and has been rolled back.`, ...remarks]
    : [];
}

function setAside({ folder, pending, workspace }: Journal): string {
  const aside = join(folder, `damaged-${Date.now()}`);
  if (infoAt(pending)) Deno.renameSync(pending, aside);
  return `A change to ${workspace} was interrupted, and its plan is damaged. Any files that it displaced are in ${aside}.`;
}

function isPlan(value: unknown): value is Plan {
  return isObject(value) && typeof value.scratch === "string" && Array.isArray(value.renames);
}
