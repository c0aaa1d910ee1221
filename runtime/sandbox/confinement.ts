// What one process may reach, and the flags that make Deno enforce it.
import { join } from "node:path";
import { isRealPath, LOST_BYTE } from "../core/files/disk.ts";
import type { ShellSetup } from "../core/frames.ts";
import { LIMITS } from "../core/limits.ts";
import { fitsCommandLine, HAS_SH, isBeneath, PLATFORM, TEMP_VARIABLES } from "../core/platform.ts";
import { idOf } from "../core/sha256.ts";
import { ownEndpoints } from "../state/own_ports.ts";
import { readableFontFolders } from "./font_folders.ts";
import type { Code, Grants } from "./grants.ts";
import type { Installation } from "./installation.ts";
import { withProxyPort } from "./network_grant.ts";
import type { Packages } from "./packages.ts";
import { jsrHost } from "./run_deno.ts";
import { aliasesOf } from "./windows_aliases.ts";

/** Absolute paths in a workspace that a process must be kept from. */
export interface ProtectedPaths {
  /** Neither read nor written. */
  hidden: string[];
  /** Not written. */
  readOnly: string[];
  /** The hidden settings files that programs need, such as git's config. They get a copy without the credentials. */
  masked: string[];
  /** Named pipes and sockets, which a read-only mount does not keep a program from writing to. */
  pipes: string[];
  /** The folders that are hidden only because the scan hit its limit before it reached them. */
  unseen: string[];
  /** Startup files, which are not written either. Empty if a person has approved this particular call. */
  startup: string[];
  /** Symbolic links that leave the workspace or lead to one of the above. */
  links: { hidden: string[]; readOnly: string[] };
  /** Folders that must not be renamed, since something in them is protected by its path and not by its name. */
  anchored: string[];
  /** The other links. Moving one could point it anywhere. */
  innerLinks: string[];
}

export const NO_PROTECTED_PATHS: ProtectedPaths = {
  hidden: [],
  readOnly: [],
  masked: [],
  pipes: [],
  unseen: [],
  startup: [],
  links: { hidden: [], readOnly: [] },
  anchored: [],
  innerLinks: [],
};

/** Sends a process's writes to some folders elsewhere. The paths are absolute. */
export interface Overlay {
  /** The process believes that it writes to `lower`, and its writes go to `upper`. */
  mounts: { lower: string; upper: string; work: string }[];
  /** The hidden files that an empty file in an upper folder covers, and that so need no mask. */
  covered: string[];
}

/** What a tool's programs get of the user's own. It is no part of the grants, so a new PATH voids no approval. */
export interface Toolchain {
  /** The PATH, and what version managers need. */
  env: Record<string, string>;
  /** Real paths. */
  read: string[];
  /** Folders of which only the names can be read, at any depth. */
  listed: string[];
  /** The symbolic links on the way to them, each with the real path that it leads to. */
  links: Map<string, string>;
  shell?: ShellSetup;
  /** Names what was left out. */
  notice?: string;
}

/** What a wall does for git. The paths are absolute. */
export interface GitAccess {
  /** A folder with the `.gitconfig` for this process. */
  home: string;
  /** The parts of a repository that lie outside the workspace. */
  read: string[];
  write: string[];
  /** Folders in which git must see the names, though not the files. */
  listed: string[];
  /** The config files in `read` that hold credentials. */
  secrets: string[];
  /** Protected paths that get no read-only mount, since the host judges the changes to them afterwards. */
  unmounted: string[];
  /** What stays read-only within those all the same. */
  readOnly: string[];
  /** A `.git` folder that is read-only as a whole, and not only in its settings. */
  frozen?: string;
}

/** How a process reaches its proxy. */
export interface ProxyAccess {
  /** The wall leaves it no way out but the proxy. */
  isForced: boolean;
  /** On 127.0.0.1. */
  port: number;
  env: Record<string, string>;
  /** The files that `env` names. */
  files: string[];
}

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
  /** Hidden paths that have a mask and no flag. Only a built-in tool has any, and it checks their names too. */
  onlyMasked?: ReadonlySet<string>;
  overlay?: Overlay;
  /** Set if it starts programs. */
  toolchain?: Toolchain;
  git?: GitAccess;
  proxy?: ProxyAccess;
}

/** The arguments of `deno run` for a process. */
interface Flags {
  args: string[];
  /** Permissions that a command line cannot carry. The caller writes them to `path` first. */
  config?: { path: string; text: string };
}

/** By kind (`read`, `net` and so on), as in a Deno config file. */
type Permissions = Record<string, { allow?: string[] | true; deny?: string[] }>;

/** By default V8 keeps some 50 MB for new objects, and lets the rest of the heap grow to several times what is in use. */
export const V8_FLAGS = "--v8-flags=--max-semi-space-size=4,--heap-growing-percent=50";

/**
 * What every process may ask about the machine. It is no part of the grants, so it voids no approval. "homedir" is the
 * private HOME that the process is given.
 */
const SYSTEM_FACTS = [
  ...["cpus", "loadavg", "systemMemoryInfo", "osRelease", "osUptime"],
  ...["uid", "gid", "homedir"],
];

/** Deno compares each path that a process opens with every denied one, which beyond this many slows a search. */
export const MOST_DENY_FLAGS = 32;

/** The hidden paths that masks can take over from the flags: the longest of those that exist. */
export function pathsToMaskOnly({ hidden }: ProtectedPaths): Set<string> {
  const maskable = hidden.filter((path) => !path.includes(LOST_BYTE) && isRealPath(path));
  const longestFirst = maskable.sort((a, b) => b.length - a.length);
  return new Set(longestFirst.slice(0, Math.max(0, Math.min(hidden.length - MOST_DENY_FLAGS, LIMITS.maskedFiles))));
}

/** The paths that a process may read and write, before the protected paths are taken out. */
export function allowedPathsOf(
  { install, code, grants, workspace, cacheDir }: Confinement,
): { read: string[]; write: string[] } {
  const write = [
    ...workspace && grants.rawWrite ? [grants.rawWriteFolder ?? workspace] : [],
    ...cacheDir ? [cacheDir] : [],
    ...grants.folders?.write ?? [],
  ];
  const read = [
    ...workspace && grants.access !== "none" ? [workspace] : [],
    ...cacheDir ? [cacheDir] : [],
    ...grants.folders ? [...grants.folders.read, ...grants.folders.write] : [],
    ...grants.fonts ? readableFontFolders(workspace) : [],
    ...code.files,
    ...code.project ? [code.project.folder] : [],
    ...install.runtime,
    ...code.packages?.paths ?? [],
  ];
  return { read, write };
}

export function flagsOf(confinement: Confinement): Flags {
  const { install, packages, grants, cacheDir, code } = confinement;
  const variables = [...TEMP_VARIABLES, ...grants.env, ...grants.boundSecrets?.map(({ env }) => env) ?? []];
  const common = [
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
    `--allow-env=${variables.join(",")}`,
  ];
  const permissions = permissionsOf(confinement);
  const flags = permissionFlags(permissions);
  if (flags) return { args: ["--no-config", ...common, ...flags] };
  const text = JSON.stringify({ permissions: { default: permissions } });
  const path = join(packages.folder, `permissions-${idOf(text)}.json`);
  return { args: [`--config=${path}`, "--permission-set", ...common], config: { path, text } };
}

/** `undefined` if they do not fit in flags: a flag has no way to escape a comma, and the kernel limits its length. */
function permissionFlags(permissions: Permissions): string[] | undefined {
  const flags: string[] = [];
  for (const [kind, { allow = [], deny = [] }] of Object.entries(permissions)) {
    const allowed = allow === true ? [] : allow;
    if ([...allowed, ...deny].some((value) => value.includes(","))) return undefined;
    if (allow === true) flags.push(`--allow-${kind}`);
    if (allowed.length > 0) flags.push(`--allow-${kind}=${allowed.join(",")}`);
    if (deny.length > 0) flags.push(`--deny-${kind}=${deny.join(",")}`);
  }
  return fitsCommandLine(flags) ? flags : undefined;
}

function permissionsOf(confinement: Confinement): Permissions {
  const { grants: { net, run, native, access, rawWrite, rawWriteFolder }, protectedPaths, proxy } = confinement;
  const flagged = protectedPaths.hidden.filter((path) => !confinement.onlyMasked?.has(path));
  const hidden = [...flagged, ...protectedPaths.links.hidden];
  // A link in an approved folder could lead to another part of the workspace.
  const exits = rawWriteFolder ? protectedPaths.innerLinks.filter((link) => isBeneath(link, rawWriteFolder)) : [];
  const readOnly = [...protectedPaths.readOnly, ...protectedPaths.startup, ...protectedPaths.links.readOnly, ...exits];
  const { read, write } = allowedPathsOf(confinement);
  const denied = (paths: string[]) => PLATFORM === "windows" ? [...paths, ...aliasesOf(paths, read)] : paths;
  const permissions: Permissions = { read: { allow: read, deny: access === "none" ? undefined : denied(hidden) } };
  if (write.length > 0) {
    permissions.write = { allow: write, deny: rawWrite ? denied([...hidden, ...readOnly]) : undefined };
  }
  if (net) {
    const { allow, deny, ports } = proxy ? withProxyPort(net, proxy.port, proxy.isForced) : net;
    permissions.net = { allow: allow === "public" || allow, deny: [...deny, ...ownEndpoints(), ...closedPorts(ports)] };
  }
  const shells = run.includes("sh") ? filesOfShell(confinement.toolchain?.shell) : [];
  if (run.length > 0) permissions.run = { allow: [...run, ...shells] };
  if (native) permissions.ffi = { allow: true };
  permissions.sys = { allow: SYSTEM_FACTS };
  return permissions;
}

/** What a grant of `sh` covers besides the `sh` on the PATH. Node's `exec` names it by a path, which Deno tells apart. */
function filesOfShell(shell: ShellSetup | undefined): string[] {
  if (HAS_SH) return ["/bin/sh"];
  return shell?.file ? [shell.file] : [];
}

/** A denial always beats a grant, so the only way to open one port of a private address is to deny all the others. */
function closedPorts(openPorts: Record<string, number[]>): string[] {
  return Object.entries(openPorts).flatMap(([address, open]) => {
    const ports = Array.from({ length: 65_536 }, (_, port) => port);
    return ports.filter((port) => !open.includes(port)).map((port) => `${address}:${port}`);
  });
}
