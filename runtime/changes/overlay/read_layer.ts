// Works out what a command changed, from the upper layer that took its writes. Its processes must have gone.
import { infoAt, kindOf, LOST_BYTE, occupiedBy, realPathOf } from "../../core/files/disk.ts";
import { type Change, checkFolderDepth, Draft, SKIP_CLOSED } from "../../core/files/draft.ts";
import { absoluteOf, childOf, isInGitFolder } from "../../core/files/relative_path.ts";
import { LIMITS } from "../../core/limits.ts";
import { ToolError } from "../../core/result.ts";
import { removeIfThere } from "../../state/private_file.ts";
import type { Bounds } from "../change_set.ts";
import { CommandChanges } from "../command_changes.ts";
import { type FolderModes, OWNER_ALL, withFoldersOpened } from "../command_steps.ts";
import { sameContent } from "../digest.ts";
import { type ChangedFiles, filesOf } from "../git/review_settings.ts";
import { changeTimeOf, copyTimes, isOpaque, removeMarks } from "./system_calls.ts";

const OWNER_WRITE = 0o200;

/** A file whose content and mode are as before. `make` still needs it to get the time of `from`. */
export interface Touched {
  path: string;
  from: string;
}

/** What a path has become. Only a folder gets "other mode". */
export type Outcome = "folder" | "other mode" | "file" | "gone";

export class LayerReader {
  /** Why the layer cannot be committed at all. */
  obstacle?: string;
  readonly touched: Touched[] = [];
  #steps: Change[] = [];
  readonly #folders = new Map<string, FolderModes>();
  /** By path, each changed or removed file that has other names. */
  readonly #linked = new Map<string, { info: Deno.FileInfo; isRemoved: boolean }>();
  /** The size and time of each new file, by which a moved one is known. */
  readonly #newStamps = new Set<string>();
  readonly #lower: Draft;

  /** `startedAt` is when the command began, in milliseconds since 1970. `placeholders` are inodes in the upper layer. */
  constructor(
    private readonly bounds: Bounds,
    private readonly startedAt: number,
    private readonly placeholders: ReadonlySet<number | null>,
  ) {
    this.#lower = new Draft(bounds.root, SKIP_CLOSED);
  }

  /** The paths of the changes, without what lies in a new or removed folder. */
  get topPaths(): string[] {
    return this.#steps.map(({ path }) => path);
  }

  /** Reads the layer over `root`, a folder relative to the workspace. Throws `CONFLICT` if someone else got there too. */
  async read(root: string, upper: string): Promise<void> {
    await this.#readFolder(root, upper, false);
  }

  /** The changes that have been read, and the files before and after them. */
  changedFiles(): ChangedFiles {
    const lower = this.#lower;
    const after = new Draft(lower.root, SKIP_CLOSED);
    for (const step of this.#steps) after.apply(step);
    const pathsOf = ({ op, path }: Change) => (op === "remove" ? lower : after).tree(path).map(([inner]) => inner);
    return { paths: this.#steps.values().flatMap(pathsOf), after, before: filesOf(lower) };
  }

  /** Leaves out the changes of the paths that `isRefused` picks, and gives those paths. */
  refuse(isRefused: (path: string, after: Outcome) => boolean): string[] {
    const refused: string[] = [];
    const check = (path: string, after: Outcome) => isRefused(path, after) && refused.push(path) > 0;
    const keptInPlace = new Set<string>();
    this.#steps = this.#steps.filter((step) => {
      const { path } = step;
      if (step.op === "remove" && this.#lower.tree(path).some(([inner]) => check(inner, "gone"))) keptInPlace.add(path);
      if (keptInPlace.has(path)) return false;
      if (!("from" in step)) return true;
      for (const [source, kind] of [...this.#lower.tree(step.from)]) {
        const inner = path + source.slice(step.from.length);
        if (infoAt(source) && check(inner, kind === "directory" ? "folder" : "file")) removeIfThere(source);
      }
      return infoAt(step.from) !== undefined;
    });
    for (const [path, { before, after }] of this.#folders) {
      if (before !== after && check(path, "other mode")) this.#folders.set(path, { before, after: before });
    }
    return refused;
  }

  /**
   * An overlay copies a file up under one name, and so parts it from its hard links. This says whether a plain shell
   * would have changed another file of the workspace through such a link.
   */
  breaksHardLinks(): boolean {
    const inodes = new Set<number | null>();
    for (const [ino, files] of Map.groupBy(this.#linked.values(), ({ info }) => info.ino)) {
      const staysInUse = files.some(({ info, isRemoved }) => !isRemoved || this.#newStamps.has(stampOf(info)));
      if (staysInUse && files.length < files[0].info.nlink!) inodes.add(ino);
    }
    if (inodes.size === 0) return false;
    return this.#lower.tree("").some(([path, kind]) =>
      kind === "file" && !this.#linked.has(path) && inodes.has(this.#infoBelow(path)?.ino ?? -1)
    );
  }

  /** Call it last. Gives nothing if the command changed nothing. */
  changes(): CommandChanges | undefined {
    const changes = new CommandChanges(this.bounds, "overlay");
    for (const step of withFoldersOpened(this.#steps, this.#folders)) {
      changes.add("to" in step ? { op: "chmod", path: step.path, before: step.from, after: step.to } : step);
    }
    // What was saved while the layer was being read is newer than the versions just noted, or is seen here.
    for (const path of changes.paths) if (this.#lower.get(path)?.kind === "file") this.#checkNotSaved(path);
    return changes.draft.changes.length > 0 ? changes : undefined;
  }

  /** `path` is a folder both before and after. If it is opaque, only what the layer holds is left in it. */
  async #readFolder(path: string, upper: string, isParentOpaque: boolean): Promise<void> {
    const after = modeOf(infoAt(upper)!);
    Deno.chmodSync(upper, after | OWNER_ALL);
    this.#folders.set(path, { before: modeOf(this.#infoBelow(path)!), after });
    const isReplaced = isParentOpaque || isOpaque(upper);
    const names = new Set(this.#namesIn(upper));
    for (const name of names) await this.#readEntry(childOf(path, name), `${upper}/${name}`, isReplaced);
    if (!isReplaced) return;
    for (const name of this.#lower.list(path).keys()) if (!names.has(name)) this.#remove(childOf(path, name));
  }

  async #readEntry(path: string, upper: string, isParentOpaque: boolean): Promise<void> {
    const after = infoAt(upper)!;
    const before = this.#infoBelow(path);
    if (this.placeholders.has(after.ino) && after.size === 0 && before) return;
    if (isWhiteout(after)) return before && this.#remove(path);
    if (before?.isDirectory && after.isDirectory) return await this.#readFolder(path, upper, isParentOpaque);
    if (before && await isUnchanged(absoluteOf(this.bounds.root, path), before, upper, after)) {
      if (after.isFile && !isInGitFolder(path)) this.touched.push({ path, from: upper });
      return;
    }
    this.#prepareToMove(path, upper, after);
    if (before?.isFile && after.isFile) {
      this.#checkNotSaved(path);
      if (before.nlink! > 1) this.#linked.set(path, { info: before, isRemoved: false });
      this.#steps.push({ op: "replace", path, from: upper });
      return;
    }
    if (before) this.#remove(path);
    this.#steps.push({ op: "copy", path, from: upper });
  }

  #remove(path: string): void {
    for (const [inner, kind] of this.#lower.tree(path)) {
      const info = this.#infoBelow(inner);
      if (!info && inner.includes(LOST_BYTE)) this.#noteOddName(inner);
      else this.#checkNotSaved(inner);
      if (kind === "file" && info && info.nlink! > 1) this.#linked.set(inner, { info, isRemoved: true });
    }
    this.#steps.push({ op: "remove", path });
  }

  /** Cleans what is to be moved into the workspace whole, and opens its folders until they are in place. */
  #prepareToMove(path: string, upper: string, info: Deno.FileInfo): void {
    if (isWhiteout(info)) return Deno.removeSync(upper);
    if (!info.isFile && !info.isDirectory) return;
    const mode = modeOf(info);
    const needed = info.isDirectory ? OWNER_ALL : OWNER_WRITE;
    const isClosed = (mode & needed) !== needed;
    if (isClosed) Deno.chmodSync(upper, mode | needed);
    removeMarks(upper);
    if (info.isFile) {
      if (isClosed) Deno.chmodSync(upper, mode);
      this.#newStamps.add(stampOf(info));
      return;
    }
    checkFolderDepth(path);
    if (isClosed) this.#folders.set(path, { before: mode | OWNER_ALL, after: mode });
    for (const name of this.#namesIn(upper)) {
      this.#prepareToMove(childOf(path, name), `${upper}/${name}`, infoAt(`${upper}/${name}`)!);
    }
  }

  #checkNotSaved(path: string): void {
    if (changeTimeOf(absoluteOf(this.bounds.root, path)) <= this.startedAt) return;
    throw new ToolError(
      `${JSON.stringify(path)} was changed by someone else while the command ran, so none of the command's changes ` +
        "were made. Run it again.",
      "CONFLICT",
    );
  }

  #namesIn(upper: string): string[] {
    const names = Array.from(Deno.readDirSync(upper), ({ name }) => name).sort();
    return names.filter((name, i) => {
      const isOdd = name.includes(LOST_BYTE) && (name === names[i - 1] || !infoAt(`${upper}/${name}`));
      if (isOdd) this.#noteOddName(name);
      return !isOdd;
    });
  }

  #noteOddName(name: string): void {
    this.obstacle ??= `it changed ${JSON.stringify(name)}, whose name is not UTF-8`;
  }

  #infoBelow(path: string): Deno.FileInfo | undefined {
    return infoAt(absoluteOf(this.bounds.root, path));
  }
}

/** Gives the files that were only touched their new times, unless someone has saved them since `startedAt`. */
export function applyTimes(root: string, touched: Touched[], startedAt: number): void {
  for (const { path, from } of touched) {
    const file = absoluteOf(root, path);
    // A link may have taken the place of a folder while the call waited for approval.
    if (realPathOf(file) !== file) continue;
    const isDifferent = infoAt(file)?.mtime?.getTime() !== infoAt(from)?.mtime?.getTime();
    if (isDifferent && changeTimeOf(file) <= startedAt) copyTimes(from, file);
  }
}

/** Opening a file for writing copies it up, whether or not anything is written. */
async function isUnchanged(
  lower: string,
  before: Deno.FileInfo,
  upper: string,
  after: Deno.FileInfo,
): Promise<boolean> {
  if (kindOf(before) !== kindOf(after) || before.mode !== after.mode) return false;
  // A file that has got a second name must be moved in with it, or the two would not be one file.
  if (after.isFile && after.nlink! > 1) return false;
  // Git rewrites its index with the same meaning and another size.
  if (after.isFile && after.size !== before.size && !lower.endsWith("/index")) return false;
  // A sparse file takes no time to make, and could take hours to read.
  if ([before, after].some((info) => info.size - occupiedBy(info) > LIMITS.wholeFileBytes)) return false;
  return await sameContent(lower, upper);
}

/** The kernel records a removal as a character device with the number 0. */
function isWhiteout({ isCharDevice, rdev }: Deno.FileInfo): boolean {
  return isCharDevice === true && rdev === 0;
}

function modeOf({ mode }: Deno.FileInfo): number {
  return mode! & 0o7777;
}

function stampOf({ size, mtime }: Deno.FileInfo): string {
  return `${size}:${mtime?.getTime()}`;
}
