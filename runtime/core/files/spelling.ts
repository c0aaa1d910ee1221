// Many disks take several spellings for one name. Everything here is a pure function of the platform.
import { fold, hasGlobSyntax, type Matcher, pathGlob } from "../glob.ts";
import { PLATFORM, type Platform } from "../platform.ts";

/** A path that this does not match has no other spelling but by the case of its ASCII letters. */
const IRREGULAR = /[^ -9;-~]|[. ](?:\/|$)/;
/** HFS+ skips some of these when it compares names, and ext4's casefold all of them. */
const INVISIBLE = /\p{Default_Ignorable_Code_Point}/gu;
const TRAILING_DOTS = /(?<=[^. ])[. ]+$/;

/** `GIT~1` and `TOOLCR~1.YAM` on FAT and NTFS, and the like with a hash on Samba. */
const SHORT_NAME = /(?:^|\/)[^/.~]{0,7}~[^/.]{1,7}(?:\.[^/.]{1,3})?[. ]*(?:\/|$)/;
const DEVICE = /^(?:con|prn|aux|nul|conin\$|conout\$|(?:com|lpt)[\d¹²³]) *(?:\.|$)/i;
const DEVICE_PATH = /^[\\/](?:[\\/][?.]|\?\?)(?:[\\/]|$)/;
const DRIVE_RELATIVE = /^[a-z]:(?![\\/])/i;

export function isRegular(path: string): boolean {
  return !IRREGULAR.test(path);
}

/**
 * One form for all the spellings that some disk takes for the same path. Any platform can mount a disk that folds, so
 * only streams depend on it. It also joins names that the disk at hand tells apart: use it to restrict, never to allow.
 */
export function foldPath(path: string, platform = PLATFORM): string {
  if (isRegular(path)) return path.toLowerCase();
  return fold(path).split("/").map((name) => foldName(name, platform)).join("/");
}

function foldName(name: string, platform: Platform): string {
  const file = platform === "windows" ? name.split(":", 1)[0] : name;
  const folded = foldLetters(file.replace(INVISIBLE, "")).replace(TRAILING_DOTS, "");
  return /^\.{0,2}$/.test(folded) ? name : folded;
}

/** Going through the upper case also joins ſ with s, ß with ss and ﬁ with fi, as full case folding does. */
function foldLetters(text: string): string {
  return fold(fold(text).normalize("NFD").toUpperCase());
}

/** Nothing is dropped beside a wildcard, or `*.` would come to match every name. */
function foldPattern(pattern: string): string {
  return pattern.split("/").map((name) => foldLetters(hasGlobSyntax(name) ? name : name.replace(INVISIBLE, "")) || name)
    .join("/");
}

/** A `pathGlob` that also matches every other spelling of what it matches. It is for rules that restrict. */
export function anySpellingGlob(pattern: string, platform = PLATFORM): Matcher {
  const asWritten = pathGlob(pattern);
  // Folding can change the length of a name, and so what `?` matches. Therefore both forms are tried.
  const isPatternRegular = isRegular(pattern);
  const folded = isPatternRegular ? asWritten : pathGlob(foldPattern(pattern));
  return (path) => asWritten(path) || (!(isPatternRegular && isRegular(path)) && folded(foldPath(path, platform)));
}

/** No folding can tell which name a short name stands for. Only the disk knows. */
export function mayHoldShortName(path: string): boolean {
  return path.includes("~") && SHORT_NAME.test(path);
}

/** Which of a folder's names the disk has found under `name`. `undefined` if that cannot be told. */
export function listedNameOf(name: string, listing: string[], platform = PLATFORM): string | undefined {
  if (listing.includes(name)) return name;
  const folded = foldPath(name, platform);
  const candidates = listing.filter((other) => foldPath(other, platform) === folded);
  return candidates.length === 1 ? candidates[0] : candidates.find((other) => fold(other) === fold(name));
}

/** A clause that says why the platform would not read `written` as a plain path to a file. Nothing if it would. */
export function whyNotPlain(written: string, platform = PLATFORM): string | undefined {
  if (platform !== "windows") return undefined;
  if (DEVICE_PATH.test(written)) return String.raw`a path that starts with \\?\ or \\.\ is a device path`;
  if (DRIVE_RELATIVE.test(written)) return `${written.slice(0, 2)} with no slash means that drive's current folder`;
  for (const name of written.replace(/^[a-z]:/i, "").split(/[\\/]/)) {
    if (name === "." || name === "..") continue;
    if (name.includes(":")) return "a colon names a stream of another file";
    // deno-lint-ignore no-control-regex -- Windows forbids exactly these controls.
    if (/[<>"|?*\x00-\x1f]/.test(name)) return `a name cannot hold < > " | ? * or a control character`;
    if (/[. ]$/.test(name)) return "a dot or space at the end of a name is dropped";
    if (DEVICE.test(name)) return `${name.split(".", 1)[0].trim().toUpperCase()} is a device, with any extension`;
  }
}
