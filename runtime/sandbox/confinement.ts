import type { Code, Grants } from "./grants.ts";
import type { Installation } from "./installation.ts";
import type { Packages } from "./packages.ts";

/** Absolute paths in a workspace that a process must be kept from. */
export interface OffLimits {
  /** Neither read nor written. */
  hidden: string[];
  /** Not written. */
  frozen: string[];
  /** Symbolic links that leave the workspace or lead to one of the above. */
  links: { hidden: string[]; frozen: string[] };
}

export const NOTHING_OFF_LIMITS: OffLimits = { hidden: [], frozen: [], links: { hidden: [], frozen: [] } };

/** Everything that decides how one process is confined. */
export interface Confinement {
  install: Installation;
  code: Code;
  /** The tool's own packages, or else the base ones. */
  packages: Packages;
  grants: Grants;
  /** Absent while a tool is only described or its arguments checked. */
  workspace?: string;
  cacheDir?: string;
  offLimits: OffLimits;
}

/** The paths that a process may read, and those that it may write, before `offLimits` is taken out. */
export function reachOf(
  { install, code, grants, workspace, cacheDir }: Confinement,
): { read: string[]; write: string[] } {
  const write = [...workspace && grants.rawWrite ? [workspace] : [], ...cacheDir ? [cacheDir] : []];
  const read = [
    ...workspace && grants.access !== "none" ? [workspace] : [],
    ...cacheDir ? [cacheDir] : [],
    ...code.files,
    ...install.runtime,
    ...code.packages?.paths ?? [],
  ];
  return { read, write };
}
