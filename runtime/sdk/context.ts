import type { LogLevel, Opened } from "../core/frames.ts";
import type { JsonObject } from "../core/json.ts";
import type { CallResult } from "../core/result.ts";
import type { Files, PolicyChecks } from "./files.ts";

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
  /** Aborts when the call is cancelled or out of time, shortly before the process is ended. */
  readonly signal: AbortSignal;
  log(message: string, level?: LogLevel): void;
  progress(progress: number, total?: number, message?: string): void;
  /** Puts a question to the user. The wait does not count against the time limit. Throws if no answer comes. */
  ask(question: string, options?: readonly string[]): Promise<string>;
  /** Calls a tool named in `permissions.call`, through the gate, with the caller's feature and workspace. */
  call<Data = unknown>(tool: string, args?: JsonObject): Promise<CallResult<Data>>;
  /** The vaults that are being served. Needs `permissions.host: ["vaults"]`. */
  vaults(): Promise<{ name: string; path: string; isAccessible: boolean }[]>;
  /** Runs TypeScript in a fresh sandbox whose only reach is the tools. Needs `permissions.host: ["script"]`. */
  script(code: string): Promise<{ result: unknown; output: string }>;
  /** Stages the reverse of an earlier change, by default the latest. Needs `permissions.host: ["undo"]`. */
  undo(id?: string | number): Promise<{ id: string; tool: string; time: string; summary: string }>;
  /** `fetch`, with each redirect judged by the policy. Needs `permissions.net` and `permissions.host: ["fetch"]`. */
  fetch(url: string | URL, init?: RequestInit): Promise<Response>;
  /** Opens a URL, a workspace file or an application on the user's desktop. Needs `permissions.host: ["open"]`. */
  open(target: string): Promise<Opened>;
}
