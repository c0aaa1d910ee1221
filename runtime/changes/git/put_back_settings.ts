// Applies the review of git's settings to a command that has changed the real files.
import { join } from "node:path";
import { Draft, SKIP_CLOSED } from "../../core/files/draft.ts";
import { DEFAULT_RULES, Protection } from "../../core/files/protection.ts";
import { commit } from "../commit.ts";
import type { Author, Journal } from "../journal.ts";
import { stageUndo } from "../undo.ts";
import { type ChangedFiles, describeReview, replaceText, reviewSettings } from "./review_settings.ts";

/** The part of a checkpoint that this needs. It has been compared. */
interface Compared {
  withEarlierFiles<T>(use: (before: ChangedFiles["before"]) => T): Promise<T>;
  record(select: (path: string) => boolean): Promise<number | undefined>;
}

/**
 * `paths` are the changed ones. Gives sentences that say what was put back, if anything was, and the checkpoint must
 * then be compared again. What is displaced stays in the journal, since it may be the user's own change.
 */
export async function putBackSettings(
  checkpoint: Compared,
  paths: string[],
  options: { journal: Journal; author: Author; notify?(line: string): void },
): Promise<string | undefined> {
  const { journal, author, notify = () => {} } = options;
  if (paths.length === 0) return undefined;
  const root = journal.workspace;
  const after = new Draft(root, SKIP_CLOSED);
  const review = await checkpoint.withEarlierFiles((before) => reviewSettings({ paths, before, after }));
  const id = await checkpoint.record((path) => review.refused.has(path) || review.rewritten.has(path));
  if (id === undefined) return undefined;
  const bounds = { root, access: "remove" as const, protection: new Protection(DEFAULT_RULES) };
  const { changes } = await stageUndo(journal, bounds, { id: String(id), putBack: true });
  const undoId = await commit(changes, { journal, author, notify });
  for (const [path, text] of review.rewritten) replaceText(join(root, path), text);
  return `${describeReview(review)} If that was the user's own change, "toolcrib undo ${undoId}" brings it back.`;
}
