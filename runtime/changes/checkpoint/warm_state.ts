// What a host that runs many commands remembers between them, so that the next checkpoint need not look at every file.
import { Inotify } from "../../core/files/inotify.ts";
import { LIMITS } from "../../core/limits.ts";
import type { Place } from "./coverage.ts";
import type { Listing } from "./snapshot.ts";

/** With fewer entries than this, looking at them all is too quick to be worth a watch. */
const FEWEST_WATCHED_ENTRIES = 1_000;
const MOST_EVENTS = 100_000;

const states = new Map<string, WarmState>();

/**
 * Only the walk before a command relies on events. A write through a hard link that is made for the purpose causes none
 * in the file's folder, so the comparison after a command always looks at every file.
 */
export class WarmState {
  /** The listings of this host's latest checkpoint. */
  listings?: Map<string, Listing>;
  #inotify?: Inotify;
  /** The number of each folder's watch. */
  #watches = new Map<string, number>();
  /** The watches whose folders may differ from `listings`. */
  #doubted = new Set<number>();
  /** The watches to remove after a walk, unless it has used them again. */
  #stale = new Set<number>();
  #isWalking = false;
  #timer?: ReturnType<typeof setTimeout>;

  private constructor(private readonly storeFolder: string) {}

  static of(storeFolder: string): WarmState {
    const state = states.get(storeFolder) ?? new WarmState(storeFolder);
    states.set(storeFolder, state);
    clearTimeout(state.#timer);
    state.#timer = setTimeout(() => state.#forget(), LIMITS.checkpointWarmMs);
    Deno.unrefTimer(state.#timer);
    return state;
  }

  /** Gives the test of whether a folder's listing is known to be true. It watches each folder that it is asked about. */
  startWalk(workspace: string): ((place: Place, listing: Listing | undefined) => boolean) | undefined {
    // A walk that failed has used up events, and left no listings for them.
    if (this.#isWalking) this.#stopWatching();
    this.#isWalking = true;
    const size = this.listings?.values().reduce((sum, { entries }) => sum + entries.length, 0) ?? 0;
    if (size >= FEWEST_WATCHED_ENTRIES) this.#inotify ??= Inotify.open(workspace);
    const inotify = this.#inotify;
    if (!inotify) return undefined;

    const earlier = this.#watches;
    const doubted = this.#doubted;
    for (const { watch } of inotify.take(MOST_EVENTS)) doubted.add(watch);
    const hasLostEvents = doubted.has(-1);
    const watches = this.#watches = new Map();
    this.#doubted = new Set();
    this.#stale = new Set(earlier.values());
    const most = Math.min(Inotify.watchBudget(), LIMITS.watchedFolders);
    const device = Deno.lstatSync(workspace).dev;
    return ({ path, absolute }, listing) => {
      if (watches.size >= most || inotify !== this.#inotify) return false;
      // The kernel gives the same number only for the same folder, so this also notices one that has been replaced.
      const watch = inotify.add(absolute);
      if (watch < 0) return false;
      const isNew = watch !== earlier.get(path);
      // Another disk may be a network's, whose changes cause no events.
      if (isNew && deviceOf(absolute) !== device) {
        this.#stale.add(watch);
        return false;
      }
      watches.set(path, watch);
      if (isNew || hasLostEvents || doubted.has(watch) || !listing || listing !== this.listings?.get(path)) {
        return false;
      }
      return listing.stamp !== "" && !listing.entries.some(({ isSettling, isShared }) => isSettling || isShared);
    };
  }

  /** Ends a walk. */
  keep(listings: Map<string, Listing>): void {
    for (const watch of this.#stale.difference(new Set(this.#watches.values()))) this.#inotify?.remove(watch);
    this.#stale.clear();
    this.listings = listings;
    this.#isWalking = false;
  }

  /** Notes the folders in which a comparison has found changes, in case those caused no event. */
  doubt(before: Map<string, Listing>, after: Map<string, Listing>): void {
    for (const [path, watch] of this.#watches) if (before.get(path) !== after.get(path)) this.#doubted.add(watch);
  }

  #stopWatching(): void {
    this.#inotify?.[Symbol.dispose]();
    this.#inotify = undefined;
    this.#watches = new Map();
    this.#doubted = new Set();
    this.#stale.clear();
  }

  #forget(): void {
    this.#stopWatching();
    states.delete(this.storeFolder);
  }
}

function deviceOf(path: string): number | undefined {
  try {
    return Deno.lstatSync(path).dev;
  } catch {
    return undefined;
  }
}
