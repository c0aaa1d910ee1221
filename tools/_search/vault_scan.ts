// Every call looks at every note's stamp. A watcher would be quicker, but its events arrive late or not at all.
import type { ToolContext } from "toolcrib";

// File systems stamp in ticks, so a second change within the same tick leaves the stamp as it was.
const TICK_MS = 50;
const COARSE_TICK_MS = 2_100;

export interface Scan {
  /** For each note, text that differs once it has changed. */
  stamps: Map<string, string>;
  /** The same for the whole vault. */
  digest: string;
}

/** The notes that this call may see. Like Obsidian, it leaves out names that start with a dot, such as `.trash`. */
export async function scanVault({ files, workspace }: ToolContext): Promise<Scan> {
  const stamps = new Map<string, string>();
  let all = "";
  const filter = ({ name, type }: { name: string; type: string }) =>
    name[0] !== "." && (type === "directory" || (type === "file" && /\.md$/i.test(name)));
  for await (const { path, type } of files.walk(".", { filter })) {
    const stamp = type === "file" && stampOf(`${workspace}/${path}`);
    if (!stamp) continue;
    stamps.set(path, stamp);
    all += `${path}\0${stamp}\0`;
  }
  const digest = await crypto.subtle.digest("SHA-1", new TextEncoder().encode(all));
  return { stamps, digest: new Uint8Array(digest).toHex() };
}

/** `files.stat` will not do: it has no change time, which alone shows an edit that put the modification time back. */
function stampOf(absolute: string): string | undefined {
  try {
    const { ino, size, mtime, ctime } = Deno.lstatSync(absolute);
    const changed = (ctime ?? mtime)?.getTime() ?? Date.now();
    const isSettling = Math.abs(Date.now() - changed) < (changed % 1000 === 0 ? COARSE_TICK_MS : TICK_MS);
    // A stamp that cannot be trusted yet is one that will never match, so the next call reads the note again.
    return isSettling ? crypto.randomUUID() : `${ino}:${size}:${mtime?.getTime()}:${changed}`;
  } catch (error) {
    // Any other fault is met again, and reported, when the note is read.
    return error instanceof Deno.errors.NotFound ? undefined : crypto.randomUUID();
  }
}
