// Deno's flags take paths, not patterns, and they follow links. So the host scans the workspace for the paths and links
// that its protection rules cover.
import { isMissing, LOST_BYTE, quietInfoAt } from "../../core/files/disk.ts";
import { type Protection, READ_ONLY_NAMES } from "../../core/files/protection.ts";
import { absoluteOf, childOf, nameOf, outermost, parentOf } from "../../core/files/relative_path.ts";
import { foldPath } from "../../core/files/spelling.ts";
import { isStartupPath } from "../../core/files/startup_files.ts";
import { type Glance, glanceAt, identityAt } from "../../core/files/statx.ts";
import { LIMITS } from "../../core/limits.ts";
import { idOf } from "../../core/sha256.ts";
import { MOST_DENY_FLAGS } from "../confinement.ts";
import { conclude, type Conclusions, type ScanLists } from "./conclusions.ts";
import { holdsSecret, mayHoldSecret } from "./secret_content.ts";

/** What one folder held when it was last read. Paths are relative to the workspace. */
interface Folder extends Omit<ScanLists, "scripts" | "secrets" | "unseen"> {
  /** `undefined` if the folder had changed too recently for its stamp to be trusted. */
  stamp: string | undefined;
  /** Stands in for a missing stamp: the folder's inode and mode, each entry's name and kind, each secret's inode. */
  listing?: string;
  size: number;
  folders: string[];
  /** Files whose content decides whether they are secret. An edit to one leaves the folder's stamp as it was. */
  suspects: { path: string; stamp?: string; isSecret?: boolean }[];
}

type FolderList = Exclude<keyof Folder, "stamp" | "listing" | "size">;

export interface Findings extends Conclusions {
  /** Changes whenever the lists do. */
  version: number;
  /** Only if many paths are hidden. It changes when one of them is replaced, which takes a mask off it. */
  hiddenInodes?: string;
  entries: number;
  /** False if the scan stopped at its limit. */
  complete: boolean;
}

interface ScanOptions {
  maxEntries?: number;
  /** The number of entries after which folders of packages and build output are left out. */
  maxWithBulky?: number;
  /** Startup files beside the well-known ones, relative to the workspace. */
  scripts?: string[];
  /** Another scan of the same workspace. A folder that it has only just found unchanged is not looked at again. */
  sibling?: WorkspaceScan;
}

interface Visitor {
  before(path: string): void;
  after(info: Deno.FileInfo | undefined): void;
}

/** Folders that are large and seldom the user's own work. They are scanned last, so that the limit cuts them off first. */
const BULKY = /(^|\/)(node_modules|\.git\/objects|\.venv|venv|target|__pycache__|\.cache)$/;

/** The share of the host's time that scanning again may take. */
const TIME_SHARE = 1 / 25;
/** A scan that is quicker than this is repeated before every call. */
const CHEAP_MS = 0.1;
/** For this long after a scan has ended, it vouches for its folders. */
const JUST_NOW_MS = 20;
/** How long a scan runs before it yields to the event loop. */
const SLICE_MS = 10;

/** Each denied path slows every file access, so beyond this many, unseen folders are merged into their parents. */
const MAX_UNSEEN = 200;

/** Shared by all empty lists: most folders have nothing on most lists, and a large workspace has very many folders. */
const NONE: never[] = [];

const ABSENT = "absent";

let lastVersion = 0;

/** It remembers each folder, and reads again only those that have changed. */
export class WorkspaceScan {
  #folders = new Map<string, Folder>();
  #findings?: Findings;
  #conclusionsJson = "";
  #version = 0;
  #endedAt = 0;
  #freshMs = 0;
  #expiredAt = -1;
  #pending?: Promise<Findings>;
  #isQuiet?: () => boolean;
  /** While the workspace is watched, this gives a test of whether no name in it has changed since. */
  watchForQuiet?: () => (() => boolean) | undefined;

  constructor(readonly root: string, readonly protection: Protection, readonly options: ScanOptions = {}) {}

  /** The findings, from a new scan if one is due. A large workspace is scanned less often, but `maxAgeMs` caps that. */
  current(maxAgeMs = Infinity): Promise<Findings> {
    const age = performance.now() - this.#endedAt;
    if (this.#findings && age < Math.min(this.#freshMs, maxAgeMs)) return Promise.resolve(this.#findings);
    if (!this.#pending && this.#isQuiet?.() && this.#areSuspectsUnchanged()) return Promise.resolve(this.#findings!);
    return this.#pending ??= this.#scan().finally(() => this.#pending = undefined);
  }

  /** Scans now. For each folder it calls `before`, then reads its metadata, and passes that to `after`. */
  async visit(before: Visitor["before"], after: Visitor["after"]): Promise<Findings> {
    while (this.#pending) await this.#pending;
    return this.#pending = this.#scan({ before, after }).finally(() => this.#pending = undefined);
  }

  /** Makes the next `current` scan again. */
  expire(): void {
    this.#freshMs = 0;
    this.#isQuiet = undefined;
    this.#expiredAt = performance.now();
  }

  async #scan(visitor?: Visitor): Promise<Findings> {
    const { maxEntries = LIMITS.scanEntries, maxWithBulky = maxEntries } = this.options;
    const seen = new Map<string, Folder>();
    // The scan is depth first, so that the limit cuts off a few whole folders and not the deep parts of all of them.
    const ordinary = [""];
    const bulky: string[] = [];
    let entries = 0;
    let found = 0;
    let rereadMs = 0;
    let changed = !this.#findings;
    const began = performance.now();
    let sliceEnds = began + SLICE_MS;
    const isQuiet = this.watchForQuiet?.();
    this.#isQuiet = undefined;
    const { sibling } = this.options;
    const vouched = sibling && !visitor ? sibling.#foldersOfJustNow() : undefined;
    for (const [stack, limit] of [[ordinary, maxEntries], [bulky, maxWithBulky]] as const) {
      while (stack.length > 0 && entries < limit && found < LIMITS.scanFindings) {
        const path = stack.pop()!;
        visitor?.before(path);
        const vouchedStamp = vouched?.get(path)?.stamp;
        let folder = this.#unchangedFolder(path, vouchedStamp);
        const info = folder ? undefined : this.#glance(path);
        visitor?.after(this.#info(path));
        folder ??= this.#unchangedFolder(path, info?.stamp ?? ABSENT);
        if (!folder) {
          const from = performance.now();
          folder = this.#read(path, info, maxEntries);
          rereadMs += performance.now() - from;
          changed ||= folder !== this.#folders.get(path);
        }
        if (this.#checkSuspects(folder)) changed = true;
        seen.set(path, folder);
        entries += folder.size;
        found += folder.hidden.length + folder.readOnly.length;
        for (const inner of folder.folders) (BULKY.test(inner) ? bulky : stack).push(inner);
        if (performance.now() < sliceEnds) continue;
        await new Promise((resolve) => setTimeout(resolve));
        sliceEnds = performance.now() + SLICE_MS;
      }
    }
    this.#folders = seen;
    const cost = performance.now() - began - rereadMs;
    if (changed) this.#findings = this.#conclude([...ordinary, ...bulky], entries, maxEntries);
    const maxAgeMs = LIMITS.scanAgeMs * Math.max(1, entries / LIMITS.quickScanEntries);
    const isDueAgain = cost < CHEAP_MS || this.#expiredAt >= began;
    this.#freshMs = isDueAgain ? 0 : Math.min(cost / TIME_SHARE, maxAgeMs);
    this.#endedAt = performance.now();
    this.#isQuiet = isQuiet;
    return this.#findings!;
  }

  /** A write through a hard link or a memory map causes no event. */
  #areSuspectsUnchanged(): boolean {
    for (const { suspects } of this.#folders.values()) {
      for (const { path, stamp } of suspects) if (stamp !== (this.#glance(path)?.stamp ?? ABSENT)) return false;
    }
    return true;
  }

  #foldersOfJustNow(): ReadonlyMap<string, Folder> | undefined {
    return performance.now() - this.#endedAt < Math.min(JUST_NOW_MS, this.#freshMs) ? this.#folders : undefined;
  }

  #unchangedFolder(path: string, stamp: string | undefined): Folder | undefined {
    const folder = this.#folders.get(path);
    return stamp !== undefined && folder?.stamp === stamp ? folder : undefined;
  }

  #info(path: string): Deno.FileInfo | undefined {
    return quietInfoAt(absoluteOf(this.root, path));
  }

  #glance(path: string): Glance | undefined {
    return glanceAt(absoluteOf(this.root, path));
  }

  /** Gives the folder of the last scan if that holds the same, as it mostly does in the seconds after a change. */
  #read(path: string, glance: Glance | undefined, maxEntries: number): Folder {
    const stamp = trustedStampOf(glance);
    const info = this.#info(path);
    const folder: Folder = {
      ...{ stamp, size: 0, folders: NONE, suspects: NONE },
      ...{ links: NONE, hidden: NONE, readOnly: NONE, startup: NONE, pipes: NONE, unlistable: NONE },
    };
    const absolute = absoluteOf(this.root, path);
    const listing = [`${info?.ino} ${info?.mode}`];
    try {
      // This throws for a folder that can be listed but not entered. It must be denied, as a tool could change its mode.
      if (((info?.mode ?? 0o111) & 0o111) !== 0o111) Deno.lstatSync(`${absolute}/.`);
      for (const entry of Deno.readDirSync(absolute)) {
        if (++folder.size >= maxEntries) break;
        this.#classify(childOf(path, entry.name), entry, folder);
        if (stamp === undefined) listing.push(`${Number(entry.isFile)}${Number(entry.isDirectory)}${entry.name}`);
      }
    } catch (error) {
      if (!isMissing(error) || path.includes(LOST_BYTE)) folder.unlistable = [path];
    }
    // A link can be given another target under the same name.
    if (stamp !== undefined || folder.links.length + folder.unlistable.length > 0) return folder;
    const maskable = [...folder.hidden, ...folder.suspects.map(({ path }) => path)];
    folder.listing = [...listing, ...maskable.map((path) => identityAt(absoluteOf(this.root, path)))].join("/");
    const earlier = this.#folders.get(path);
    return earlier?.listing === folder.listing ? earlier : folder;
  }

  /** Adds an entry to each of its folder's lists that applies. */
  #classify(path: string, { name, isDirectory, isFile, isSymlink }: Deno.DirEntry, folder: Folder): void {
    const add = <K extends FolderList>(list: K, item: Folder[K][number]) => {
      if (folder[list] === NONE) folder[list] = [];
      (folder[list] as unknown[]).push(item);
    };
    if (isSymlink) add("links", path);
    if (this.protection.hidesEntry(path)) return add("hidden", path);
    const folded = foldPath(path);
    if (READ_ONLY_NAMES.includes(nameOf(folded)) || this.protection.deniesChanging(path)) add("readOnly", path);
    if (isStartupEntry(folded)) add("startup", path);
    if (isFile && mayHoldSecret(path, name)) add("suspects", { path });
    if (!isFile && !isDirectory && !isSymlink) add("pipes", path);
    if (!isDirectory) return;
    // Of two folders that Deno gives the same name, only one can be opened.
    const isDuplicate = name.includes(LOST_BYTE) && folder.folders.includes(path);
    add(isDuplicate ? "unlistable" : "folders", path);
  }

  /** Reads the suspects that have changed. Returns whether any has become secret or stopped being so. */
  #checkSuspects({ suspects }: Folder): boolean {
    let changed = false;
    for (const suspect of suspects) {
      const info = this.#glance(suspect.path);
      if (suspect.stamp === (info?.stamp ?? ABSENT)) continue;
      const isSecret = info ? holdsSecret(absoluteOf(this.root, suspect.path)) : suspect.path.includes(LOST_BYTE);
      changed ||= isSecret !== suspect.isSecret;
      suspect.isSecret = isSecret;
      suspect.stamp = trustedStampOf(info);
    }
    return changed;
  }

  #conclude(unvisited: string[], entries: number, maxEntries: number): Findings {
    const folders = [...this.#folders.values()];
    const cutShort = [...this.#folders].filter(([, { size }]) => size >= maxEntries).map(([path]) => path);
    const unseen = coveringFolders([...unvisited, ...cutShort]);
    const conclusions = conclude(this.root, this.protection, {
      links: folders.flatMap(({ links }) => links),
      hidden: folders.flatMap(({ hidden }) => hidden),
      readOnly: folders.flatMap(({ readOnly }) => readOnly),
      startup: folders.flatMap(({ startup }) => startup),
      pipes: folders.flatMap(({ pipes }) => pipes),
      scripts: this.options.scripts ?? [],
      unlistable: folders.flatMap(({ unlistable }) => unlistable),
      secrets: folders.flatMap(({ suspects }) => suspects).filter(({ isSecret }) => isSecret).map(({ path }) => path),
      unseen,
    });
    // The root's inode counts too: if the workspace folder is replaced, running processes are still in the old one.
    const text = JSON.stringify([conclusions, this.#info("")?.ino]);
    if (text !== this.#conclusionsJson) {
      this.#conclusionsJson = text;
      this.#version = ++lastVersion;
    }
    const { hidden } = conclusions.protectedPaths;
    const hiddenInodes = hidden.length > 2 * MOST_DENY_FLAGS ? idOf(hidden.map(identityAt).join()) : undefined;
    return { ...conclusions, version: this.#version, hiddenInodes, entries, complete: unseen.length === 0 };
  }
}

function trustedStampOf(info: Glance | undefined): string | undefined {
  return info?.isSettling ? undefined : info?.stamp ?? ABSENT;
}

/** Whether this is a startup file or folder and not inside one. Nobody opens an installed package as a project. */
function isStartupEntry(folded: string): boolean {
  return isStartupPath(folded) && !isStartupPath(parentOf(folded)) && !folded.includes("node_modules/");
}

/** At most `MAX_UNSEEN` folders that hold all of `paths`. The deepest are replaced by their parents first. */
function coveringFolders(paths: string[]): string[] {
  const depthOf = (path: string) => path.split("/").length;
  let folders = outermost(paths);
  while (folders.length > MAX_UNSEEN) {
    const deepest = folders.reduce((most, path) => Math.max(most, depthOf(path)), 0);
    folders = outermost(folders.map((path) => depthOf(path) === deepest ? parentOf(path) : path));
  }
  return folders.includes("") ? [""] : folders;
}
