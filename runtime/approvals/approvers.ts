// Under a policy with `approvers`, a remote caller's call needs the yes of another person, given in the team's console.
import type { Caller, Person } from "../calls/caller.ts";
import type { Presences, Store } from "../state/store.ts";

/** Somebody whom a team's console has found to be an approver. */
export interface Approver {
  principal: string;
  person: Person;
  /** The address of that console. */
  console: string;
}

/** What an approval must know of its caller, to tell that an approver is somebody else. */
export interface Asker extends Pick<Caller, "principal"> {
  aliases?: string[];
  /** The address of the console whose approvers decide. */
  approverAt?: string;
}

export function mayApprove(approver: Approver | undefined, { principal, aliases = [], approverAt }: Asker): boolean {
  if (!approver || approver.console !== approverAt || approver.principal === principal) return false;
  return !approver.person.aliases.some((alias) => aliases.includes(alias));
}

/** Who has a page of a team's console open, on one replica. None of it grants anything. */
export interface TeamPages {
  pages: { console: string; principal: string; isApprover: boolean }[];
}

export function teamPages(store: Store): Presences<TeamPages, never> {
  return store.presences("team-pages", 1);
}

/** Whether somebody who could answer this caller is looking at the console. */
export async function isWatched(store: Store, console: string, { principal, approverAt }: Asker): Promise<boolean> {
  const pages = (await teamPages(store).list()).flatMap(({ pages }) => pages).filter((page) =>
    page.console === console
  );
  return pages.some((page) =>
    approverAt ? page.isApprover && page.principal !== principal : page.principal === principal
  );
}
