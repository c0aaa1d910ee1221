import * as z from "npm:zod@4.6.7";
import type { FileEntry, Files } from "../context.ts";

/** What is at a path, and how much. A symbolic link counts as a file of no bytes. */
export interface PathSummary {
  type: FileEntry["type"];
  files: number;
  bytes: number;
}

/** The fields of a `PathSummary`, to spread into an output schema. */
export function pathSummaryFields(): {
  [Field in keyof PathSummary]: z.ZodType<PathSummary[Field], PathSummary[Field]>;
} {
  return { type: z.enum(["file", "directory", "symlink", "other"]), files: z.number(), bytes: z.number() };
}

/** Counts the files and bytes at `path`. With `followLink: false`, a symbolic link there stands for itself. */
export async function summarizePath(files: Files, path: string, { followLink = true } = {}): Promise<PathSummary> {
  if (!followLink && await isLink(files, path)) return { type: "symlink", files: 1, bytes: 0 };
  const { type, size } = await files.stat(path);
  if (type !== "directory") return { type, files: 1, bytes: size };
  const summary = { type, files: 0, bytes: 0 };
  // The workspace itself is never copied, moved or deleted, so it is not worth a walk.
  if (path === ".") return summary;
  for await (const entry of files.walk(path)) {
    if (entry.type !== "directory") summary.files++;
    if (entry.type === "file") summary.bytes += (await files.stat(entry.path)).size;
  }
  return summary;
}

/** `stat` follows a link, so this looks at the listing of its folder. */
async function isLink(files: Files, path: string): Promise<boolean> {
  const slash = path.lastIndexOf("/");
  const folder = slash < 0 ? "." : path.slice(0, slash);
  const name = path.slice(slash + 1);
  const entries = await files.exists(folder) ? await files.list(folder) : [];
  const entry = entries.find((one) => one.name === name) ??
    entries.find((one) => one.name.normalize() === name.normalize());
  return entry?.type === "symlink";
}

/** A notice for a file that was sent to `Archive`, perhaps meant as a folder, and so got that name itself. */
export function lostExtensionNotice(type: string, from: string, to: string): string | undefined {
  const [old, now] = [from, to].map((path) => path.slice(path.lastIndexOf("/") + 1));
  if (type !== "file" || old.lastIndexOf(".") <= 0 || now.includes(".")) return;
  return `${JSON.stringify(to)} is now a file with no extension. If it was meant as a folder, call undo_change, ` +
    `and then give to as ${JSON.stringify(`${to}/${old}`)}.`;
}
