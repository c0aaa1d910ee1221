// Under a policy with `approvers`, a remote caller's call needs the yes of another person, given in the team's console.
import type { Caller, Person } from "../calls/caller.ts";
import { idOf } from "../core/sha256.ts";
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

/**
 * One of a person's aliases, as `CLAIM:DIGEST`. The claim is left out if one person may have several values of it, since
 * two different values then prove nothing.
 */
export function aliasOf(value: string, claim = ""): string {
  return `${claim}:${idOf(value.toLowerCase())}`;
}

export function mayApprove(approver: Approver | undefined, asker: Asker): boolean {
  return approver !== undefined && approver.console === asker.approverAt &&
    compareWithCaller(approver, asker) === "different";
}

/** Two people are known to be different only if both have some claim that names a person, and they share no alias. */
export function compareWithCaller(
  { principal, person }: Pick<Approver, "principal" | "person">,
  asker: Asker,
): "same" | "different" | "unknown" {
  if (principal === asker.principal) return "same";
  // A static token belongs to nobody.
  if (!asker.aliases) return "different";
  const [ours, theirs] = [partsOf(person.aliases), partsOf(asker.aliases)];
  if (!ours.digests.isDisjointFrom(theirs.digests)) return "same";
  return ours.claims.isDisjointFrom(theirs.claims) ? "unknown" : "different";
}

function partsOf(aliases: string[]): { claims: Set<string>; digests: Set<string> } {
  const [claims, digests] = [new Set<string>(), new Set<string>()];
  for (const alias of aliases) {
    const colon = alias.lastIndexOf(":");
    if (colon > 0) claims.add(alias.slice(0, colon));
    digests.add(alias.slice(colon + 1));
  }
  return { claims, digests };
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
