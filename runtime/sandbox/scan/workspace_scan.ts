import { infoAt, isMissing, isSettling, realPathOf, stampOf, targetInfoAt } from "../../core/files/disk.ts";
import { type Protection, READ_ONLY_NAMES, SECRET_PATHS } from "../../core/files/protection.ts";
import {
  absoluteOf,
  ancestorsOf,
  childOf,
  nameOf,
  outermost,
  parentOf,
  relativeTo,
} from "../../core/files/relative_path.ts";
import { isStartupPath, STARTUP_PATHS } from "../../core/files/startup_files.ts";
import { LIMITS } from "../../core/limits.ts";
import type { ProtectedPaths } from "../confinement.ts";
import { holdsSecret, isSettingsFile, mayHoldSecret } from "./secret_content.ts";

/** What one folder held when it was last read. Paths are relative to the workspace. */
interface Folder extends Omit<Sightings, "scripts" | "secrets" | "unseen"> {
  /** `undefined` while it is too fresh to rely on. */
  stamp: string | undefined;
  size: number;
  folders: string[];
  /** Files whose content decides whether they are secret. An edit to one leaves the folder's stamp as it was. */
  suspects: { path: string; stamp?: string; isSecret?: boolean }[];
}

export interface Findings extends Conclusions {
  /** Differs whenever the lists do. */
  version: number;
  entries: number;
  /** False if the scan stopped at its bound. */
  complete: boolean;
}

export interface ScanOptions {
  mostEntries?: number;
  /** The number of entries after which folders of packages and build output are left out. */
  mostWithBulky?: number;
  /** Startup files beside the well-known ones, relative to the workspace. */
  scripts?: string[];
}

interface Visitor {
  before(path: string): void;
  after(info: Deno.FileInfo | undefined): void;
}

/** Large, and seldom the user's own work: these come last, so that it is they that a bound cuts off. */
const BULKY = /(^|\/)(node_modules|\.git\/objects|\.venv|venv|target|__pycache__|\.cache)$/;

/** Looking again may take this share of the time, no more. In a small workspace that means before every call. */
const TIME_SHARE = 1 / 25;
const CHEAP_MS = 0.1;
const TURN_MS = 10;

/** Each denied path slows every file access, so more unseen folders than this are denied by the folders above them. */
const MOST_UNSEEN = 200;

/** Deno gives this in place of the bytes of a name that are not UTF-8. Such a name cannot be opened. */
const LOST_BYTE = "\ufffd";

const NONE: never[] = [];

let lastVersion = 0;

/** Deno's flags take paths, not patterns, and follow links. This finds the paths that stand for a workspace's rules. */
export class WorkspaceScan {
  #folders = new Map<string, Folder>();
  #findings?: Findings;
  #concluded = "";
  #version = 0;
  #ended = 0;
  #freshMs = 0;
  #expiredAt = -1;
  #pending?: Promise<Findings>;

  constructor(readonly root: string, readonly protection: Protection, readonly options: ScanOptions = {}) {}

  /** `maxAgeMs` asks for a fresher look than a large workspace would otherwise get. */
  current(maxAgeMs = Infinity): Promise<Findings> {
    const age = performance.now() - this.#ended;
    if (this.#findings && age < Math.min(this.#freshMs, maxAgeMs)) return Promise.resolve(this.#findings);
    return this.#pending ??= this.#scan().finally(() => this.#pending = undefined);
  }

  /** Scans now, telling of each folder before it is looked at, and then of what it is. */
  async visit(before: Visitor["before"], after: Visitor["after"]): Promise<Findings> {
    while (this.#pending) await this.#pending;
    return this.#pending = this.#scan({ before, after }).finally(() => this.#pending = undefined);
  }

  /** Makes the next call look again. */
  expire(): void {
    this.#freshMs = 0;
    this.#expiredAt = performance.now();
  }

  async #scan(visitor?: Visitor): Promise<Findings> {
    const { mostEntries = LIMITS.scanEntries, mostWithBulky = mostEntries } = this.options;
    const seen = new Map<string, Folder>();
    // Depth first, so that what a bound cuts off is a few whole folders, and not the depths of all of them.
    const ordinary = [""];
    const bulky: string[] = [];
    let [entries, found, rereadMs, changed] = [0, 0, 0, !this.#findings];
    const began = performance.now();
    let turnEnds = began + TURN_MS;
    for (const [stack, bound] of [[ordinary, mostEntries], [bulky, mostWithBulky]] as const) {
      while (stack.length > 0 && entries < bound && found < LIMITS.scanFindings) {
        const path = stack.pop()!;
        visitor?.before(path);
        const info = this.#info(path);
        visitor?.after(info);
        let folder = this.#known(path, info);
        if (!folder) {
          const from = performance.now();
          folder = this.#read(path, info, mostEntries);
          rereadMs += performance.now() - from;
          changed = true;
        }
        if (this.#checkSuspects(folder)) changed = true;
        seen.set(path, folder);
        entries += folder.size;
        found += folder.hidden.length + folder.readOnly.length;
        for (const inner of folder.folders) (BULKY.test(inner) ? bulky : stack).push(inner);
        if (performance.now() < turnEnds) continue;
        await new Promise((resolve) => setTimeout(resolve));
        turnEnds = performance.now() + TURN_MS;
      }
    }
    this.#folders = seen;
    const cost = performance.now() - began - rereadMs;
    if (changed) this.#findings = this.#conclude([...ordinary, ...bulky], entries, mostEntries);
    const oldest = LIMITS.scanAgeMs * Math.max(1, entries / LIMITS.quickScanEntries);
    this.#freshMs = cost < CHEAP_MS || this.#expiredAt >= began ? 0 : Math.min(cost / TIME_SHARE, oldest);
    this.#ended = performance.now();
    return this.#findings!;
  }

  #known(path: string, info: Deno.FileInfo | undefined): Folder | undefined {
    const folder = this.#folders.get(path);
    return folder?.stamp !== undefined && folder.stamp === stampOf(info) ? folder : undefined;
  }

  #info(path: string): Deno.FileInfo | undefined {
    try {
      return infoAt(absoluteOf(this.root, path));
    } catch {
      return undefined;
    }
  }

  #read(path: string, info: Deno.FileInfo | undefined, mostEntries: number): Folder {
    const stamp = isSettling(info) ? undefined : stampOf(info);
    const folder: Folder = {
      ...{ stamp, size: 0, folders: NONE, suspects: NONE },
      ...{ links: NONE, hidden: NONE, readOnly: NONE, startup: NONE, unlistable: NONE },
    };
    const absolute = absoluteOf(this.root, path);
    try {
      // A folder can be listed and yet not entered, until its owner, who is also the tool's, changes its mode.
      if (((info?.mode ?? 0o111) & 0o111) !== 0o111) Deno.lstatSync(`${absolute}/.`);
      for (const entry of Deno.readDirSync(absolute)) {
        if (++folder.size >= mostEntries) break;
        this.#sort(childOf(path, entry.name), entry, folder);
      }
    } catch (error) {
      if (!isMissing(error) || path.includes(LOST_BYTE)) folder.unlistable = [path];
    }
    return folder;
  }

  /** Puts an entry on the folder's lists that it belongs on. */
  #sort(path: string, { name, isDirectory, isFile, isSymlink }: Deno.DirEntry, folder: Folder): void {
    // Most folders have nothing on most lists, and a large workspace has very many folders.
    const add = <K extends "links" | "hidden" | "readOnly" | "startup" | "unlistable" | "folders" | "suspects">(
      list: K,
      item: Folder[K][number],
    ) => {
      if (folder[list] === NONE) folder[list] = [];
      (folder[list] as unknown[]).push(item);
    };
    if (isSymlink) add("links", path);
    if (this.protection.hidesEntry(path)) return add("hidden", path);
    if (READ_ONLY_NAMES.includes(name.toLowerCase()) || this.protection.deniesChanging(path)) add("readOnly", path);
    if (isStartupEntry(path)) add("startup", path);
    if (isFile && mayHoldSecret(path, name)) add("suspects", { path });
    if (!isDirectory) return;
    // Of two folders that Deno gives the same name, only one can be opened.
    add(name.includes(LOST_BYTE) && folder.folders.includes(path) ? "unlistable" : "folders", path);
  }

  /** Says whether any has become secret, or has stopped being so. */
  #checkSuspects({ suspects }: Folder): boolean {
    let changed = false;
    for (const suspect of suspects) {
      const info = this.#info(suspect.path);
      if (suspect.stamp === stampOf(info)) continue;
      const isSecret = info ? holdsSecret(absoluteOf(this.root, suspect.path)) : suspect.path.includes(LOST_BYTE);
      changed ||= isSecret !== suspect.isSecret;
      suspect.isSecret = isSecret;
      suspect.stamp = isSettling(info) ? undefined : stampOf(info);
    }
    return changed;
  }

  #conclude(unvisited: string[], entries: number, mostEntries: number): Findings {
    const folders = [...this.#folders.values()];
    const cutShort = [...this.#folders].filter(([, { size }]) => size >= mostEntries).map(([path]) => path);
    const unseen = fewFolders([...unvisited, ...cutShort]);
    const conclusions = conclude(this.root, this.protection, {
      links: folders.flatMap(({ links }) => links),
      hidden: folders.flatMap(({ hidden }) => hidden),
      readOnly: folders.flatMap(({ readOnly }) => readOnly),
      startup: folders.flatMap(({ startup }) => startup),
      scripts: this.options.scripts ?? [],
      unlistable: folders.flatMap(({ unlistable }) => unlistable),
      secrets: folders.flatMap(({ suspects }) => suspects).filter(({ isSecret }) => isSecret).map(({ path }) => path),
      unseen,
    });
    // A process that was started in a folder stays there, even once another has taken its name.
    const text = JSON.stringify([conclusions, this.#info("")?.ino]);
    if (text !== this.#concluded) [this.#concluded, this.#version] = [text, ++lastVersion];
    return { ...conclusions, version: this.#version, entries, complete: unseen.length === 0 };
  }
}

/** The outermost startup file or folder on a path. Nobody opens an installed package as a project. */
function isStartupEntry(path: string): boolean {
  const folded = path.toLowerCase();
  return isStartupPath(folded) && !isStartupPath(parentOf(folded)) && !folded.includes("node_modules/");
}

/** At most `MOST_UNSEEN` folders that hold all of `paths`. The deepest give way to their parents first. */
function fewFolders(paths: string[]): string[] {
  const depthOf = (path: string) => path.split("/").length;
  let folders = outermost(paths);
  while (folders.length > MOST_UNSEEN) {
    const deepest = folders.reduce((most, path) => Math.max(most, depthOf(path)), 0);
    folders = outermost(folders.map((path) => depthOf(path) === deepest ? parentOf(path) : path));
  }
  return folders.includes("") ? [""] : folders;
}

/** What a scan came across. Paths are relative to the workspace. */
export interface Sightings {
  links: string[];
  hidden: string[];
  readOnly: string[];
  startup: string[];
  /** Startup files that are known by their place, such as a server's script. They need not exist. */
  scripts: string[];
  /** Files that are secret because of what they hold. */
  secrets: string[];
  /** Folders that could not be read, and so may hold anything. */
  unlistable: string[];
  /** Folders that lie past the scan's bound. */
  unseen: string[];
}

/** Paths to keep a process from, with the links that lead to them. They are absolute. */
export interface Barrier {
  paths: string[];
  links: string[];
}

export interface Conclusions {
  /** What no process gets at. */
  protectedPaths: ProtectedPaths;
  /** What a process that checks each path itself need not be kept from. */
  unseen: Barrier;
  /** What a process changes only if a person has approved its call. */
  startup: Barrier & { anchored: string[] };
  /** Relative paths whose names do not give them away, for the checks that go by name. */
  disguised: { secrets: string[]; startup: string[] };
}

interface Link {
  path: string;
  target: string;
}

/** Denied at the top of a workspace even before they exist. */
const LIKELY = [".env", ".obsidian", ".ssh", ...READ_ONLY_NAMES];

/** Follows the links among what a scan saw, and gives the paths for a process's flags and mounts. */
export function conclude(root: string, protection: Protection, seen: Sightings): Conclusions {
  const absolute = (paths: string[]) => outermost(paths).map((path) => absoluteOf(root, path));
  const links = seen.links.map((path) => {
    const real = realPathOf(absoluteOf(root, path));
    return { path, target: real && relativeTo(root, real) };
  });
  // A link with no target yet could be given one anywhere by writing through it.
  const leaving = links.filter(({ target }) => target === undefined).map(({ path }) => path);
  const inside = links.filter((link): link is Link => link.target !== undefined);

  const literals = protection.literalPaths("protected");
  const likely = [...LIKELY, ...literals];
  const named = [...seen.hidden, ...likely.filter((path) => protection.shieldOf(path) === "hidden")];
  const linkedSecrets = targetsOf(inside, named, SECRET_PATHS.filter((path) => !protection.isExempt(path)));
  const secrets = [...new Set([...seen.secrets, ...linkedSecrets])]
    .filter((path) => !protection.isExempt(path) && protection.shieldOf(path) !== "hidden").sort();
  const hidden = [...protection.rules.hidden, ...named, ...secrets, ...seen.unlistable];
  const readOnly = [
    ...protection.rules.readOnly,
    ...protection.literalPaths("denied"),
    ...seen.readOnly,
    ...likely.filter((path) => protection.shieldOf(path) === "readOnly"),
  ];
  const disguisedStartup = [...seen.scripts, ...targetsOf(inside, [...seen.startup, ...seen.scripts], STARTUP_PATHS)];
  const placedStartup = [...STARTUP_PATHS, ...disguisedStartup];
  const startup = [...placedStartup, ...seen.startup];

  const unreadable = reaching(inside, [...hidden, ...leaving]);
  const unwritable = reaching(inside, readOnly).difference(unreadable);
  // What is known by its name or its content is found again wherever it is moved.
  const placed = [...protection.rules.hidden, ...named, ...linkedSecrets, ...readOnly]
    .filter((path) => !protection.shieldOf(`\0/${nameOf(path)}`));
  const parentsOf = (paths: string[]) =>
    [...new Set(paths.map(parentOf))].filter(Boolean).map((path) => absoluteOf(root, path));
  const masked = [...named, ...secrets].filter((path) => isSettingsFile(path) && !protection.isListedByUser(path));
  return {
    protectedPaths: {
      hidden: absolute(hidden),
      readOnly: absolute(readOnly),
      masked: absolute(masked),
      unseen: [],
      startup: [],
      links: { hidden: absolute([...leaving, ...unreadable]), readOnly: absolute([...unwritable]) },
      anchored: parentsOf(placed),
      innerLinks: absolute(inside.map(({ path }) => path)),
    },
    unseen: { paths: absolute(seen.unseen), links: absolute([...reaching(inside, seen.unseen)]) },
    startup: {
      paths: absolute(startup),
      links: absolute([...reaching(inside, startup)]),
      anchored: parentsOf(placedStartup.filter((path) => targetInfoAt(absoluteOf(root, path)))),
    },
    disguised: { secrets, startup: disguisedStartup },
  };
}

/**
 * Where protected paths really lie when a link is on the way to them. `paths` start at the workspace, and `patterns`
 * count at any depth. A link to the workspace itself protects nothing, or no tool could work there.
 */
function targetsOf(links: Link[], paths: string[], patterns: string[]): string[] {
  const [fromRoot, anywhere] = [restsByFolder(paths), restsByFolder(patterns)];
  return links.flatMap(({ path, target }) => {
    const names = path.split("/");
    const endings = [1, 2].map((count) => names.slice(-count).join("/"));
    const rests = [...fromRoot.get(path) ?? [], ...endings.flatMap((ending) => anywhere.get(ending) ?? [])];
    return rests.map((rest) => childOf(target, rest)).filter((real) => real !== "");
  });
}

/** For each path, and each folder above it, what remains of the path from there. */
function restsByFolder(paths: string[]): Map<string, string[]> {
  const rests = new Map<string, string[]>();
  for (const path of paths) {
    for (const start of [...ancestorsOf(path), path]) {
      if (!rests.has(start)) rests.set(start, []);
      rests.get(start)!.push(path.slice(start.length + 1));
    }
  }
  return rests;
}

/** The links through which one of `denied` can be reached, directly or by way of other links. */
function reaching(links: Link[], denied: string[]): Set<string> {
  const found = new Set<string>();
  const chainOf = (path: string) => ["", ...ancestorsOf(path), path];
  for (let latest = denied; latest.length > 0 && links.length > 0;) {
    const [targets, above] = [new Set(latest), new Set(latest.flatMap(chainOf))];
    const reaches = ({ target }: Link) => above.has(target) || chainOf(target).some((step) => targets.has(step));
    const groups = Object.groupBy(links, (link) => reaches(link) ? "found" : "left");
    [latest, links] = [(groups.found ?? []).map(({ path }) => path), groups.left ?? []];
    for (const path of latest) found.add(path);
  }
  return found;
}
