// Changes a lock file, and the local copies with it. The lock file is replaced last and in one step, so a failure on the
// way leaves what was there in force.
import { cpSync } from "node:fs";
import { dirname, join } from "node:path";
import { type AddedSource, addedSource, firstChanged, placeCopy, storeOf } from "../../catalog/sharing/local_copy.ts";
import { type Lock, type LockedSource, lockText, parseLock, readLock } from "../../catalog/sharing/lock_file.ts";
import { LOCK_NAME } from "../../catalog/tool.ts";
import { canonicalPath } from "../../core/files/canonical_path.ts";
import { infoAt } from "../../core/files/disk.ts";
import { replaceText } from "../../core/files/replace_text.ts";
import { canonicalJson, own } from "../../core/json.ts";
import { ConfigError, ToolError } from "../../core/result.ts";
import { ledgerOf } from "../../sandbox/guard_paths.ts";
import { lockPathOf } from "../../state/content_lock.ts";
import { lockFile } from "../../state/file_lock.ts";
import type { HomeFolders } from "../../state/home.ts";
import { removeIfThere } from "../../state/private_file.ts";

const IDLE_WAIT_MS = 2_000;

/** Lets `edit` change the lock file as it is now. What `edit` defers on its stack is done only if the write fails. */
export async function editLock(
  root: string,
  home: HomeFolders,
  edit: (lock: Lock, onFailure: DisposableStack) => void,
): Promise<void> {
  const file = join(root, LOCK_NAME);
  // What is written to a protected file while a command runs counts as the command's doing, and is taken back.
  using idle = await lockFile(lockPathOf(ledgerOf(root, join(home.state, "locks"))), IDLE_WAIT_MS);
  if (!idle) {
    throw new ToolError(`A command or a job of toolcrib's is running in ${root}. Try again once it has ended.`);
  }
  if (infoAt(file)?.isDirectory) throw new ConfigError(`${file} is a folder. Remove it, and try again.`);
  const lock = readLock(file);
  const earlier = lockText(lock);
  Deno.mkdirSync(root, { recursive: true });
  using onFailure = new DisposableStack();
  edit(lock, onFailure);
  const text = lockText(lock);
  // A file that could not be read back would take every other source with it.
  parseLock(text);
  if (text !== earlier) replaceText(file, text);
  onFailure.move();
}

/**
 * Puts a source in the place of `before`, or removes it. `next.folder` holds the new one's files. Gives the place of what
 * was in a folder that had to make way, since the user may have edited that.
 */
export async function replaceSource(
  { root, name, before }: { root: string; name: string; before?: LockedSource },
  next: { source: LockedSource; folder?: string } | undefined,
  home: HomeFolders,
): Promise<string | undefined> {
  const added = next && addedSource(home, root, name, next.source);
  const old = before && addedSource(home, root, name, before);
  let kept: string | undefined;
  using displaced = new DisposableStack();
  await editLock(root, home, (lock, onFailure) => {
    if (canonicalJson(own(lock.sources, name)) !== canonicalJson(before)) {
      throw new ToolError(`The entry of ${name} in ${LOCK_NAME} has changed meanwhile. Try again.`, "CONFLICT");
    }
    const makeWay = ({ folder, from }: AddedSource) => {
      // A checkout can bring a link, which could lead to any folder of the user's.
      if (canonicalPath(dirname(folder)) !== dirname(folder)) {
        throw new ConfigError(`${dirname(folder)} is a link, or lies behind one. Make it a plain folder.`);
      }
      if (!infoAt(folder)) return;
      if ("copy" in from) {
        kept = join(home.state, "removed", `${Date.now()}-${name}`);
        cpSync(folder, kept, { recursive: true, verbatimSymlinks: true });
      }
      const aside = `${folder}.${crypto.randomUUID()}.old`;
      Deno.renameSync(folder, aside);
      onFailure.defer(() => Deno.renameSync(aside, folder));
      displaced.defer(() => removeIfThere(aside));
    };
    if (old && "copy" in old.from && old.folder !== added?.folder) makeWay(old);
    if (added && next.folder && (firstChanged(added.folder, added.files) || hasLostFiles(old, added))) {
      makeWay(added);
      placeCopy(added, next.folder);
      onFailure.defer(() => removeIfThere(added.folder));
    }
    if (next) lock.sources[name] = next.source;
    else delete lock.sources[name];
  }).catch((error) => {
    // If a folder could not be moved back, it must stay where it is.
    displaced.move();
    throw error;
  });
  if (!next) removeIfThere(storeOf(home, root, name));
  return kept;
}

function hasLostFiles(old: AddedSource | undefined, added: AddedSource): boolean {
  return old?.folder === added.folder && Object.keys(old.files).some((path) => !Object.hasOwn(added.files, path));
}
