import { join } from "node:path";
import { Journal } from "../changes/journal.ts";
import { clearStandIns } from "../sandbox/stand_guard.ts";
import { infoAt } from "../shared/files/disk.ts";
import type { HomeFolders } from "../shared/home.ts";
import { messageOf } from "../shared/result.ts";

/** Settles what a killed toolcrib has left in a workspace. Gives what the user should hear. */
export async function tidyUp(home: HomeFolders, workspace: string): Promise<string[]> {
  clearStandIns(workspace, join(home.state, "locks"));
  const journal = new Journal(home, workspace);
  try {
    return infoAt(journal.plan) ? await (await import("../changes/commit.ts")).recoverAtStart(journal) : [];
  } catch (error) {
    return [`An interrupted change to ${workspace} could not be rolled back: ${messageOf(error)}`];
  }
}
