// Memory figures in MB, from `/proc`; NaN where there is none.

/** The proportional set size of a process and its descendants, which counts a page that several share only once. */
export function treePssMb(root: number): number {
  return treeOf(root)?.reduce((sum, pid) => sum + field(pid, "smaps_rollup", "Pss") / 1024, 0) ?? NaN;
}

export function peakMbOf(pid: number): number {
  return Deno.build.os === "linux" ? field(pid, "status", "VmHWM") / 1024 : NaN;
}

/** The highest peak resident size among a process's descendants. */
export function peakMbBeneath(root: number): number {
  return Math.max(...treeOf(root)?.slice(1).map(peakMbOf) ?? [NaN]);
}

function treeOf(root: number): number[] | undefined {
  if (Deno.build.os !== "linux") return undefined;
  const pids = [...Deno.readDirSync("/proc")].map((entry) => Number(entry.name)).filter(Number.isInteger);
  const children = Map.groupBy(pids, (pid) => field(pid, "status", "PPid"));
  const withChildren = (pid: number): number[] => [pid, ...(children.get(pid) ?? []).flatMap(withChildren)];
  return withChildren(root);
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
