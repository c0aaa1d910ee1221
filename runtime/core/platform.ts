// What differs between platforms, as facts that the rest of the code can ask for by name. The larger differences have
// modules of their own, which docs/architecture.md lists.

/** Any other Unix counts as Linux. */
export type Platform = "linux" | "darwin" | "windows";

const { os } = Deno.build;
export const PLATFORM: Platform = os === "windows" || os === "darwin" ? os : "linux";

export const IS_WINDOWS = os === "windows";

/** Whether the kernel is really Linux, with its `/proc` and its own system calls. */
export const IS_LINUX = os === "linux";

/** Whether a process can be sent SIGTERM, SIGHUP and the like. */
export const HAS_SIGNALS = !IS_WINDOWS;

/** Whether there is a `/bin/sh`. */
export const HAS_SH = !IS_WINDOWS;

/** Whether a file that is open can be removed. */
export const CAN_REMOVE_OPEN_FILES = !IS_WINDOWS;

/** Whether files have an owner and permission bits. */
export const HAS_MODES = !IS_WINDOWS;

/** Whether a lock on a file also stops reads and writes, and not only other locks. */
export const HAS_MANDATORY_LOCKS = IS_WINDOWS;

/** Whether any user can make a symbolic link, on any usual disk. */
export const HAS_FREE_LINKS = !IS_WINDOWS;

/** Whether a script can be started as a program, by its `#!` line. */
export const RUNS_SCRIPTS = !IS_WINDOWS;

/** What may follow a program's name in the name of its file. */
export const PROGRAM_ENDINGS = IS_WINDOWS ? ["", ".exe", ".com", ".cmd", ".bat"] : [""];

export const SEPARATOR = IS_WINDOWS ? "\\" : "/";

/** The variables that name the folder for temporary files. */
export const TEMP_VARIABLES = IS_WINDOWS ? ["TMPDIR", "TEMP", "TMP"] : ["TMPDIR"];

/** Whether a program can be started with these arguments, with room left for its own path and a few more. */
export function fitsCommandLine(args: string[], isWindows = IS_WINDOWS): boolean {
  // Linux limits each argument to 128 KiB, and Windows the whole line to 32,767 characters.
  return isWindows ? args.join('" "').length < 28_000 : args.every((arg) => arg.length < 100_000);
}

/** An absolute path with the separator that the system itself writes. Windows also accepts `/`. */
export function nativePath(path: string): string {
  return IS_WINDOWS ? path.replaceAll("/", "\\") : path;
}

/** Whether one absolute path lies beneath another, whichever separators they were joined with. */
export function isBeneath(path: string, folder: string): boolean {
  return nativePath(path).startsWith(nativePath(`${folder}/`));
}

export function isAtOrBeneath(path: string, folder: string): boolean {
  return isBeneath(`${path}/`, folder);
}
