// A package or a repository imports its dependencies by bare names, which its package.json or deno.json explains, and
// often its own files without their extensions. A tool can do neither, so its local copy has such imports spelled out.
import { isBuiltin } from "node:module";
import { join, posix } from "node:path";
import { targetInfoAt } from "../../core/files/disk.ts";
import { decodeText } from "../../core/files/encoding.ts";
import { isObject, type JsonObject } from "../../core/json.ts";
import { LIMITS } from "../../core/limits.ts";
import { messageOf, ToolError } from "../../core/result.ts";
import { FRAMEWORKS } from "../../sandbox/installation.ts";

/** The `npm:` or `jsr:` specifier that each bare name stands for. */
export type Imports = Record<string, string>;

export const PACKAGE_SPECIFIER = /^(npm|jsr):(@\w[\w.~-]*\/)?\w[\w.~-]*(@[\w.^~*+-]+)?(\/[\w./-]+)?$/;

export const CONFIG_NAMES = ["package.json", "deno.json", "deno.jsonc"];

// The pinned hashes are those of the rewritten files, so a change to the rewriting needs a new version of the lock file.
const IMPORT = /(\b(?:from|import)\s{0,200}(?:\(\s{0,200})?)(["'`])([^"'`\n]{1,500})\2/g;
const BARE_NAME = /^((?:@[\w.~-]+\/)?\w[\w.~-]*)(\/[\w./-]*)?$/;
const ENDINGS = [".ts", ".tsx", ".mts", ".js", ".mjs", "/index.ts", "/index.js"];

export interface Rewritten {
  text: string;
  /** The bare names that it had. */
  used: Imports;
  /** The files that it seems to import. */
  helpers: string[];
}

/** `path` is the file's own within its source, and `isModule` says whether the source has a module at another. */
export function spelledOut(
  text: string,
  path: string,
  imports: Imports,
  isModule: (path: string) => boolean,
): Rewritten {
  const used: Imports = {};
  const helpers: string[] = [];
  const pathOf = (specifier: string) => posix.join(posix.dirname(path), specifier);
  const ofFile = (given: string) => {
    // TypeScript has a module import its neighbour by the name that it will have once it is compiled.
    const spellings = [
      given,
      given.replace(/\.(m?)js$/, ".$1ts"),
      ...ENDINGS.map((end) => given.replace(/\/$/, "") + end),
    ];
    const found = spellings.find((specifier) => isModule(pathOf(specifier)));
    if (found) helpers.push(pathOf(found));
    return found ?? given;
  };
  const ofPackage = (given: string) => {
    const [, name = "", rest = ""] = BARE_NAME.exec(given) ?? [];
    if (!Object.hasOwn(imports, name)) return given;
    used[name] = imports[name];
    return imports[name] + rest;
  };
  const replaced = text.replace(IMPORT, (_whole, start, quote, given) => {
    const specifier = /^\.\.?(\/|$)/.test(given) ? ofFile(given) : ofPackage(given);
    return `${start}${quote}${specifier}${quote}`;
  });
  return { text: replaced, used, helpers };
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

/** toolcrib gives every tool these names. Its zod is version 4, and Node's own modules go before any package. */
function isGiven(name: string, specifier: string): boolean {
  if (name === "zod") return !/^npm:zod@[~^]?3\b/.test(specifier);
  return name === "toolcrib" || isBuiltin(name) || Object.hasOwn(FRAMEWORKS, name);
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
