import type { Files } from "../context.ts";
import { mentionTest, type Move, type MoveReport, moveWithLinks, planMoves, type Progress } from "./move.ts";
import { parseNote } from "./parse.ts";
import { canvasStrings } from "./relink.ts";
import { isCanvas, isNote, LinkResolver, stemOf } from "./resolver.ts";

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
    const moved = await planMoves(files, before.files, all);
    const after = new LinkResolver(before.files.map((path) => moved.get(path) ?? path));
    const stems = new Set([...moved].flat().map(stemOf));
    const report = await moveWithLinks(files, all, { before, after, moved, stems }, progress);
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
