import { canonicalPath } from "./canonical_path.ts";
import { targetInfoAt } from "./disk.ts";
import { renameWhenFree } from "./held_files.ts";

/** Replaces one of the user's text files in one step, with the mode and the line ends that it has. */
export function replaceText(file: string, text: string): void {
  const place = canonicalPath(file);
  const before = targetInfoAt(place);
  const hasReturns = before !== undefined && Deno.readFileSync(place).includes(0x0d);
  const draft = `${place}.${crypto.randomUUID()}.tmp`;
  Deno.writeTextFileSync(draft, hasReturns ? text.replaceAll("\n", "\r\n") : text, {
    createNew: true,
    mode: before?.mode ? before.mode & 0o777 : undefined,
  });
  renameWhenFree(draft, place);
}
