import type { Draft } from "../shared/files/draft.ts";
import { absoluteOf, childOf } from "../shared/files/relative_path.ts";
import { ToolError } from "../shared/result.ts";

/** Makes on disk, at `to`, what a draft holds at `path`. Files go from disk to disk; links stay links. */
export async function copyTree(draft: Draft, path: string, to: string, { keepTimes = false } = {}): Promise<void> {
  const entry = draft.get(path);
  if (!entry) throw new ToolError(`${JSON.stringify(path)} has gone, or has a name that is not Unicode.`, "CONFLICT");
  if ("data" in entry) return await writeDurably(to, entry.data);
  const info = "info" in entry ? entry.info : undefined;
  const source = absoluteOf(draft.root, entry.source ?? "");
  if (entry.kind === "symlink") return Deno.symlinkSync(Deno.readLinkSync(source), to);
  // A pipe or a socket has no content to lose.
  if (entry.kind === "other") return;
  if (entry.kind === "file") {
    await Deno.copyFile(source, to);
    using file = Deno.openSync(to, { read: true, write: Deno.build.os === "windows" });
    await file.syncData();
  } else {
    Deno.mkdirSync(to);
    for (const name of draft.list(path).keys()) {
      await copyTree(draft, childOf(path, name), `${to}/${name}`, { keepTimes });
    }
    if (info?.mode && Deno.build.os !== "windows") Deno.chmodSync(to, info.mode & 0o7777);
  }
  if (keepTimes && info?.mtime) Deno.utimeSync(to, info.atime ?? info.mtime, info.mtime);
}

/** Creates a file, and returns once its content would survive a power cut. */
export async function writeDurably(path: string, data: Uint8Array): Promise<void> {
  using file = Deno.openSync(path, { createNew: true, write: true });
  for (let written = 0; written < data.length;) written += file.writeSync(data.subarray(written));
  await file.syncData();
}
