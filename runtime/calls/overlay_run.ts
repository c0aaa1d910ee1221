// Runs a command on an overlay, so that the workspace stays as it is until the gate commits the changes.
import { resolve } from "node:path";
import { isGitSetting, isGitUpdate, isInInstalledPackage, ownFileTest } from "../changes/command_paths.ts";
import { describeReview, replaceText, reviewSettings } from "../changes/git/review_settings.ts";
import { Layer, placeInUpper } from "../changes/overlay/layer.ts";
import { LayerReader, type Outcome, type Touched } from "../changes/overlay/read_layer.ts";
import { canMark } from "../changes/overlay/system_calls.ts";
import { infoAt, LOST_BYTE } from "../core/files/disk.ts";
import { relativeTo } from "../core/files/relative_path.ts";
import { isObject } from "../core/json.ts";
import type { CallResult } from "../core/result.ts";
import type { Overlay, ProtectedPaths } from "../sandbox/confinement.ts";
import { foldsCase } from "../sandbox/folding_disk.ts";
import type { Run, Sandbox } from "../sandbox/sandbox.ts";
import { holdsSecret } from "../sandbox/scan/secret_content.ts";
import type { HomeFolders } from "../state/home.ts";
import { protectedPathsOf } from "../workspace/protected_paths.ts";
import { boundsOf, type Call } from "./call.ts";
import { attempt, type CommandRun, halfUpdateError, listOf, rootsOf } from "./commands.ts";
import type { Executor } from "./executor.ts";

export interface OverlayRun extends CommandRun {
  /** In milliseconds since 1970. */
  startedAt: number;
  touched: Touched[];
  /** A clause that says why the command did not work on an overlay as it would without one. */
  obstacle?: string;
}

/** Beyond this many hidden paths, files are covered in the upper layer, since each mount slows the start. */
const MAX_MASKS = 100;

/** What programs print when an overlay refuses to rename a folder, or copy up another user's file, or `git clone` links a file. */
const OVERLAY_ERROR =
  /invalid cross-device link|cross-device link not permitted|value too large for defined data type|hardlink different from source/i;

/** So `mv` copies a folder, and that fails at a file that it cannot read or remove, such as a protected one. */
const MOVE_ERROR = /^mv: .*(special file|permission denied|resource busy|inter-device).*/im;

/** By the folders that it would cover, why no overlay works there, if none does. */
const probes = new Map<string, Promise<string | undefined>>();

/** A clause that says why a workspace gets no overlay, or nothing if it gets one. */
export async function whyNoOverlay(
  sandbox: Sandbox,
  home: HomeFolders,
  workspace: string,
  roots = [""],
): Promise<string | undefined> {
  if (sandbox.walls.overlay === false) return "TOOLCRIB_OVERLAY is 0";
  const { tryOverlay } = await sandbox.wall();
  if (!tryOverlay) return "it needs bubblewrap";
  if (foldsCase(workspace)) return "the workspace's disk ignores letter case";
  const folders = roots.map((root) => resolve(workspace, root));
  const key = [home.state, ...folders].join("\0");
  const probe = async () => {
    using layer = Layer.create(home);
    const isCovered = (path: string) => folders.some((folder) => relativeTo(folder, path) !== undefined);
    if (isCovered(layer.folder) || isCovered(home.cache)) return "toolcrib's own folders are in the workspace";
    if (!canMark(layer.folder)) return "the state folder's file system has no extended attributes";
    return await tryOverlay(roots.map((root, index) => layer.addMount(workspace, root, index)));
  };
  if (!probes.has(key)) probes.set(key, probe().catch(String));
  return await probes.get(key);
}

/** Whether an overlay suits this call, in a workspace that can have one. */
export async function suitsOverlay(call: Call): Promise<boolean> {
  const { grants } = call.spec;
  // The calls that a tool makes would not see its overlay.
  if (grants.call.length + grants.host.length > 0) return false;
  const { hidden } = await protectedPathsOf(call, { isOverlaid: true });
  // Only a bulk mount can hide a name that is not UTF-8, and an overlay would uncover it.
  return !hidden.some((path) => path.includes(LOST_BYTE));
}

/** A layer that is ready to be mounted, or that has been by a process that was started `ahead`. */
export interface Setup extends Required<Pick<Run, "protectedPaths" | "overlay">>, Pick<Run, "ahead"> {
  /** The inodes of the files that cover hidden ones. */
  placeholders: Set<number | null>;
  startedAt: number;
}

export async function setUpOverlay(call: Call, layer: Layer): Promise<Setup> {
  const protectedPaths = await protectedPathsOf(call, { isOverlaid: true });
  const mounts = rootsOf(call).map((root, index) => layer.addMount(call.context.workspace.path, root, index));
  const placeholders = coverHiddenFiles(protectedPaths, mounts);
  const overlay = { mounts, covered: [...placeholders.keys()] };
  // The clock that stamps files lags by up to a tick. A process takes longer than that to start.
  return { protectedPaths, overlay, placeholders: new Set(placeholders.values()), startedAt: Date.now() + 1 };
}

/** Throws `CONFLICT` if someone else has meanwhile saved a file that the command changed. */
export async function runOnOverlay(executor: Executor, call: Call, setup: Setup): Promise<OverlayRun> {
  const { protectedPaths, overlay, ahead, placeholders, startedAt } = setup;
  let leftBehind: string[] = [];
  const afterExit: Run["afterExit"] = (paths) => void (leftBehind = paths);
  const { result } = await attempt(executor, call, { protectedPaths, overlay, ahead, isReviewed: true, afterExit });
  // A call can fail before it reaches its process.
  await ahead?.process.end();
  if (leftBehind.length > 0) throw halfUpdateError(call, leftBehind);

  const reader = new LayerReader(boundsOf(call), startedAt, placeholders);
  for (const [index, root] of rootsOf(call).entries()) await reader.read(root, overlay.mounts[index].upper);
  const gitHint = dropGitSettings(reader);
  const refused = reader.refuse(refusalTest(call, protectedPaths, isGitUpdate(reader.topPaths)));
  const notices = refused.length > 0 ? [`Its changes to ${listOf(refused)} were dropped, as that is protected.`] : [];
  const obstacle = reader.obstacle ?? errorOfOverlay(result) ??
    (reader.breaksHardLinks() ? "it changed a file that has several hard links" : undefined);
  return { result, notices, gitHint, startedAt, obstacle, touched: reader.touched, pending: reader.changes() };
}

/**
 * Puts an unreadable, empty file over some hidden files, and gives each one's inode. Unlike a mask, it does not keep a
 * package manager from removing a package that has a key among its test data.
 */
function coverHiddenFiles({ hidden, masked }: ProtectedPaths, mounts: Overlay["mounts"]): Map<string, number | null> {
  const inodes = new Map<string, number | null>();
  for (const file of hidden.length > MAX_MASKS ? hidden : hidden.filter(isInInstalledPackage)) {
    if (masked.includes(file) || !infoAt(file)?.isFile) continue;
    const place = mounts.map((mount) => placeInUpper(mount, file)).find(Boolean);
    if (!place) continue;
    Deno.writeFileSync(place, new Uint8Array(), { mode: 0 });
    inodes.set(file, infoAt(place)!.ino);
  }
  return inodes;
}

/** Takes out of the layer the changes to git's hooks and settings that may not stay, and says which those were. */
function dropGitSettings(reader: LayerReader): string | undefined {
  const files = reader.changedFiles();
  const review = reviewSettings(files);
  for (const [path, text] of review.rewritten) replaceText(files.after.get(path)!.source!, text);
  if (review.refused.size > 0) reader.refuse((path) => review.refused.has(path));
  return describeReview(review);
}

/** What a command may not change. When git brings other tools or another policy, the gate asks a person instead. */
function refusalTest({ context }: Call, { hidden, masked }: ProtectedPaths, isByGit: boolean) {
  const { protection, workspace } = context;
  const isOwnFile = ownFileTest(protection);
  const isHarmless = (path: string) => isInInstalledPackage(path) || (masked.includes(path) && !holdsSecret(path));
  const secrets = new Set(hidden.filter((path) => !isHarmless(path)));
  return (path: string, after: Outcome): boolean => {
    // Git skips the hooks in a folder that it cannot enter.
    if (after === "other mode" && isGitSetting(path)) return true;
    const file = resolve(workspace.path, path);
    if (secrets.has(file) && infoAt(file)) return true;
    return !isByGit && isOwnFile(path, after === "folder" || after === "other mode");
  };
}

function errorOfOverlay(result: CallResult): string | undefined {
  const printed = result.success ? errorOutputIn(result.data) : result.error;
  const error = (OVERLAY_ERROR.exec(printed) ?? MOVE_ERROR.exec(printed))?.[0].slice(0, 200);
  return error && `it met the error "${error}"`;
}

/** A tool with a result of its own may have put its programs' errors anywhere in that. */
function errorOutputIn(data: unknown): string {
  if (!isObject(data) || typeof data.stderr !== "string") return JSON.stringify(data).replaceAll("\\n", "\n");
  return data.status === 0 ? data.stderr : `${data.stderr}\n${data.stdout}`;
}
