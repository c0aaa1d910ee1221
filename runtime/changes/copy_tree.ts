import { occupiedBy } from "../core/files/disk.ts";
import type { Draft } from "../core/files/draft.ts";
import { absoluteOf, childOf } from "../core/files/relative_path.ts";
import { ToolError } from "../core/result.ts";
import { dataRangesOf } from "./linux_calls.ts";

const PIECE_BYTES = 2 ** 20;

/** Makes on disk, at `to`, what a draft holds at `path`. Files go from disk to disk; links stay links. */
export async function copyTree(draft: Draft, path: string, to: string, { keepTimes = false } = {}): Promise<void> {
  const entry = draft.get(path);
  if (!entry) throw new ToolError(`${JSON.stringify(path)} has gone, or has a name that is not UTF-8.`, "CONFLICT");
  if ("data" in entry) return await writeDurably(to, entry.data);
  const info = "info" in entry ? entry.info : undefined;
  const source = absoluteOf(draft.root, entry.source ?? "");
  if (entry.kind === "symlink") return Deno.symlinkSync(Deno.readLinkSync(source), to);
  // A pipe or a socket has no content to lose.
  if (entry.kind === "other") return;
  if (entry.kind === "file") {
    await copyFile(source, entry.info, to);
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

/** A plain copy would read the holes of a sparse file, and fill the disk with their zeros. */
async function copyFile(source: string, info: Deno.FileInfo, to: string): Promise<void> {
  const ranges = info.size - occupiedBy(info) > PIECE_BYTES ? dataRangesOf(source) : undefined;
  if (!ranges) return await Deno.copyFile(source, to);
  using original = Deno.openSync(source);
  using copy = Deno.openSync(to, { createNew: true, write: true, mode: 0o600 });
  const buffer = new Uint8Array(PIECE_BYTES);
  for (const { start, end } of ranges) {
    for (const file of [original, copy]) file.seekSync(start, Deno.SeekMode.Start);
    for (let left = end - start; left > 0;) {
      const count = await original.read(buffer.subarray(0, left));
      if (count === null) break;
      writeAll(copy, buffer.subarray(0, count));
      left -= count;
    }
  }
  copy.truncateSync(info.size);
  Deno.chmodSync(to, info.mode! & 0o7777);
}

/** Creates a file, and returns once its content would survive a power cut. */
export async function writeDurably(path: string, data: Uint8Array): Promise<void> {
  using file = Deno.openSync(path, { createNew: true, write: true });
  writeAll(file, data);
  await file.syncData();
}

function writeAll(file: Deno.FsFile, data: Uint8Array): void {
  for (let written = 0; written < data.length;) written += file.writeSync(data.subarray(written));
}
