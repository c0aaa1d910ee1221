import { fileURLToPath } from "node:url";
import type { Opened } from "../../authoring/context.ts";
import { infoAt } from "../../shared/files/disk.ts";
import { Draft } from "../../shared/files/draft.ts";
import { inWorkspace, locate } from "../../shared/files/locate.ts";
import type { Protection } from "../../shared/files/protection.ts";
import { absoluteOf } from "../../shared/files/relative_path.ts";
import { ToolError } from "../../shared/result.ts";
import { hasLauncherName, isProgram } from "./launchers.ts";

export interface Target extends Opened {
  /** What the opener gets. It starts with a letter, a digit or the root of a path, so it is never an option. */
  operand: string;
  /** For a path: where in the workspace it really leads. */
  real?: string;
}

const LONGEST = 8192;
/** One letter before the colon is a drive. */
const SCHEME = /^[a-z][a-z\d+.-]+:/i;
const APPLICATION = /^[\p{L}\p{N}][\p{L}\p{N} ._+-]{0,127}$/u;
/** These carry code, wrap another URL, or reach files and programs by another road. */
const REFUSED_SCHEME =
  /^(javascript|vbscript|data|blob|view-source|jar|filesystem|applescript|shell|search(-ms)?|ms-.*|mk|its|mhtml|res|smb|cifs|nfs|afp|s?ftps?|davs?|webdavs?|fish|admin|trash|recent|desktop|applications|computer|exec|x-man-page):$/;

/** What a target is: a URL, else a path in the workspace, else an application. Throws if it may not be opened. */
export function targetOf(written: unknown, root: string, protection: Protection): Target {
  if (typeof written !== "string" || !written.trim() || written.length > LONGEST || /\p{Cc}/u.test(written)) {
    throw new ToolError("Give a URL, a path in the workspace or an application's name, on one line.", "INVALID_INPUT");
  }
  const quoted = JSON.stringify(written);
  const url = SCHEME.test(written) ? URL.parse(written) : undefined;
  if (url === null) throw new ToolError(`${quoted} is not a valid URL.`, "INVALID_INPUT");
  if (url && url.protocol !== "file:") {
    if (REFUSED_SCHEME.test(url.protocol)) {
      throw new ToolError(`A ${url.protocol} URL is never opened: it can run code or reach files.`, "NOT_PERMITTED");
    }
    // A handler's command line may put the URL in quotes, and split it at spaces.
    const href = url.href.replace(/[ "]/g, encodeURIComponent);
    return { kind: "url", target: href, operand: href };
  }
  if (url?.host) throw new ToolError(`${quoted} is on another machine, outside the workspace.`, "NOT_PERMITTED");

  const path = inWorkspace(root, url ? fileURLToPath(url) : written);
  protection.check(path, "read", written);
  const real = locate(new Draft(root), path, true);
  protection.check(real, "read", written);
  const operand = absoluteOf(root, real);
  const info = infoAt(operand);
  if (!info) {
    if (APPLICATION.test(written) && !hasLauncherName(written)) {
      return { kind: "application", target: written, operand: written };
    }
    throw new ToolError(`${quoted} is not in the workspace, and is no URL or application's name.`, "NOT_FOUND");
  }
  if (isProgram(operand, info)) {
    throw new ToolError(
      `${quoted} is executable, a script or a launcher. Opening it could run it outside the sandbox; read it instead.`,
      "NOT_PERMITTED",
    );
  }
  return { kind: info.isDirectory ? "folder" : "file", target: path || ".", operand, real: real || "." };
}
