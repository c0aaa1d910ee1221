import { nameOf, parentOf } from "../../core/files/relative_path.ts";
import { ToolError } from "../../core/result.ts";
import { nearest } from "../../core/wording.ts";
import type { Files, PolicyChecks } from "../files.ts";
import { Namesakes } from "./namesakes.ts";
import { mentionTest } from "./relink_mentions.ts";
import { type Move, type MoveReport, moveWithLinks, planMoves, type Progress } from "./relink_move.ts";
import { type ResolvedLink, resolvedLinks } from "./resolve_links.ts";
import { foldName, isNote, isRelative, stemOf, withoutMd } from "./resolve_names.ts";

/** The files of a vault as they were listed, and which of them a link reaches. */
export class Vault {
  #files: readonly string[];
  #notes: readonly string[];
  /** By folded name. */
  #named = new Map<string, Namesakes>();

  constructor(paths: Iterable<string>) {
    this.#files = [...paths];
    this.#notes = this.#files.filter(isNote);
    for (const [name, paths] of Map.groupBy(this.#files, (path) => foldName(nameOf(path)))) {
      this.#named.set(name, new Namesakes(paths));
    }
  }

  /** Lists the workspace as Obsidian does: without what starts with a dot. */
  static async open(files: Files): Promise<Vault> {
    const paths: string[] = [];
    for await (const { path, type } of files.walk(".", { filter: ({ name }) => !name.startsWith(".") })) {
      if (type === "file") paths.push(path);
    }
    return new Vault(paths);
  }

  /** Notes and attachments. */
  get files(): readonly string[] {
    return this.#files;
  }

  /** The Markdown files. */
  get notes(): readonly string[] {
    return this.#notes;
  }

  /** The file that a link in `fromNote` reaches. `linkPath` is decoded, and has no `#` part. */
  resolve(linkPath: string, fromNote: string): string | undefined {
    if (linkPath === "") return fromNote;
    const folder = parentOf(fromNote);
    return (nameOf(linkPath).includes(".") ? this.#find(linkPath, folder) : undefined) ??
      this.#find(`${linkPath}.md`, folder);
  }

  /** Whether several files fit a link, so that the one it reaches depends on where it stands. */
  isAmbiguous(linkPath: string): boolean {
    if (isRelative(linkPath)) return false;
    for (const path of nameOf(linkPath).includes(".") ? [linkPath, `${linkPath}.md`] : [`${linkPath}.md`]) {
      const namesakes = this.#named.get(foldName(nameOf(path)));
      if (!namesakes) continue;
      return !namesakes.at(path) && namesakes.endingIn(foldName(path)).length > 1;
    }
    return false;
  }

  /** The links in `text`, which is that of the note or canvas at `path`, each with the file that it reaches. */
  linksIn(path: string, text: string): ResolvedLink[] {
    return resolvedLinks(this, path, text);
  }

  /** The same, for the links to `target` alone. Text that cannot hold one is not parsed. */
  linksTo(target: string, path: string, text: string): ResolvedLink[] {
    if (path !== target && !mentionTest([target])(path, text)) return [];
    return this.linksIn(path, text).filter((link) => link.target === target);
  }

  /**
   * Moves files or folders, and rewrites links so that each reaches the file that it reached before. Several moves at
   * once take one pass over the notes; none may lie within another. Afterwards this vault lists the new paths.
   */
  async move(files: Files, moves: Move | readonly Move[], progress?: Progress): Promise<MoveReport> {
    const all = [moves].flat();
    const moved = await planMoves(files, this, all);
    const after = new Vault(this.#files.map((path) => moved.get(path) ?? path));
    const stems = new Set([...moved].flat().map(stemOf));
    const report = await moveWithLinks(files, all, { before: this, after, moved, stems }, progress);
    [this.#files, this.#notes, this.#named] = [after.#files, after.#notes, after.#named];
    return report;
  }

  #find(linkPath: string, folder: string): string | undefined {
    const folded = foldName(linkPath);
    const namesakes = this.#named.get(nameOf(folded));
    if (!namesakes) return;
    if (isRelative(linkPath)) return namesakes.at(followed(folder, linkPath));
    if (linkPath.startsWith("/")) return namesakes.at(followed("", linkPath));
    const fromRoot = namesakes.at(linkPath);
    if (fromRoot) return fromRoot;
    const best = namesakes.firstWithin(foldName(folder), folded) ?? namesakes.endingIn(folded)[0];
    return best && namesakes.at(best.path.slice(0, -linkPath.length) + linkPath, best.folded);
  }
}

function followed(folder: string, linkPath: string): string | undefined {
  const names = folder === "" ? [] : folder.split("/");
  for (const name of linkPath.split("/")) {
    if (name === "..") {
      if (names.pop() === undefined) return;
    } else if (name !== "." && name !== "") names.push(name);
  }
  return names.join("/");
}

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
