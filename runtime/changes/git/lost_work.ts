// Finds out whether a command's changes would lose a commit or a stash. The refs are read here. Git is asked only which
// commits lead to which, in an empty repository of toolcrib's own that borrows the objects, and so obeys no setting.
import { join, resolve } from "node:path";
import { type Change, Draft, SKIP_CLOSED } from "../../core/files/draft.ts";
import { ancestorsOf, childOf, isInGitFolder, nameOf, parentOf, relativeTo } from "../../core/files/relative_path.ts";
import { printableLine } from "../../core/printable.ts";
import { removeIfThere } from "../../state/private_file.ts";
import { blobId } from "./index_marks.ts";
import { outerRepositoryOf } from "./repositories.ts";
import { bytesIn } from "./review_settings.ts";

const LARGEST_BYTES = 64 * 2 ** 20;
const GIT_MS = 10_000;
const ID = /^([\da-f]{64}|[\da-f]{40})\b/;
const STASH = "a stash";

/** Within a git folder: what names commits. */
const REFS = /^(HEAD|packed-refs|refs|logs\/refs\/stash|reftable|worktrees)(\/|$)/;
/** What git removes in the course of its work. Whether a ref's commits are lost is a question for `lostWork`. */
const SCRATCH = /^((?!HEAD$)[A-Z_]+|.*\.lock|packed-refs|(logs\/)?refs\/.+|(rebase-(merge|apply)|sequencer)(\/.*)?)$/s;

/** A clause that says what a change in a git folder destroys, refs apart. */
export function lossInGitFolder({ op, path }: Change, before: Draft, isEmptied: boolean): string | undefined {
  const folder = ancestorsOf(path).findLast((folder) => before.get(childOf(folder, "HEAD")) && isRoot(before, folder));
  const inner = folder === undefined ? "" : path.slice(folder.length + 1);
  if (op === "remove" || isEmptied) {
    return SCRATCH.test(inner) ? undefined : `it ${isEmptied ? "empties" : "removes"} ${printableLine(path)}`;
  }
  return /^objects\/(?!info\/)/.test(inner) ? `it overwrites ${printableLine(path)}` : undefined;
}

/**
 * A clause that says which commit or stash the changes would lose. The workspace is still as it was before them.
 * `git` is the program.
 */
export async function lostWork(after: Draft, git: string | undefined): Promise<string | undefined> {
  const before = new Draft(after.root, SKIP_CLOSED);
  const folders = new Set<string>();
  for (const { path } of after.changes.filter(({ path }) => isInGitFolder(path))) {
    for (const folder of ancestorsOf(path)) {
      if (REFS.test(path.slice(folder.length + 1)) && before.get(childOf(folder, "objects"))) folders.add(folder);
    }
  }
  for (const folder of folders) {
    try {
      const lost = await lostIn(before, after, folder, git);
      if (lost) return `it loses ${printableLine(lost)}`;
    } catch {
      return `it may lose a commit, as the history in ${printableLine(folder)} cannot be read`;
    }
  }
}

async function lostIn(before: Draft, after: Draft, folder: string, git: string | undefined) {
  if (before.get(childOf(folder, "reftable"))) throw new Error("Only refs in files are read.");
  const tips = tipsIn(after, folder);
  const kept = new Set(tips.map(({ id }) => id));
  const moved = tipsIn(before, folder).filter(({ id, what }) => what !== undefined && !kept.has(id));
  if (moved.length === 0) return undefined;
  if (git === undefined) throw new Error("There is no git.");
  const worktree = folder.startsWith("../") ? outerRepositoryOf(after.root)?.worktree ?? "" : parentOf(folder);
  using history = new History(git, before, after, folder, moved[0].id.length / 2);
  // A stash leads to the commit that it was made on, but nobody would look for one there.
  const lasting = new Set(tips.filter(({ what }) => what !== STASH).map(({ id }) => id));
  const unreachable = await history.unreachable(moved.map(({ id }) => id), lasting);
  for (const { id, what } of moved.filter(({ id }) => unreachable.has(id))) {
    if (what !== STASH || !await history.isApplied(id, worktree)) return what;
  }
}

/** `what` names the tip's work for a person. It is absent if that is not the user's to lose. */
interface Tip {
  id: string;
  what?: string;
}

function tipsIn(draft: Draft, folder: string): Tip[] {
  const textAt = (path: string) => new TextDecoder().decode(bytesIn(draft, path, LARGEST_BYTES));
  const refs = new Map<string, string>();
  for (const [, id, name] of textAt(`${folder}/packed-refs`).matchAll(/^([\da-f]+) (.+)$/gm)) refs.set(name, id);
  for (const [path, kind] of draft.tree(`${folder}/refs`)) {
    if (kind === "file" && !path.endsWith(".lock")) refs.set(path.slice(folder.length + 1), textAt(path));
  }
  const tips = Array.from(refs, ([name, text]) => ({ text, what: workAt(name) }));
  const stashes = refs.has("refs/stash") ? textAt(`${folder}/logs/refs/stash`).split("\n") : [];
  for (const line of stashes) tips.push({ text: line.split(" ")[1] ?? "", what: STASH });
  const linked = draft.get(`${folder}/worktrees`)?.kind === "directory" ? draft.list(`${folder}/worktrees`).keys() : [];
  for (const own of [folder, ...Array.from(linked, (name) => `${folder}/worktrees/${name}`)]) {
    // The commits of an unfinished rebase are copies.
    const isRebasing = draft.get(`${own}/rebase-merge`) ?? draft.get(`${own}/rebase-apply`);
    tips.push({ text: textAt(`${own}/HEAD`), what: isRebasing ? undefined : "a commit that is on no branch" });
  }
  return tips.flatMap(({ text, what }) => ID.test(text) ? { id: ID.exec(text)![0], what } : []);
}

function workAt(ref: string): string | undefined {
  if (/^refs\/(remotes|bisect|rewritten|prefetch)\//.test(ref)) return undefined;
  return ref === "refs/stash" ? STASH : `a commit of ${ref.replace(/^refs\/(heads|tags)\//, "")}`;
}

/** Whether a folder with a `HEAD` is a git folder, and not one of refs or logs. */
function isRoot(draft: Draft, folder: string): boolean {
  return ["objects", "commondir"].some((name) => draft.get(childOf(folder, name))) || nameOf(folder) === ".git";
}

/** A repository's commits, old and new. */
class History implements Disposable {
  readonly #folder = Deno.makeTempDirSync({ prefix: "toolcrib-git-" });

  constructor(
    private readonly git: string,
    before: Draft,
    private readonly after: Draft,
    gitFolder: string,
    private readonly hashBytes: number,
  ) {
    const objects = `${gitFolder}/objects`;
    const stores = new Set([resolve(before.root, objects)]);
    for (const change of after.changes) {
      const isObject = "from" in change && change.path.startsWith(`${objects}/`);
      if (isObject) stores.add(change.from.slice(0, objects.length - change.path.length));
    }
    const format = hashBytes === 20 ? "sha1" : "sha256";
    const shallow = [before, after].map((draft) => bytesIn(draft, `${gitFolder}/shallow`, LARGEST_BYTES));
    const files = {
      "HEAD": "ref: refs/heads/main\n",
      "config": `[core]\nrepositoryformatversion = 1\ncommitGraph = false\n[extensions]\nobjectFormat = ${format}\n`,
      "objects/info/alternates": [...stores].join("\n"),
      "refs/heads/.keep": "",
      "shallow": shallow.map((bytes) => new TextDecoder().decode(bytes)).join(""),
    };
    for (const [path, text] of Object.entries(files)) {
      Deno.mkdirSync(join(this.#folder, parentOf(path)), { recursive: true });
      Deno.writeTextFileSync(join(this.#folder, path), text);
    }
  }

  /** Those of `ids` that none of `tips` leads to. */
  async unreachable(ids: string[], tips: Set<string>): Promise<Set<string>> {
    const commits = await this.#ask(["cat-file", "--batch-check=%(objectname)"], ids.map((id) => `${id}^{commit}`));
    const commitOf = commits.split("\n");
    const input = [...commitOf.filter((line) => !line.includes(" ") && line), ...Array.from(tips, (id) => `^${id}`)];
    const listed = new Set((await this.#ask(["rev-list", "--ignore-missing", "--stdin"], input)).split("\n"));
    return new Set(ids.filter((_, i) => listed.has(commitOf[i])));
  }

  /** Whether each file that a stash changes is now as the stash has it, as after `git stash pop`. */
  async isApplied(stash: string, worktree: string): Promise<boolean> {
    const parents = (await this.#ask(["rev-list", "--parents", "-1", stash])).trim().split(" ").slice(1);
    const compare = (...commits: string[]) => this.#ask(["diff-tree", "-r", "-z", "--no-commit-id", ...commits]);
    // The third parent holds the files that were not tracked.
    const listing = await compare(parents[0], stash) + (parents[2] ? await compare("--root", parents[2]) : "");
    return listing.matchAll(/ ([\da-f]+) ([A-Z])\0([^\0]+)\0/g).every(([, id, status, name]) => {
      const path = relativeTo(this.after.root, join(worktree, name));
      if (path === undefined) return false;
      if (status === "D") return !this.after.get(path);
      const bytes = bytesIn(this.after, path, LARGEST_BYTES);
      return bytes !== undefined && blobId(bytes, this.hashBytes) === id;
    });
  }

  [Symbol.dispose](): void {
    removeIfThere(this.#folder);
  }

  async #ask(args: string[], lines: string[] = []): Promise<string> {
    const child = new Deno.Command(this.git, {
      args,
      cwd: this.#folder,
      clearEnv: true,
      env: { GIT_DIR: this.#folder, GIT_CONFIG_NOSYSTEM: "1" },
      stdin: "piped",
      stdout: "piped",
      stderr: "null",
      signal: AbortSignal.timeout(GIT_MS),
    }).spawn();
    const sent = new Blob(lines.map((line) => `${line}\n`)).stream().pipeTo(child.stdin).catch(() => {});
    const [{ success, stdout }] = await Promise.all([child.output(), sent]);
    if (!success) throw new Error(`git ${args[0]} failed.`);
    return new TextDecoder().decode(stdout);
  }
}
