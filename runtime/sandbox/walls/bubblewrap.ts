// The bubblewrap wall. A process gets namespaces of its own, and a file system that holds only what is mounted for it.
import { dirname, join, relative } from "node:path";
import { infoAt, realPathOf } from "../../core/files/disk.ts";
import { messageOf, ToolError } from "../../core/result.ts";
import { idOf } from "../../core/sha256.ts";
import { writePrivateFile } from "../../state/private_file.ts";
import type { BulkMount } from "./bulk_mounts.ts";
import { withFirstStep } from "./first_step.ts";
import { modeAt, type Mounts, mountsOf } from "./mounts.ts";
import { SYSTEM_CALLS, unixSocketFilter } from "./seccomp.ts";
import type { Command, Probed, WallSpec } from "./wall_spec.ts";

/** The `bwrap` of this machine, and what it can do. */
interface Bubblewrap {
  path: string;
  /** The option that limits the size of /tmp, if this version has it. */
  tmpSize: string[];
  canNest(): boolean;
}

/** The PATH is not searched: under npx or a virtual environment it leads into the workspace, where a tool can write. */
const BWRAP_FOLDERS = ["/usr/bin", "/bin", "/usr/local/bin", "/run/current-system/sw/bin"];

const ISOLATION = ["--unshare-all", "--die-with-parent", "--cap-drop", "ALL"];
const DEVICES = ["--proc", "/proc", "--dev", "/dev"];
const TMP_SIZE = ["--size", String(512 * 2 ** 20)];
/** For the outer bubblewrap, in which bulk mounts are made. It sees the whole system, and runs no tool's code. */
const OUTER = ["--unshare-user", "--die-with-parent", "--dev-bind", "/", "/"];
const TRIAL = [...ISOLATION, "--ro-bind", "/", "/", ...DEVICES];

/** Beyond this many mounts, `bulk_mounts.ts` is quicker than bubblewrap. */
const MAX_DIRECT_MOUNTS = 300;

export function installedBubblewrap(): string | undefined {
  return BWRAP_FOLDERS.map((folder) => realPathOf(join(folder, "bwrap"))).find(Boolean);
}

export async function probe(): Promise<Probed> {
  const path = installedBubblewrap();
  if (!path) return { unavailable: `it is not installed in ${BWRAP_FOLDERS.slice(0, 3).join(", ")}` };
  // Versions before 0.7 have no --size.
  const hasSize = await trialError(path, tmpMount(TMP_SIZE)) === undefined;
  const error = hasSize ? undefined : await trialError(path, tmpMount([]));
  if (error !== undefined) return { unavailable: `it does not work here (${error})` };
  let nests: boolean | undefined;
  const bwrap = { path, tmpSize: hasSize ? TMP_SIZE : [], canNest: () => nests ??= canNest(path) };
  return {
    wrap: (command, getSpec) => wrap(bwrap, command, getSpec()),
    tryOverlay: (mounts) => trialError(path, mounts.flatMap(overlayArguments)),
  };
}

function tmpMount(size: string[]): string[] {
  return ["--perms", "0000", ...size, "--tmpfs", "/dev/shm"];
}

/** Versions before 0.11 lack these options. */
function overlayArguments({ lower, upper, work }: WallSpec["overlays"][number]): string[] {
  return ["--overlay-src", lower, "--overlay", upper, work, lower];
}

/** Starts a sandbox, and returns what went wrong, if anything did. */
async function trialError(bwrap: string, mounts: string[]): Promise<string | undefined> {
  const args = [...TRIAL, ...mounts, bwrap, "--version"];
  try {
    const { success, stderr } = await trialCommand(bwrap, args).output();
    return success ? undefined : new TextDecoder().decode(stderr).trim().split("\n")[0];
  } catch (error) {
    return messageOf(error);
  }
}

/** Some systems let bubblewrap make a namespace, but not the programs that it starts. */
function canNest(bwrap: string): boolean {
  return trialCommand(bwrap, [...OUTER, bwrap, ...TRIAL, bwrap, "--version"]).outputSync().success;
}

function trialCommand(bwrap: string, args: string[]): Deno.Command {
  return new Deno.Command(bwrap, { args, cwd: "/", clearEnv: true, stdin: "null" });
}

function wrap(bwrap: Bubblewrap, command: Command, spec: WallSpec): Command {
  const mounts = mountsOf(spec);
  const isCwdMounted = modeAt(mounts, spec.cwd) !== undefined;
  // An overlay does not show the mounts within its lower folder, so it would uncover what bulk mounts hide.
  const bulk = spec.overlays.length > 0 ? [] : takeBulkMounts(mounts, spec, bwrap.canNest);
  const inner = {
    env: command.env,
    argv: [
      ...spec.isOffline ? withoutUnixSockets(bwrap.path, spec) : [bwrap.path],
      ...ISOLATION,
      ...spec.network ? ["--share-net"] : [],
      ...DEVICES,
      ...spec.startsPrograms ? [...bwrap.tmpSize, "--tmpfs", "/tmp"] : [],
      ...linkArguments(mounts, spec),
      ...mountArguments(mounts, spec, isCwdMounted),
      ...["--remount-ro", "/", "--chdir", spec.cwd],
      "--",
      ...command.argv,
    ],
  };
  if (bulk.length === 0) return inner;
  const { argv, env } = withFirstStep(inner, spec, "mounts", bulk);
  return { env, argv: [bwrap.path, ...OUTER, "--cap-add", "CAP_SYS_ADMIN", "--", ...argv] };
}

/** bubblewrap reads a filter from a descriptor, which Deno cannot pass on. So a shell opens the filter's file. */
function withoutUnixSockets(bwrap: string, { firstStep }: WallSpec): string[] {
  if (!SYSTEM_CALLS) throw new ToolError(`The wall cannot close sockets on ${Deno.build.arch}.`, "NOT_PERMITTED");
  const filter = new Uint8Array(unixSocketFilter().buffer);
  const file = join(firstStep.denoDir, `seccomp-${idOf(filter.toHex())}`);
  if (infoAt(file)?.size !== filter.length) writePrivateFile(file, filter);
  return ["/bin/sh", "-c", 'exec "$@" 9< "$0"', file, bwrap, "--seccomp", "9"];
}

/** Removes from `mounts` those that bubblewrap would be slow to make, and returns them with those it cannot name. */
function takeBulkMounts(mounts: Mounts, spec: WallSpec, canNest: () => boolean): BulkMount[] {
  const { cwd, hidden, copies, startsPrograms } = spec;
  // Only a program can open a file whose name is not UTF-8. Deno cannot.
  const nonUtf8 = startsPrograms ? hidden.filter((path) => path.includes("\ufffd")) : [];
  if (nonUtf8.length === 0 && mounts.size <= MAX_DIRECT_MOUNTS) return [];
  if (!canNest()) {
    if (nonUtf8.length === 0) return [];
    const problem = `The name of ${nonUtf8[0]} is not UTF-8, so it cannot be hidden from a program here`;
    throw new ToolError(`${problem}. Rename it.`, "NOT_PERMITTED");
  }
  const parents = foldersAbove([...mounts.keys()]);
  const bulk = new Set<BulkMount>();
  for (const [path, mode] of [...mounts]) {
    if (!path.startsWith(`${cwd}/`) || parents.has(path) || copies.has(path)) continue;
    if (mode === "hide") bulk.add(`h${path}`);
    else if (mode === "read" && infoAt(path)?.isFile) bulk.add(`r${path}`);
    else continue;
    mounts.delete(path);
  }
  for (const path of nonUtf8) bulk.add(`h${path}`);
  return [...bulk];
}

/** Makes the links that no mount shows. A mount's path may go through one, so its target is made first. */
function linkArguments(mounts: Mounts, { links }: WallSpec): string[] {
  return [...links].filter(([link]) => modeAt(mounts, link) === undefined).flatMap(([link, target]) => [
    ...infoAt(target)?.isDirectory ? ["--dir", target] : [],
    ...["--symlink", relative(dirname(link), target), link],
  ]);
}

function mountArguments(mounts: Mounts, { cwd, copies, overlays }: WallSpec, isCwdMounted: boolean): string[] {
  const paths = [...mounts.keys()].sort((a, b) => a.length - b.length);
  const traversed = foldersAbove([cwd, ...paths]).add(cwd);
  // These come last, since the mount points within a hidden folder are made while it is still writable.
  const remounts: string[] = [];
  const args = paths.flatMap((path) => {
    const mode = mounts.get(path);
    const overlay = overlays.find(({ lower }) => lower === path);
    if (overlay) return overlayArguments(overlay);
    if (mode !== "hide") return [mode === "write" ? "--bind" : "--ro-bind", path, path];
    if (!infoAt(path)?.isDirectory) return ["--ro-bind", copies.get(path) ?? "/dev/null", path];
    remounts.push("--remount-ro", path);
    // A hidden folder is unreadable and not just empty, or git would take its files for deleted and commit that.
    return ["--perms", traversed.has(path) ? "0111" : "0000", "--tmpfs", path];
  });
  return [...args, ...isCwdMounted ? [] : ["--dir", cwd], ...remounts];
}

function foldersAbove(paths: string[]): Set<string> {
  const folders = new Set<string>();
  for (const path of paths) {
    for (let folder = dirname(path); !folders.has(folder); folder = dirname(folder)) folders.add(folder);
  }
  return folders;
}
