import { join } from "node:path";
import type { HomeFolders } from "../state/home.ts";
import { LiveRecords } from "../state/live_records.ts";

/** What other processes know of a running console. None of it grants anything. */
export interface RunningConsole {
  url: string;
  /** A signed-in page is open, so somebody can answer a call that waits. */
  isOpen: boolean;
}

export function runningConsoles(home: HomeFolders): LiveRecords<RunningConsole> {
  return new LiveRecords(join(home.state, "consoles"), 1);
}

/** The console to send the user to: one that is open, if any is. */
export function findConsole(home: HomeFolders): RunningConsole | undefined {
  const all = runningConsoles(home).list();
  return all.find(({ isOpen }) => isOpen) ?? all.at(0);
}
