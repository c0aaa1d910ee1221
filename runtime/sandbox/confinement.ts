import { join } from "node:path";
import { idOf } from "../core/sha256.ts";
import type { Code, Grants } from "./grants.ts";
import type { Installation } from "./installation.ts";
import type { Packages } from "./packages.ts";

/** Absolute paths in a workspace that a process must be kept from. */
export interface ProtectedPaths {
  /** Neither read nor written. */
  hidden: string[];
  /** Not written. */
  readOnly: string[];
  /** Those of `hidden` of which a program gets a copy without the credentials, as git cannot work without its config. */
  masked: string[];
  /** Those of `hidden` that are so only because the scan stopped before it came to them. */
  unseen: string[];
  /** Not written either. These are the startup files, unless a person has approved this very call. */
  startup: string[];
  /** Symbolic links that leave the workspace or lead to one of the above. */
  links: { hidden: string[]; readOnly: string[] };
  /** The folders above those paths that are protected for where they are, not for their names. */
  anchored: string[];
  /** The other links. Moving one could point it anywhere. */
  innerLinks: string[];
}

export const NO_PROTECTED_PATHS: ProtectedPaths = {
  hidden: [],
  readOnly: [],
  masked: [],
  unseen: [],
  startup: [],
  links: { hidden: [], readOnly: [] },
  anchored: [],
  innerLinks: [],
};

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
  protectedPaths: ProtectedPaths;
  /** toolcrib's state, and the tools and policies in force, wherever they are. A policy may open folders around them. */
  externalPaths: { hidden: string[]; readOnly: string[] };
}

/** Each tool has a cache of Deno's to itself, so that it shares neither web storage nor compiled code with another. */
export function denoDirOf({ packages, code }: Confinement): string {
  return code.denoDir ?? join(packages.folder, "..", "compiled", idOf(`${packages.denoDir}\n${code.files[0]}`));
}

/** The paths that a process may read, and those that it may write, before `offLimits` is taken out. */
export function reachOf(
  { install, code, grants, workspace, cacheDir }: Confinement,
): { read: string[]; write: string[] } {
  const write = [
    ...workspace && grants.rawWrite ? [grants.rawWriteFolder ?? workspace] : [],
    ...cacheDir ? [cacheDir] : [],
  ];
  const read = [
    ...workspace && grants.access !== "none" ? [workspace] : [],
    ...cacheDir ? [cacheDir] : [],
    ...code.files,
    ...install.runtime,
    ...code.packages?.paths ?? [],
  ];
  return { read, write };
}
