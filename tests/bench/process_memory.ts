/**
 * The proportional set size of a process and all its descendants, in MB; NaN where there is no `/proc`. Unlike resident
 * size, it counts a page that several processes share only once.
 */
export function treePssMb(root: number): number {
  if (Deno.build.os !== "linux") return NaN;
  const pids = [...Deno.readDirSync("/proc")].map((entry) => Number(entry.name)).filter(Number.isInteger);
  const children = Map.groupBy(pids, (pid) => field(pid, "status", "PPid"));
  const kilobytes = (pid: number): number =>
    (children.get(pid) ?? []).reduce((sum, child) => sum + kilobytes(child), field(pid, "smaps_rollup", "Pss"));
  return kilobytes(root) / 1024;
}

function field(pid: number, file: string, name: string): number {
  try {
    return Number(new RegExp(`^${name}:\\s*(\\d+)`, "m").exec(Deno.readTextFileSync(`/proc/${pid}/${file}`))?.[1] ?? 0);
  } catch (error) {
    // A process may end while the tree is being read.
    if (error instanceof Deno.errors.NotFound || /No such process/.test(String(error))) return 0;
    throw error;
  }
}
