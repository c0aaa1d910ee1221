// How a link is written so that it reaches a given file.
import { nameOf, parentOf } from "../../core/files/relative_path.ts";
import type { Link } from "./links.ts";
import type { Vault } from "./resolve.ts";
import { foldName, isNote, isRelative, withoutMd } from "./resolve_names.ts";

/** The part of a path that no link can hold, if there is one. */
export function unlinkablePart(path: string): string | undefined {
  return path.match(/[#|^:[\]\\\p{Cc}]|%%|^\s|\s$/u)?.[0];
}

export interface Ends {
  source: string;
  target: string;
}

/** A path that leads from `now.source` to `now.target`, in the style that the link has. */
export function pathFor(link: Link, was: Ends, now: Ends, vault: Vault): string | undefined {
  const full = now.target;
  const relative = relativePath(now);
  const styled = (path: string) => isNote(link.path) ? path : withoutMd(path);
  const choices: string[] = [];
  if (isRelative(link.path)) choices.push(isRelative(relative) ? relative : `./${relative}`);
  else if (link.path.startsWith("/")) choices.push(`/${full}`);
  else if (isPortable(link, was)) choices.push(relative);
  else if (!link.path.includes("/") || !isLike(link, was.target)) {
    const short = full.split("/").slice(-link.path.split("/").length).join("/");
    if (!vault.isAmbiguous(styled(short))) choices.push(short);
  }
  choices.push(full, nameOf(full));
  return choices.flatMap((path) => [styled(path), path])
    .find((path) => unlinkablePart(path) === undefined && vault.resolve(path, now.source) === full);
}

/** Whether the link also works in other Markdown programs, which read every destination from the note's folder. */
export function isPortable(link: Link, ends: Ends): boolean {
  return link.kind === "markdown" && isLike(link, relativePath(ends));
}

function isLike(link: Link, path: string): boolean {
  return foldName(withoutMd(path)) === foldName(withoutMd(link.path));
}

/** `path` as it must stand in the place of the link's own. */
export function spelled(path: string, link: Link): string {
  const text = link.kind === "wiki" ? path : path.replace(link.angled ? /[<>%`]/g : /[\s<>%`()"]/g, percentEncoded);
  if (link.yamlQuote === "'") return text.replaceAll("'", "''");
  return link.yamlQuote === '"' ? text.replaceAll('"', '\\"') : text;
}

function percentEncoded(char: string): string {
  return char === "(" ? "%28" : char === ")" ? "%29" : encodeURIComponent(char);
}

function relativePath({ source, target }: Ends): string {
  const from = parentOf(source).split("/").filter(Boolean);
  const to = target.split("/");
  let shared = 0;
  while (shared < from.length && from[shared] === to[shared]) shared++;
  return "../".repeat(from.length - shared) + to.slice(shared).join("/");
}
