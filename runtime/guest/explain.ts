// Rewords what a tool threw for its caller.
import { nameOf, parentOf, relativeTo } from "../core/files/relative_path.ts";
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
  return failure(`${prefix}${message || "The tool failed."}${locationOf(error, guestConfig?.workspace)}`, "FAILED");
}

const FRAME = /^\s+at .*?file:\/\/(.+):(\d+):\d+\)?$/gm;

/** The frames of packages, and those of a project's bundle that stand for no source line. */
const FOREIGN_FRAME = /\/npm\/[^:]+\/\d+\.\d+\.\d+[^/]*\/|\/node_modules\/|\/projects\/[0-9a-f]{24}\//;

/** What comes before a file's own path, in a process that runs a copy of it. */
const COPY_FOLDER = /^.*\/spare-[0-9a-f-]{36}\/code(?=\/)/;

/** Where in the tool's or its project's code an error arose, and where the tool called that if it is another file. */
function locationOf(error: unknown, workspace: string | undefined): string {
  if (!(error instanceof Error) || /file:\/\/\S+:\d/.test(error.message)) return "";
  const runtime = unescaped(new URL(import.meta.url.endsWith(".ts") ? "../" : "./", import.meta.url).pathname);
  const frames = Array.from(String(error.stack).matchAll(FRAME), ([, path, line]) => ({ path: unescaped(path), line }))
    .filter(({ path }) => !path.startsWith(runtime) && !FOREIGN_FRAME.test(path))
    .map(({ path, line }) => ({ path: path.replace(COPY_FOLDER, ""), line }));
  const [inner] = frames;
  if (!inner) return "";
  const outer = frames.findLast(({ path }) => path !== inner.path);
  const place = ({ path, line }: typeof inner) => `${shortNameOf(path, workspace)}:${line}`;
  return outer ? ` (${place(inner)}, called from ${place(outer)})` : ` (${place(inner)})`;
}

/** A tool is known by its file's name, but a project may have many an index.ts. */
function shortNameOf(path: string, workspace: string | undefined): string {
  const isTool = nameOf(parentOf(path)) === "tools";
  return (workspace && !isTool ? relativeTo(workspace, path) : undefined) ?? nameOf(path);
}

/** Deno shows some URLs in a stack as they are, and others decoded. */
function unescaped(url: string): string {
  try {
    return decodeURIComponent(url);
  } catch {
    return url;
  }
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
