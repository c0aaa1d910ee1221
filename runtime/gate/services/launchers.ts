import { existsSync } from "node:fs";
import { join } from "node:path";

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

export function hasLauncherName(path: string): boolean {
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
  if (!isFile || hasLauncherName(path) || (Deno.build.os !== "windows" && (mode ?? 0) & 0o111)) return true;
  using file = Deno.openSync(path);
  const bytes = new Uint8Array(4096);
  const start = String.fromCharCode(...bytes.subarray(0, file.readSync(bytes) ?? 0));
  return LAUNCHER_CONTENT.test(start) || (start.startsWith("MZ") && start.includes("\0"));
}
