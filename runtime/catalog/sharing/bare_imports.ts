// A package or a repository imports its dependencies by bare names, which its package.json or deno.json explains. A tool
// has neither file, so its local copy has each such name replaced by the specifier that it stands for.
import { join } from "node:path";
import { targetInfoAt } from "../../core/files/disk.ts";
import { decodeText } from "../../core/files/encoding.ts";
import { isObject, type JsonObject, own } from "../../core/json.ts";
import { LIMITS } from "../../core/limits.ts";
import { messageOf, ToolError } from "../../core/result.ts";
import { FRAMEWORKS } from "../../sandbox/installation.ts";

/** The `npm:` or `jsr:` specifier that each bare name stands for. */
export type Imports = Record<string, string>;

export const PACKAGE_SPECIFIER = /^(npm|jsr):(@\w[\w.~-]*\/)?\w[\w.~-]*(@[\w.^~*+-]+)?(\/[\w./-]+)?$/;

export const CONFIG_NAMES = ["package.json", "deno.json", "deno.jsonc"];

// The pinned hashes are those of the rewritten files, so a change to this pattern needs a new version of the lock file.
const BARE_IMPORT = /(\b(?:from|import)\s{0,200}(?:\(\s{0,200})?)(["'])((?:@[\w.~-]+\/)?\w[\w.~-]*)(\/[\w./-]*)?\2/g;

/** Gives the text with those names replaced, and the ones that it had. */
export function withSpecifiers(text: string, imports: Imports): { text: string; used: Imports } {
  const used: Imports = {};
  const replaced = text.replace(BARE_IMPORT, (whole, start, quote, name, rest = "") => {
    const specifier = own(imports, name);
    if (specifier === undefined) return whole;
    used[name] = specifier;
    return `${start}${quote}${specifier}${rest}${quote}`;
  });
  return { text: replaced, used };
}

/** What the configuration files in `folders` declare. A later folder wins. */
export async function declaredImports(folders: string[]): Promise<Imports> {
  const entries: [string, string][] = [];
  for (const folder of folders) {
    const [npm, deno, denoWithComments] = await Promise.all(CONFIG_NAMES.map((name) => configIn(folder, name)));
    for (const list of ["devDependencies", "peerDependencies", "optionalDependencies", "dependencies"]) {
      for (const [name, range] of textsIn(npm[list])) entries.push([name, npmSpecifier(name, range)]);
    }
    entries.push(...textsIn(denoWithComments.imports), ...textsIn(deno.imports));
  }
  const isUsable = ([name, specifier]: [string, string]) =>
    PACKAGE_SPECIFIER.test(specifier) && !isGiven(name, specifier);
  return Object.fromEntries(entries.filter(isUsable));
}

/** toolcrib gives every tool these names. Its zod is version 4. */
function isGiven(name: string, specifier: string): boolean {
  if (name === "zod") return !/^npm:zod@[~^]?3\b/.test(specifier);
  return name === "toolcrib" || Object.hasOwn(FRAMEWORKS, name);
}

/** A specifier takes fewer kinds of range than a package.json, so the others are narrowed to their newest part. */
function npmSpecifier(name: string, range: string): string {
  // Any other protocol, or a repository, gives no valid specifier.
  if (/[:/]/.test(range)) return range;
  const last = range.split("||").at(-1)!.trim().replace(/^([<>=~^]+)\s+/, "$1").replace(/^=?v?(?=\d)/, "");
  const [, lowest] = /^>=?(\S+)\s+</.exec(last) ?? /^(\S+)\s+-\s/.exec(last) ?? [];
  if (lowest) return `npm:${name}@^${lowest}`;
  return `npm:${name}@${last === "" || last.startsWith(">") ? "*" : last}`;
}

function textsIn(table: unknown): [string, string][] {
  return Object.entries(isObject(table) ? table : {}).flatMap(([key, text]) =>
    typeof text === "string" ? [[key, text]] : []
  );
}

/** The content of one of `CONFIG_NAMES`. It is empty if there is no such file. */
export async function configIn(folder: string, name: string): Promise<JsonObject> {
  const info = targetInfoAt(join(folder, name));
  if (!info?.isFile || info.size > LIMITS.toolFileBytes) return {};
  const { default: json5 } = await import("json5");
  try {
    const config = json5.parse(decodeText(Deno.readFileSync(join(folder, name))));
    return isObject(config) ? config : {};
  } catch (error) {
    throw new ToolError(`Its ${name} cannot be read: ${messageOf(error).replace("JSON5: ", "")}.`);
  }
}
