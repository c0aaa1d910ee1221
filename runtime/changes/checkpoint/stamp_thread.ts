// The entry point of the thread that shares a large walk. It starts at the walk's end, and stops where the two meet.
import { parentPort } from "node:worker_threads";
import { areCurrent } from "./file_stamps.ts";
import { type Share, Verdict } from "./shared_walk.ts";
import type { Entry } from "./snapshot.ts";

let known = new Map<string, Entry[]>();

parentPort!.on("message", ({ folders, verdicts }: Share) => {
  known = new Map(folders.map(({ key, files }) => [key, files ?? known.get(key)!]));
  for (let at = folders.length - 1; at >= 0 && Atomics.load(verdicts, at) === Verdict.open; at--) {
    const { absolute, key } = folders[at];
    if (areCurrent(absolute, known.get(key)!)) Atomics.store(verdicts, at, Verdict.current);
  }
});
