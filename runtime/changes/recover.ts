import { join } from "node:path";
import { infoAt } from "../core/files/disk.ts";
import { isObject } from "../core/json.ts";
import { messageOf } from "../core/result.ts";
import { readCached, removeIfThere } from "../state/private_file.ts";
import { type Journal, JOURNAL_VERSION } from "./journal.ts";
import type { Plan } from "./plan.ts";
import { rollBack } from "./roll_back.ts";

/**
 * Settles what a commit left behind, because its process died or, with `isImmediate`, because it has just failed. Only
 * under the commit lock.
 */
export function recover(journal: Journal, { isImmediate = false } = {}): string[] {
  const remarks: string[] = [];
  if (infoAt(journal.plan)) {
    const plan = readCached(journal.plan);
    if (isObject(plan) && Number(plan.version) > JOURNAL_VERSION) {
      throw new Error(
        `A later toolcrib left a change to ${journal.workspace} unfinished. Start that one to settle it.`,
      );
    }
    remarks.push(...isPlan(plan) ? settle(journal, plan, isImmediate) : [setAside(journal)]);
  }
  removeIfThere(journal.pending);
  removeIfThere(journal.plan);
  return remarks;
}

function settle(journal: Journal, plan: Plan, isImmediate: boolean): string[] {
  const isUnfinished = infoAt(journal.pending) !== undefined && plan.renames.length > 0;
  const remarks = isUnfinished ? rollBack(plan, { isImmediate }) : [];
  if (isUnfinished && !isImmediate) {
    remarks.unshift(`A change to ${journal.workspace} was interrupted, and has been rolled back.`);
  }
  try {
    removeIfThere(plan.scratch);
  } catch (error) {
    // A deleted tree can hold another user's folder, which must not block every later commit.
    remarks.push(`${plan.scratch} is no longer needed, but could not be removed: ${messageOf(error)}`);
  }
  return remarks;
}

function setAside({ folder, pending, workspace }: Journal): string {
  const aside = join(folder, `damaged-${Date.now()}`);
  if (infoAt(pending)) Deno.renameSync(pending, aside);
  return `A change to ${workspace} was interrupted, and its plan is damaged. Any files that it displaced are in ${aside}.`;
}

function isPlan(value: unknown): value is Plan {
  return isObject(value) && typeof value.scratch === "string" && Array.isArray(value.renames);
}
