// The user's own toolchain, as a tool's programs get it: the PATH, and what the wall must show for that PATH to work.
import { basename, delimiter, dirname, isAbsolute, join } from "node:path";
import { canonicalPath } from "../../core/files/canonical_path.ts";
import { leadsToFolder, realPathOf } from "../../core/files/disk.ts";
import { IS_WINDOWS } from "../../core/platform.ts";
import { userHome } from "../../state/home.ts";
import type { Confinement, Toolchain } from "../confinement.ts";
import { writableOutside } from "../grants.ts";
import { shellHosts } from "../network_grant.ts";
import { pathFolders, PROGRAM_FOLDERS } from "../programs.ts";
import { folderIn, type Needs, needsOf } from "./managers.ts";
import { type Bounds, entriesOf, isInside, isProgram, ReadablePaths, routeTo, startOf } from "./readable_paths.ts";
import { windowsToolchain } from "./windows_toolchain.ts";

type Subject = Pick<Confinement, "grants" | "workspace" | "cacheDir" | "externalPaths">;

/** These hold thousands of programs, which need nothing of the user's. */
const SYSTEM_FOLDER = /^(\/usr)?\/s?bin$|^\/(nix|gnu)\/store\//;
/** WSL adds these to the PATH. They are slow to list, and their programs cannot run behind a wall. */
const WINDOWS_FOLDER = /^\/mnt\/[a-z]\/(windows|program ?(files|data)|users\/[^/]+\/appdata)/i;
/** What an environment in a project is there to replace. Each of these runs the project's code anyway. */
const PROJECT_PROGRAM = /^((python|pypy|pip|pydoc|idle|2to3)[\d.w-]*(config)?|node|ruff|uvx?|cmake|ctest|cpack|ninja)$/;

/** `isWalled` says that a kernel wall hides whatever is not opened. `mayFetch` is the `Egress`'s. */
export function toolchainOf(subject: Subject, isWalled: boolean, mayFetch = false): Toolchain {
  const { grants: { run, shell, net, isOffline, isReadingMode }, workspace } = subject;
  if (IS_WINDOWS) return windowsToolchain(subject.grants, workspace);
  const { all, outside } = pathFolders(workspace);
  const name = shell?.program ?? "sh";
  const home = userHome() ?? "/";
  const readable = new ReadablePaths(boundsOf(subject, home));
  const reaches = (path: string) => !isWalled || readable.reaches(path);
  const usable = isWalled ? outside.filter((folder) => openFolder(folder, readable)) : outside;

  // A program that the tool names is opened wherever it is.
  const named = run.flatMap((program) =>
    (isAbsolute(program) ? program : find(program, [...usable, ...outside])) ?? []
  );
  for (const file of named) readable.openProgram(file);
  const path = [...new Set([...usable, ...named.map(dirname)])];

  const needs = needsOf({
    home,
    folders: usable,
    hasProgram: (program) => find(program, usable) !== undefined,
    hasNetwork: net !== undefined || shell?.network === true || mayFetch,
    privateHome: shellHosts(shell?.network).asks ? subject.cacheDir : undefined,
    isWritable: (path) => readable.isWritable(path),
  });
  const closedSettings = isWalled ? needs.flatMap((need) => openNeeds(need, readable, workspace)) : [];

  // Only commands get the folders in the workspace. The shell itself is never taken from there.
  const leftOut = new Map<string, string>();
  for (const folder of all.filter((folder) => !usable.includes(folder))) {
    if (!shell && (path.includes(folder) || !run.some((program) => find(program, [folder])))) continue;
    const why = outside.includes(folder) ? whyClosed(folder) : whyUnfit(folder, subject, usable, reaches);
    if (why) leftOut.set(folder, why);
  }
  const commandPath = all.filter((folder) => outside.includes(folder) ? usable.includes(folder) : !leftOut.has(folder));
  return {
    env: Object.assign({}, ...needs.map((need) => need.env), { PATH: path.join(delimiter) }),
    read: [...readable.paths],
    listed: [...readable.listed],
    links: readable.links,
    shell: shell && {
      name,
      file: find(name, path),
      env: { PATH: [...new Set([...commandPath, ...path])].join(delimiter), ...shell.env },
      homeLinks: needs.flatMap((need) => need.inHome ?? []).filter((file) => realPathOf(file) && reaches(file)),
      ...isOffline && { heldTo: isReadingMode ? "READ" : "WRITE" },
    },
    notice: noticeOf(leftOut, [...new Set(closedSettings)]),
  };
}

/** Returns whether a command can run the programs in the folder. */
function openFolder(folder: string, readable: ReadablePaths): boolean {
  if (SYSTEM_FOLDER.test(folder)) return true;
  return WINDOWS_FOLDER.test(folder) ? readable.reaches(folder) : readable.openPrograms(folder);
}

function boundsOf({ grants, workspace, externalPaths }: Subject, home: string): Bounds {
  const own = workspace === undefined || workspace === "/" ? [] : [workspace];
  const writable = [...own, ...writableOutside(grants)];
  const usual = [".config", ".cache", ".local/share", ".local/state"].map((name) => join(home, name));
  const moved = ["CONFIG", "CACHE", "DATA", "STATE"].map((kind) => folderIn(`XDG_${kind}_HOME`, home, ""));
  return {
    shown: [...PROGRAM_FOLDERS, ...writable, ...grants.shell?.read ?? []],
    writable,
    closed: [...externalPaths.hidden, "/proc", "/sys", "/dev"],
    mixed: [...usual, ...moved, "/etc", "/run", "/tmp", "/var/tmp"].map(canonicalPath),
  };
}

function find(program: string, folders: string[]): string | undefined {
  return folders.map((folder) => join(folder, program)).find(isProgram);
}

/** Returns the settings files that had to stay closed. */
function openNeeds(needs: Needs, readable: ReadablePaths, workspace: string | undefined): string[] {
  const { read = [], installations = [], settings = [], above = [], inHome = [] } = needs;
  for (const path of read) readable.open(path);
  for (const folder of installations) readable.openInstallations(folder);
  const files = [...settings, ...inHome];
  for (let folder = workspace ?? "/"; folder !== "/";) {
    folder = dirname(folder);
    files.push(...above.map((name) => join(folder, name)));
  }
  return files.filter((file) => realPathOf(file) && !readable.openSettings(file));
}

function programsIn(folder: string): string[] {
  return entriesOf(folder).map(({ name }) => name).filter((name) => isProgram(join(folder, name)));
}

function canList(folder: string): boolean {
  try {
    Array.from(Deno.readDirSync(folder));
    return true;
  } catch {
    return false;
  }
}

/** Why a folder outside the workspace is left out. `undefined` if it has no program to miss. */
function whyClosed(folder: string): string | undefined {
  if (WINDOWS_FOLDER.test(folder)) return "holds Windows programs";
  if (leadsToFolder(folder) && !canList(folder)) return "cannot be listed";
  return programsIn(folder).length > 0 ? "holds other files or too many" : undefined;
}

/**
 * Why a folder that a command could change is left out, if it is. A `git` or `ls` that was planted there would run
 * under a rule or an approval that was meant for the real one.
 */
function whyUnfit(
  folder: string,
  { grants, workspace }: Subject,
  others: string[],
  reaches: (path: string) => boolean,
): string | undefined {
  if (!isAbsolute(folder)) return "is not an absolute path";
  if (!grants.shell) return "is in the workspace";
  const programs = programsIn(folder);
  const broken = programs.find((name) => !reaches(join(folder, name)));
  if (broken) return `has a ${broken} that leads to ${routeTo(join(folder, broken))?.real}`;
  const real = canonicalPath(folder);
  if (real !== workspace && grants.shell.read.includes(real) && isInside(folder, real)) return undefined;
  const replaced = programs.find((name) => !PROJECT_PROGRAM.test(name) && isUnrelated(find(name, others)));
  return replaced && `is in the workspace, and would replace ${replaced}`;
}

/** Whether `file` is a program, and not one from a Python or Node package, of which a project may have its own. */
function isUnrelated(file: string | undefined): boolean {
  if (file === undefined || basename(dirname(file)) === "shims") return false;
  return !/^#!.*\b(python[\d.]*|node)\b/.test(startOf(file, 256) ?? "");
}

function noticeOf(leftOut: Map<string, string>, closedSettings: string[]): string | undefined {
  const byReason = Map.groupBy(leftOut.keys(), (folder) => leftOut.get(folder));
  const sentences = [
    ...Array.from(byReason, ([why, folders]) => `Left out of the PATH, as it ${why}: ${folders.join(", ")}.`),
    ...closedSettings.map((file) => `${file} is hidden, as it may hold a credential.`),
  ];
  if (sentences.length === 0) return undefined;
  return `${
    sentences.join(" ")
  } So another version of a program may run. The policy's sandbox.shell.read opens a path.`;
}
