// deno-lint-ignore-file require-await -- The work is synchronous, which is faster; `async` turns a throw into a rejection.
import { type Change, checkFolderDepth, type Entry, inWorkspace } from "../core/files/draft.ts";
import { whenFree } from "../core/files/held_files.ts";
import { encodeOver } from "../core/files/reencode.ts";
import { absoluteOf, ancestorsOf, childOf, nameOf, parentOf } from "../core/files/relative_path.ts";
import { foldPath } from "../core/files/spelling.ts";
import { hashOfBytes, versionOf } from "../core/files/version.ts";
import type { Changes, GuestConfig, Staged } from "../core/frames.ts";
import { LIMITS } from "../core/limits.ts";
import { ToolError } from "../core/result.ts";
import type { FileEntry, Files, FileStat, TextOptions, WalkOptions } from "../sdk/context.ts";
import { diskCache } from "./disk_cache.ts";
import { hashOfFile, PIECE_BYTES, startOf, textIfSmall, textOfBytes, textOfFile } from "./file_content.ts";
import { FileView } from "./file_view.ts";

const HASHED_AT_ONCE_BYTES = 4 * 1024 * 1024;
/** With fewer cached paths, checking each is quicker than asking the host what has changed. */
const MIN_PATHS_TO_WATCH = 100;

/** `ctx.files`: reads come from the disk and the call's own changes; changes are only collected, for the host. */
export class StagedFiles implements Files {
  readonly #view: FileView;
  readonly #versions = new Map<string, string>();
  #open = true;
  #asking?: Promise<void>;

  constructor(
    private readonly guestConfig: GuestConfig,
    private readonly askHost: (since?: string) => Promise<Changes | null>,
  ) {
    this.#view = new FileView(guestConfig);
    diskCache.distrust();
  }

  read = async (path: string, { limit = Infinity } = {}): Promise<Uint8Array> => {
    const entry = this.#file(path);
    if ("info" in entry && limit < entry.info.size && limit <= LIMITS.wholeFileBytes) {
      return startOf(absoluteOf(this.guestConfig.workspace, entry.source), limit);
    }
    return this.#bytes(entry, path).subarray(0, limit);
  };

  hash = async (path: string): Promise<string> => {
    const entry = this.#file(path);
    return "info" in entry && entry.info.size > HASHED_AT_ONCE_BYTES
      ? hashOfFile(absoluteOf(this.guestConfig.workspace, entry.source))
      : hashOfBytes(this.#bytes(entry, path));
  };

  readText = async (path: string, options?: TextOptions): Promise<string> =>
    this.#textIfListed(path, false, options) ?? textOfBytes(this.#bytes(this.#file(path), path), path, options);

  streamText = (path: string, options?: TextOptions): AsyncIterable<string> =>
    new AsyncItems(this.#pieces(path, options));

  list = async (path = "."): Promise<FileEntry[]> => {
    if (this.#shouldCatchUp()) await this.#catchUp();
    return this.#view.list(path);
  };

  walk = (path = ".", options: WalkOptions = {}): AsyncIterable<FileEntry> =>
    new AsyncItems(this.#view.walk(path, options), () => this.#shouldCatchUp() ? this.#catchUp() : undefined);

  version = async (path: string): Promise<string> => this.#view.version(path);
  stat = async (path: string): Promise<FileStat> => this.#view.stat(path);
  exists = async (path: string): Promise<boolean> => this.#entryAt(this.#view.resolve(path, "read")) !== undefined;

  write = async (written: string, content: string | Uint8Array): Promise<void> => {
    const path = this.#target(written, "write");
    if (typeof content !== "string" && !(content instanceof Uint8Array)) {
      throw new ToolError(`A file's content is a string or a Uint8Array, not ${typeof content}.`);
    }
    const data = typeof content === "string" ? encodeOver(content, this.#currentBytes(path)) : new Uint8Array(content);
    this.#stage({ op: "write", path, data });
  };

  writeText = (path: string, text: string): Promise<void> => this.write(path, text);

  mkdir = async (written: string): Promise<void> => {
    const path = this.#target(written, "write");
    if (this.#view.draft.get(path)?.kind !== "directory") this.#stage({ op: "mkdir", path });
  };

  copy = async (from: string, to: string): Promise<void> => {
    const source = this.#view.resolve(from, "read");
    this.#view.existing(source, from);
    this.#stage({ op: "copy", from: source, path: this.#target(to, "write", false) });
  };

  move = async (from: string, to: string): Promise<void> => {
    const source = this.#target(from, "remove", false);
    this.#view.existing(source, from);
    const path = this.#target(to, "remove", false);
    const isSameName = parentOf(path) === parentOf(source) && foldPath(path) === foldPath(source);
    this.#stage(isSameName ? this.#respelling(source, path, to) : { op: "move", from: source, path });
  };

  remove = async (written: string): Promise<void> => {
    const path = this.#target(written, "remove", false);
    this.#view.existing(path, written);
    this.#stage({ op: "remove", path });
  };

  /** Ends the call's use of the files, and returns what it staged. */
  close(): Staged | undefined {
    this.#open = false;
    const { changes } = this.#view.draft;
    if (changes.length === 0) return undefined;
    const touched = new Set(changes.flatMap((change) => "from" in change ? [change.from, change.path] : [change.path]));
    return {
      changes: changes.map((change) => change.op === "write" ? { ...change, data: change.data.toBase64() } : change),
      bases: [...this.#versions].filter(([path]) => touched.has(path)),
    };
  }

  /** Whether to ask the host what has changed. A tool that writes directly never does: it must see its own writes at once. */
  #shouldCatchUp(): boolean {
    const { access, preview, programs } = this.guestConfig;
    const onlyStages = programs.length === 0 && (preview || access === "read");
    return onlyStages && this.#open && diskCache.size >= MIN_PATHS_TO_WATCH && diskCache.needsChanges;
  }

  #catchUp(): Promise<void> {
    diskCache.distrust();
    return this.#asking ??= this.askHost(diskCache.mark).catch(() => null).then((changes) => {
      diskCache.applyChanges(changes);
      this.#asking = undefined;
    });
  }

  /** Resolves a path that is about to be changed. Throws if the tool may not change it. */
  #target(written: string, needs: "write" | "remove", follow = true): string {
    const { tool, classification, access } = this.guestConfig;
    if (!this.#open) throw new ToolError("The call has ended. Await each change before returning.");
    if (access !== "remove" && access !== needs) {
      let advice = "writing needs WRITE or DESTRUCTIVE";
      if (needs === "remove") advice = "moving and removing need DESTRUCTIVE";
      else if (classification === "EXTERNAL") advice = 'writing needs permissions.workspace: "write"';
      throw new ToolError(
        `The sandbox refused to change ${JSON.stringify(written)}. ${tool} is ${classification}; ${advice}.`,
        "NOT_PERMITTED",
      );
    }
    const path = this.#view.resolve(written, "change", follow);
    this.#view.draft.checkNameIsText(path);
    return path;
  }

  /** A move between two spellings of a name. Resolving may have given both the stored one, or neither. */
  #respelling(source: string, path: string, written: string): Change {
    const { draft } = this.#view;
    const folder = parentOf(source);
    const wanted = nameOf(inWorkspace(draft.root, written));
    const isAsWanted = wanted.normalize() === nameOf(path).normalize();
    return {
      op: "move",
      from: childOf(folder, draft.listedName(source)),
      path: isAsWanted ? path : childOf(folder, wanted),
    };
  }

  #stage(change: Change): void {
    const { draft } = this.#view;
    const folder = change.op === "mkdir" ? change.path : parentOf(change.path);
    if (!draft.get(folder)) checkFolderDepth(folder);
    for (const path of ancestorsOf(change.path)) if (!draft.get(path)) draft.apply({ op: "mkdir", path });
    if ("from" in change) this.#entryAt(change.from);
    if (change.op !== "mkdir") this.#entryAt(change.path);
    draft.apply(change);
  }

  /** What is at a path. Its version is recorded the first time, so that the host can tell if it changes later. */
  #entryAt(path: string): Entry | undefined {
    const entry = this.#view.draft.get(path);
    let source = entry?.source;
    if (!entry && this.#view.draft.isUntouched(path)) source = path;
    if (source !== undefined && this.guestConfig.access !== "read" && !this.#versions.has(source)) {
      const info = entry && "info" in entry ? entry.info : undefined;
      this.#versions.set(source, versionOf(absoluteOf(this.guestConfig.workspace, source), info));
    }
    return entry;
  }

  #file(written: string): Entry {
    const path = this.#view.resolve(written, "read");
    const entry = this.#entryAt(path) ?? this.#view.existing(path, written);
    if (entry.kind === "file") return entry;
    const what = entry.kind === "directory" ? "a folder" : "a device, pipe or socket";
    throw new ToolError(`${JSON.stringify(written)} is ${what}, not a file.`, "INVALID_INPUT");
  }

  #bytes(entry: Entry, written: string): Uint8Array {
    if (!("info" in entry)) return "data" in entry ? entry.data.slice() : new Uint8Array();
    if (entry.info.size > LIMITS.wholeFileBytes) {
      throw new ToolError(
        `${JSON.stringify(written)} has ${entry.info.size} bytes; at most ${LIMITS.wholeFileBytes} are read at once.`,
        "LIMIT",
      );
    }
    const absolute = absoluteOf(this.guestConfig.workspace, entry.source);
    return whenFree(absolute, () => Deno.readFileSync(absolute));
  }

  #currentBytes(path: string): Uint8Array | undefined {
    const entry = this.#entryAt(path);
    if (entry?.kind !== "file" || ("info" in entry && entry.info.size > LIMITS.wholeFileBytes)) return undefined;
    return this.#bytes(entry, path);
  }

  /** A fast path for files that were just listed. It records no version, so it is only for tools that cannot write. */
  #textIfListed(written: string, isScan: boolean, options?: TextOptions): string | undefined {
    if (options?.encoding !== undefined || options?.onEncoding) return undefined;
    if (this.guestConfig.access !== "read" || this.#view.justListed(written) !== "file") return undefined;
    return textIfSmall(absoluteOf(this.guestConfig.workspace, written), written, isScan);
  }

  *#pieces(written: string, options?: TextOptions): Generator<string> {
    const text = this.#textIfListed(written, true, options);
    if (text !== undefined) return yield text;
    const entry = this.#file(written);
    if (!("info" in entry) || entry.info.size <= PIECE_BYTES) {
      yield textOfBytes(this.#bytes(entry, written), written, options);
      return;
    }
    yield* textOfFile(absoluteOf(this.guestConfig.workspace, entry.source), written, options);
  }
}

/** Makes a generator asynchronous. An async generator would cost several times as much for each item. */
class AsyncItems<T> implements AsyncIterableIterator<T> {
  constructor(private readonly items: Generator<T>, private readonly before?: () => Promise<void> | undefined) {}

  async next(): Promise<IteratorResult<T>> {
    return this.before?.()?.then(() => this.items.next()) ?? this.items.next();
  }

  async return(): Promise<IteratorResult<T>> {
    return this.items.return(undefined);
  }

  [Symbol.asyncIterator](): this {
    return this;
  }
}
