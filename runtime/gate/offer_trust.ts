import type { HomeFolders } from "../shared/home.ts";
import { untrustedIn } from "./notices.ts";
import { type HostOptions, namedPolicyOf } from "./options.ts";
import { workspacesOf } from "./workspaces.ts";
import { Trust } from "./trust.ts";

/** Asks about each workspace whose own policy or tools would otherwise be ignored. */
export async function offerTrust(options: HostOptions, home: HomeFolders, toolFolders: string[]): Promise<void> {
  const trust = new Trust(home);
  const named = namedPolicyOf(options);
  for (const { path } of workspacesOf(options)) {
    const ignored = untrustedIn(path, [...toolFolders, ...typeof named === "string" ? [named] : []]);
    if (ignored.length === 0 || trust.has(path) || trust.wasRefused(path)) continue;
    const summary = await (await import("./trust_summary.ts")).trustSummary(path);
    const answer = await options.offerTrust?.(path, ignored, summary);
    if (answer === "yes") trust.add(path);
    if (answer === "never") trust.refuse(path);
  }
}
