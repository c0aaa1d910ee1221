import { type ToolContext, ToolError } from "toolcrib";

export interface Scan {
  /** For each note, text that differs once it has changed. */
  stamps: Map<string, string>;
  /** The same for the whole vault. */
  digest: string;
}

/** The notes that this call may see. Like Obsidian, it leaves out names that start with a dot, such as `.trash`. */
export async function scanVault({ files }: ToolContext): Promise<Scan> {
  const stamps = new Map<string, string>();
  let all = "";
  const filter = ({ name, type }: { name: string; type: string }) =>
    name[0] !== "." && (type === "directory" || (type === "file" && /\.md$/i.test(name)));
  for await (const { path, type } of files.walk(".", { filter })) {
    const stamp = type === "file" && await files.version(path).catch(whenUnreadable);
    if (!stamp) continue;
    stamps.set(path, stamp);
    all += `${path}\0${stamp}\0`;
  }
  const digest = await crypto.subtle.digest("SHA-1", new TextEncoder().encode(all));
  return { stamps, digest: new Uint8Array(digest).toHex() };
}

/** A note that has gone is left out. Any other fault is met again, and reported, when the note is read. */
function whenUnreadable(error: unknown): string | undefined {
  return error instanceof ToolError && error.code === "NOT_FOUND" ? undefined : crypto.randomUUID();
}
