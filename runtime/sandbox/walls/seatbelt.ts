// The Seatbelt wall of macOS. It has not been run on a Mac, so it is used only where it passes its trial.
import { realPathOf } from "../../core/files/disk.ts";
import { mountsOf } from "./mounts.ts";
import { profileOf } from "./seatbelt_profile.ts";
import { faultsOf } from "./trial.ts";
import type { Command, Probed, WallSpec } from "./wall_spec.ts";

/** The PATH is not searched, since a tool may be able to write to a folder on it. */
const SANDBOX_EXEC = "/usr/bin/sandbox-exec";

/** Not all of /System, since /System/Volumes/Data leads to the user's files. */
const LIBRARIES = [
  ...["/System/Library", "/System/Cryptexes", "/System/Volumes/Preboot/Cryptexes", "/Library/Apple"],
  ...["/private/var/db/dyld", "/private/var/db/timezone"],
  // Homebrew's Deno loads libraries from there.
  ...["/opt/homebrew/Cellar", "/opt/homebrew/opt", "/opt/homebrew/lib"],
];

/** Apple's git, make and compilers are stubs that start the real ones from these. */
const DEVELOPER_TOOLS = [
  ...["/Library/Developer/CommandLineTools", "/Applications/Xcode.app", "/private/var/select"],
  ...["/Library/Preferences/com.apple.dt.Xcode.plist", "/Library/Frameworks", "/Library/Java", "/Library/Perl"],
];

export async function probe(): Promise<Probed> {
  if (!realPathOf(SANDBOX_EXEC)) return { unavailable: `${SANDBOX_EXEC} is missing` };
  const faults = await faultsOf(wrap);
  return faults.length === 0 ? { wrap } : { unavailable: `it failed its trial (${faults.join("; ")})` };
}

export function wrap({ argv, env }: Command, getSpec: () => WallSpec): Command {
  const spec = getSpec();
  const real = (paths: string[]) => paths.flatMap((path) => realPathOf(path) ?? []);
  const mounts = mountsOf({
    ...spec,
    system: real([...spec.system, ...LIBRARIES, ...spec.startsPrograms ? DEVELOPER_TOOLS : []]),
    read: real(spec.read),
    write: real(spec.write),
  });
  const { text, parameters } = profileOf({
    ...spec,
    mounts,
    listed: real(spec.listed),
    cwd: Deno.realPathSync(spec.cwd),
  });
  return { env, argv: [SANDBOX_EXEC, "-p", text, ...parameters.flatMap((one) => ["-D", one]), "--", ...argv] };
}
