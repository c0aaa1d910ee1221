// Decides which of a command's changes to git's own files may stay. The user's git obeys those files outside any
// sandbox, so hooks stay as they were, and a config file takes only the settings that are known to be harmless.
import { dirname, posix } from "node:path";
import { infoAt, realPathOf } from "../../core/files/disk.ts";
import type { Draft } from "../../core/files/draft.ts";
import { renameWhenFree } from "../../core/files/held_files.ts";
import {
  absoluteOf,
  ancestorsOf,
  childOf,
  isAbsolute,
  isInGitFolder,
  nameOf,
  outermost,
  parentOf,
} from "../../core/files/relative_path.ts";
import { foldPath } from "../../core/files/spelling.ts";
import { LIMITS } from "../../core/limits.ts";
import { printableLine } from "../../core/printable.ts";
import { ToolError } from "../../core/result.ts";
import { readSmallFile } from "../checkpoint/exact_read.ts";
import { isHarmless, mergeConfig, type Setting } from "./config_file.ts";

const LARGEST_TEXT_BYTES = 2 ** 20;

/** The names by which git knows a folder for one of its own. */
const SIGNS = ["HEAD", "objects", "refs", "commondir"];
const CONFIGS = ["config", "config.worktree"];
/** Only paths that match can matter here, which spares the others a look at the disk. */
const MAY_MATTER =
  /(^|\/)(\.git|HEAD|objects|refs|commondir|gitdir|config(\.worktree)?|hooks(\/.*)?|(modules|worktrees)(\/.*)?)$/is;

/** What a command changed. Paths are relative to the workspace, and start with `../` in a git folder outside. */
export interface ChangedFiles {
  /** Each path that has come, gone or changed, with all that is in a new or removed folder. */
  paths: Iterable<string>;
  after: Draft;
  before: {
    has(path: string): boolean;
    /** Nothing, unless it was a file of at most `mostBytes`. */
    read(path: string, mostBytes: number): Uint8Array | undefined;
  };
}

export interface SettingsReview {
  /** The paths that must be as they were before the command. */
  refused: Set<string>;
  /** The config files that may stay with this text, which lacks the changes that are not allowed. */
  rewritten: Map<string, string>;
  /** The names of the settings that this leaves out. */
  dropped: string[];
}

export function reviewSettings(files: ChangedFiles): SettingsReview {
  return new Reviewer(files).review();
}

/** Sentences for the caller on what a review leaves out. Nothing if it leaves out nothing. */
export function describeReview({ refused, dropped }: SettingsReview): string | undefined {
  const all = [...new Set([...dropped.map(withoutAddress), ...outermost([...refused])])];
  if (all.length === 0) return undefined;
  const more = all.length > LIMITS.reportedProblems ? ` and ${all.length - LIMITS.reportedProblems} more` : "";
  return `The changes to ${printableLine(all.slice(0, LIMITS.reportedProblems).join(", "))}${more} were not kept. ` +
    "Commands can change only git's plain settings, such as remotes and tracking, and no hooks. Ask the user to do it.";
}

/** The middle of a setting's name can be an address with a token in it. */
function withoutAddress(name: string): string {
  return name.replace(/\..*[:/@].*\./s, ".*.");
}

/** Gives a file other text in one step, and parts it from any other name that it has. */
export function replaceText(file: string, text: string): void {
  if (realPathOf(dirname(file)) !== dirname(file)) throw new ToolError(`${file} was replaced meanwhile.`, "CONFLICT");
  const draft = `${file}.${crypto.randomUUID()}`;
  Deno.writeTextFileSync(draft, text, { createNew: true, mode: infoAt(file)?.mode ?? undefined });
  renameWhenFree(draft, file);
}

export function filesOf(draft: Draft): ChangedFiles["before"] {
  return { has: (path) => draft.get(path) !== undefined, read: (path, mostBytes) => bytesIn(draft, path, mostBytes) };
}

/** The content of a regular file in a draft. */
export function bytesIn(draft: Draft, path: string, mostBytes: number): Uint8Array | undefined {
  const entry = draft.get(path);
  if (entry?.kind !== "file") return undefined;
  if ("data" in entry) return entry.data;
  const file = posix.normalize(absoluteOf(draft.root, entry.source));
  return readSmallFile(file, file, mostBytes);
}

class Reviewer {
  readonly #result: SettingsReview = { refused: new Set(), rewritten: new Map(), dropped: [] };
  readonly #paths: Set<string>;
  readonly #isGitFolder = new Map<string, boolean>();
  readonly #origins = new Map<string, string>();

  constructor(private readonly files: ChangedFiles) {
    this.#paths = new Set(Iterator.from(files.paths).filter((path) => MAY_MATTER.test(foldPath(path))));
  }

  review(): SettingsReview {
    for (const path of this.#paths) {
      if (foldPath(nameOf(path)) === ".git" && !this.#leadsToGitFolder(path)) this.#result.refused.add(path);
      // A command can make a git folder within another's hooks, so each one above the path has its say.
      for (const folder of ["", ...ancestorsOf(path)].filter((folder) => this.#isGitFolderNow(folder))) {
        if (!this.#mayStay(folder, path)) this.#result.refused.add(path);
      }
    }
    for (const path of this.#result.refused) this.#result.rewritten.delete(path);
    return this.#result;
  }

  #mayStay(folder: string, path: string): boolean {
    const inner = path.slice(folder === "" ? 0 : folder.length + 1);
    const name = foldPath(inner);
    const kind = this.files.after.get(path)?.kind;
    const earlier = childOf(this.#originOf(folder), inner);
    const isSign = SIGNS.some((sign) => sign.toLowerCase() === name);
    if (isSign && kind && !this.#wasGitFolder(folder) && this.#hasOlderSettings(folder)) return false;
    if (CONFIGS.includes(name)) return this.#reviewConfig(folder, path, earlier);
    if (name === "commondir") return kind ? this.#isUsualCommonDir(folder) : !this.files.before.has(path);
    if (/^(modules|worktrees)(\/|$)/.test(name) && kind === "symlink") return !this.#leadsToSettings(path);
    if (/^worktrees\/[^/]+\/gitdir$/.test(name)) return !this.#losesWorktreeOutside(path);
    if (!/^hooks(\/|$)/.test(name)) return true;
    // Git never runs a sample, and an empty folder does nothing.
    if (name.endsWith(".sample") || (kind === "directory" && this.#textBefore(path) === undefined)) return true;
    if (kind === undefined) return !this.files.before.has(path);
    const text = this.#textAfter(path);
    return earlier !== path && text !== undefined && text === this.#textBefore(earlier);
  }

  #reviewConfig(folder: string, path: string, earlier: string): boolean {
    const { after, before } = this.files;
    const entry = after.get(path);
    // What is written to another name of the file would never be reviewed.
    if (entry && "info" in entry && entry.info.isFile && entry.info.nlink! > 1) return false;
    const now = entry ? this.#textAfter(path) : "";
    const old = before.has(earlier) && this.#wasGitFolder(parentOf(earlier)) ? this.#textBefore(earlier) : "";
    if (now === undefined || old === undefined) return false;
    // A submodule's config names its worktree, which git then writes to.
    const isOwnWorktree = ({ name, value }: Setting) =>
      name === "core.worktree" && value !== undefined && this.#isFolderOfWorkspace(this.#resolve(folder, value));
    const merged = mergeConfig(old, now, (setting) => isHarmless(setting) || isOwnWorktree(setting));
    if (!merged || merged.dropped.length === 0) return merged !== undefined;
    this.#result.dropped.push(...merged.dropped);
    if (!entry || merged.text === this.#textBefore(path)) return false;
    this.#result.rewritten.set(path, merged.text);
    return true;
  }

  /** Whether a folder that has only now become a git folder holds settings that were never reviewed as such. */
  #hasOlderSettings(folder: string): boolean {
    const { after } = this.files;
    const isOlder = (path: string) => after.get(path) !== undefined && !this.#paths.has(path);
    const hasOlderHook = after.tree(childOf(folder, "hooks"))
      .some(([path, kind]) => kind !== "directory" && !path.endsWith(".sample") && isOlder(path));
    const isHarmful = (path: string) =>
      mergeConfig("", this.#textAfter(path) ?? "\0", isHarmless)?.dropped.length !== 0;
    return hasOlderHook || CONFIGS.map((name) => childOf(folder, name)).filter(isOlder).some(isHarmful) ||
      (isOlder(childOf(folder, "commondir")) && !this.#isUsualCommonDir(folder));
  }

  /** A repository that a command has moved keeps its settings. This gives the place where it was. */
  #originOf(folder: string): string {
    if (this.#wasGitFolder(folder)) return folder;
    if (!this.#origins.has(folder)) {
      const config = this.#textAfter(childOf(folder, "config"));
      const origin = this.#paths.values().filter((path) => nameOf(path) === "config").map(parentOf).find((other) =>
        !this.files.after.get(other) && this.#wasGitFolder(other) &&
        this.#textBefore(childOf(other, "config")) === config
      );
      this.#origins.set(folder, origin ?? folder);
    }
    return this.#origins.get(folder)!;
  }

  #isUsualCommonDir(folder: string): boolean {
    const isLinked = nameOf(parentOf(folder)) === "worktrees" && this.#isGitFolderNow(parentOf(parentOf(folder)));
    return isLinked && /^\.\.\/\.\.\n?$/.test(this.#textAfter(childOf(folder, "commondir")) ?? "");
  }

  /** A link where a submodule's or a worktree's git folder would be. Those beneath one are that folder's business. */
  #leadsToSettings(path: string): boolean {
    const owner = ["", ...ancestorsOf(path)].findLast((folder) => this.#isGitFolderNow(folder))!;
    return /^\/?(modules|worktrees)(\/|$)/i.test(path.slice(owner.length));
  }

  /** A command cannot see the user's other worktrees, so `git worktree prune` takes them for deleted. */
  #losesWorktreeOutside(path: string): boolean {
    const old = this.#textBefore(path)?.trimEnd();
    if (old === undefined) return false;
    const target = posix.resolve(this.files.after.root, parentOf(path), old);
    const isOutside = posix.relative(this.files.after.root, posix.dirname(target)).split("/")[0] === "..";
    return isOutside && this.files.after.get(target) !== undefined;
  }

  /** A `.git` that is a file or a link may lead only to a git folder whose settings are reviewed here. */
  #leadsToGitFolder(path: string): boolean {
    const kind = this.files.after.get(path)?.kind;
    if (kind === undefined || kind === "directory") return true;
    const text = this.#textAfter(path);
    // Git ignores a file that does not start so.
    if (text !== undefined && !text.startsWith("gitdir:")) return true;
    const named = /^gitdir: ([^\0]+?)\r?\n?$/.exec(text ?? "")?.[1];
    const target = named === undefined ? undefined : this.#resolve(parentOf(path), named);
    if (target === undefined || !isInGitFolder(target) || !this.#isGitFolderNow(target)) return false;
    // Outside the workspace, the command must have made or changed that folder, which shows that it is covered.
    const isCovered = !target.startsWith("../") || this.#paths.values().some((one) => parentOf(one) === target);
    return isCovered && this.#hasNoLink(target);
  }

  #isFolderOfWorkspace(path: string | undefined): boolean {
    if (path === undefined || path.split("/")[0] === ".." || isInGitFolder(path)) return false;
    return this.#hasNoLink(path);
  }

  #hasNoLink(path: string): boolean {
    return [...ancestorsOf(path), path].every((step) => this.files.after.get(step)?.kind !== "symlink");
  }

  /** Gives nothing for a path with `..` after a name, which a link could send elsewhere. */
  #resolve(folder: string, written: string): string | undefined {
    if (/(^|\/)\.\.(\/|$)/.test(written.replace(/^(\.\.(\/|$))+/, ""))) return undefined;
    const { root } = this.files.after;
    return posix.relative(root, isAbsolute(written) ? written : posix.join(root, folder, written));
  }

  #isGitFolderNow(folder: string): boolean {
    const { after } = this.files;
    if (!this.#isGitFolder.has(folder)) {
      const isFolder = after.get(folder)?.kind === "directory";
      this.#isGitFolder.set(folder, isFolder && looksLikeGitFolder(folder, (path) => after.get(path) !== undefined));
    }
    return this.#isGitFolder.get(folder)!;
  }

  #wasGitFolder(folder: string): boolean {
    const { before } = this.files;
    return before.has(folder) && looksLikeGitFolder(folder, (path) => before.has(path));
  }

  #textAfter(path: string): string | undefined {
    return textOf(bytesIn(this.files.after, path, LARGEST_TEXT_BYTES));
  }

  #textBefore(path: string): string | undefined {
    return textOf(this.files.before.read(path, LARGEST_TEXT_BYTES));
  }
}

function looksLikeGitFolder(folder: string, exists: (path: string) => boolean): boolean {
  const has = (name: string) => exists(childOf(folder, name));
  return foldPath(nameOf(folder)) === ".git" ||
    (has("HEAD") && (has("commondir") || (has("objects") && has("refs"))));
}

function textOf(bytes: Uint8Array | undefined): string | undefined {
  try {
    return bytes && new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes);
  } catch {
    return undefined;
  }
}
