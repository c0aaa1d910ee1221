// Makes a command reversible where there is no overlay: a copy of the workspace before it, and a comparison after.
import { join } from "node:path";
import { ancestorsOf, nameOf, parentOf } from "../../core/files/relative_path.ts";
import { HAS_MODES } from "../../core/platform.ts";
import { messageOf, ToolError } from "../../core/result.ts";
import { lockFile } from "../../state/file_lock.ts";
import type { HomeFolders } from "../../state/home.ts";
import { makePrivateFolder, readCached, removeIfThere, writePrivateFile } from "../../state/private_file.ts";
import { type FolderModes, OWNER_ALL, withFoldersOpened } from "../command_steps.ts";
import { lockForCommit } from "../commit.ts";
import { withPauses } from "../digest.ts";
import { putBackSettings } from "../git/put_back_settings.ts";
import type { ChangedFiles } from "../git/review_settings.ts";
import { type Author, COMMAND_VERSION, type Journal, type JournalEntry, type Step } from "../journal.ts";
import { writeDurably } from "../plan.ts";
import { Committed } from "./committed.ts";
import { compareSnapshots, describeUncovered, type Difference } from "./compare.ts";
import { copyContent, rebuild } from "./content.ts";
import { Coverage, type Extent } from "./coverage.ts";
import { untouchedIgnoredFolders } from "./ignored_changes.ts";
import type { IgnoreFacts } from "./ignoring.ts";
import { type Copy, coveredTree, type Gap, type Listing, piecesOf } from "./snapshot.ts";
import { isDamage, type ListingKeys, runningFile, Store } from "./store.ts";
import { storeFolderOf, unfinishedIn } from "./unfinished.ts";
import { walk } from "./walk.ts";

export interface CheckpointOptions extends Extent {
  home: HomeFolders;
  journal: Journal;
  author: Author;
  /** The command's changes to git's settings are reviewed, even if its host is killed. */
  reviewsGit?: boolean;
}

/** All that another host needs to finish a checkpoint. */
interface Description {
  author: Author;
  reviewsGit?: boolean;
  extent: Extent;
  facts: IgnoreFacts;
  /** The journal's latest entry when the checkpoint was taken. */
  afterId: number;
  /** Nothing that the command writes has an earlier time. In milliseconds since 1970. */
  since: number;
  listings: ListingKeys;
  gaps: [path: string, gap: Gap][];
  tooLarge: number;
}

/** A checkpoint's place among the running ones. */
interface Claim {
  folder: string;
  id: string;
  lock: Disposable;
}

/** The clock that stamps files lags by up to this much. */
const TICK_MS = 10;

export class Checkpoint implements AsyncDisposable {
  readonly #before: Copy;
  #compared?: { differences: Difference[]; listings: Map<string, Listing> };
  #hasFailed = false;

  private constructor(
    private readonly journal: Journal,
    private readonly claim: Claim,
    private readonly description: Description,
    listings: Map<string, Listing>,
  ) {
    this.#before = { listings, gaps: new Map(description.gaps), tooLarge: description.tooLarge };
  }

  static async take(options: CheckpointOptions): Promise<Checkpoint> {
    const { home, journal, author, reviewsGit, roots, excluded, alsoCovers } = options;
    const folder = storeFolderOf(home, journal.workspace);
    const extent = { roots, excluded: [...excluded, home.state], alsoCovers };
    try {
      using store = await Store.open(folder);
      const afterId = journal.latestId();
      const { copy, keys, facts } = await copyWorkspace(store, journal.workspace, extent).catch((error) => {
        if (!isDamage(error)) throw error;
        store.empty();
        return copyWorkspace(store, journal.workspace, extent);
      });
      const { gaps, tooLarge } = copy;
      const since = Date.now() - TICK_MS;
      const copied = { listings: keys, gaps: [...gaps], tooLarge };
      const description = { author, reviewsGit, extent, facts, afterId, since, ...copied };
      const id = `${Date.now()}-${crypto.randomUUID()}`;
      const lock = (await lockFile(runningFile(folder, id, "lock"), 0))!;
      const checkpoint = new Checkpoint(journal, { folder, id, lock }, description, copy.listings);
      try {
        writePrivateFile(runningFile(folder, id, "json"), JSON.stringify(description));
      } catch (error) {
        release(checkpoint.claim);
        throw error;
      }
      return checkpoint;
    } catch (error) {
      if (error instanceof ToolError) throw error;
      throw new ToolError(`The command was not run, as no checkpoint could be made in ${folder}: ${messageOf(error)}`);
    }
  }

  /** Takes over a checkpoint whose host has died. Gives `undefined` if its host lives, or has just finished it. */
  static async adopt(folder: string, id: string, journal: Journal): Promise<Checkpoint | undefined> {
    const lock = await lockFile(runningFile(folder, id, "lock"), 0);
    if (!lock) return undefined;
    const claim = { folder, id, lock };
    try {
      using store = await Store.open(folder);
      const description = readCached(runningFile(folder, id, "json")) as Description | undefined;
      if (description) return new Checkpoint(journal, claim, description, store.listings(description.listings));
    } catch (error) {
      lock[Symbol.dispose]();
      throw error;
    }
    release(claim);
  }

  /**
   * Call it once the command's processes have gone. `paths` are all the covered ones that differ, but for those that
   * the journal accounts for: other calls' changes, and what `record` has filed. `uncovered` is a sentence for the result.
   */
  compare(): Promise<{ paths: string[]; uncovered?: string }> {
    return this.#noteFailure(async () => {
      const { journal, description: { extent, facts, afterId, since } } = this;
      const before = this.#before;
      // The lock keeps a commit that is half made from passing for the command's work.
      using _lock = await lockForCommit(journal);
      const coverage = new Coverage(journal.workspace, extent, facts);
      const after = await withPauses(walk(coverage, { earlier: before.listings, before }));
      const comparison = await withPauses(compareSnapshots(before, after, coverage));
      const committed = new Committed(journal, afterId);
      const differences = comparison.differences.filter((difference) => !committed.explains(difference));
      this.#compared = { differences, listings: after.listings };
      const paths = [...new Set(differences.flatMap((difference) => this.#pathsOf(difference)))];
      for (const path of await committed.overwritten()) comparison.uncovered.set(path, "overwritten");
      const untouched = await withPauses(untouchedIgnoredFolders(journal.workspace, before, after, since));
      for (const path of untouched) comparison.uncovered.delete(`${path || "."}/`);
      const uncovered = describeUncovered(comparison.uncovered);
      return uncovered ? { paths, uncovered } : { paths };
    });
  }

  /**
   * After `compare`: `paths`, and all that `record` would file with them. A removed folder is one change, together with
   * whatever has taken its place, so it can only be put back whole.
   */
  widen(paths: Set<string>): Set<string> {
    const picked = paths.size > 0 ? this.#pick(this.#compared!.differences, (path) => paths.has(path)) : [];
    return new Set([...picked].flatMap((difference) => this.#pathsOf(difference)));
  }

  /**
   * Files one journal entry for the compared changes that `select` picks and that are not filed yet, and gives its id.
   * That is more than the selected paths if `widen` adds to them.
   */
  record(select: (path: string) => boolean = () => true): Promise<number | undefined> {
    return this.#noteFailure(async () => {
      if (!this.#compared) await this.compare();
      const compared = this.#compared!;
      const picked = this.#pick(compared.differences, select);
      if (picked.size === 0) return undefined;
      using store = await Store.open(this.claim.folder);
      using _lock = await lockForCommit(this.journal);
      // A command that ran beside this one may have filed some of them since they were compared.
      const committed = new Committed(this.journal, this.description.afterId);
      const differences = [...picked].filter((difference) => !committed.explains(difference));
      const folders = folderModes(differences, compared.listings, committed);
      const id = differences.length > 0 ? await this.#file(differences, folders, store) : undefined;
      compared.differences = compared.differences.filter((difference) => !picked.has(difference));
      return id;
    });
  }

  /**
   * Like `compare`, once the changes to git's hooks and settings that may not stay have been put back. `gitHint` says
   * which those were.
   */
  async compareReviewed(notify?: (line: string) => void) {
    const compared = await this.compare();
    const { journal, description: { author, reviewsGit } } = this;
    const putBack = () => putBackSettings(this, compared.paths, { journal, author, notify });
    const gitHint = reviewsGit ? await this.#noteFailure(putBack) : undefined;
    return { ...gitHint === undefined ? compared : await this.compare(), gitHint };
  }

  /** Lets `use` read the files as they were before the command. */
  async withEarlierFiles<T>(use: (before: ChangedFiles["before"]) => T): Promise<T> {
    using store = await Store.open(this.claim.folder);
    const { listings } = this.#before;
    const entryAt = (path: string) => listings.get(parentOf(path))?.entries.find(({ name }) => name === nameOf(path));
    return use({
      has: (path) => listings.has(path) || entryAt(path) !== undefined,
      read(path, mostBytes) {
        const entry = entryAt(path);
        const pieces = entry?.kind === "file" && entry.size <= mostBytes ? piecesOf(entry) : [];
        return pieces.length === 1 ? store.get(pieces[0]) : undefined;
      },
    });
  }

  /** If the changes could not be compared or filed, the checkpoint stays, and the next start tries again. */
  [Symbol.asyncDispose](): Promise<void> {
    if (this.#hasFailed) this.claim.lock[Symbol.dispose]();
    else release(this.claim);
    return Promise.resolve();
  }

  async #noteFailure<T>(work: () => Promise<T>): Promise<T> {
    this.#hasFailed = true;
    const result = await work();
    this.#hasFailed = false;
    return result;
  }

  #pathsOf(difference: Difference): string[] {
    if (difference.op !== "remove") return [difference.path || "."];
    return Array.from(coveredTree(this.#before, difference.path, difference.old), ([path]) => path);
  }

  #pick(differences: Difference[], select: (path: string) => boolean): Set<Difference> {
    const removed = new Set(differences.filter(({ op }) => op === "remove").map(({ path }) => path));
    const groupOf = ({ path }: Difference) => ancestorsOf(path).find((folder) => removed.has(folder)) ?? path;
    const selected = differences.filter((difference) => this.#pathsOf(difference).some((path) => select(path)));
    const groups = new Set(selected.map(groupOf));
    return new Set(differences.filter((difference) => groups.has(groupOf(difference))));
  }

  async #file(differences: Difference[], folders: Map<string, FolderModes>, store: Store): Promise<number> {
    const { journal } = this;
    // Only the holder of the commit lock uses this folder, so one that exists was left by a crash.
    const folder = join(journal.folder, "recording");
    removeIfThere(folder);
    makePrivateFolder(folder);
    try {
      const steps: Step[] = [];
      let bytes = 0;
      for (const difference of differences) {
        if (difference.op === "chmod") continue;
        if (!("old" in difference)) {
          steps.push(difference);
          continue;
        }
        const { op, path, digest, old } = difference;
        const kept = `old-${steps.length}`;
        bytes += await withPauses(rebuild(store, this.#before, path, old, join(folder, kept)));
        steps.push(op === "remove" ? { op, path, kept } : { op, path, digest, kept });
      }
      const entry: JournalEntry = {
        version: COMMAND_VERSION,
        time: new Date().toISOString(),
        workspace: journal.workspace,
        ...this.description.author,
        command: "checkpoint",
        steps: withFoldersOpened(steps, folders),
      };
      await writeDurably(join(folder, "entry.json"), new TextEncoder().encode(JSON.stringify(entry)));
      const id = journal.finalize(bytes, folder);
      journal.prune();
      return id;
    } catch (error) {
      // The next checkpoint would otherwise count on the same lost content.
      if (isDamage(error)) store.empty();
      throw error;
    } finally {
      removeIfThere(folder);
    }
  }
}

/** For checkpoints whose host was killed in mid-command: compares and records them. Gives sentences for the user. */
export async function recoverCheckpoints(home: HomeFolders, journal: Journal): Promise<string[]> {
  const folder = storeFolderOf(home, journal.workspace);
  const remarks: string[] = [];
  // The newest comes first, since its copy is the closest to what its command found.
  for (const id of unfinishedIn(folder).reverse()) {
    const interrupted = `A command in ${journal.workspace} was interrupted.`;
    try {
      await using checkpoint = await Checkpoint.adopt(folder, id, journal);
      const { gitHint } = await checkpoint?.compareReviewed() ?? {};
      if (gitHint) remarks.push(`${interrupted} ${gitHint}`);
      const changeId = await checkpoint?.record();
      if (changeId === undefined) continue;
      remarks.push(
        `${interrupted} All that has changed since it began, your own edits too, is change ${changeId}: ` +
          `"toolcrib undo ${changeId}" takes it back.`,
      );
    } catch (error) {
      if (isDamage(error)) release({ folder, id, lock: new DisposableStack() });
      remarks.push(`${interrupted} Its changes could not be recorded: ${messageOf(error)}`);
    }
  }
  return remarks;
}

async function copyWorkspace(store: Store, workspace: string, extent: Extent) {
  const coverage = new Coverage(workspace, extent);
  const walked = await withPauses(walk(coverage, { earlier: store.latestListings() }));
  const copy = await withPauses(copyContent(walked, coverage, store));
  const keys = store.saveLatest(copy.listings);
  return { copy, keys, facts: coverage.ignoring.facts };
}

/** The modes of the folders that `differences` make, change the mode of, or lie in. */
function folderModes(
  differences: Difference[],
  listings: Map<string, Listing>,
  committed: Committed,
): Map<string, FolderModes> {
  const folders = new Map<string, FolderModes>();
  if (!HAS_MODES) return folders;
  for (const path of new Set(differences.flatMap(({ path }) => ["", ...ancestorsOf(path)]))) {
    const mode = committed.modeOf(path) ?? listings.get(path)?.mode;
    if (mode !== undefined) folders.set(path, { before: mode, after: mode });
  }
  for (const difference of differences) {
    const { path } = difference;
    if (difference.op === "chmod") folders.set(path, { before: difference.from, after: difference.to });
    if (difference.op !== "mkdir") continue;
    const { mode } = listings.get(path)!;
    folders.set(path, { before: mode | OWNER_ALL, after: mode });
  }
  return folders;
}

function release({ folder, id, lock }: Claim): void {
  removeIfThere(runningFile(folder, id, "json"));
  lock[Symbol.dispose]();
  removeIfThere(runningFile(folder, id, "lock"));
}
