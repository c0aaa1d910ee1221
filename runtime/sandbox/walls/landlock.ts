import { afterFirstStep } from "./first_step.ts";
import { landlockVersion, SYSTEM_CALLS } from "./landlock_calls.ts";
import type { Wall } from "./wall.ts";

/** The first version that can keep a file from being truncated. */
const OLDEST = 3;

const DEVICES = ["null", "zero", "full", "random", "urandom"].map((name) => `/dev/${name}`);

/** The wall, or why it does not work here. */
export function findLandlock(): Wall["around"] | string {
  if (!SYSTEM_CALLS) return `it is not supported on ${Deno.build.arch}`;
  const version = landlockVersion();
  if (version < 1) return "the kernel does not offer it";
  if (version < OLDEST) return "it needs Linux 6.2 or later";
  return (start, { system, read, write, cwd, network, startsPrograms, scratch }) =>
    afterFirstStep(start, scratch, {
      read: [...system, ...read, startsPrograms ? "/proc" : "/proc/self", "/sys/devices/system/cpu", "/sys/fs/cgroup"],
      write: [...write, ...DEVICES],
      network,
      setsAttributes: startsPrograms || write.includes(cwd),
    });
}
