/** Well under the default memory limit, and well over what a tool's process holds for a file of ordinary size. */
const WORTH_COLLECTING_BYTES = 200 * 2 ** 20;

let collect: (() => void) | undefined;

/**
 * Collects garbage now, if the process has grown large. V8 does not know the tool's memory limit, and would let several
 * dead copies of a large file pile up past it, those of the process's last call among them.
 */
export function releaseMemory(): void {
  if (Deno.memoryUsage().rss < WORTH_COLLECTING_BYTES) return;
  if (!collect) {
    process.getBuiltinModule("node:v8").setFlagsFromString("--expose-gc");
    collect = process.getBuiltinModule("node:vm").runInNewContext("gc");
  }
  collect!();
}
