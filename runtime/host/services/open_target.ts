import { existsSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { infoAt } from "../../core/files/disk.ts";
import { Draft, inWorkspace, locate } from "../../core/files/draft.ts";
import type { Protection } from "../../core/files/protection.ts";
import { absoluteOf } from "../../core/files/relative_path.ts";
import type { Opened } from "../../core/frames.ts";
import { HAS_MODES } from "../../core/platform.ts";
import { ToolError } from "../../core/result.ts";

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

/** What some desktop runs, installs or follows when it is opened. All count everywhere, as disks are shared. */
const LAUNCHERS = new Set(
  `sh bash zsh ksh csh fish py pyw pyc pyz pl rb php lua tcl ahk au3 jar jnlp
  desktop appimage run bin deb rpm snap flatpak flatpakref flatpakrepo apk
  app command tool terminal term workflow action scpt scptd applescript pkg mpkg dmg prefpane saver osax shortcut
  webloc inetloc fileloc mobileconfig
  exe com scr pif bat cmd ps1 psm1 psc1 vb vbs vbe js jse ws wsc wsf wsh hta msi msp msc msix msixbundle appx
  appxbundle appinstaller application appref-ms cpl dll xll lnk url website scf reg inf chm gadget diagcab xbap rdp
  library-ms search-ms searchconnector-ms settingcontent-ms`.split(/\s+/),
);

/** A script, ELF, Mach-O, a macOS alias or a desktop entry: openers go by content too. */
const LAUNCHER_CONTENT =
  /^(#!|.ELF|\xfe\xed\xfa[\xce\xcf]|[\xce\xcf]\xfa\xed\xfe|\xca\xfe\xba\xbe|book\0{4}mark)|^\s*\[Desktop Entry\]|\n[ \t]*\[Desktop Entry\]/;

function hasLauncherName(path: string): boolean {
  // Windows ignores dots and spaces at the end, and reads what follows a colon as a stream of the file.
  const [, extension = ""] = /\.([\w-]+)[. ]*(?::[^/\\]*)?$/.exec(path) ?? [];
  return LAUNCHERS.has(extension.toLowerCase());
}

/** Whether opening this might run it. Whatever is neither a file nor a folder counts too. */
export function isProgram(path: string, { isFile, isDirectory, mode }: Deno.FileInfo): boolean {
  if (isDirectory) {
    // A folder such as "three.js" is only a folder; a macOS bundle is a program.
    return /\.(app|workflow|action|scptd|m?pkg|prefpane|saver|osax)$/i.test(path) ||
      ["Info.plist", "MacOS"].some((name) => existsSync(join(path, "Contents", name)));
  }
  if (!isFile || hasLauncherName(path) || (HAS_MODES && (mode ?? 0) & 0o111)) return true;
  using file = Deno.openSync(path);
  const bytes = new Uint8Array(4096);
  const start = String.fromCharCode(...bytes.subarray(0, file.readSync(bytes) ?? 0));
  return LAUNCHER_CONTENT.test(start) || (start.startsWith("MZ") && start.includes("\0"));
}
