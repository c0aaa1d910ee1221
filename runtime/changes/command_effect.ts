import { type Change, Draft, isClosed, SKIP_CLOSED } from "../core/files/draft.ts";
import { isInGitFolder } from "../core/files/relative_path.ts";
import { LIMITS } from "../core/limits.ts";
import { printableLine } from "../core/printable.ts";
import { isIgnored } from "./checkpoint/ignoring.ts";
import { buildFoldersAbove } from "./command_paths.ts";
import { lossInGitFolder, lostWork } from "./git/lost_work.ts";

/** What a command turned out to do, as the class of a tool that does the same. */
export interface Effect {
  classification: "READ" | "WRITE" | "DESTRUCTIVE";
  /** A clause for the prompt and the log, such as `it removes src`. */
  reason: string;
  /** It replaces or removes more than the journal keeps for one change. */
  isTooLarge: boolean;
}

/** `changes` are those of an overlay, and so the workspace is still as it was before the command. `git` is the program. */
export async function effectOf(changes: Draft | undefined, git: string | undefined): Promise<Effect> {
  if (!changes) return { classification: "READ", reason: "it changes nothing", isTooLarge: false };
  const before = new Draft(changes.root, SKIP_CLOSED);
  const displacing = changes.changes.filter(({ op }) => op === "remove" || op === "replace");
  const bytes = displacing.reduce((sum, { path }) => sum + before.occupiedAt(path), 0);
  const isTooLarge = bytes > LIMITS.journalBytes;
  const isBuildOutput = buildOutputTest(before);
  const loss = displacing.values().map((change) => lossIn(change, before, isBuildOutput)).find(Boolean) ??
    changes.changes.values().map((change) => closingIn(change, before)).find(Boolean) ??
    await lostWork(changes, git);
  if (loss) return { classification: "DESTRUCTIVE", reason: loss, isTooLarge };
  return { classification: "WRITE", reason: "it only creates and edits files", isTooLarge };
}

function lossIn(change: Change, before: Draft, isBuildOutput: (path: string) => boolean): string | undefined {
  const { path } = change;
  const isEmptied = change.op === "replace" && before.sizeOf(change.from) === 0 && before.sizeOf(path) > 0;
  if (isInGitFolder(path)) return lossInGitFolder(change, before, isEmptied);
  if ((change.op !== "remove" && !isEmptied) || isBuildOutput(path)) return undefined;
  return `it ${isEmptied ? "empties" : "removes or moves"} ${printableLine(path)}`;
}

/** A closed folder hides its files from undo, and from the scan its links, by which some secrets are known. */
function closingIn(change: Change, before: Draft): string | undefined {
  const closes = change.op === "chmod" && isClosed(change.after) && before.get(change.path)?.kind === "directory";
  return closes ? `it makes the folder ${printableLine(change.path || ".")} unreadable` : undefined;
}

/** Gives a test of whether a path is or lies in a well-known build folder that git ignores. */
function buildOutputTest(before: Draft): (path: string) => boolean {
  const known = new Map<string, boolean>();
  const isIgnoredFolder = (folder: string) => {
    if (!known.has(folder)) {
      known.set(folder, before.get(folder)?.kind === "directory" && isIgnored(before.root, folder));
    }
    return known.get(folder)!;
  };
  return (path) => buildFoldersAbove(path).some(isIgnoredFolder);
}
