import type { FileDiff } from "../core/file_diff.ts";
import type { JsonObject } from "../core/json.ts";
import type { Classification } from "../core/manifest.ts";
import type { CallSpan, McpOrigin } from "./observer.ts";

/** A call that waits for a person's yes. Only `text` is made safe for a terminal; the other fields are raw. */
export interface ApprovalRequest {
  tool: string;
  /** Every class that the tool draws on. */
  classes: readonly Classification[];
  args: JsonObject;
  workspace: string;
  /** What the tool's process may do, in words. */
  grants: string[];
  /** Why the policy asks. */
  reason: string;
  /** What the person should know before answering. */
  warnings: string[];
  /** For a command that has run already: a sentence on how it ended. */
  ran?: string;
  /** For a tool with `preview`, or such a command: the changes that a yes commits, as a unified diff. */
  diff?: string;
  /** All of the above, ready to show. */
  text: string;
  /** Gives `text` with nothing left out. It is there, and "view" is on offer, only if `text` or `diff` was cut. */
  wholeText?: () => string;
  /** The answers on offer. */
  choices: Choice[];
  /** Aborts when the call is cancelled and the answer is no longer wanted. */
  signal: AbortSignal;
}

export interface Choice {
  answer: Answer;
  /** The one letter that picks it at a terminal. */
  key: string;
  /** Lower case, safe for a terminal: `yes, for this session`. */
  label: string;
}

/**
 * "always" is for the tool in this workspace; "folder", "host" and "command" are for always too, but only that far.
 * "view" decides nothing: the same request is put again, with nothing cut.
 */
export type Answer = "yes" | "no" | "session" | "always" | "folder" | "host" | "command" | "view";

/** A no, with a sentence for the model. */
export interface Refusal {
  answer: "no";
  message: string;
}

/** Asks a person. `true` is "yes"; anything that is not on offer is "no". */
export type Confirm = (request: ApprovalRequest) => Answer | Refusal | boolean | Promise<Answer | Refusal | boolean>;

/** What a `confirm` throws when its prompt was closed with no answer. The call is then parked. */
export class Dismissed extends Error {}

/** A tool's question for the user. It approves nothing, and must not be shown so that it looks as if it did. */
export interface Question {
  tool: string;
  /** The mounted server that asks, if the question is part of its form. */
  server?: string;
  question: string;
  options?: string[];
  signal: AbortSignal;
}

/** Returns the answer, or `undefined` when the person gives none. */
export type Ask = (question: Question) => string | undefined | Promise<string | undefined>;

export type FormValue = string | number | boolean | string[];

export interface FormField {
  name: string;
  type: "string" | "number" | "integer" | "boolean" | "array";
  isRequired: boolean;
  title: string;
  description?: string;
  format?: string;
  bounds: Partial<Record<"minimum" | "maximum" | `${"min" | "max"}${"Length" | "Items"}`, number>>;
  /** The values of a string, or of an array's items. */
  choices?: { value: string; label: string }[];
  /** Whether the labels came as `enumNames`, which is how MCP gave them before 2025-11-25. */
  hasEnumNames?: boolean;
  default?: FormValue;
}

/** A question with several fields. Its texts are raw, and it must not be shown as if it approved anything. */
export interface QuestionForm {
  tool: string;
  /** The mounted server that asks, if one does. */
  server?: string;
  message: string;
  fields: FormField[];
  signal: AbortSignal;
}

export interface Progress {
  progress: number;
  total?: number;
  message?: string;
  /** `message` is what a command has printed since the last report, and `progress` counts its characters. */
  isOutput?: boolean;
}

export interface LogEntry {
  tool: string;
  level: "debug" | "info" | "warning" | "error";
  message: string;
}

export interface CallOptions {
  feature?: string;
  signal?: AbortSignal;
  /** Say what the call would do, and do nothing. The result's data is a `DryRun`. */
  dryRun?: boolean;
  onProgress?: (progress: Progress) => void;
  /** Gets `ctx.log` messages and whatever the tool prints. */
  onLog?: (entry: LogEntry) => void;
}

/** How long a caller waits for the answer to a parked call. */
export interface Patience {
  /** In milliseconds since 1970. */
  until: number;
  /** Wraps the wait, so that the caller can report it or stop a clock. */
  during<T>(wait: () => Promise<T>): Promise<T>;
  /** Whether the call was cancelled on purpose. One that has timed out, or whose server is closing, stays parked. */
  isWithdrawn(): boolean;
}

/** Somebody who has signed in with the policy's provider. */
export interface Person {
  /** For people to read, such as an e-mail address. It may change, so it identifies nobody. */
  name: string;
  /** Digests of their ids and addresses. A provider may give one person another subject in each kind of token. */
  aliases: string[];
}

/** Who is calling, as a front end tells the gate. */
export interface Caller extends CallOptions {
  frontend: "cli" | "repl" | "mcp" | "mcp-http" | "library" | "script" | "chat" | "console";
  /** The name that an MCP client gives itself. Nothing checks it. */
  client?: string;
  /** The console's own name for a call that it makes, by which its page finds that call among those that wait. */
  tag?: string;
  /** For a remote caller, whose `feature` is a ceiling with a made-up name: the feature as the policy file names it. */
  featureName?: string;
  /** Callers with different sessions share no approvals and no tool processes. */
  session: string;
  /** A remote caller: the name of a token, or the id of a person. Each has its own approvals and history. */
  principal?: string;
  person?: Person;
  /** The user typed this very call, which counts as a yes where a preset would ask. A rule still asks. */
  commanded?: boolean;
  /** The only tools that this caller may use, as for an agent. */
  only?: string[];
  /** Why its calls cannot be trusted. Each that is not READ then asks, whatever was approved before. */
  distrusted?: string;
  /** Without one, a call that needs approval gets `APPROVAL_REQUIRED`. */
  confirm?: Confirm;
  /** For a caller whose calls may be parked: while a console is open, a parked call waits for its answer. */
  patience?: Patience;
  ask?: Ask;
  /** Gives MCP's response to a form, unchecked. Without one, `ask` puts the form field by field. */
  showForm?: (form: QuestionForm) => Promise<unknown>;
  /** For a dry run: gets its diff whole, change by change. */
  onDiff?: (files: FileDiff[]) => void;
  /** For a call that subscribes to a mounted server's resource. The subscription lasts until `signal` aborts. */
  subscriber?: { signal: AbortSignal; onUpdate(): void };
  /** For telemetry: the request that an MCP client made. */
  mcp?: McpOrigin;
  /** The gate sets this for the call that is running, if there is telemetry. */
  span?: CallSpan;
}

export interface DryRun {
  dryRun: true;
  permission: "APPROVE" | "ASK_USER";
  reason: string;
  args: JsonObject;
  grants: string[];
  /** Only for what a dry run executes: a tool with `preview`, or a command that can run on an overlay. */
  diff?: string;
  result?: unknown;
}
