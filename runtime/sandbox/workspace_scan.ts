import { infoAt, isSettling, realPathOf, stampOf } from "../shared/files/disk.ts";
import { FROZEN_NAMES, type Protection } from "../shared/files/protection.ts";
import {
  absoluteOf,
  childOf,
  isWithin,
  nameOf,
  outermost,
  parentOf,
  relativeTo,
} from "../shared/files/relative_path.ts";
import { LIMITS } from "../shared/limits.ts";
import type { OffLimits } from "./confinement.ts";

/** What one folder held when it was last read. Paths are relative to the workspace. */
interface Folder {
  /** `undefined` while it is too fresh to rely on. */
  stamp: string | undefined;
  size: number;
  folders: string[];
  links: string[];
  hidden: string[];
  frozen: string[];
}

export interface Findings extends OffLimits {
  /** Differs whenever the lists do. */
  version: number;
  entries: number;
  /** False if the scan stopped at its bound. */
  complete: boolean;
}

interface Visitor {
  before(path: string): void;
  after(info: Deno.FileInfo | undefined): void;
}

/** Denied at the top of a workspace even before they exist. */
const LIKELY = [".env", ".obsidian", ".ssh", ...FROZEN_NAMES];

/** Large, and seldom the user's own work: these come last, so that it is they that the bound cuts off. */
const BULKY = /(^|\/)(node_modules|\.git|\.venv|venv|target|__pycache__|\.cache)$/;

/** Looking again may take this share of the time, no more. In a small workspace that means before every call. */
const TIME_SHARE = 1 / 25;
const CHEAP_MS = 0.1;
const TURN_MS = 10;

let lastVersion = 0;

/** Deno's flags take paths, not patterns, and follow links. This finds the paths that stand for a workspace's rules. */
export class WorkspaceScan {
  #folders = new Map<string, Folder>();
  #findings?: Findings;
  #concluded = "";
  #version = 0;
  #freshUntil = 0;
  #pending?: Promise<Findings>;

  constructor(
    readonly root: string,
    readonly protection: Protection,
    private readonly mostEntries: number = LIMITS.scanEntries,
  ) {}

  current(): Promise<Findings> {
    if (this.#findings && performance.now() < this.#freshUntil) return Promise.resolve(this.#findings);
    return this.#pending ??= this.#scan().finally(() => this.#pending = undefined);
  }

  /** Scans now, telling of each folder before it is looked at, and then of what it is. */
  async visit(before: Visitor["before"], after: Visitor["after"]): Promise<Findings> {
    while (this.#pending) await this.#pending;
    return this.#pending = this.#scan({ before, after }).finally(() => this.#pending = undefined);
  }

  /** Makes the next call look again. */
  expire(): void {
    this.#freshUntil = 0;
  }

  async #scan(visitor?: Visitor): Promise<Findings> {
    const seen = new Map<string, Folder>();
    const queues: string[][] = [[""], []];
    let [entries, found, rereadMs, changed, complete] = [0, 0, 0, !this.#findings, true];
    const began = performance.now();
    let turnEnds = began + TURN_MS;
    scan: for (const queue of queues) {
      for (const path of queue) {
        if (entries >= this.mostEntries || found >= LIMITS.scanFindings) {
          complete = false;
          break scan;
        }
        visitor?.before(path);
        const info = this.#info(path);
        visitor?.after(info);
        const folder = this.#known(path, info) ?? (() => {
          const from = performance.now();
          const read = this.#read(path, info);
          rereadMs += performance.now() - from;
          changed = true;
          return read;
        })();
        seen.set(path, folder);
        entries += folder.size;
        found += folder.hidden.length + folder.frozen.length;
        complete &&= folder.size < this.mostEntries;
        for (const inner of folder.folders) (BULKY.test(inner) ? queues[1] : queue).push(inner);
        if (performance.now() < turnEnds) continue;
        await new Promise((resolve) => setTimeout(resolve));
        turnEnds = performance.now() + TURN_MS;
      }
    }
    this.#folders = seen;
    const cost = performance.now() - began - rereadMs;
    if (changed) this.#findings = { ...this.#conclude(), entries, complete };
    this.#freshUntil = cost < CHEAP_MS ? 0 : performance.now() + Math.min(cost / TIME_SHARE, LIMITS.scanAgeMs);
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

  #read(path: string, info: Deno.FileInfo | undefined): Folder {
    const stamp = isSettling(info) ? undefined : stampOf(info);
    const folder: Folder = { stamp, size: 0, folders: [], links: [], hidden: [], frozen: [] };
    try {
      for (const { name, isDirectory, isSymlink } of Deno.readDirSync(absoluteOf(this.root, path))) {
        if (++folder.size >= this.mostEntries) break;
        const inner = childOf(path, name);
        if (isSymlink) folder.links.push(inner);
        if (this.protection.hidesEntry(inner)) {
          folder.hidden.push(inner);
          continue;
        }
        if (FROZEN_NAMES.includes(name.toLowerCase()) || this.protection.deniesChanging(inner)) {
          folder.frozen.push(inner);
        }
        if (isDirectory) folder.folders.push(inner);
      }
    } catch {
      // It has gone, or the user may not read it, in which case no tool can.
    }
    return folder;
  }

  #conclude(): OffLimits & { version: number } {
    const folders = [...this.#folders.values()];
    const { rules } = this.protection;
    const likely = [...LIKELY, ...this.protection.literalPaths("protected")];
    const hidden = [...rules.hidden, ...folders.flatMap((folder) => folder.hidden)];
    const frozen = [
      ...rules.frozen,
      ...this.protection.literalPaths("denied"),
      ...folders.flatMap((folder) => folder.frozen),
    ];
    for (const path of likely) {
      const shield = this.protection.shieldOf(path);
      if (shield) (shield === "hidden" ? hidden : frozen).push(path);
    }
    const links = folders.flatMap((folder) => folder.links).map((path) => {
      const real = realPathOf(absoluteOf(this.root, path));
      return { path, target: real && relativeTo(this.root, real) };
    });
    // A link with no target yet could be given one anywhere by writing through it.
    const leaving = links.filter(({ target }) => target === undefined).map(({ path }) => path);
    const inside = links.filter((link): link is Link => link.target !== undefined);
    const unreadable = reaching(inside, [...hidden, ...leaving]);
    const unwritable = reaching(inside, frozen).filter((path) => !unreadable.includes(path));
    const absolute = (paths: string[]) => outermost(paths).map((path) => absoluteOf(this.root, path));
    const placed = [...hidden, ...frozen].filter((path) => !this.protection.shieldOf(`\0/${nameOf(path)}`));
    const lists = {
      hidden: absolute(hidden),
      frozen: absolute(frozen),
      links: { hidden: absolute([...leaving, ...unreadable]), frozen: absolute(unwritable) },
      anchored: [...new Set(placed.map(parentOf))].filter(Boolean).map((path) => absoluteOf(this.root, path)),
      innerLinks: absolute(inside.map(({ path }) => path)),
    };
    // A process that was started in a folder stays there, even once another has taken its name.
    const text = JSON.stringify([lists, this.#info("")?.ino]);
    if (text !== this.#concluded) [this.#concluded, this.#version] = [text, ++lastVersion];
    return { ...lists, version: this.#version };
  }
}

interface Link {
  path: string;
  target: string;
}

/** The links through which one of `denied` can be reached, directly or by way of other links. */
function reaching(links: Link[], denied: string[]): string[] {
  const found: string[] = [];
  for (let latest = denied; latest.length > 0; found.push(...latest)) {
    const targets = latest;
    const reaches = ({ target }: Link) => targets.some((path) => isWithin(path, target) || isWithin(target, path));
    const groups = Object.groupBy(links, (link) => reaches(link) ? "found" : "left");
    [latest, links] = [(groups.found ?? []).map(({ path }) => path), groups.left ?? []];
  }
  return found;
}
