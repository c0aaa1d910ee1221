import * as z from "npm:zod@4.6.7";
import { type IgnoreRule, parseIgnoreRules } from "../../core/files/ignore_rules.ts";
import { isAbsolute, namesOf, relativeTo } from "../../core/files/relative_path.ts";
import { pathGlob } from "../../core/glob.ts";
import { ToolError } from "../../core/result.ts";
import type { FileEntry, Files } from "../context.ts";

const IGNORE_FILES = [".gitignore", ".ignore"];
const CLUTTER = new Set(["node_modules", ".git", ".hg", ".svn", ".venv", "__pycache__", ".trash"]);
const MOST_ENTRIES = 500_000;
const MOST_DEPTH = 100;
const NAMED = 5;

const REASONS = {
  ignored: "Skipped as ignored (includeIgnored: true takes them in)",
  unreadable: "Could not be read",
  binary: "Skipped as binary",
  links: "Links not followed",
  tooDeep: `Not entered, being ${MOST_DEPTH} folders deep`,
};
type Reason = keyof typeof REASONS;

/** The `includeIgnored` argument of a tool that uses a `FileWalker`. */
export function includeIgnoredArg(): z.ZodDefault<z.ZodBoolean> {
  return z.boolean().default(false).describe("Also node_modules, .git and what .gitignore names");
}

/** One pass over what is beneath a path, less what ignore files name. It keeps account of all that it leaves out. */
export class FileWalker {
  readonly #skipped = new Map<Reason, { count: number; paths: string[] }>();
  #seen = 0;

  constructor(private readonly files: Files, private readonly includeIgnored: boolean) {}

  /** Visits all beneath a folder, by name, or one file. What is named outright is never ignored. */
  async each(path: string, visit: (entry: FileEntry) => void | Promise<void>): Promise<void> {
    const start = await this.files.stat(path);
    if (start.type !== "directory") return await visit(start);
    const names = start.path === "." ? [] : start.path.split("/");
    let rules: IgnoreRule[] = [];
    for (let depth = 0; depth < names.length; depth++) {
      const folder = names.slice(0, depth).join("/");
      rules = await this.#rulesIn(folder, await this.files.list(folder || ".").catch(() => []), rules);
    }
    await this.#descend(names.join("/"), await this.files.list(start.path), rules, 1, visit);
  }

  /** Gives `read` the text of each file that is `wanted`. One that is not text, or not readable, is skipped. */
  eachText(
    path: string,
    wanted: (entry: FileEntry) => boolean,
    read: (path: string, pieces: AsyncIterable<string>) => Promise<void>,
  ): Promise<void> {
    return this.each(path, async (entry) => {
      if (entry.type === "directory" || !wanted(entry)) return;
      if (entry.type !== "file") return this.#skip(entry.type === "symlink" ? "links" : "unreadable", entry);
      try {
        await read(entry.path, this.files.streamText(entry.path));
      } catch (error) {
        const code = error instanceof ToolError ? error.code : undefined;
        if (code === "LIMIT") throw error;
        this.#skip(code === "INVALID_INPUT" ? "binary" : "unreadable", entry);
      }
    });
  }

  /** What was left out, if anything was. */
  get notice(): string {
    const sentences = Array.from(this.#skipped, ([reason, { count, paths }]) => {
      const more = count > paths.length ? ` and ${count - paths.length} more` : "";
      return `${REASONS[reason]}: ${paths.join(", ")}${more}.`;
    });
    if (this.#seen > MOST_ENTRIES) {
      sentences.push(
        `Stopped after ${MOST_ENTRIES} files and folders, so the totals are too low. Give a narrower path.`,
      );
    }
    return sentences.join(" ");
  }

  async #descend(
    folder: string,
    entries: FileEntry[],
    inherited: IgnoreRule[],
    depth: number,
    visit: (entry: FileEntry) => void | Promise<void>,
  ): Promise<void> {
    const rules = await this.#rulesIn(folder, entries, inherited);
    for (const entry of entries) {
      if (++this.#seen > MOST_ENTRIES) return;
      if (this.#ignores(entry, rules)) {
        this.#skip("ignored", entry);
        continue;
      }
      await visit(entry);
      if (entry.type !== "directory") continue;
      const inner = depth < MOST_DEPTH && await this.files.list(entry.path).catch(() => undefined);
      if (inner) await this.#descend(entry.path, inner, rules, depth + 1, visit);
      else this.#skip(depth < MOST_DEPTH ? "unreadable" : "tooDeep", entry);
    }
  }

  #ignores(entry: FileEntry, rules: IgnoreRule[]): boolean {
    if (this.includeIgnored) return false;
    const last = rules.findLast((rule) => rule.matches(entry));
    return last ? !last.negated : CLUTTER.has(entry.name);
  }

  async #rulesIn(folder: string, entries: FileEntry[], inherited: IgnoreRule[]): Promise<IgnoreRule[]> {
    let rules = inherited;
    for (const { name, path } of this.includeIgnored ? [] : entries) {
      if (!IGNORE_FILES.includes(name)) continue;
      rules = rules.concat(parseIgnoreRules(await this.files.readText(path).catch(() => ""), folder));
    }
    return rules;
  }

  #skip(reason: Reason, { path, type }: FileEntry): void {
    const skipped = this.#skipped.get(reason) ?? { count: 0, paths: [] };
    this.#skipped.set(reason, skipped);
    if (skipped.count++ < (reason === "binary" ? 1 : NAMED)) {
      skipped.paths.push(type === "directory" ? `${path}/` : path);
    }
  }
}

type FileFilter = (entry: FileEntry) => boolean;

/**
 * A glob with no slash is for a name at any depth. One with a slash is for a path from the workspace or `folder`.
 * With `workspace`, its absolute path, the glob and the folder may be absolute too.
 */
export function globFilter(glob: string, folder = ".", workspace?: string): FileFilter {
  const inside = fromWorkspace(glob, workspace);
  const matchers = readingsOf(loose(inside ?? glob)).map((reading) => {
    try {
      return pathGlob(reading);
    } catch (error) {
      throw error instanceof RangeError ? new ToolError(error.message, "INVALID_INPUT") : error;
    }
  });
  const matches = (text: string) => matchers.some((matcher) => matcher(loose(text)));
  if (inside !== undefined) return ({ path }) => matches(path);
  if (!glob.includes("/")) return ({ name }) => matches(name);
  const base = `${fromWorkspace(folder, workspace) ?? namesOf(folder).join("/")}/`;
  return ({ path }) => matches(path) || (path.startsWith(base) && matches(path.slice(base.length)));
}

/** A query is part of a name, or of a path if it has a slash. `[draft]` may be that as well as a glob. */
export function nameFilter(query: string, folder: string, workspace?: string): FileFilter {
  const inside = fromWorkspace(query, workspace);
  const part = loose(inside ?? query).toLowerCase();
  const matchesGlob = /[*?[{]|^\.\//.test(query) ? globFilter(query, folder, workspace) : () => false;
  if (inside !== undefined) return (entry) => matchesGlob(entry) || loose(entry.path).toLowerCase().startsWith(part);
  const field = query.includes("/") ? "path" : "name";
  return (entry) => matchesGlob(entry) || loose(entry[field]).toLowerCase().includes(part);
}

/** What to tell a caller whose glob matched nothing, if that is because it leads out of the workspace. */
export function outsideNotice(glob: string, workspace: string): string | undefined {
  if (relativeTo(workspace, glob) !== undefined) return;
  return `${JSON.stringify(glob)} is outside the workspace, which is all that is searched. Give a path within it.`;
}

/** The rest of an absolute path that starts with the workspace's own. */
function fromWorkspace(path: string, workspace: string | undefined): string | undefined {
  return workspace !== undefined && isAbsolute(path) ? relativeTo(workspace, path) : undefined;
}

/** Web frameworks name folders and files `[id]`, so brackets are read both as a class and as themselves. */
function readingsOf(glob: string): string[] {
  const escaping = (brackets: RegExp) => glob.replace(brackets, (found) => found === "[" ? "\\[" : found);
  // The second reading is for a glob with both kinds, as in `[id]/*.[jt]s`.
  return [...new Set([glob, escaping(/\\.|(?<![^/[])\[(?=[^/]*\]\/)/g), escaping(/\\.|\[/g)])];
}

/** Also makes a plain space of the odd ones, such as that in the name of a macOS screenshot. */
function loose(text: string): string {
  return /[^ -~]/.test(text) ? text.normalize("NFC").replace(/\p{Zs}/gu, " ") : text;
}
