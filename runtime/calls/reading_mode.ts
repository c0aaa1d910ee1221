// With no overlay, a command cannot be tried first. One that only reads can still run unasked, if the wall holds it to
// what a READ tool may do.
import { shellLineOf } from "../policy/commands/on_demand.ts";
import { masksMissSpellings } from "../sandbox/folding_disk.ts";
import type { Wall } from "../sandbox/walls/wall.ts";
import { holdsEntries } from "../sandbox/walls/wall_spec.ts";
import { protectedPathsOf } from "../workspace/protected_paths.ts";
import type { Call } from "./call.ts";

/** The call with a read-only workspace. `undefined` if it may do more than read, or would not work behind `wall`. */
export async function inReadingMode(call: Call, wall: Wall): Promise<Call | undefined> {
  const { spec, subject, args } = call;
  const line = shellLineOf(subject, args);
  if (line === undefined || !spec.isBuiltIn || !wall.isKernel) return undefined;
  if (masksMissSpellings(wall, call.context.workspace.path)) return undefined;
  const { readingNeeds } = await import("../policy/commands/reading_commands.ts");
  const needs = readingNeeds(line);
  if (!needs) return undefined;

  const reading: Call = {
    ...call,
    spec: {
      ...spec,
      grants: { ...spec.grants, access: "read", rawWrite: false, isReadingMode: true },
      guestConfig: { ...spec.guestConfig, access: "read" },
      fingerprint: `${spec.fingerprint} reading`,
    },
  };
  if (wall.masksPaths) return reading;
  const { hidden, masked } = await protectedPathsOf(reading);
  // Without masks, the names in a protected folder stay hidden only if no folder above it can be listed.
  if (needs.listsFolders && hidden.some(holdsEntries)) return undefined;
  // Nor is there a copy of git's settings without their credentials, and git stops if it cannot read them.
  if (needs.usesGit && masked.some((path) => /\/\.git(\/|modules$)/.test(path))) return undefined;
  return reading;
}
