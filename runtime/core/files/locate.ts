import { ToolError } from "../result.ts";
import { realPathOf } from "./disk.ts";
import type { Draft } from "./draft.ts";
import { absoluteOf, childOf, isAbsolute, namesOf, parentOf, relativeTo } from "./relative_path.ts";

const MOST_LINKS = 40;
const LONGEST_PATH = 4096;
const LONGEST_NAME = 255;

/** A path as a caller wrote it, made relative to the workspace. Throws if it points outside. */
export function inWorkspace(root: string, written: string): string {
  if (typeof written !== "string") throw new ToolError(`A path is a string, not ${typeof written}.`, "INVALID_INPUT");
  if (written.length > LONGEST_PATH || namesOf(written).some(isTooLong)) {
    throw new ToolError(
      `A path has at most ${LONGEST_PATH} characters, a name ${LONGEST_NAME} bytes.`,
      "INVALID_INPUT",
    );
  }
  if (written.includes("\0") || !written.isWellFormed()) {
    throw new ToolError(`${JSON.stringify(written)} holds a character that no file name can.`, "INVALID_INPUT");
  }
  const path = relativeTo(root, written) ?? throughAlias(root, written);
  if (path === undefined || written === "~" || written.startsWith("~/")) {
    throw new ToolError(
      `${JSON.stringify(written)} is outside the workspace. Give a path within ${root}.`,
      "NOT_PERMITTED",
    );
  }
  return path;
}

/**
 * Where a relative path really leads: links are followed at every depth (the last only if `follow`), and a name takes
 * the Unicode form that it has on disk. The path need not exist. Throws if a link leaves the workspace.
 */
export function locate(draft: Draft, path: string, follow: boolean): string {
  const absolute = absoluteOf(draft.root, path);
  if (draft.changes.length === 0 && realPathOf(absolute) === absolute) return path;
  const leaves = () =>
    new ToolError(`${JSON.stringify(path)} leads out of the workspace through a symbolic link.`, "NOT_PERMITTED");
  let pending = namesOf(path);
  let reached = "";
  for (let links = 0; pending.length > 0;) {
    const name = pending.shift()!;
    if (name === "..") {
      if (reached !== "") reached = parentOf(reached);
      else pending = namesOf(relativeTo(draft.root, ["..", ...pending].join("/")) ?? raise(leaves()));
      continue;
    }
    const next = childOf(reached, spelling(draft, reached, name));
    const entry = draft.get(next);
    if (entry?.kind !== "symlink" || (pending.length === 0 && !follow)) {
      reached = next;
      continue;
    }
    if (++links > MOST_LINKS) throw new ToolError(`${JSON.stringify(path)} is a loop of symbolic links.`, "NOT_FOUND");
    let target = Deno.readLinkSync(absoluteOf(draft.root, entry.source));
    if (isAbsolute(target)) {
      target = relativeTo(draft.root, target) ?? throughAlias(draft.root, target) ?? raise(leaves());
      reached = "";
    }
    pending.unshift(...namesOf(target));
  }
  return reached;
}

/** An absolute path that reaches the workspace by another name, as /tmp does /private/tmp on macOS. */
function throughAlias(root: string, written: string): string | undefined {
  if (!isAbsolute(written)) return undefined;
  const names = namesOf(written);
  for (let depth = 1; depth <= names.length; depth++) {
    const real = realPathOf(`/${names.slice(0, depth).join("/")}`);
    if (real === undefined) return undefined;
    if (relativeTo(root, real) !== undefined) return relativeTo(root, [real, ...names.slice(depth)].join("/"));
  }
}

function spelling(draft: Draft, folder: string, name: string): string {
  if (/^[ -~]*$/.test(name) || draft.get(childOf(folder, name)) || draft.get(folder)?.kind !== "directory") return name;
  const composed = name.normalize("NFC");
  return [...draft.list(folder).keys()].find((other) => other.normalize("NFC") === composed) ?? name;
}

function isTooLong(name: string): boolean {
  return name.length * 3 > LONGEST_NAME && new TextEncoder().encode(name).length > LONGEST_NAME;
}

function raise(error: Error): never {
  throw error;
}
