// Linux can mount a disk that ignores letter case: a USB stick, a share, or a Windows drive under WSL. Mounts and overlays
// go by one spelling of a name, so they do less there.
import { statfsSync } from "node:fs";
import { quietInfoAt } from "../core/files/disk.ts";
import { PLATFORM } from "../core/platform.ts";
import { entriesOf } from "./toolchain/readable_paths.ts";

/** ext4, F2FS and tmpfs. With casefold they still keep one directory entry for all spellings, which a mount covers. */
const WITH_ONE_ENTRY = [0xef53, 0xf2f52010, 0x01021994];

export const MISSED_SPELLINGS =
  "the workspace's disk ignores letter case, and a mount covers only one spelling of a name";

/** For approval prompts and `doctor`. */
export function spellingGaps(wall: { masksPaths: boolean }, workspace: string): string[] {
  return masksMissSpellings(wall, workspace) ? [`Its programs can read protected files: ${MISSED_SPELLINGS}.`] : [];
}

const known = new Map<string, boolean>();

/** Whether a folder under Linux ignores letter case. Until it holds a name to try, it counts as one that does not. */
export function foldsCase(folder: string): boolean {
  if (PLATFORM !== "linux") return false;
  if (known.has(folder)) return known.get(folder)!;
  const names = entriesOf(folder).map(({ name }) => name);
  const name = names.find((one) => /[a-z]/i.test(one) && quietInfoAt(`${folder}/${one}`));
  if (name === undefined) return false;
  const other = name.replace(/[a-z]/i, (letter) => letter < "a" ? letter.toLowerCase() : letter.toUpperCase());
  known.set(folder, !names.includes(other) && quietInfoAt(`${folder}/${other}`) !== undefined);
  return known.get(folder)!;
}

/** Whether a program could get round the wall's masks in this folder, by another spelling. */
export function masksMissSpellings(wall: { masksPaths: boolean }, folder: string): boolean {
  return wall.masksPaths && foldsCase(folder) && !WITH_ONE_ENTRY.includes(statfsSync(folder).type >>> 0);
}
