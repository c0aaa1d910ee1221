import { join } from "node:path";
import { idOf } from "../core/sha256.ts";
import type { Code, Grants } from "./grants.ts";
import type { Installation } from "./installation.ts";
import type { Packages } from "./packages.ts";
import { jsrHost } from "./run_deno.ts";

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

/** The paths that a process may read, and those that it may write, before `offLimits` is taken out. */
export function allowedPathsOf(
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

type Lists = Record<string, { allow?: string[] | true; deny?: string[] }>;

/** The arguments of `deno run` for a process. */
export interface Flags {
  args: string[];
  /** Permissions that a command line cannot carry, to be written to `path` first. */
  config?: { path: string; text: string };
}

/** Left to itself, V8 keeps some 50 MB for new objects, and lets the rest grow to several times what is in use. */
export const V8_FLAGS = "--v8-flags=--max-semi-space-size=4,--heap-growing-percent=50";

const LONGEST_FLAG = 100_000;

export function flagsOf(confinement: Confinement): Flags {
  const { install, packages, grants, cacheDir, code } = confinement;
  const lists = permissionsOf(confinement);
  const permissions = Object.entries(lists).flatMap(([kind, { allow, deny }]) => [
    ...allow === true ? [`--allow-${kind}`] : allow?.length ? [`--allow-${kind}=${allow.join(",")}`] : [],
    ...deny?.length ? [`--deny-${kind}=${deny.join(",")}`] : [],
  ]);
  const fixed = [
    "--quiet",
    "--no-prompt",
    V8_FLAGS,
    "--cached-only",
    "--node-modules-dir=none",
    `--import-map=${install.importMap ?? join(packages.folder, "import_map.json")}`,
    `--lock=${packages.lock}`,
    packages.jsr === undefined ? "--no-remote" : `--allow-import=${jsrHost(packages.jsr)}`,
    // Web storage is kept by origin, and would otherwise be shared by every tool.
    `--location=http://${idOf(cacheDir ?? code.files[0])}.invalid`,
    "--ignore-env",
    ...grants.env.length > 0 ? [`--allow-env=${grants.env.join(",")}`] : [],
  ];
  const values = Object.values(lists).flatMap((
    { allow, deny },
  ) => [...allow === true ? [] : allow ?? [], ...deny ?? []]);
  // A flag has no way to escape a comma, and the kernel limits its length.
  if (!values.some((value) => value.includes(",")) && permissions.every((flag) => flag.length < LONGEST_FLAG)) {
    return { args: ["--no-config", ...fixed, ...permissions] };
  }
  const text = JSON.stringify({ permissions: { default: lists } });
  const path = join(packages.folder, `permissions-${idOf(text)}.json`);
  return { args: [`--config=${path}`, "--permission-set", ...fixed], config: { path, text } };
}

function permissionsOf(confinement: Confinement): Lists {
  const { grants: { net, run, access, rawWrite, rawWriteFolder }, protectedPaths } = confinement;
  const hidden = [...protectedPaths.hidden, ...protectedPaths.links.hidden];
  // A link in an approved folder could lead to another part of the workspace.
  const exits = rawWriteFolder ? protectedPaths.innerLinks.filter((link) => link.startsWith(`${rawWriteFolder}/`)) : [];
  const readOnly = [...protectedPaths.readOnly, ...protectedPaths.startup, ...protectedPaths.links.readOnly, ...exits];
  const { read, write } = allowedPathsOf(confinement);
  const lists: Lists = { read: { allow: read, deny: access === "none" ? undefined : hidden } };
  if (write.length > 0) lists.write = { allow: write, deny: rawWrite ? [...hidden, ...readOnly] : undefined };
  if (net) {
    // A denial always beats a grant, so the only way to open one port of a private address is to deny the others.
    const closed = Object.entries(net.ports).flatMap(([address, open]) =>
      Array.from({ length: 65_536 }, (_, port) => port).filter((port) => !open.includes(port)).map((p) =>
        `${address}:${p}`
      )
    );
    lists.net = { allow: net.allow === "public" || net.allow, deny: [...net.deny, ...closed] };
  }
  if (run.length > 0) lists.run = { allow: run };
  return lists;
}
