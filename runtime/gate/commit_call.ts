import type { ChangeSet } from "../changes/change_set.ts";
import { Journal } from "../changes/journal.ts";
import type { Call } from "./call.ts";
import type { GateParts } from "./gate.ts";
import type { Trail } from "./trail.ts";

export async function commitCall(
  { home, warn }: GateParts,
  call: Call,
  changes: ChangeSet,
  trail: Trail,
): Promise<void> {
  const { site, subject, caller: { principal, signal } } = call;
  const { commit } = await import("../changes/commit.ts");
  const journal = new Journal(home, site.workspace.path);
  const id = await commit(changes, { journal, author: { tool: subject.name, principal }, signal, notify: warn });
  trail.note({ changed: [...changes.paths], changeId: id?.toString() });
}
