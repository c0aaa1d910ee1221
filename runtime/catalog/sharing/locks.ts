// The lock files in force, as the catalog needs them. The rest of this folder is loaded only once there is such a file.
import { join } from "node:path";
import { canonicalPath } from "../../core/files/canonical_path.ts";
import { infoAt } from "../../core/files/disk.ts";
import { FileWatch } from "../../core/files/file_watch.ts";
import { relativeTo } from "../../core/files/relative_path.ts";
import { isShipped } from "../../sandbox/installation.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import { tamperedMessage } from "../../sandbox/snapshots.ts";
import type { HomeFolders } from "../../state/home.ts";
import { describeFile, type Description } from "../describe.ts";
import type { ProjectImports } from "../project/project_imports.ts";
import { LOCK_NAME, type Problem, type Tool } from "../tool.ts";
import type { AddedSource } from "./local_copy.ts";
import type { LockReading, PinnedFile } from "./pinned_tools.ts";

/** The user's own lock file, and those of the trusted workspaces. Each is kept in step with the disk. */
export class Locks {
  readonly #watches = new Map<string, FileWatch>();
  readonly #readings = new Map<string, LockReading>();
  readonly #everAdded = new Set<string>();
  readonly #usersRoot: string;
  #pending: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly home: HomeFolders,
    private readonly sandbox: Sandbox,
    private readonly trusted: () => string[],
  ) {
    this.#usersRoot = canonicalPath(home.config);
  }

  /** The folders that hold them, or would. */
  get roots(): string[] {
    return [...new Set([this.#usersRoot, ...this.trusted()])];
  }

  get sources(): AddedSource[] {
    return this.#inForce.flatMap(({ sources }) => sources);
  }

  /** The added tools' files, fetched or not. */
  get toolFiles(): string[] {
    return this.#inForce.flatMap(({ pinned }) => [...pinned].filter(([, { source }]) => source).map(([file]) => file));
  }

  get problems(): Problem[] {
    return this.#inForce.flatMap(({ file, fault }) => fault ? [{ file, message: fault }] : []);
  }

  /** Reads those that have changed. */
  refresh(): Promise<unknown> {
    const round = () => Promise.all(this.roots.map((root) => this.#read(root)));
    return this.#pending = this.#pending.then(round, round);
  }

  /** Whether a lock file could have a say in this tool, so that its call has to `refresh` first. */
  mayCover({ file, code }: Tool): boolean {
    return this.#everAdded.has(file) || (code.packages !== undefined && this.rootOf(file) !== undefined);
  }

  /** The folder whose lock file would pin the packages of one of the user's own tool files. */
  rootOf(file: string): string | undefined {
    if (isShipped(file)) return undefined;
    return this.roots.filter((root) => relativeTo(root, file)).sort().at(-1);
  }

  /** What the lock files said of a tool file when they were last read. */
  pinOf(file: string): PinnedFile | undefined {
    if (this.#readings.size === 0) return undefined;
    const fault = this.#readings.get(this.rootOf(file) ?? "")?.fault;
    return this.#inForce.find(({ pinned }) => pinned.has(file))?.pinned.get(file) ??
      (fault ? { id: fault, fault } : undefined);
  }

  /** Describes a tool file as a lock file pins it, if one does. It never throws. */
  async describe(
    file: string,
    earlier: Description | undefined,
    projectImports?: () => Promise<ProjectImports>,
  ): Promise<Description> {
    const pin = this.pinOf(file);
    const usable = earlier?.pinId === pin?.id ? earlier : undefined;
    // The source was removed while the file waited for its turn.
    if (!pin && this.#everAdded.has(file)) return { sources: { hash: "", stamps: [[file, null]] } };
    const { home, sandbox } = this;
    if (!pin) return await describeFile(file, sandbox, usable, projectImports);
    const { describePinned } = await import("./pinned_tools.ts");
    return { ...await describePinned(file, pin, { home, sandbox, earlier: usable, projectImports }), pinId: pin.id };
  }

  /** The problem that keeps the added tool of that name from loading. Its file may have any name. */
  whyMissing(name: string, problems: Problem[]): Problem | undefined {
    const source = this.sources.find(({ tools }) => Object.hasOwn(tools, name));
    return source && problems.find(({ file }) => file === join(source.folder, source.tools[name].file));
  }

  get #inForce(): LockReading[] {
    return this.#readings.size === 0 ? [] : this.roots.flatMap((root) => this.#readings.get(root) ?? []);
  }

  async #read(root: string): Promise<void> {
    const file = join(root, LOCK_NAME);
    if (!this.#watches.has(root)) this.#watches.set(root, new FileWatch([file]));
    if (!this.#watches.get(root)!.changed()) return;
    // A folder of that name is a sandbox's placeholder for the missing file.
    const isThere = infoAt(file)?.isDirectory === false;
    if (!isThere && !this.#readings.has(root)) return;
    const reading = isThere ? (await import("./pinned_tools.ts")).readLockIn(root, this.home) : undefined;
    for (const [path, { source }] of reading?.pinned ?? []) if (source) this.#everAdded.add(path);
    if (this.sandbox.snapshots.firstTampered([file])) {
      // What a program has written is never obeyed. The last reading stays in force until that call has ended.
      const refused = { file, sources: [], pinned: new Map(), fault: tamperedMessage(file) };
      this.#readings.set(root, this.#readings.get(root) ?? refused);
      this.#watches.delete(root);
    } else if (reading) this.#readings.set(root, reading);
    else this.#readings.delete(root);
  }
}
