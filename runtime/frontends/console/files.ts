// A diff as the page fetches it: first the list of its files, and then each patch that is looked at.
import type { FileDiff } from "../../core/file_diff.ts";
import type { FileChange, Patch, PreviewFile } from "./api.ts";
import { RouteError } from "./route.ts";

export function fileChanges(files: FileDiff[]): FileChange[] {
  return files.map(({ line, patch, ...file }, index) => ({ ...file, index, summary: line, hasPatch: patch !== "" }));
}

export function previewFiles(files: FileDiff[]): PreviewFile[] {
  return fileChanges(files).map((file) => ({ ...file, patch: files[file.index].patch }));
}

export function patchAt(files: FileDiff[], index: number): Patch {
  return { patch: fileAt(files, index).patch };
}

export function fileAt<T>(files: T[], index: number): T {
  if (index < files.length) return files[index];
  throw new RouteError("NOT_FOUND", `The change has no file number ${index}.`);
}
