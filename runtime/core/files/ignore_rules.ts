// Reads .gitignore files, for the tools that search and for the checkpoint.
import { pathGlob } from "../glob.ts";

export interface IgnoreRule {
  negated: boolean;
  matches(entry: { name: string; path: string; type: string }): boolean;
}

/** The rules of a .gitignore in `folder` ("" for the workspace). They are only for paths beneath that folder. */
export function parseIgnoreRules(text: string, folder: string): IgnoreRule[] {
  return text.split(/\r?\n/).flatMap((line) => {
    const trimmed = line.trimEnd();
    const written = trimmed.endsWith("\\") ? line.slice(0, trimmed.length + 1) : trimmed;
    const negated = written.startsWith("!");
    const foldersOnly = written.endsWith("/");
    const pattern = written.slice(negated ? 1 : 0, foldersOnly ? -1 : undefined);
    if (pattern === "" || written.startsWith("#")) return [];
    const anchored = pattern.includes("/");
    // Git has no braces, and its `a/**` is what is in `a`, without `a` itself.
    const glob = pattern.replace(/\\.|[{}]/g, (text) => text.length > 1 ? text : `\\${text}`).replace(
      /\/\*\*$/,
      "/**/*",
    );
    const matches = pathGlob(glob, { ignoreCase: false });
    // Most rules fail for most paths, and looking for a plain part of the pattern shows that far sooner.
    const plain = /[\w-]+/.exec(pattern.split("[")[0])?.[0] ?? "";
    const skip = folder === "" ? 0 : folder.length + 1;
    return {
      negated,
      matches: ({ name, path, type }) => {
        if (foldersOnly && type !== "directory") return false;
        const subject = anchored ? path.slice(skip) : name;
        return subject.includes(plain) && matches(subject);
      },
    } satisfies IgnoreRule;
  });
}
