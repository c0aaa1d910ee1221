import { Parked } from "../../runtime/approvals/parked.ts";
import { FileStore } from "../../runtime/state/file_store.ts";
import { homeFolders } from "../../runtime/state/home.ts";

/** The file store of a scratch home, and the calls that are parked in it. */
export const storeIn = (s) => new FileStore(homeFolders(s.home));
export const parkedIn = (s, now = Date.now) => new Parked(storeIn(s), homeFolders(s.home), now);

/** A person who gives these answers in turn, and then says no. */
export const once = (...answers) => () => answers.shift() ?? "no";

/** The answers that an approval request offers. */
export const offered = (request) => request.choices.map(({ answer }) => answer);

/** A text so long that a prompt cuts out its middle. */
export function around(middle, lines = 2000) {
  const padding = "some padding\n".repeat(lines);
  return `${padding}${middle}\n${padding}`;
}
