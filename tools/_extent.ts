import { type Files, z } from "toolcrib";

/** What is at a path, and how much. A link counts as a file of no bytes. */
export const EXTENT = {
  type: z.enum(["file", "directory", "symlink", "other"]),
  files: z.number(),
  bytes: z.number(),
};

export async function extentOf(files: Files, path: string): Promise<z.output<z.ZodObject<typeof EXTENT>>> {
  const { type, size } = await files.stat(path);
  if (type !== "directory") return { type, files: 1, bytes: size };
  const extent = { type, files: 0, bytes: 0 };
  // The workspace itself is never copied, moved or deleted, so it is not worth a walk.
  if (path === ".") return extent;
  for await (const entry of files.walk(path)) {
    if (entry.type !== "directory") extent.files++;
    if (entry.type === "file") extent.bytes += (await files.stat(entry.path)).size;
  }
  return extent;
}

/** The same, but of a link itself. Only its folder's listing shows a link; `stat` follows it. */
export async function ownExtentOf(files: Files, path: string): ReturnType<typeof extentOf> {
  const slash = path.lastIndexOf("/");
  const [folder, name] = [slash < 0 ? "." : path.slice(0, slash), path.slice(slash + 1)];
  const entries = await files.exists(folder) ? await files.list(folder) : [];
  const entry = entries.find((one) => one.name === name) ??
    entries.find((one) => one.name.normalize() === name.normalize());
  return entry?.type === "symlink" ? { type: "symlink", files: 1, bytes: 0 } : await extentOf(files, path);
}
