// What git needs in order to work behind a wall: its folders outside the workspace, settings of its own, and an index
// that tells it to leave alone the files that it cannot see.
import { dirname, join } from "node:path";
import { isIgnored } from "../changes/checkpoint/ignoring.ts";
import { quoted } from "../changes/git/config_file.ts";
import { clearMarks, IndexMarks } from "../changes/git/index_marks.ts";
import { gitFoldersIn, outerRepositoryOf, repositoriesAt, type Repository } from "../changes/git/repositories.ts";
import { placeInUpper } from "../changes/overlay/layer.ts";
import { infoAt, isRealPath, stampOf } from "../core/files/disk.ts";
import { ancestorsOf, relativeTo } from "../core/files/relative_path.ts";
import type { JsonObject } from "../core/json.ts";
import { type BoundSecret, runsGit } from "../core/manifest.ts";
import { idOf } from "../core/sha256.ts";
import { ContentLock } from "../state/content_lock.ts";
import { makePrivateFolder, removeIfThere, writePrivateFile } from "../state/private_file.ts";
import { markUsed } from "./caches.ts";
import type { Confinement, GitAccess } from "./confinement.ts";
import { marksLedgerOf, pathsIn } from "./guard_paths.ts";
import { hostProgram } from "./programs.ts";
import { holdsCredentials, holdsSecret } from "./scan/secret_content.ts";
import { placeholderOf } from "./secret_values.ts";

/**
 * Git's own housekeeping would be killed with the call, and would take the worktrees that it cannot see for deleted.
 * With no terminal, `git rebase --continue` needs an editor that accepts the message as it is.
 */
const FIXED_SETTINGS =
  "[gc]\nauto = 0\nworktreePruneExpire = never\n[maintenance]\nauto = false\n[core]\neditor = true\n";
const USERS_SETTINGS = String.raw`^(user\.(name|email)|init\.defaultbranch)$`;
const USERS_SETTINGS_MS = 5_000;

/** A command that this misses is still all or nothing, but is refused where it would have been asked about. */
const UPDATE = /\bgit\b[^]*\b(checkout|switch|merge|rebase|pull|stash|reset|cherry-pick|revert|am|bisect)\b/;

type Subject = Pick<Confinement, "workspace" | "grants" | "protectedPaths" | "externalPaths" | "overlay"> & {
  code: Pick<Confinement["code"], "template">;
  packages: { folder: string };
};

interface Options {
  state: string;
  /** The wall's. */
  masksPaths: boolean;
}

/** The part of a `Run` that matters here. */
interface RunFacts {
  args: JsonObject;
  isJob?: boolean;
  isReviewed?: boolean;
}

/** Lasts from just before a tool's programs start until they have all gone. */
export class GitSession implements AsyncDisposable {
  /** The marked indexes, each with the file that holds the marks. On an overlay that is in the upper layer. */
  readonly #marked = new Map<IndexMarks, string>();
  #planned: IndexMarks[] = [];
  readonly #indexes: IndexMarks[] = [];
  #ledger?: Deno.FsFile;
  #ledgerLock?: ContentLock;
  #headStamps = new Map<IndexMarks, string>();
  access!: GitAccess;

  private constructor(
    private readonly confinement: Subject,
    private readonly run: RunFacts,
    private readonly options: Options,
  ) {}

  /** The command, or else the arguments that it is made from. */
  get #text(): string {
    return JSON.stringify([this.confinement.code.template, this.run.args]).replaceAll("\\n", " ");
  }

  /** Whether the command may have git write other versions of tracked files, with no overlay to take them. */
  get mayUpdate(): boolean {
    return this.run.isReviewed === true && !this.confinement.overlay && UPDATE.test(this.#text);
  }

  static async begin(confinement: Subject, run: RunFacts, options: Options): Promise<GitSession> {
    const session = new GitSession(confinement, run, options);
    await session.#begin();
    return session;
  }

  async #begin(): Promise<void> {
    const { workspace, grants, protectedPaths, externalPaths, packages, overlay } = this.confinement;
    const hidesPaths = this.options.masksPaths || grants.isReadingMode;
    const { isReviewed = false, isJob } = this.run;
    const root = grants.access === "none" ? undefined : workspace;
    const found = grants.gitFolder === undefined ? undefined : outerRepositoryOf(workspace!);
    const outer = found?.commonFolder === grants.gitFolder ? found : undefined;
    const roots = [root ?? [], outer?.commonFolder ?? []].flat();
    const inner = repositoriesAt(protectedPaths.readOnly, roots).filter(({ worktree }) => worktree !== outer?.worktree);
    const repositories = [outer ?? [], inner].flat();
    const own = outer ?? inner.find(({ worktree }) => worktree === root);

    const harmless = new Set(protectedPaths.masked.filter((file) => !holdsSecret(file)));
    const isMasked = (path: string) => !harmless.has(path) && infoAt(path)?.isSymlink === false;
    const hidden = hidesPaths ? [...protectedPaths.hidden, ...externalPaths.hidden].filter(isMasked) : [];
    const masked = protectedPaths.masked.filter((file) => hidesPaths && isMasked(file));
    // A command may be about to run `git init`.
    const planned = root === undefined || own ? [] : [{ worktree: root, gitFolder: join(root, ".git") }];
    const settings = [...repositories, ...planned].map((one) => settingsFor(one, root!, hidden, masked));
    const general = [await usersSettings(workspace, own), ...loginSettings(grants.boundSecrets ?? [])].join("\n");
    const home = writeHome(join(packages.folder, "..", "masked"), general, settings);
    const namesGit = /\bgit\b/.test(this.#text);
    this.access = {
      home,
      // A mount on the config alone is lost when git replaces that file, as `git push -u` does, and the job with it.
      frozen: isJob && !namesGit ? own?.commonFolder : undefined,
      ...accessTo(outer, root!, isReviewed),
      ...reviewedPlaces(inner, own, this.confinement, isReviewed, namesGit),
    };

    // The marks would keep the user's own git from those files for as long as a job runs.
    if (isJob || root === undefined) return;
    // The reading mode runs only the programs that the command names.
    if (grants.isReadingMode && !this.#text.includes("git") && !runsGit(grants)) return;
    const mounted = [...protectedPaths.readOnly, ...protectedPaths.startup, ...externalPaths.readOnly];
    const reach = { workspace: root, hidden, readOnly: hidesPaths && !overlay && isReviewed ? mounted : [] };
    this.#planned = repositories.map((repository) => new IndexMarks(repository, reach));
  }

  /** Call it last before the programs start, and on an overlay also before that is mounted. */
  async markIndexes(): Promise<void> {
    for (const index of this.#planned.splice(0)) {
      this.#indexes.push(index);
      this.#headStamps.set(index, headStampOf(index.repository));
      if (index.begin()) await this.#mark(index);
    }
    for (const [index, file] of this.#marked) index.noteStamp(file);
  }

  async #mark(index: IndexMarks): Promise<void> {
    const { overlay } = this.confinement;
    const file = overlay ? overlay.mounts.map((mount) => placeInUpper(mount, index.file)).find(Boolean) : index.file;
    if (file === undefined) return;
    if (!overlay) this.#noteInLedger(file);
    this.#marked.set(index, file);
    // In a repository that the user may only read, no command can commit either.
    await index.mark(file).catch(ignoreReadOnly);
  }

  #ledgerPath(): string {
    return marksLedgerOf(this.confinement.workspace!, join(this.options.state, "locks"));
  }

  /** The hosts with marks in this workspace share the ledger's lock, and the last to leave takes the marks off. */
  #noteInLedger(file: string): void {
    if (!this.#ledger) {
      const path = this.#ledgerPath();
      makePrivateFolder(dirname(path));
      this.#ledger = Deno.openSync(path, { create: true, read: true, append: true, mode: 0o600 });
      this.#ledgerLock = new ContentLock(path, this.#ledger).take("shared");
    }
    this.#ledger.writeSync(new TextEncoder().encode(`${JSON.stringify(file)}\n`));
  }

  /** Takes the marks off. Gives the absolute paths that git has updated in the index and could not update on disk. */
  async end(): Promise<string[]> {
    using ledger = this.#ledger;
    using lock = this.#ledgerLock;
    this.#ledger = this.#ledgerLock = undefined;
    const isLast = lock?.leaveAsLast() ?? true;
    const leftBehind: string[] = [];
    for (const index of this.#indexes.splice(0)) {
      const file = this.#marked.get(index) ?? (this.confinement.overlay ? undefined : index.file);
      // A command may have put a link in place of the git folder.
      if (file === undefined || !isRealPath(file)) continue;
      const hasMovedHead = headStampOf(index.repository) !== this.#headStamps.get(index);
      if (this.run.isReviewed) leftBehind.push(...index.leftBehind(file, hasMovedHead));
      if (!this.#marked.has(index)) continue;
      // An untouched copy in the upper layer would conflict with what the user has staged meanwhile.
      if (file !== index.file && index.isUnchanged(file)) removeIfThere(file);
      else await index.unmark(file, !isLast).catch(ignoreReadOnly);
    }
    if (ledger && isLast) await clearListed(ledger, this.#ledgerPath());
    return leftBehind;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.end();
  }
}

/** Takes off the marks that a killed host has left. */
export async function recoverMarks(ledgerPath: string): Promise<void> {
  using ledger = Deno.openSync(ledgerPath, { read: true, write: true });
  using lock = new ContentLock(ledgerPath, ledger);
  if (lock.tryToTake()) await clearListed(ledger, ledgerPath);
}

async function clearListed(ledger: Deno.FsFile, path: string): Promise<void> {
  for (const file of new Set(pathsIn(ledger))) {
    if (isRealPath(file)) await clearMarks(file).catch(ignoreReadOnly);
  }
  // Windows cannot truncate through a handle that appends.
  Deno.truncateSync(path);
}

function ignoreReadOnly(error: unknown): void {
  const isReadOnly = error instanceof Deno.errors.PermissionDenied || (error as { code?: string }).code === "EROFS";
  if (!isReadOnly) throw error;
}

function headStampOf({ gitFolder }: Repository): string {
  return ["HEAD", "logs/HEAD"].map((name) => stampOf(infoAt(join(gitFolder, name)))).join(" ");
}

/** Git's folder outside the workspace is writable only if the changes there are reviewed, and can be undone. */
function accessTo(outer: Repository | undefined, workspace: string, isReviewed: boolean) {
  if (!outer) return { read: [], write: [], listed: [], secrets: [] };
  const { worktree, commonFolder } = outer;
  const inWorktree = relativeTo(worktree, workspace)!;
  const above = inWorktree === "" ? [] : ["", ...ancestorsOf(inWorktree)].map((folder) => join(worktree, folder));
  const rules = above.flatMap((folder) => [".git", ".gitignore", ".gitattributes"].map((name) => join(folder, name)));
  const configs = gitFoldersIn(commonFolder).flatMap((folder) => [`${folder}/config`, `${folder}/config.worktree`]);
  return {
    read: [commonFolder, ...rules.filter((file) => infoAt(file)?.isFile)],
    write: isReviewed ? [commonFolder] : [],
    listed: above.slice(0, 1),
    secrets: configs.filter((file) => infoAt(file) && holdsCredentials(file)),
  };
}

/** Git replaces its config by a rename, which no mount allows, so a command that names git gets no mount there. */
function reviewedPlaces(
  inner: Repository[],
  own: Repository | undefined,
  confinement: Subject,
  isReviewed: boolean,
  namesGit: boolean,
) {
  const { workspace, overlay } = confinement;
  if (!isReviewed || overlay) return { unmounted: [], readOnly: [] };
  // A checkpoint does not cover a repository in an ignored folder.
  const isCovered = ({ worktree }: Repository) => !isIgnored(workspace!, relativeTo(workspace!, worktree)!);
  return {
    unmounted: [workspace!, ...inner.filter(isCovered).map(({ worktree }) => worktree)].map((one) => join(one, ".git")),
    readOnly: own ? ["hooks", ...namesGit ? [] : ["config"]].map((name) => join(own.commonFolder, name)) : [],
  };
}

/** The files that apply to one repository, through an `includeIf`. */
interface RepositorySettings {
  gitFolder: string;
  ignore: string[];
  attributes: string[];
}

function settingsFor(
  { worktree, gitFolder }: Omit<Repository, "commonFolder">,
  workspace: string,
  hidden: string[],
  masked: string[],
): RepositorySettings {
  const patternsFor = (paths: string[]) => paths.flatMap((path) => relativeTo(worktree, path) || []).map(patternOf);
  const visible = relativeTo(worktree, workspace) ?? "";
  const steps = visible === "" ? [] : [...ancestorsOf(visible), visible].map(patternOf);
  const outside = steps.flatMap((step, i) => [`${steps[i - 1] ?? ""}/*`, `!${step}`]);
  return {
    gitFolder,
    ignore: [...outside, ...patternsFor(hidden)],
    attributes: patternsFor(masked).map((pattern) => `${quoted(pattern)} filter=protected-by-toolcrib`),
  };
}

/** A pattern for just this path from the top of a worktree. A pattern cannot hold a line break. */
function patternOf(path: string): string {
  return `/${literalGlob(path).replace(/[\r\n]/g, "?")}`;
}

function literalGlob(path: string): string {
  return path.replace(/[*?[\\ ]/g, "\\$&");
}

/** Writes a folder with a `.gitconfig`, named by its content, and gives its path. */
function writeHome(parent: string, users: string, repositories: RepositorySettings[]): string {
  const needed = repositories.filter(({ ignore, gitFolder }) => ignore.length > 0 && !gitFolder.includes("\n"));
  const home = join(parent, idOf(JSON.stringify([FIXED_SETTINGS, users, needed])));
  markUsed(home);
  if (infoAt(join(home, ".gitconfig"))) return home;
  const write = (name: string, lines: string[]) => {
    writePrivateFile(join(home, name), `${lines.join("\n")}\n`);
    return quoted(join(home, name));
  };
  const includes = needed.map(({ gitFolder, ignore, attributes }, i) => {
    const path = write(`config-${i}`, [
      `[core]\nexcludesFile = ${write(`ignore-${i}`, ignore)}\nattributesFile = ${
        write(`attributes-${i}`, attributes)
      }`,
      // Whatever a command does to the index, git cannot store the copy that stands in for a file with credentials.
      '[filter "protected-by-toolcrib"]\nclean = false\nsmudge = cat\nrequired = true',
      "[sparse]\nexpectFilesOutsideOfPatterns = true",
    ]);
    return `[includeIf ${quoted(`gitdir:${literalGlob(gitFolder)}`)}]\npath = ${path}`;
  });
  write(".gitconfig", [FIXED_SETTINGS, users, ...includes]);
  return home;
}

/** When one of a secret's hosts wants a login, git answers with the placeholder. Most forges take any user name. */
function loginSettings(secrets: BoundSecret[]): string[] {
  return secrets.filter(({ header }) => header === "authorization").flatMap(({ env, hosts }) => {
    const helper = quoted(`!f() { echo password=${placeholderOf(env)}; }; f`);
    const urls = hosts.flatMap((host) => [`https://${host}`, `http://${host}`]);
    return urls.map((url) => `[credential ${quoted(url)}]\nusername = x-access-token\nhelper = ${helper}`);
  });
}

const knownSettings = new Map<string | undefined, string>();

/**
 * The few of the user's own settings that a commit needs. The rest may hold credentials. The name can depend on the
 * repository, through an `includeIf`. `git config` runs no program that a repository names.
 */
async function usersSettings(workspace: string | undefined, repository: Repository | undefined): Promise<string> {
  const gitFolder = repository?.gitFolder;
  if (knownSettings.has(gitFolder)) return knownSettings.get(gitFolder)!;
  const git = hostProgram("git", workspace ?? "/");
  if (git === undefined) return "";
  const command = new Deno.Command(git, {
    args: ["--no-pager", "config", "--global", "--includes", "--null", "--get-regexp", USERS_SETTINGS],
    env: gitFolder === undefined ? {} : { GIT_DIR: gitFolder },
    cwd: "/",
    stdin: "null",
    signal: AbortSignal.timeout(USERS_SETTINGS_MS),
  });
  const output = await Promise.try(() => command.output()).catch(() => undefined);
  const found = new TextDecoder().decode(output?.stdout).matchAll(/(\w+)\.(\w+)\n([^\0]*)\0/g);
  const text = Array.from(found, ([, section, key, value]) => `[${section}]\n${key} = ${quoted(value)}`).join("\n");
  // A user who has been told to set a name need not start toolcrib again.
  if (text.includes("\nemail = ")) knownSettings.set(gitFolder, text);
  return text;
}
