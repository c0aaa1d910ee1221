import type { Subject } from "../policy/policy.ts";
import type { Classification, Manifest } from "../shared/manifest.ts";

/** A tool as the policy sees it. `find` gives the tools that it may call. */
export function subjectOf(manifest: Manifest, find: (name: string) => Manifest | undefined): Subject {
  const classes = new Set<Classification>();
  const reached = new Set([manifest]);
  for (const { classification, permissions: { run = [], workspace, call = [] } } of reached) {
    classes.add(classification);
    if (run.length > 0) classes.add("DESTRUCTIVE").add("EXTERNAL");
    if (workspace) classes.add(workspace === "read" ? "READ" : "WRITE");
    for (const called of call.map(find)) if (called) reached.add(called);
  }
  const { name, category, alwaysAsk } = manifest;
  return { name, classes: [...classes], category, alwaysAsk };
}
