// A vault's files, and the note among them that a link or a tool's argument names.
import { childOf, nameOf, namesOf } from "../../core/files/relative_path.ts";
import { ToolError } from "../../core/result.ts";
import { nearest } from "../../core/wording.ts";
import type { Files, PolicyChecks } from "../context.ts";
import { releaseMemory } from "../text/large_text.ts";
import { mentionTest, type Move, type MoveReport, moveWithLinks, planMoves, type Progress } from "./move.ts";
import { parseNote } from "./parse.ts";
import { canvasStrings, unlinkablePart } from "./relink.ts";
import { foldName, isCanvas, isNote, LinkResolver, stemOf, withoutMd } from "./resolver.ts";

/** The files of a vault as they were listed, and which of them a link reaches. */
export class Vault {
  #resolver: LinkResolver;
  #notes: readonly string[];

  constructor(paths: Iterable<string>) {
    this.#resolver = new LinkResolver(paths);
    this.#notes = this.files.filter(isNote);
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
    return this.#resolver.files;
  }

  /** The Markdown files. */
  get notes(): readonly string[] {
    return this.#notes;
  }

  /** The file that a link in `fromNote` reaches. `linkPath` is decoded, and has no `#` part. */
  resolve(linkPath: string, fromNote: string): string | undefined {
    return this.#resolver.resolve(linkPath, fromNote);
  }

  /** Whether several files fit a link, so that the one it reaches depends on the note that it is in. */
  isAmbiguous(linkPath: string): boolean {
    return this.#resolver.isAmbiguous(linkPath);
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
    const before = this.#resolver;
    const all = [moves].flat();
    const { moved, places } = await planMoves(files, before.files, all);
    const after = new LinkResolver(before.files.map((path) => moved.get(path) ?? path));
    const stems = new Set([...moved].flat().map(stemOf));
    const report = await moveWithLinks(files, all, { before, after, moved, places, stems }, progress);
    this.#resolver = after;
    this.#notes = after.files.filter(isNote);
    return report;
  }
}

export interface ResolvedLink {
  line: number;
  /** As it is written. */
  link: string;
  /** The file that it reaches, unless it is broken. */
  target?: string;
  /** The heading or block that it names. */
  subpath?: string;
}

function resolvedLinks(vault: Vault, source: string, text: string): ResolvedLink[] {
  const inMarkdown = (markdown: string) =>
    parseNote(markdown).links.map(({ line, start, end, path, subpath }) => (
      { line, link: markdown.slice(start, end), target: vault.resolve(path, source), subpath }
    ));
  if (!isCanvas(source)) return inMarkdown(text);
  return canvasStrings(text).flatMap(({ holds, value, line }): ResolvedLink[] =>
    holds === "path"
      ? [{ line, link: value, target: vault.resolve(`/${value}`, source) }]
      : inMarkdown(value).map((link) => ({ ...link, line }))
  );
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

/** The folder or the file that a person means. "." is the whole vault. */
export async function findScope(files: NoteFiles, given: string): Promise<string> {
  const stat = await files.exists(given) ? await files.stat(given) : undefined;
  // Beside a folder of the same name, the note is nearly always what is meant.
  const isFolder = stat?.type === "directory" && (given === "." || !await files.exists(`${given}.md`));
  return isFolder ? stat.path : await findNote(files, given);
}

/**
 * The path for a note at `wanted`, with its `.md`. A folder or a note that exists in another case keeps its spelling,
 * since links and most disks cannot tell the two apart. Throws if no link could reach a new name.
 */
export async function newNotePath(files: Files, wanted: string): Promise<string> {
  let path = "";
  let exists = true;
  for (const name of namesOf(isNote(wanted) ? wanted : `${wanted}.md`)) {
    const names: string[] = exists ? (await files.list(path || ".")).map((entry) => entry.name) : [];
    const known = names.includes(name) ? name : names.find((other) => foldName(other) === foldName(name));
    exists = known !== undefined;
    const part = name.startsWith(".") ? "." : exists ? undefined : unlinkablePart(withoutMd(name));
    if (part !== undefined) {
      throw new ToolError(
        `${JSON.stringify(name)} cannot be linked, because of ${JSON.stringify(part)}. Choose a name without ` +
          "# | ^ : [ ] \\ %%, a dot at its start or a space at either end.",
        "INVALID_INPUT",
      );
    }
    path = childOf(path, known ?? name);
  }
  return path;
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
