import type { Draft } from "../shared/files/draft.ts";
import { absoluteOf, childOf } from "../shared/files/relative_path.ts";
import { hashOfBytes } from "../shared/hash_of_bytes.ts";
import { sha256 } from "../shared/sha256.ts";

const SMALL_BYTES = 2 ** 20;

/** Text that is the same for the same content: a file's bytes, a link's target, a folder's names and all beneath. */
export async function digestAt(draft: Draft, path: string): Promise<string> {
  const entry = draft.get(path);
  if (!entry) return "absent";
  if ("data" in entry) return await hashOfBytes(entry.data);
  if (entry.kind === "directory") {
    const inner: string[][] = [];
    for (const name of [...draft.list(path).keys()].sort()) {
      inner.push([name, await digestAt(draft, childOf(path, name))]);
    }
    return `folder ${sha256(JSON.stringify(inner))}`;
  }
  const source = absoluteOf(draft.root, entry.source);
  if (entry.kind !== "file") return entry.kind === "symlink" ? `link ${Deno.readLinkSync(source)}` : "special";
  if (entry.info.size <= SMALL_BYTES) return await hashOfBytes(Deno.readFileSync(source));
  const hash = (await import("node:crypto")).createHash("sha256");
  using file = Deno.openSync(source);
  const buffer = new Uint8Array(SMALL_BYTES);
  for (let count; (count = await file.read(buffer)) !== null;) hash.update(buffer.subarray(0, count));
  return hash.digest("hex");
}
