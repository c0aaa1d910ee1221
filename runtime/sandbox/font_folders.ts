import { join } from "node:path";
import { realPathOf } from "../core/files/disk.ts";
import { relativeTo } from "../core/files/relative_path.ts";
import { PLATFORM } from "../core/platform.ts";
import { userHome } from "../state/home.ts";

/** Where this system keeps fonts, the user's own first. Some of the folders may not exist. */
export function fontFolders(): string[] {
  const named = userHome();
  const home = named && realPathOf(named);
  const inHome = (...paths: string[]) => home ? paths.map((path) => join(home, path)) : [];
  if (PLATFORM === "darwin") return [...inHome("Library/Fonts"), "/Library/Fonts", "/System/Library/Fonts"];
  if (PLATFORM === "windows") {
    const system = realPathOf(join(Deno.env.get("SystemRoot") ?? "C:\\Windows", "Fonts"));
    return [...inHome("AppData/Local/Microsoft/Windows/Fonts"), ...system ? [system] : []];
  }
  return [...inHome(".local/share/fonts", ".fonts"), "/usr/local/share/fonts", "/usr/share/fonts"];
}

/**
 * Those that `permissions.fonts` opens. A link could lead anywhere, so it opens nothing. A folder in the workspace is
 * left to the workspace's own rules.
 */
export function readableFontFolders(workspace: string | undefined): string[] {
  const isOutside = (folder: string) => !workspace || relativeTo(workspace, folder) === undefined;
  return fontFolders().filter((folder) => realPathOf(folder) === folder && isOutside(folder));
}
