import type { Presences, Store } from "../state/store.ts";

/** What other processes know of a running console. None of it grants anything. */
export interface RunningConsole {
  url: string;
  /** A signed-in page is open, so somebody can answer a call that waits. */
  isOpen: boolean;
}

export function runningConsoles(store: Store): Presences<RunningConsole, never> {
  return store.presences("consoles", 1);
}

/** The console to send the user to: one that is open, if any is. */
export async function findConsole(store: Store): Promise<RunningConsole | undefined> {
  const all = await runningConsoles(store).list();
  return all.find(({ isOpen }) => isOpen) ?? all.at(0);
}
