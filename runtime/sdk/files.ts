export interface FileEntry {
  name: string;
  /** Relative to the workspace, with `/`. */
  path: string;
  type: "file" | "directory" | "symlink" | "other";
}

export interface FileStat extends FileEntry {
  size: number;
  /** When it last changed, in ISO 8601. */
  modified: string;
}

export interface WalkOptions {
  /** Return false to leave an entry out, and with a folder all that is in it. */
  filter?: (entry: FileEntry) => boolean;
}

/**
 * The workspace. Paths are relative to it; one that leads outside or to a protected file is refused, and protected
 * files are never listed. Changes are staged: the tool reads its own, and the host commits them when the call succeeds.
 */
export interface Files {
  /** A file's bytes; with `limit`, no more than that many from its start. */
  read(path: string, options?: { limit?: number }): Promise<Uint8Array>;
  /** The SHA-256 of a file's bytes, in hex, for a file of any size. */
  hash(path: string): Promise<string>;
  /** Reads UTF-8, UTF-16 or Windows-1252, without the byte order mark. Line ends stay as they are. */
  readText(path: string): Promise<string>;
  /** The same text in pieces, for a file of any size. */
  streamText(path: string): AsyncIterable<string>;
  /** A folder's entries, sorted by name. */
  list(path?: string): Promise<FileEntry[]>;
  /** Everything beneath a folder, each folder before its entries. Links and unreadable folders are not entered. */
  walk(path?: string, options?: WalkOptions): AsyncIterable<FileEntry>;
  stat(path: string): Promise<FileStat>;
  /** Text that differs once the file has changed, to key a cache by. It is quick for a file that was just listed. */
  version(path: string): Promise<string>;
  exists(path: string): Promise<boolean>;
  /** Creates or replaces a file, and the folders above it. Text takes the encoding of the file that it replaces. */
  write(path: string, content: string | Uint8Array): Promise<void>;
  /** `write`, for text. */
  writeText(path: string, text: string): Promise<void>;
  /** Creates a folder, and those above it. One that exists is fine. */
  mkdir(path: string): Promise<void>;
  /** Copies a file or a folder. Never overwrites. */
  copy(from: string, to: string): Promise<void>;
  /** DESTRUCTIVE only. Never overwrites. */
  move(from: string, to: string): Promise<void>;
  /** DESTRUCTIVE only. A folder goes with all that is in it. */
  remove(path: string): Promise<void>;
}

/** What a tool can ask the policy about files. These are members of `ctx.files` too. */
export interface PolicyChecks {
  /**
   * Says which file each name among the call's arguments stands for, so that rules on that file apply to the call.
   * Call it before the files are used. It may ask the user, and it throws if the call may not go on.
   */
  judgeAs(names: Iterable<readonly [name: string, path: string]>): Promise<void>;
  /** Those of `paths` that the caller could read unasked. An error or a report should show nothing of the others. */
  readable(paths: readonly string[]): Promise<string[]>;
}
