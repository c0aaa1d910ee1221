// The files of an added source on this machine. Only those that the lock file lists are there, and each is checked
// against its hash before it is loaded.
import { dirname, join } from "node:path";
import { canonicalPath } from "../../core/files/canonical_path.ts";
import { infoAt, isRealPath } from "../../core/files/disk.ts";
import { canonicalJson, own } from "../../core/json.ts";
import { LIMITS } from "../../core/limits.ts";
import { messageOf, ToolError } from "../../core/result.ts";
import { idOf, sha256 } from "../../core/sha256.ts";
import { MODULE_FILE } from "../../sandbox/sources.ts";
import type { HomeFolders } from "../../state/home.ts";
import { removeIfThere, writePrivateFile } from "../../state/private_file.ts";
import { type Imports, spelledOut } from "./imports.ts";
import type { LockedSource } from "./lock_file.ts";
import { isInnerPath, originInWords } from "./origin.ts";

/** A source of the lock file that lies in `root`. */
export interface AddedSource extends LockedSource {
  name: string;
  root: string;
  /** Its local copy. */
  folder: string;
}

/** Where the copies of local files lie, within the lock file's folder. They are committed with it. */
export const COPIES = join(".toolcrib", "sources");

const SCRIPT = /\.([cm]?[tj]s|[tj]sx)$/;

/**
 * Holds each version of a source that has been fetched, so that a switch of branches needs no network. It is not in the
 * state or the cache, which no tool may read, but in a folder that no tool may change.
 */
export function storeOf(home: HomeFolders, root: string, name: string): string {
  return join(canonicalPath(join(home.config, ".toolcrib", "fetched")), `${name}-${idOf(root).slice(0, 8)}`);
}

export function addedSource(home: HomeFolders, root: string, name: string, source: LockedSource): AddedSource {
  const folder = "copy" in source.from
    ? join(root, COPIES, name)
    : join(storeOf(home, root, name), idOf(canonicalJson(source.files)));
  return { ...source, name, root, folder };
}

/** A checkout may change the line ends of a text file, which changes nothing of what it does. So they do not count. */
export function hashOf(file: string): string {
  const bytes = Deno.readFileSync(file);
  const isKept = (byte: number, i: number) => byte !== 0x0d || bytes[i + 1] !== 0x0a;
  return sha256(file.endsWith(".wasm") || !bytes.includes(0x0d) ? bytes : bytes.filter(isKept));
}

/** The first of `paths` that is not in `folder` as `files` pins it. A link on the way to it counts as a change. */
export function firstChanged(folder: string, files: LockedSource["files"], paths = Object.keys(files)) {
  return paths.find((path) => !isPlainFile(join(folder, path)) || hashOf(join(folder, path)) !== own(files, path));
}

/**
 * Copies `paths` of `from` into `to`, and those of their helpers that `mayTake`, with their imports spelled out. Gives
 * those of `imports` that they have.
 */
export function stageFiles(
  { from, to }: { from: string; to: string },
  paths: string[],
  imports: Imports,
  mayTake = (_path: string) => true,
): Imports {
  const used: Imports = {};
  const isTaken = (path: string) => isInnerPath(path) && mayTake(path) && isPlainFile(join(from, path));
  const isModule = (path: string) => MODULE_FILE.test(path) && isTaken(path);
  const pending = new Set(paths.filter(isTaken));
  for (const path of pending) {
    const bytes = Deno.readFileSync(join(from, path));
    const original = SCRIPT.test(path) ? new TextDecoder().decode(bytes) : "";
    const { text, helpers, used: names } = spelledOut(original, path, imports, isModule);
    writeInto(to, path, text === original ? bytes : new TextEncoder().encode(text));
    for (const helper of helpers) pending.add(helper);
    Object.assign(used, names);
  }
  return used;
}

/** No link leads to it, and it is small enough to be loaded. */
function isPlainFile(file: string): boolean {
  const info = isRealPath(file) ? infoAt(file) : undefined;
  return info !== undefined && info.isFile && info.size <= LIMITS.toolFileBytes;
}

function writeInto(folder: string, path: string, bytes: Uint8Array): void {
  Deno.mkdirSync(dirname(join(folder, path)), { recursive: true });
  Deno.writeFileSync(join(folder, path), bytes);
}

/** Makes the missing local copy from a folder that has its files. It appears whole or not at all. */
export function placeCopy({ folder, from, files }: AddedSource, checked: string): void {
  const draft = `${folder}.${crypto.randomUUID()}.tmp`;
  // Many people keep their configuration folder in git.
  if (!("copy" in from)) writePrivateFile(join(dirname(dirname(folder)), ".gitignore"), "*\n");
  try {
    for (const path of Object.keys(files)) writeInto(draft, path, Deno.readFileSync(join(checked, path)));
    Deno.renameSync(draft, folder);
  } finally {
    removeIfThere(draft);
  }
}

const restoring = new Map<string, Promise<void>>();

/** Fetches the pinned files, unless they are here. Throws if the source no longer gives those bytes. */
export async function restore(source: AddedSource, home: HomeFolders, mayPrompt = false): Promise<void> {
  const { folder } = source;
  if (infoAt(folder)) return;
  if (!restoring.has(folder)) {
    restoring.set(folder, fetchPinned(source, home, mayPrompt).finally(() => restoring.delete(folder)));
  }
  await restoring.get(folder);
}

async function fetchPinned(source: AddedSource, home: HomeFolders, mayPrompt: boolean): Promise<void> {
  const { name, root, folder, from, files, imports } = source;
  if ("copy" in from) throw new ToolError(`${folder} is missing. It should be committed with the lock file.`);
  const [{ download }, { Scratch }] = await Promise.all([import("./download.ts"), import("./scratch.ts")]);
  using scratch = new Scratch(home.cache);
  try {
    const wanted = (path: string) => Object.hasOwn(files, path);
    const fetched = await download(from, { scratch, workspace: root, mayPrompt, wanted: [wanted] });
    const staged = join(scratch.path, "staged");
    stageFiles({ from: fetched.folder, to: staged }, Object.keys(files), imports, wanted);
    const changed = firstChanged(staged, files);
    if (changed) throw new ToolError(`Its ${changed} is not the file that the lock file pins.`, "CONFLICT");
    placeCopy(source, staged);
  } catch (error) {
    // Another toolcrib has been quicker.
    if (infoAt(folder)) return;
    const subject = `The source ${name}, ${originInWords(from)},`;
    if (!(error instanceof ToolError) || error.code !== "CONFLICT") {
      throw new ToolError(`${subject} could not be fetched. ${messageOf(error)}`);
    }
    const advice = `If you expected that, "toolcrib update ${name}" shows what it holds now.`;
    throw new ToolError(`${subject} is refused. ${error.message} ${advice}`, "NOT_PERMITTED");
  }
}
