import { nameOf } from "../../core/files/relative_path.ts";

/** Names compare as Obsidian compares them: without case, and whichever way an accent is composed. */
export function foldName(text: string): string {
  return (/[^ -~]/.test(text) ? text.normalize("NFC") : text).toLowerCase();
}

export function isNote(path: string): boolean {
  return /\.md$/i.test(path);
}

export function isCanvas(path: string): boolean {
  return /\.canvas$/i.test(path);
}

export function withoutMd(path: string): string {
  return isNote(path) ? path.slice(0, -3) : path;
}

/** Whether a link starts at the linking note's folder. */
export function isRelative(linkPath: string): boolean {
  return /^\.\.?\//.test(linkPath);
}

/** What a file's path and every link that could reach it have in common. */
export function stemOf(path: string): string {
  return foldName(nameOf(path)).replace(/(\.md)+$/, "");
}
