// A mount covers a file and not its name. It is gone once the file is replaced from outside, and a file that is made
// later has none. No wall can prevent that, so for as long as a job runs, this looks out for both.
import { isInInstalledPackage } from "../../changes/command_paths.ts";
import { withPauses, type Work } from "../../changes/digest.ts";
import { isMissing, quietInfoAt } from "../../core/files/disk.ts";
import { type FolderEvent, Inotify } from "../../core/files/inotify.ts";
import type { Protection } from "../../core/files/protection.ts";
import { absoluteOf, ancestorsOf, childOf, nameOf, relativeTo } from "../../core/files/relative_path.ts";
import { LIMITS } from "../../core/limits.ts";
import { holdsSecret, isSettingsFile, mayHoldSecret } from "./secret_content.ts";

/** With more events than this at once, it is quicker to look at the whole workspace. */
const MOST_EVENTS = 20_000;

/** A path that a job could now read or change, though it must not. It is relative if it lies in the workspace. */
export interface Exposure {
  path: string;
  /** Otherwise it had a mount, and was replaced or removed. */
  isNew: boolean;
}

export class MaskWatch implements Disposable {
  #exposure?: Exposure;
  #inotify?: Inotify;
  /** The watched folders, by their watch numbers. */
  readonly #folders = new Map<number, string>();
  readonly #mostFolders = Math.min(Inotify.watchBudget(), LIMITS.watchedFolders);
  /** Whether a change in any folder causes an event. */
  #watchesAll: boolean;
  /** What was at each covered path at the start, by its absolute path. */
  readonly #identities = new Map<string, string>();
  readonly #hidden = new Set<string>();
  /** The covered path that each of these relative paths is, or leads to. */
  readonly #covered = new Map<string, string>();

  /** `hidden` and `readOnly` are the absolute paths that the wall is about to cover. */
  private constructor(
    private readonly root: string,
    private readonly protection: Protection,
    { hidden, readOnly }: { hidden: string[]; readOnly: string[] },
  ) {
    this.#inotify = Inotify.open(root);
    this.#watchesAll = this.#inotify !== undefined;
    for (const path of hidden) this.#hidden.add(relativeTo(root, path) ?? path);
    for (const absolute of [...hidden, ...readOnly]) {
      const path = relativeTo(root, absolute);
      if (path !== undefined && isUnwatched(path)) continue;
      this.#identities.set(absolute, identityOf(absolute));
      if (path) [...ancestorsOf(path), path].forEach((step) => this.#covered.set(step, path));
    }
  }

  /** Call it before the job's process starts, so that no change falls between the mounts and the watch. */
  static async start(root: string, protection: Protection, covers: { hidden: string[]; readOnly: string[] }) {
    const watch = new MaskWatch(root, protection, covers);
    await withPauses(watch.#walk(""));
    return watch;
  }

  /** Reads the kernel's queue without waiting. It knows of every change in a watched folder that has been completed. */
  check(): Exposure | undefined {
    for (const event of this.#exposure ? [] : this.#inotify?.take(MOST_EVENTS) ?? []) {
      this.#judge(event);
      if (this.#exposure) break;
    }
    return this.#exposure;
  }

  /** Looks for what causes no event. That is everything, where the workspace cannot be watched. */
  async look(): Promise<Exposure | undefined> {
    this.#compareIdentities();
    if (!this.#watchesAll) await withPauses(this.#walk(""));
    return this.check();
  }

  [Symbol.dispose](): void {
    this.#inotify?.[Symbol.dispose]();
    this.#inotify = undefined;
  }

  #judge({ watch, name, file, isListingChange }: FolderEvent): void {
    const folder = this.#folders.get(watch);
    if (watch < 0) {
      this.#compareIdentities();
      return atOnce(this.#walk(""));
    }
    if (folder === undefined || !name) return;
    const path = childOf(folder, name);
    const covered = this.#covered.get(path);
    if (covered !== undefined && isListingChange) this.#exposure ??= { path: covered, isNew: false };
    // A folder whose mode has changed may only now be open to a walk.
    else if (this.#inspect(path) && file === undefined) atOnce(this.#walk(path));
  }

  /** Each folder is watched before it is read, so that what the walk misses causes an event. */
  *#walk(start: string): Work<void> {
    const pending = [start];
    while (pending.length > 0 && !this.#exposure) {
      const folder = pending.pop()!;
      if (!quietInfoAt(absoluteOf(this.root, folder))?.isDirectory) continue;
      this.#watch(folder);
      for (const { name, isDirectory } of this.#entriesOf(folder)) {
        const path = childOf(folder, name);
        if (this.#inspect(path) && isDirectory) pending.push(path);
      }
      yield;
    }
  }

  #watch(folder: string): void {
    const absolute = absoluteOf(this.root, folder);
    // The numbers of folders that are gone stay in the map, which only makes the looking start sooner.
    const watch = this.#folders.size < this.#mostFolders ? this.#inotify?.add(absolute) ?? -1 : -1;
    if (watch >= 0) this.#folders.set(watch, folder);
    else if (quietInfoAt(absolute)) this.#watchesAll = false;
  }

  #entriesOf(folder: string): Deno.DirEntry[] {
    try {
      return [...Deno.readDirSync(absoluteOf(this.root, folder))];
    } catch (error) {
      if (!isMissing(error)) this.#watchesAll = false;
      return [];
    }
  }

  /** Notes `path` if it is a secret with no mask. Says whether what lies beneath it must be inspected too. */
  #inspect(path: string): boolean {
    if (this.#hidden.has(path) || isUnwatched(path)) return false;
    if (this.#isSecret(path)) this.#exposure ??= { path, isNew: true };
    return !this.#exposure;
  }

  #isSecret(path: string): boolean {
    const { protection, root } = this;
    const dependsOnContent = isSettingsFile(path) && !protection.isListedByUser(path);
    if (!dependsOnContent && protection.hidesEntry(path)) return true;
    if (!mayHoldSecret(path, nameOf(path)) || protection.isExempt(path)) return false;
    const file = absoluteOf(root, path);
    return Boolean(quietInfoAt(file)?.isFile && holdsSecret(file));
  }

  #compareIdentities(): void {
    for (const [path, identity] of this.#identities) {
      if (identityOf(path) !== identity) this.#exposure ??= { path: relativeTo(this.root, path) ?? path, isNew: false };
    }
  }
}

/** Packages come with sample keys, so a job that installs some would stop itself. Git's objects have no telling names. */
function isUnwatched(path: string): boolean {
  return isInInstalledPackage(`${path}/`) || /(^|\/)\.git\/objects$/.test(path);
}

/** The number of a removed file's inode may be given to the next, so its time of birth counts too. */
function identityOf(path: string): string {
  const info = quietInfoAt(path);
  return `${info?.dev} ${info?.ino} ${info?.birthtime?.getTime()}`;
}

function atOnce(work: Work<void>): void {
  while (!work.next().done);
}
