// Finds the repositories that a command can work in. A command can write any file of the workspace, so a `.git` file
// there is believed only if the folder that it names points back at it.
import { Buffer } from "node:buffer";
import { homedir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { infoAt, realPathOf, targetInfoAt } from "../../core/files/disk.ts";
import { relativeTo } from "../../core/files/relative_path.ts";
import { HAS_MODES } from "../../core/platform.ts";
import { readSmallFile } from "../checkpoint/exact_read.ts";
import { parseConfig } from "./config_file.ts";
import { GitIndex } from "./index_file.ts";

const LARGEST_TEXT_BYTES = 2 ** 20;
const LARGEST_INDEX_BYTES = 256 * 2 ** 20;

/** The paths are absolute and real. */
export interface Repository {
  worktree: string;
  /** Holds its index and HEAD. */
  gitFolder: string;
  /** Holds its objects, refs and settings. It is `gitFolder`, except for a linked worktree. */
  commonFolder: string;
}

/** The repository that the workspace belongs to, if git keeps it outside the workspace. */
export function outerRepositoryOf(workspace: string): Repository | undefined {
  let worktree = workspace;
  while (!targetInfoAt(join(worktree, ".git"))) {
    if (worktree === dirname(worktree)) return undefined;
    worktree = dirname(worktree);
  }
  const repository = repositoryAt(worktree);
  if (!repository || isInside(repository.gitFolder, workspace) || !isOurs(repository.commonFolder)) return undefined;
  if (repository.gitFolder !== join(worktree, ".git") && !pointsBack(repository)) return undefined;
  // Opening a git folder opens all that is in it, and a bare repository can hold its worktrees.
  const worktrees = [workspace, ...linkedWorktreesOf(repository.commonFolder).values()];
  if (worktrees.some((folder) => isInside(folder, repository.commonFolder))) return undefined;
  return worktree === workspace || isPartOf(repository, workspace) ? repository : undefined;
}

/** The repositories whose `.git` is one of `places`, and whose git folder lies in one of `roots`. */
export function repositoriesAt(places: string[], roots: string[]): Repository[] {
  const found = places.flatMap((place) => basename(place) === ".git" && repositoryAt(dirname(place)) || []);
  return found.filter(({ gitFolder }) => roots.some((root) => isInside(gitFolder, root)));
}

/** By its git folder, the place of each linked worktree. */
function linkedWorktreesOf(commonFolder: string): Map<string, string> {
  const worktrees = new Map<string, string>();
  for (const gitFolder of foldersIn(join(commonFolder, "worktrees"))) {
    const pointer = pathIn(join(gitFolder, "gitdir"));
    if (pointer) worktrees.set(gitFolder, dirname(pointer));
  }
  return worktrees;
}

/** `gitFolder`, and the git folders of its submodules and linked worktrees. */
export function gitFoldersIn(gitFolder: string): string[] {
  // A submodule's name can hold slashes.
  const search = (folder: string): string[] =>
    foldersIn(folder).flatMap((inner) => infoAt(join(inner, "HEAD")) ? gitFoldersIn(inner) : search(inner));
  return [gitFolder, ...search(join(gitFolder, "modules")), ...search(join(gitFolder, "worktrees"))];
}

/** One command looks at an index several times, and parsing a large one costs far more than reading it. */
let lastIndex: WeakRef<GitIndex> | undefined;

/** `file` must have no link on the way to it. */
export function indexAt(file: string): GitIndex | undefined {
  const bytes = indexBytesAt(file);
  const last = lastIndex?.deref();
  if (last && areSame(last.bytes, bytes)) return last;
  const index = GitIndex.parse(bytes);
  if (index) lastIndex = new WeakRef(index);
  return index;
}

export function indexBytesAt(file: string): Uint8Array | undefined {
  return readSmallFile(file, file, LARGEST_INDEX_BYTES);
}

export function areSame(first: Uint8Array | undefined, second: Uint8Array | undefined): boolean {
  return first !== undefined && second !== undefined && Buffer.compare(first, second) === 0;
}

function repositoryAt(worktree: string): Repository | undefined {
  const place = join(worktree, ".git");
  const gitFolder = realPathOf(pathIn(place, "gitdir: ") ?? place);
  if (!gitFolder || !infoAt(join(gitFolder, "HEAD"))) return undefined;
  // What `commondir` says is not followed, since git only ever makes it lead two folders up.
  const isLinked = basename(dirname(gitFolder)) === "worktrees" && infoAt(join(gitFolder, "commondir"));
  const commonFolder = isLinked ? dirname(dirname(gitFolder)) : gitFolder;
  const isWhole = ["HEAD", "objects", "refs"].every((name) => infoAt(join(commonFolder, name)));
  return isWhole ? { worktree, gitFolder, commonFolder } : undefined;
}

/** A linked worktree's git folder names it in `gitdir`, and a submodule's in `core.worktree`. */
function pointsBack({ worktree, gitFolder, commonFolder }: Repository): boolean {
  if (gitFolder !== commonFolder) return pathIn(join(gitFolder, "gitdir")) === join(worktree, ".git");
  const settings = ["config", "config.worktree"].flatMap((name) => parseConfig(textAt(join(gitFolder, name))) ?? []);
  const named = settings.findLast(({ name }) => name === "core.worktree")?.value;
  return named !== undefined && resolve(gitFolder, named) === worktree;
}

/**
 * A repository above the workspace counts if it tracks something in it. Otherwise a command could reach one by removing
 * the workspace's own `.git`. One that holds the home folder has the user's settings and keys, and never counts.
 */
function isPartOf({ worktree, gitFolder }: Repository, workspace: string): boolean {
  if (isInside(realPathOf(homedir()) ?? "/", worktree)) return false;
  const index = indexAt(join(gitFolder, "index"));
  return index !== undefined && !index.isSplit && index.beneath(relativeTo(worktree, workspace)!).length > 0;
}

/** Git does not trust a repository that another user owns either. */
function isOurs(folder: string): boolean {
  return !HAS_MODES || infoAt(folder)?.uid === Deno.uid();
}

/** The absolute path that a file of one line names after `label`. */
function pathIn(file: string, label = ""): string | undefined {
  const line = textAt(file).replace(/[\r\n]+$/, "");
  if (line === label || !line.startsWith(label)) return undefined;
  return resolve(dirname(file), line.slice(label.length));
}

function textAt(file: string): string {
  return new TextDecoder().decode(readSmallFile(file, file, LARGEST_TEXT_BYTES));
}

function foldersIn(folder: string): string[] {
  if (!infoAt(folder)?.isDirectory) return [];
  return Array.from(Deno.readDirSync(folder)).flatMap(({ name, isDirectory }) => isDirectory ? join(folder, name) : []);
}

function isInside(path: string, folder: string): boolean {
  return relativeTo(folder, path) !== undefined;
}
