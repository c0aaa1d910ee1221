// The contract between the console's server and its page. It holds only types, and imports nothing.
//
// Every text here may come from a model or a tool and is raw, with any control and direction characters still in it.
// Times are ISO 8601 in UTC. A workspace is named by its real path.
//
// Sign-in. `toolcrib ui` prints `http://127.0.0.1:PORT/#code=CODE`. The page takes the code out of the address,
// exchanges it at `POST /api/session`, keeps the token in `localStorage`, and sends it with every other request as
// `Authorization: Bearer TOKEN`. A token ends with the console's process, so whatever takes the port afterwards learns
// nothing of use. After a restart the page gets `UNAUTHORIZED` and asks for the new link. On the same port, opening
// that link in one tab signs in the others too, through the `storage` event.
//
// The error of a parked call gives the model `http://127.0.0.1:PORT/#/waiting/ID`.
// Calls wait for their answer only while a page has its WebSocket open, or has made a request in the last 10 s.
//
// A team's server has the same page and routes under `/console/`. There the page gets the provider's address from
// `POST /api/session/start`, keeps `state` and `verifier` in `sessionStorage`, and exchanges the code that it comes back
// with. Each reply then holds only what that person may see, as `viewer.ts` says.
//
// A `GET` outside `/api/` is for an asset and needs no token. `/` asks for the asset `/index.html`. The content security
// policy allows scripts, styles, images, fonts and connections from this origin alone, and nothing inline.

/** Each route's request and reply. A `GET` has its request in the query, and a `POST` as a JSON body. */
export interface Routes {
  /** Needs no token. Only a team's console has it. */
  "POST /api/session/start": { request: Empty; reply: { url: string; state: string; verifier: string } };
  /** Needs no token. A code works once. One from a team's provider comes with its `verifier`. */
  "POST /api/session": { request: { code: string; verifier?: string }; reply: { token: string } };
  "GET /api/session": { request: Empty; reply: Session };
  /** Ends this token. */
  "POST /api/session/end": { request: Empty; reply: Empty };
  "GET /api/workspaces": { request: Empty; reply: { workspaces: WorkspaceRow[] } };

  /** Oldest first. */
  "GET /api/waiting": { request: Empty; reply: { calls: WaitingRow[] } };
  /** Fails with `GONE` if the call has been answered or withdrawn, or has expired. */
  "GET /api/waiting/call": { request: { id: string }; reply: WaitingCall };
  "GET /api/waiting/patch": { request: { id: string; revision: string; index: number }; reply: Patch };
  /**
   * `revision` is that of the call as it was shown, and another fails with `STALE`. Of two answers one wins, and the
   * other gets `GONE`. `message` goes with a "no", for the model, and has at most 1,000 characters.
   */
  "POST /api/waiting/answer": {
    request: { id: string; revision: string; answer: Answer; message?: string };
    /** `resumed` if the call was still waiting and goes on by itself. Otherwise the client must repeat it. */
    reply: { resumed: boolean };
  };

  /** Newest first. `before` is an earlier reply's `next`. `limit` is 100 by default, and at most 500. */
  "GET /api/activity": { request: ActivityFilter & { before?: string; limit?: number }; reply: ActivityPage };
  /** About `buckets` (default 48) equal spans, from `since` or the first record that matches until `until` or now. */
  "GET /api/activity/counts": { request: ActivityFilter & { buckets?: number }; reply: ActivityCounts };
  "GET /api/activity/record": { request: { key: string }; reply: ActivityRecord };
  /** Reads the whole log, so it may take seconds. */
  "GET /api/activity/verify": { request: Empty; reply: ChainVerdict };

  /** Newest first. `before` is a change's id. `limit` is 50 by default, and at most 500. */
  "GET /api/changes": {
    request: { workspace: string; before?: string; limit?: number };
    reply: { changes: ChangeRow[]; next?: string };
  };
  "GET /api/changes/files": { request: { workspace: string; id: string }; reply: { files: FileChange[] } };
  "GET /api/changes/patch": { request: { workspace: string; id: string; index: number }; reply: Patch };
  /**
   * Undoes the change `id`. To redo a change, undo its `undoneBy`. With `through`, it undoes `id` and every later
   * change as one. `through` is the newest change that was shown, and the result is `CONFLICT` if there is a newer one.
   * A policy's rule may ask, and the reply then comes after the answer under Waiting.
   */
  "POST /api/changes/undo": {
    request: { workspace: string; id: string; through?: string; dryRun?: boolean };
    /** With `dryRun` nothing changes, and a success has the `files` that would. A conflict is a failed `result`. */
    reply: { result: CallResult; files?: PreviewFile[] };
  };

  /** Denied and disabled tools too. */
  "GET /api/tools": { request: { workspace: string }; reply: ToolList };
  "GET /api/tools/tool": { request: { workspace: string; name: string }; reply: ToolDetail };
  /**
   * Calls a tool through the gate. If it needs approval it appears under Waiting with this `tag`, which the page makes
   * up, and the reply comes after the answer. Aborting the request cancels the call.
   */
  "POST /api/tools/call": {
    request: { workspace: string; name: string; args: JsonObject; dryRun?: boolean; tag?: string };
    /** The dry run of a tool that has a preview gives the `files` that would change. */
    reply: { result: CallResult; durationMs: number; files?: PreviewFile[] };
  };

  "GET /api/permissions": { request: Empty; reply: Permissions };
  "POST /api/permissions/revoke": { request: { id: string }; reply: Empty };
  "POST /api/permissions/distrust": { request: { folder: string }; reply: Empty };
  /** The job leaves the list once it has ended, which a `changed` event tells. */
  "POST /api/jobs/stop": { request: { id: string }; reply: Empty };
}

/**
 * The messages of the WebSocket at `/api/events`, as JSON. Open it with the protocols `["toolcrib", TOKEN]`. It is not
 * a streamed reply, because a browser allows only six of those for all its tabs. When it closes or fails to open,
 * `GET /api/session` tells a console that has stopped from a token that has ended. After reconnecting, fetch anew.
 */
export type ConsoleEvent =
  /** The first message, and again whenever the list differs. */
  | { type: "waiting"; calls: WaitingRow[] }
  /** What that view shows may have changed. Each topic comes at most a few times a second. */
  | { type: "changed"; topic: Topic };

export type Topic = "activity" | "changes" | "tools" | "permissions";

/** The body of every reply whose status is not 200. `error` is a sentence for the user. */
export interface ApiError {
  error: string;
  code:
    | "BAD_REQUEST" // 400
    | "UNAUTHORIZED" // 401: the token or the code is missing, wrong or used
    | "FORBIDDEN" // 403: another Host or Origin, or more than this person may do
    | "NOT_FOUND" // 404
    | "STALE" // 409: the call is no longer as it was shown
    | "GONE" // 410
    | "TOO_LARGE" // 413
    | "UNAVAILABLE" // 422: the workspace cannot be opened, as with a broken policy
    | "FAILED"; // 500
}

export type Empty = Record<string, never>;
export type JsonObject = { [key: string]: unknown };
export type Classification = "READ" | "WRITE" | "DESTRUCTIVE" | "EXTERNAL";
export type Permission = "APPROVE" | "ASK_USER" | "DENY";

export type CallResult =
  /** `content` holds MCP's content blocks, such as images. */
  | { success: true; data: unknown; content?: JsonObject[]; notice?: string }
  | { success: false; error: string; code: string };

export interface Session {
  version: string;
  /** The folder in which the console was started. If that is the home folder, it is the one that was used last. */
  workspace: string;
  /** In a team's console: who has signed in, and until when. */
  member?: { principal: string; name: string; feature: string; isApprover: boolean; expires: string };
}

/** A folder that toolcrib has worked in, the most recently used first. */
export interface WorkspaceRow {
  path: string;
  trusted: boolean;
  /** If not, its history can still be read. */
  exists: boolean;
  lastUsed?: string;
}

/** Who made a call. */
export interface Origin {
  /** "mcp", "mcp-http", "cli", "repl", "chat", "library", "script" or "console". */
  frontend?: string;
  /** The name that an MCP client gives itself, which nothing checks. */
  client?: string;
  /** The name of a remote caller's token, or the id of a person. */
  principal?: string;
  /** That person's name. */
  person?: string;
  /** The tools whose calls led to this one, outermost first. */
  through?: string[];
}

export type Answer = "yes" | "no" | "session" | "always" | "folder" | "host" | "command";

export interface WaitingRow extends Origin {
  id: string;
  /** Stands for all that is shown of the call. */
  revision: string;
  tool: string;
  classes: Classification[];
  workspace: string;
  /** Why the policy asks. */
  reason: string;
  /** The command, the path or the like, in at most 200 characters. It may be empty. */
  summary: string;
  fileCount: number;
  asked: string;
  /** Set while the client still waits, so that a yes lets the call go on. Without it the call is parked. */
  waitsUntil?: string;
  /** When it leaves the list unanswered. */
  expires: string;
  /** For a call from this console: the `tag` of its request. */
  tag?: string;
}

export interface WaitingCall extends WaitingRow {
  /** Whole, but with stand-ins for secrets. */
  args: JsonObject;
  /** What the tool may do, in words. */
  grants: string[];
  /** What the person should know before answering. */
  warnings: string[];
  /** For a command that has run already: a sentence on how it ended. */
  ran?: string;
  /** What a yes commits. Absent if that is not known before the tool runs, and empty if it changes nothing. */
  files?: FileChange[];
  /** As at a terminal. `key` is a letter, and `label` is in lower case: `yes, for this session`. */
  choices: { answer: Answer; key: string; label: string }[];
  /** Set if this person can only say no. */
  whyNoYes?: string;
  /** Only for a call that an older toolcrib parked: its whole prompt, in place of `args`, `reason` and `files`. */
  text?: string;
}

/** One line of a change's list. */
export interface FileChange {
  /** Its place in the list, by which its patch is fetched. */
  index: number;
  /** "other" is a new folder, a change of mode, or a count of files in `.git` or a build folder. */
  action: "create" | "change" | "delete" | "move" | "other";
  path: string;
  /** All that is said of it: `change a.md (2 lines added, 1 removed; line ends LF become CRLF)`. Always show it. */
  summary: string;
  /** Lines. They are absent where that is not known before the patch is fetched. */
  added?: number;
  removed?: number;
  hasPatch: boolean;
}

/** A dry run is kept nowhere, so its files come with their patches. */
export interface PreviewFile extends FileChange {
  patch: string;
}

export interface Patch {
  /** One file's whole unified diff: `--- a/PATH`, `+++ b/PATH` and the hunks. It may have megabytes, or be empty. */
  patch: string;
  /** Why the patch is empty, or what else to say beside it. */
  note?: string;
}

export interface ActivityFilter {
  /** Words that must all occur in the record's values, in any letter case. Hashes and grants are not searched. */
  search?: string;
  tool?: string;
  /** "success", an error code such as "DENIED", "interrupted" or "running". Several are joined by commas. */
  outcome?: string;
  frontend?: string;
  principal?: string;
  workspace?: string;
  since?: string;
  until?: string;
}

export interface ActivityRow extends Origin {
  /** Names the record. A running call keeps its key when it ends. */
  key: string;
  time: string;
  tool: string;
  outcome: string;
  /** As in `WaitingRow`. */
  summary: string;
  workspace?: string;
  decision?: Permission;
  durationMs?: number;
  dryRun?: true;
  changeId?: string;
}

export interface ActivityPage {
  records: ActivityRow[];
  /** How many records match, on all pages. */
  total: number;
  next?: string;
  /** The values that occur in the whole log, for the filters. At most 200 of each, the most frequent. */
  facets: Record<"tool" | "outcome" | "frontend" | "principal" | "workspace", string[]>;
}

export interface ActivityCounts {
  bucketMs: number;
  /** Oldest first, empty ones too. None if no record matches. */
  buckets: { start: string; counts: Record<string, number> }[];
  /** By outcome. */
  totals: Record<string, number>;
}

export interface ActivityRecord extends ActivityRow {
  /** The record as the log has it, with `args`, `reason`, `approvedBy`, `grants`, `changed`, `error`, `hash` and more. */
  record: JsonObject;
}

export interface ChainVerdict {
  /** It verifies if `faults` is empty. */
  faults: { file: string; message: string }[];
  files: number;
  records: number;
  /** The files that end in half a line, as a killed process leaves them. That is no fault. */
  torn: string[];
  /** The time of the newest record that retention has dropped. */
  retiredThrough?: string;
  checked: string;
}

export interface ChangeRow extends Origin {
  id: string;
  time: string;
  tool: string;
  /** Its first 200 characters. */
  command?: string;
  /** The key of the call's record, while the log has it. */
  record?: string;
  /** `change a.md, delete old, and 3 more`. */
  summary: string;
  fileCount: number;
  /** The changes that this one takes back. */
  undoes?: string[];
  /** The change that took this one back. Absent while this one is in force, as it is again after a redo. */
  undoneBy?: string;
}

export interface ToolRow {
  name: string;
  displayName?: string;
  description: string;
  classification: Classification;
  category?: string;
  permission: Permission;
  /** Why the permission is what it is. */
  reason: string;
  enabled: boolean;
  builtIn: boolean;
  /** For a mounted server's tool. One that is not confined must be marked so. */
  server?: { name: string; confined: boolean };
}

export interface ToolList {
  /** The name of the policy that the console applies here. A client may have been started with another. */
  policy: string;
  trusted: boolean;
  tools: ToolRow[];
  /** Tool files and servers that could not be loaded. */
  problems: { file: string; message: string }[];
  /** Sentences, such as that the folder's own tools are ignored because it is not trusted. */
  notices: string[];
}

export interface ToolDetail extends ToolRow {
  /** Every class that it draws on. */
  classes: Classification[];
  grants: string[];
  file: string;
  /** The text of the file. A mounted server's tool has none. */
  source?: string;
  /** JSON Schema, always of an object, with references inlined. */
  inputSchema: JsonObject;
  outputSchema?: JsonObject;
  /** The arguments that are kept out of logs. */
  sensitive: string[];
  limits: { timeoutMs: number; memoryMb: number; outputBytes: number };
}

export interface Permissions {
  approvals: ApprovalRow[];
  trusted: string[];
  wall: {
    name: "bubblewrap" | "landlock" | "seatbelt" | "flags";
    /** Sentences on what it leaves open, and on why each stronger wall is not in use. */
    gaps: string[];
    passedOver: string[];
  };
  jobs: JobRow[];
}

export interface ApprovalRow {
  id: string;
  tool: string;
  /** `every call`, `folder notes`, `command npm test`. */
  covers: string;
  lasts: "session" | "always";
  since: string;
  workspace: string;
  principal?: string;
  grants: string[];
}

/** A background job that is running, in any process. */
export interface JobRow extends Origin {
  id: string;
  tool: string;
  command: string;
  workspace: string;
  started: string;
  /** It has been told to stop, and has not ended yet. */
  stopping: boolean;
}
