import { parseNote } from "./parse.ts";
import { canvasStrings } from "./relink_canvas.ts";
import type { Vault } from "./resolve.ts";
import { isCanvas } from "./resolve_names.ts";

export interface ResolvedLink {
  line: number;
  /** As it is written. */
  link: string;
  /** The file that it reaches, unless it is broken. */
  target?: string;
  /** The heading or block that it names. */
  subpath?: string;
}

export function resolvedLinks(vault: Vault, source: string, text: string): ResolvedLink[] {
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
