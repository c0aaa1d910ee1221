// Rewords what a tool threw for its caller.
import { Protection } from "../core/files/protection.ts";
import { relativeTo } from "../core/files/relative_path.ts";
import { isStartupPath } from "../core/files/startup_files.ts";
import type { GuestConfig } from "../core/frames.ts";
import { fold } from "../core/glob.ts";
import {
  type ErrorCode,
  type Failure,
  isErrorCode,
  messageOf,
  type RevealingError,
  ToolError,
} from "../core/result.ts";
import type { PolicyChecks } from "../sdk/context.ts";

const REFUSAL = /Requires (\w+) access(?: to ("[^\n]*?"|<\w+>))?, (?:run again|specify)[^\n]*/;

/** Turns what a tool threw into a failure. Deno's advice to add a flag is replaced by what would work here. */
export function explain(error: unknown, guestConfig: GuestConfig | undefined): Failure {
  const failure = (text: string, code: ErrorCode): Failure => ({ success: false, error: text, code });
  const message = messageOf(error);
  const { name, code, cause }: Partial<Error> & { code?: unknown } = error instanceof Error ? error : {};
  if (name === "ToolError") return failure(message, isErrorCode(code) ? code : "FAILED");
  const refusal = REFUSAL.exec(cause === undefined ? message : `${message}\n${messageOf(cause)}`);
  if (refusal) {
    const [, kind, target = ""] = refusal;
    const advice = adviceFor(kind, target.slice(1, -1), guestConfig);
    return failure(`The sandbox refused ${kind} access${target && ` to ${target}`}. ${advice}`, "NOT_PERMITTED");
  }
  // Deno looks a program up before it checks the permission, and a tool that may start none has no PATH.
  const [, program] = /^(?:Failed to spawn '|spawn(?:Sync)? )([^' ]+)/.exec(message) ?? [];
  if (program !== undefined && !guestConfig?.programs.includes(program)) {
    const advice = adviceFor("run", program, guestConfig);
    return failure(`The sandbox refused run access to "${program}". ${advice}`, "NOT_PERMITTED");
  }
  if (name === "NotCapable" || name === "PermissionDenied" || ["EACCES", "EPERM", "EROFS"].includes(String(code))) {
    return failure(`The sandbox or the file's own permissions refused this: ${message}`, "NOT_PERMITTED");
  }
  if (name === "NotFound" || code === "ENOENT") return failure(message, "NOT_FOUND");
  const prefix = name && name !== "Error" ? `${name}: ` : "";
  return failure(`${prefix}${message || "The tool failed."}${locationOf(error)}`, "FAILED");
}

function adviceFor(kind: string, target: string, guestConfig: GuestConfig | undefined): string {
  if (kind === "sys" || kind === "ffi") return "No classification allows that. If a package needs it, choose another.";
  if (!guestConfig) {
    return "A tool is described with no access but to its own imports, so do this in `execute`; a helper must be in " +
      "the tool's folder, and imported by a literal path.";
  }
  const { tool, classification, workspace } = guestConfig;
  if (!workspace) return "Scripts and plugins have no permissions. Call a tool: await tools.NAME(args).";
  const toolIs = `${tool} is ${classification}`;
  if (kind === "net") {
    return classification === "EXTERNAL"
      ? "The host must be in the tool's permissions.net; a private address also needs the policy's network.allowPrivate."
      : `${toolIs}; the network needs EXTERNAL, with the host in permissions.net.`;
  }
  if (kind === "run") return `${toolIs}; starting a program needs DESTRUCTIVE or EXTERNAL, with it in permissions.run.`;
  if (kind !== "read" && kind !== "write") return "No classification allows that.";
  const path = relativeTo(workspace, target);
  if (path === undefined) return "No classification reaches outside the workspace.";
  const shield = new Protection(guestConfig.protection).restrictionOn(path);
  if (shield === "hidden" || (shield && kind === "write")) return "It is protected, under every classification.";
  const lacksAccess = kind === "write" ? guestConfig.access !== "write" : guestConfig.access === "none";
  if (classification === "EXTERNAL" && lacksAccess) {
    return `${toolIs}; it needs permissions.workspace: "${kind}" for that.`;
  }
  if (kind === "write" && guestConfig.preview) return "A tool with `preview: true` writes through ctx.files alone.";
  if (kind === "write" && classification === "READ") return `${toolIs}; writing needs WRITE or DESTRUCTIVE.`;
  if (kind === "write" && isStartupPath(fold(path))) {
    return "It can make another program run code, so a person must approve the change. Write it through ctx.files.";
  }
  return "It is a link that has no target, leaves the workspace or reaches a protected path; or it lies in a folder " +
    "that could not be searched for secrets; or the policy forbids changing it.";
}

/** Where in the tool's own code an error arose. */
function locationOf(error: unknown): string {
  const runtime = new URL(import.meta.url.endsWith(".ts") ? "../" : "./", import.meta.url).href;
  const frames = (error instanceof Error && error.stack?.match(/file:\/\/\S+?:\d+(?=:\d+)/g)) || [];
  const own = frames.find((frame) => !frame.startsWith(runtime) && !frame.includes("/npm/"));
  return own && !messageOf(error).includes("file://") ? ` (${own.slice(own.lastIndexOf("/") + 1)})` : "";
}

/** How `ctx.files` reports a missing path for which it has suggestions. */
const NEAR_NAMES = /^(".*" does not exist\.) Did you mean "(.*?)"\?(?: That name has|$)/s;

/** Removes from `error` any hint that would reveal a file which the caller may not read. */
export async function withoutDeniedHints(
  error: unknown,
  checks: PolicyChecks,
  { access }: GuestConfig,
): Promise<unknown> {
  if (!(error instanceof ToolError)) return error;
  const { reveals } = error as Partial<RevealingError>;
  // A tool that only reads was approved to show the file that it was asked about.
  if (reveals && access !== "read") {
    const [shown] = await checks.readable([reveals.path]);
    return shown === undefined ? new ToolError(reveals.otherwise, error.code) : error;
  }
  const [, problem, suggested] = NEAR_NAMES.exec(error.message) ?? [];
  if (suggested === undefined) return error;
  const near = suggested.split('" or "');
  const shown = await checks.readable(near);
  if (shown.length === near.length) return error;
  const hint = shown.length > 0 ? ` Did you mean "${shown.join('" or "')}"?` : "";
  return new ToolError(problem + hint, error.code);
}
