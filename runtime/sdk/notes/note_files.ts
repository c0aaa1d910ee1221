// Finds, reads and changes the note that a tool's argument names.
import { nameOf } from "../../core/files/relative_path.ts";
import { ToolError } from "../../core/result.ts";
import { nearest } from "../../core/wording.ts";
import type { Files, PolicyChecks } from "../context.ts";
import { releaseMemory } from "../text/large_text.ts";
import { isNote, withoutMd } from "./resolver.ts";
import { Vault } from "./vault.ts";

/** `ctx.files`. A program's own stand-in for it has no policy to ask. */
type NoteFiles = Files & Partial<PolicyChecks>;

/**
 * The path of the file that a person means: by its path, or as a link at the vault's root would find it. If the name
 * is one of the call's arguments, the policy judges the call on that file.
 */
export async function findNote(files: NoteFiles, nameOrPath: string): Promise<string> {
  const [path] = await findNotes(files, [nameOrPath]);
  return path;
}

/** `findNote` for many names, for which the vault is listed and the policy is asked only once. */
export async function findNotes(files: NoteFiles, namesOrPaths: readonly string[]): Promise<string[]> {
  let vault: Vault | undefined;
  const found: [name: string, path: string][] = [];
  for (const given of namesOrPaths) {
    const name = given.match(/^!?\[\[([^#|]+).*\]\]$/)?.[1].trim() ?? given;
    const path = await fileAt(files, name) ?? (vault ??= await Vault.open(files)).resolve(name, "");
    if (!path) {
      const hint = await hintFor(files, vault!, name);
      throw new ToolError(`There is no note ${JSON.stringify(given)}. ${hint}`, "NOT_FOUND");
    }
    found.push([given, path]);
  }
  await files.judgeAs?.(found);
  return found.map(([, path]) => path);
}

async function fileAt(files: Files, name: string): Promise<string | undefined> {
  for (const path of nameOf(name).includes(".") ? [name, `${name}.md`] : [`${name}.md`]) {
    const stat = await files.exists(path) ? await files.stat(path) : undefined;
    if (stat?.type === "file") return stat.path;
  }
}

async function hintFor(files: NoteFiles, vault: Vault, name: string): Promise<string> {
  const byName = new Map(vault.files.map((path) => [withoutMd(nameOf(path)), path]));
  const near = nearest(withoutMd(nameOf(name)), byName.keys()).map((key) => byName.get(key)!);
  const shown = await files.readable?.(near) ?? near;
  if (shown.length === 0) return "Give a note's path or its file name.";
  return `Did you mean ${shown.map((path) => JSON.stringify(path)).join(" or ")}?`;
}

/** `findNote` drops a link's heading, and an edit that was meant for a section would then take the whole note. */
export function requireWholeNote(name: string): void {
  if (!/^!?\[\[[^|]*#.*\]\]$/.test(name)) return;
  const advice = "Give the note alone as path, and the rest as heading or block.";
  throw new ToolError(`${JSON.stringify(name)} names a part of a note. ${advice}`, "INVALID_INPUT");
}

/** A note's text. A link can also reach an attachment, which front matter would ruin. */
export function readNoteText(files: Files, path: string): Promise<string> {
  releaseMemory();
  if (isNote(path)) return files.readText(path);
  throw new ToolError(`${JSON.stringify(path)} is not a Markdown note. Use read_file or edit_file.`, "INVALID_INPUT");
}

/** Stages what `edit` makes of the note at `path`, if that differs. */
export async function changeNote(
  files: Files,
  path: string,
  edit: (text: string) => string,
): Promise<{ path: string; changed: boolean }> {
  const edited = await readNoteText(files, path).then((text) => {
    releaseMemory();
    const result = edit(text);
    return result === text ? undefined : result;
  });
  releaseMemory();
  if (edited !== undefined) await files.write(path, edited);
  return { path, changed: edited !== undefined };
}
