// What a move and the renaming of a tag each mean for the text of a query.
import { isWithin, nameOf } from "../../core/files/relative_path.ts";
import { percentDecoded } from "../../core/url.ts";
import { type Rename, renameInQueries } from "./queries.ts";
import { type LinkChange, relink, type Shift } from "./relink.ts";
import { foldName, withoutMd } from "./resolver.ts";
import { foldTag, isTagName, isWithinTag, leadingTagName, renamedTag, tagName } from "./tag_name.ts";

const TAKES_LINK = /^(link|file|image|linksTo,)$|\.hasLink$/;
const TAKES_PATH = /\.inFolder$|^inFolder,$|\bfile\.(path|folder) ==$|^newItem/;
const TAKES_PREFIX = /\bfile\.(path|folder)\.startsWith$/;
const ABOUT_FILES = /\b(file|link|image|this)\b/;
const WIKI_LINKS = /\[\[[^[\]]*\]\]/g;

/** `source` is the file that holds the query. */
export function moveRename(source: string, shift: Shift): Rename {
  const relinked = (markdown: string) => relink(markdown, source, shift);

  const inLine = (line: string) => {
    const links = line.match(WIKI_LINKS)?.join(" ");
    const linked = links && relinked(links).changes[0]?.target;
    if (linked) return linked;
    const rest = foldName(percentDecoded(line.replace(WIKI_LINKS, "")));
    for (const [from, to] of shift.places) {
      const names = nameOf(from) === nameOf(to) ? [from] : [from, nameOf(from)];
      if (names.some((name) => holdsName(rest, foldName(withoutMd(name))))) return to;
    }
  };

  return {
    inLine,
    inLiteral({ value, use, expression }) {
      const isBareLink = TAKES_LINK.test(use) && !value.includes("[[");
      if (isBareLink || value.includes("[[")) {
        const { text, changes } = relinked(isBareLink ? `[[${value}]]` : value);
        if (changes.length === 0) return;
        const { target } = changes[0];
        if (changes.some(({ problem }) => problem)) return { target };
        return { target, value: isBareLink ? text.slice(2, -2) : text };
      }
      if (TAKES_PATH.test(use)) return movedPath(value, shift);
      const moved = TAKES_PREFIX.test(use) ? movedPath(value, shift) : undefined;
      if (moved) {
        // "Work" also starts "Workshop", which the new name would not.
        const staysBehind = (path: string) => path.startsWith(value) && !shift.moved.has(path);
        return shift.before.files.some(staysBehind) ? { target: moved.target } : moved;
      }
      const target = ABOUT_FILES.test(expression) && !TAKES_TAG.test(use) ? inLine(`"${value}"`) : undefined;
      return target === undefined ? undefined : { target };
    },
  };
}

function movedPath(written: string, { places }: Shift): { target: string; value: string } | undefined {
  const root = written.startsWith("/") ? "/" : "";
  const path = written.slice(root.length);
  for (const [from, to] of places) {
    if (!isWithin(foldName(path), foldName(from))) continue;
    return { target: to, value: root + [to, ...path.split("/").slice(from.split("/").length)].join("/") };
  }
}

/** Whether `name` stands where a query puts a path, and not merely as a word of its language, like `file` or `due`. */
function holdsName(line: string, name: string): boolean {
  for (let at = line.indexOf(name); at >= 0; at = line.indexOf(name, at + 1)) {
    const before = line.slice(Math.max(0, at - 10), at);
    const after = line.slice(at + name.length, at + name.length + 3);
    const isEnded = /^(\.md|["'`/#)\\]|\s*$)/.test(after);
    if (isEnded && /["'`/]$/.test(before)) return true;
    // Without quotes, a space ends the path too.
    if ((isEnded || after[0] === " ") && /\b((path|file):\(?|(includes?|is) )$/.test(before)) return true;
  }
  return false;
}

const TAKES_TAG = /\.hasTag,?$|^taggedWith,$|^((this\.)?(file|note)\.|this\.)?tags\.contains(All|Any)?,?$/;

/** `text`, of the base or note at `path`, with a tag renamed in its bases. `unfixed` lists queries that may name it. */
export function renameTagInQueries(
  text: string,
  from: string,
  to: string,
  path = "note",
): { text: string; count: number; unfixed: { line: number; text: string; problem: string }[] } {
  const renamed = renameInQueries(path, text, tagRename(tagName(from), tagName(to)));
  const unfixedRow = ({ line, link, problem }: LinkChange) => problem ? [{ line, text: link, problem }] : [];
  const unfixed = renamed.changes.flatMap(unfixedRow);
  return { text: renamed.text, count: renamed.changes.length - unfixed.length, unfixed };
}

function tagRename(from: string, to: string): Rename {
  const isAffected = (name = "") => isWithinTag(name, from) && renamedTag(name, from, to) !== name;
  return {
    inLine(line) {
      if (!foldTag(line).includes(foldTag(from))) return;
      const starts = line.matchAll(/tag/i.test(line) ? /#|["']|\btag:|\bincludes? /gi : /(?<![\p{L}\p{N}])#/gu);
      const names = starts.map(({ 0: mark, index }) => leadingTagName(line.slice(index + mark.length)));
      return names.some((name) => isAffected(name)) ? to : undefined;
    },
    inLiteral({ value, use, expression }) {
      const name = value.replace(/^#/, "");
      if (!isTagName(name) || !isAffected(name)) return;
      if (TAKES_TAG.test(use)) return { target: to, value: value.replace(name, renamedTag(name, from, to)) };
      const isOtherProperty = use.endsWith("==") && !use.includes("tags");
      const mayBeTag = name !== value || (/\btags\b|hasTag/.test(expression) && !isOtherProperty);
      return mayBeTag ? { target: to } : undefined;
    },
  };
}
