import { join } from "node:path";
import type { AddedSource } from "../../catalog/sharing/local_copy.ts";
import { readLock } from "../../catalog/sharing/lock_file.ts";
import { originInWords } from "../../catalog/sharing/origin.ts";
import { LOCK_NAME } from "../../catalog/tool.ts";
import type { HomeFolders } from "../../state/home.ts";
import { replaceSource } from "./lock_edits.ts";

/** Takes a source out of its lock file, or just one `tool` of it if it has others. Says what was done. */
export async function removeAdded({ root, name }: AddedSource, home: HomeFolders, tool?: string): Promise<string> {
  const file = join(root, LOCK_NAME);
  const before = readLock(file).sources[name];
  const others = Object.entries(before.tools).filter(([one]) => tool !== undefined && one !== tool);
  if (tool === undefined || others.length === 0) {
    const kept = await replaceSource({ root, name, before }, undefined, home);
    const what = `the source ${name}, ${originInWords(before.from)}, with ${Object.keys(before.tools).join(", ")}`;
    return `Removed from ${file} ${what}.${kept ? ` Its files are kept in ${kept}.` : ""}`;
  }
  const source = { ...before, tools: Object.fromEntries(others), skip: [...before.skip, tool] };
  await replaceSource({ root, name, before }, { source }, home);
  const rest = others.map(([one]) => one).join(", ");
  return `Removed ${tool} from ${file}. Its source keeps ${rest}: "toolcrib remove --source ${name}" removes them too.`;
}
