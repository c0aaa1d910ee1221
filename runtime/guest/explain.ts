// Rewords what a tool threw for its caller.
import type { GuestConfig } from "../core/frames.ts";
import {
  type ErrorCode,
  type Failure,
  isErrorCode,
  messageOf,
  type RevealingError,
  ToolError,
} from "../core/result.ts";
import type { PolicyChecks } from "../sdk/context.ts";
import { describeAddonFailure } from "./addons.ts";
import { describeRefusal } from "./refusal.ts";

/** Turns what a tool threw into a failure. `isLoading` says that it was being imported. */
export function explain(error: unknown, guestConfig: GuestConfig | undefined, isLoading = false): Failure {
  const failure = (text: string, code: ErrorCode): Failure => ({ success: false, error: text, code });
  const message = messageOf(error);
  const { name, code }: Partial<Error> & { code?: unknown } = error instanceof Error ? error : {};
  if (name === "ToolError") return failure(message, isErrorCode(code) ? code : "FAILED");
  const refusal = describeRefusal(error, guestConfig);
  if (refusal) return failure(refusal, "NOT_PERMITTED");
  const addon = describeAddonFailure(error, guestConfig, isLoading);
  if (addon) return failure(addon, "NOT_PERMITTED");
  if (name === "NotCapable" || name === "PermissionDenied" || ["EACCES", "EPERM", "EROFS"].includes(String(code))) {
    return failure(`The sandbox or the file's own permissions refused this: ${message}`, "NOT_PERMITTED");
  }
  if (name === "NotFound" || code === "ENOENT") return failure(message, "NOT_FOUND");
  const prefix = name && name !== "Error" ? `${name}: ` : "";
  return failure(`${prefix}${message || "The tool failed."}${locationOf(error)}`, "FAILED");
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
