// What the sandbox is told about a tool's process, and about one call in it.
import type { GuestConfig } from "../../core/frames.ts";
import type { JsonObject } from "../../core/json.ts";
import type { ToolLimits } from "../../core/manifest.ts";
import type { Confinement, Overlay, ProtectedPaths } from "../confinement.ts";
import type { GitSession } from "../git_session.ts";
import type { Code, Grants } from "../grants.ts";
import type { Egress } from "../network/egress.ts";
import type { ToolProcess } from "./tool_process.ts";

/** What decides how a tool's process is started: the tool, in one workspace, under one policy. */
export interface ProcessSpec {
  code: Code;
  grants: Grants;
  guestConfig: GuestConfig;
  externalPaths: Confinement["externalPaths"];
  limits: Required<ToolLimits>;
  /** Runs one call at a time, in order, so that one process can hold its state. */
  stateful: boolean;
  /** Its code is toolcrib's own, which reaches files only through `ctx.files`. */
  isBuiltIn?: boolean;
  /** Changes whenever another field does. */
  fingerprint: string;
}

/** Whether the process runs only toolcrib's own code, as that of a built-in tool or a template does. */
export function isOwnCode({ isBuiltIn, code }: ProcessSpec): boolean {
  return isBuiltIn === true || code.template !== undefined;
}

/** The process of a command that has not been asked for yet. */
export interface StartedAhead {
  process: ToolProcess;
  /** Identifies how it is confined. A call uses it only if a new process would have the same key. */
  key: string;
  /** It has marked the indexes in the overlay. */
  git?: GitSession;
}

/** What belongs to one call. */
export interface Run {
  args: JsonObject;
  config: JsonObject;
  /** `version` changes whenever the lists do. With `mayMaskOnly`, it also does when a hidden file is replaced. */
  protectedPaths: ProtectedPaths & { version: number | string; mayMaskOnly?: boolean };
  /** Calls share a process only if they have the same owner. */
  owner: string;
  /** It runs in the background, and takes no place in the queue. */
  isJob?: boolean;
  /** Whether the process may serve, or may have served, another call. */
  warm: boolean;
  /** The call was made by a tool. It skips the queue, where it could wait for its caller, unless its tool is stateful. */
  nested: boolean;
  /** For a tool that starts programs. */
  overlay?: Overlay;
  /** A process that has that overlay mounted already. */
  ahead?: StartedAhead;
  /** What its programs may reach through the proxy. */
  egress?: Egress;
  /** Called last before it runs. `placeholders` are the empty folders that stand in for missing protected paths. */
  beforeRun?(placeholders: string[]): Promise<void> | void;
  /**
   * Called once its programs have all gone, before protected files are repaired. `leftBehind` are the absolute paths
   * that git has updated in its index, and could not update on the disk.
   */
  afterExit?(leftBehind: string[]): Promise<void> | void;
  /** The host reviews its changes to git's settings afterwards, and can take back what git leaves half done. */
  isReviewed?: boolean;
}
