import type { JobInfo, JobPage, LogLevel, Opened, OutputStream, VaultSettings } from "../core/frames.ts";
import type { JsonObject } from "../core/json.ts";
import type { CallResult } from "../core/result.ts";

export type { LogLevel, Opened };

/** What `execute` gets beside its arguments. It is good for that one call. */
export interface ToolContext {
  readonly files: Files & PolicyChecks;
  /** The workspace's absolute path. */
  readonly workspace: string;
  /** The policy's `config` for this tool. */
  readonly config: JsonObject;
  /** A folder that only this tool, in this workspace, can read and write. It may be emptied between calls. */
  readonly cacheDir: string;
  /** The folders in which fonts may be installed. Empty without `permissions.fonts`. */
  readonly fontFolders: readonly string[];
  /** Aborts when the call is cancelled or out of time, shortly before the process is ended. */
  readonly signal: AbortSignal;
  log(message: string, level?: LogLevel): void;
  progress(progress: number, total?: number, message?: string): void;
  readonly output: Output;
  /** The caller's jobs. Needs `permissions.host: ["jobs"]`. */
  readonly jobs: Jobs;
  /** Puts a question to the user. The wait does not count against the time limit. Throws if no answer comes. */
  ask(question: string, options?: readonly string[]): Promise<string>;
  /** Asks with a form. Each field of the schema is a text, a number, a boolean, a choice or a list of choices. */
  ask<Answers>(question: string, fields: { "~standard": { types?: { output: Answers } } }): Promise<Answers>;
  ask<Answers = JsonObject>(question: string, fields: JsonObject & { type: "object" }): Promise<Answers>;
  /** Calls a tool named in `permissions.call`, through the gate, with the caller's feature and workspace. */
  call<Data = unknown>(tool: string, args?: JsonObject): Promise<CallResult<Data>>;
  /** The vaults that are being served. Needs `permissions.host: ["vaults"]`. */
  vaults(): Promise<{ name: string; path: string; isAccessible: boolean }[]>;
  /** A few of Obsidian's settings, with its defaults filled in. Needs `permissions.host: ["vaultSettings"]`. */
  vaultSettings<Section extends keyof VaultSettings>(section: Section): Promise<VaultSettings[Section]>;
  /** Runs TypeScript in a fresh sandbox whose only reach is the tools. Needs `permissions.host: ["script"]`. */
  script(code: string): Promise<{ result: unknown; output: string }>;
  /** Stages the reverse of an earlier change, by default the latest. Needs `permissions.host: ["undo"]`. */
  undo(id?: string | number): Promise<{ id: string; tool: string; time: string; summary: string; note?: string }>;
  /** `fetch`, with each redirect judged by the policy. Needs `permissions.net` and `permissions.host: ["fetch"]`. */
  fetch(url: string | URL, init?: RequestInit): Promise<Response>;
  /** Opens a URL, a workspace file or an application on the user's desktop. Needs `permissions.host: ["open"]`. */
  open(target: string): Promise<Opened>;
}

/** What the call prints while it runs. `runShell` takes it as its `output`. */
export interface Output {
  /** Passes text to the caller as progress, without the tool's secrets. */
  write(text: string, stream?: OutputStream): void;
  /** Keeps what is written for `shell_job`, and gives the job's id. Gives `null` if the caller has no use for one. */
  keep(): Promise<string | null>;
}

/** Each page starts at `offset`. Without one, `output` gives the first page, and `wait` and `stop` give the last. */
export interface Jobs {
  list(): Promise<JobInfo[]>;
  output(job: string, offset?: number): Promise<JobPage>;
  /** Waits until the job has ended, for 30 s at most. */
  wait(job: string, offset?: number): Promise<JobPage>;
  stop(job: string, offset?: number): Promise<JobPage>;
}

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

export interface TextOptions {
  /** The file's encoding, by any name that `TextDecoder` knows. */
  encoding?: string;
  /** Without `encoding`, this is called if the file is read as anything but UTF-8. */
  onEncoding?: (encoding: string) => void;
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
  readText(path: string, options?: TextOptions): Promise<string>;
  /** The same text in pieces, for a file of any size. */
  streamText(path: string, options?: TextOptions): AsyncIterable<string>;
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
   * `omitted` gives, by the argument's name, the file that the tool chose for one that the caller left out.
   */
  judgeAs(names: Iterable<readonly [name: string, path: string]>, omitted?: Record<string, string>): Promise<void>;
  /** Those of `paths` that the caller could read unasked. An error or a report should show nothing of the others. */
  readable(paths: readonly string[]): Promise<string[]>;
}
