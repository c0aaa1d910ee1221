// What the host and a tool's process say to each other: one JSON object a line. Lines from the process start with the
// mark that it was given, so that anything else that a tool prints is ignored. The host trusts nothing in them.
import type { ProtectionRules } from "./files/protection.ts";
import type { JsonObject } from "./json.ts";
import type { Capability, Classification, Template } from "./manifest.ts";
import type { CallResult } from "./result.ts";

export type LogLevel = "debug" | "info" | "warning" | "error";

/** What `ctx.open` took its target for, and that target in its normal form. */
export interface Opened {
  kind: "url" | "file" | "folder" | "application";
  target: string;
}

export type OutputStream = "stdout" | "stderr";

/** A call that runs in the background, or whose output is kept. */
export type JobInfo = {
  job: string;
  state: "running" | "ended" | "stopped" | "failed";
  /** The call's `command`, or else its tool's name. */
  command: string;
  /** In ISO 8601. */
  started: string;
  /** The exit status of a background command that has ended. */
  status?: number;
  /** Why it was stopped or has failed. */
  error?: string;
  hint?: string;
  /** What changed while it ran. A listing leaves this out. */
  changed?: string[];
  changeId?: string;
  /** What to know about that change, such as what it does not cover. */
  notice?: string;
};

/** A job, with a part of its output. Offsets count characters, and `total` is how many it has printed so far. */
export type JobPage = JobInfo & { output: string; offset: number; nextOffset: number; total: number };

/** How much of the workspace a tool can reach through `ctx.files`. */
export type FileAccess = "none" | "read" | "write" | "remove";

/**
 * What a process is told about itself, for clear errors and early checks. The sandbox and the host do the enforcing.
 */
export interface GuestConfig {
  tool: string;
  classification: Classification;
  preview: boolean;
  access: FileAccess;
  programs: string[];
  native?: boolean;
  fontFolders?: string[];
  /** What the policy opens to it outside the workspace. */
  folders?: { read: string[]; write: string[] };
  /** This and `cacheDir` are empty for a script, which has neither. */
  workspace: string;
  cacheDir: string;
  protection: ProtectionRules;
}

/** The shell that runs a tool's commands, and the variables that only they get. */
export interface ShellSetup {
  name: "sh" | "bash" | "powershell";
  /** Absent if that shell is not installed. */
  file?: string;
  env: Record<string, string>;
  /** Files of the user's home folder that get a link in the private one. */
  homeLinks: string[];
  /** The class of a READ or WRITE tool, whose shell gets nothing of the policy's `sandbox.shell`. */
  heldTo?: "READ" | "WRITE";
  /** Set on Windows. `firstInPath` are Git's own folders, as its bash names them. */
  windows?: { firstInPath?: string[] };
}

/** Why a process needs the guest's replacements in Node's modules: it has packages, or its own source names one. */
export type NodeUse = "packages" | "source";

/** A template, and its input schema. */
export type FilledFrom = [Template, JsonObject];

export type Request =
  | { type: "describe" }
  | { type: "check"; args: JsonObject }
  /** `isOverlaid` says that an overlay takes the process's writes. It then makes its staged changes itself. */
  | { type: "run"; args: JsonObject; config: JsonObject; outputBytes: number; isOverlaid?: boolean };

/** In `load`, `fixed` holds the paths that the process must not move, nor any folder above them. */
export type HostFrame =
  | {
    type: "load";
    mark: string;
    url: string;
    guestConfig?: GuestConfig;
    fixed: string[];
    template?: FilledFrom;
    isModule?: boolean;
    member?: string;
    shell?: ShellSetup;
    /** The wall does not keep the process from changing the mode of a file that it may only read. */
    guardsDescriptors?: boolean;
    umask: number;
    nodeUse?: NodeUse;
    /** The process was started without the tool's packages. A call that needs them fails with `LACKS_PACKAGES`. */
    lacksPackages?: boolean;
  }
  /** Has a waiting process compile what a call needs: by running the harmless tool at `url`, or else an empty command. */
  | { type: "rehearse"; url?: string }
  | Request
  /** While `isOn`, calls follow each other closely, and the process waits for each without its event loop. */
  | { type: "burst"; isOn: boolean }
  | { type: "cancel" }
  | { type: "reply"; id: number; result: CallResult };

/** A `Change`, with its bytes in base64. */
export interface WireChange {
  op: string;
  path: string;
  from?: string;
  data?: string;
}

export interface Staged {
  changes: WireChange[];
  /** For each path that the call changes, its version when the call first saw it. */
  bases: [path: string, version: string][];
}

/** A tool's request of the host. */
export interface Service {
  service: "ask" | "call" | "changes" | "judgeAs" | "keepOutput" | "readable" | Capability;
  input: JsonObject;
}

/** The answers to `vaultSettings`, by section. Paths start at the vault's root, which is "". Formats are Moment's. */
export interface VaultSettings {
  files: { newNoteFolder: string; trash: "system" | "local" | "none" };
  /** `template` is "" if there is none, and may lack its `.md`. */
  dailyNotes: { folder: string; format: string; template: string };
  templates: { folder: string; dateFormat: string; timeFormat: string };
}

/** The answer to `changes`: the files changed since an earlier `mark`, or `null` if anything may have. */
export interface Changes {
  mark: string;
  files: string[] | null;
}

/** The most text that one `output` frame holds. */
export const OUTPUT_FRAME_CHARS = 65_536;

export type GuestFrame =
  | { type: "log"; level: LogLevel; message: string }
  | { type: "progress"; progress: number; total?: number; message?: string }
  | { type: "output"; text: string; stream: OutputStream }
  | { type: "service"; id: number } & Service
  | { type: "done"; result: CallResult; staged?: Staged; spent?: boolean };

export const LACKS_PACKAGES = "This process was started without the tool's packages.";
