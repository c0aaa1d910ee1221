// Lets a second thread check the stamps of a large workspace's files while the walk does. The walk never waits for it:
// whatever the thread has not found current by then, the walk checks itself.
import { join } from "node:path";
import type { Worker } from "node:worker_threads";
import { LIMITS } from "../../core/limits.ts";
import { filesOf } from "./file_stamps.ts";
import type { Entry, Listing } from "./snapshot.ts";

export const Verdict = { open: 0, current: 1, taken: 2 } as const;

/** One walk's folders, in its order. `files` is left out if the last share had a listing with that key. */
export interface Share {
  folders: { absolute: string; key: string; files?: Entry[] }[];
  verdicts: Int8Array;
}

/** Whether the thread has found, since the walk began, that the files of a folder's earlier listing are as listed. */
export type IsVerified = (path: string) => boolean;

const FEWEST_ENTRIES = 5_000;
/** One command takes two walks, and a host that runs only one would gain less than the thread's start costs. */
const WALKS_ALONE = 2;

let largeWalks = 0;
let thread: { worker: Worker; keys: Set<string>; timer?: ReturnType<typeof setTimeout> } | undefined;

/** Call it as the walk begins. */
export function shareWalk(workspace: string, earlier: Map<string, Listing>): IsVerified | undefined {
  const saved = [...earlier].filter(([, { key }]) => key !== undefined);
  const isLarge = saved.reduce((sum, [, { entries }]) => sum + entries.length, 0) >= FEWEST_ENTRIES;
  if (!isLarge || navigator.hardwareConcurrency < 2 || ++largeWalks <= WALKS_ALONE) return undefined;

  const running = thread ??= { worker: startWorker(), keys: new Set() };
  const folders = saved.map(([path, listing]) => {
    const files = running.keys.has(listing.key!) ? undefined : filesOf(listing).map(withoutContent);
    return { absolute: join(workspace, path), key: listing.key!, files };
  });
  const verdicts = new Int8Array(new SharedArrayBuffer(folders.length));
  running.worker.postMessage({ folders, verdicts } satisfies Share);
  running.keys = new Set(folders.map(({ key }) => key));
  clearTimeout(running.timer);
  Deno.unrefTimer(running.timer = setTimeout(endThread, LIMITS.checkpointWarmMs));

  const places = new Map(saved.map(([path], at) => [path, at]));
  return (path) => places.has(path) && Atomics.exchange(verdicts, places.get(path)!, Verdict.taken) === Verdict.current;
}

function startWorker(): Worker {
  // Once bundled, the entry point lies beside this module under the same name.
  const entry = new URL(import.meta.url.endsWith(".ts") ? "stamp_thread.ts" : "stamp_thread.js", import.meta.url);
  const worker = new (process.getBuiltinModule("node:worker_threads").Worker)(entry);
  // A thread that fails gives no verdicts, which only makes a walk slower.
  worker.on("error", () => {}).unref();
  return worker;
}

function endThread(): void {
  thread?.worker.terminate();
  thread = undefined;
}

function withoutContent({ name, kind, mode, size, mtime, ctime, inode, isSettling }: Entry): Entry {
  return { name, kind, mode, size, mtime, ctime, inode, isSettling };
}
