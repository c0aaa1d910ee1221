import { basename, dirname, relative, resolve, sep } from "node:path";
import { infoAt, realPathOf } from "../core/files/disk.ts";
import { DEFAULT_RULES, Protection } from "../core/files/protection.ts";
import { glanceAt } from "../core/files/statx.ts";
import type { NodeUse } from "../core/frames.ts";
import { LIMITS } from "../core/limits.ts";
import { sha256 } from "../core/sha256.ts";
import { FRAMEWORKS, UNBUNDLED_LIBRARIES } from "./installation.ts";

/** A tool file and the helpers that it imports, as they were when read. */
export interface Sources {
  /** Real paths, the tool file first. */
  files: string[];
  hash: string;
  /** Whether any of them seems to import an npm or JSR package, itself or through one of `libraries`. */
  usesPackages: boolean;
  /** Whether one seems to import such a package itself. */
  hasOwnPackages: boolean;
  /** The specifiers that make it so. */
  fetched: string[];
  /** Whether one seems to import something that is neither a helper, nor fetched, nor a part of toolcrib or Node. */
  mayImportProject: boolean;
  nodeUse?: NodeUse;
  /** Whether none of them seems to ask where it lies, or to use the tool's cache folder. */
  isMovable: boolean;
  /** Those of `UNBUNDLED_LIBRARIES` that they seem to import. */
  libraries: string[];
  /** Every path that was looked at, with its stamp; `null` where the stamp cannot be relied on yet. */
  stamps: [path: string, stamp: string | null][];
}

/** The copy of an added source. A helper may lie anywhere in it, since all its files are pinned together. */
const SOURCE_FOLDER = /^.*[\\/]\.toolcrib[\\/](sources|fetched[\\/][^\\/]+)[\\/][^\\/]+(?=[\\/])/;

export const MODULE_FILE = /\.([cm]?[tj]s|[tj]sx|json|wasm)$/;

// Finding too much (in a comment, say) only lets a tool read one more module of its own folder; finding too little
// leaves a helper unreadable. So no parser is needed, and none runs on a tool's text in the host.
const IMPORT = /\b(?:from|import)\s{0,200}\(?\s{0,200}(["'`])([^"'`\n]{1,500})\1/g;

/** The ways in which code can learn of its own place, or of the cache folder, which is also its temporary folder. */
const OWN_PLACES = /import\s*\.\s*meta|cacheDir|toolcrib\/search|tmpdir|homedir|makeTemp|mkdtemp|sqlite|\benv\b/i;

/** Whether a source seems to use something that `guest/system_facts.ts` replaces in Node's modules. */
export function usesReplacement(text: string): boolean {
  return /\b(userInfo|homedir|umask)\b/.test(text) || (text.includes("DatabaseSync") && text.includes("readOnly"));
}

/** Whether toolcrib serves this bare name. */
export function isProvided(specifier: string): boolean {
  return /^(toolcrib(\/|$)|zod(\/v4)?$)/.test(specifier) || Object.hasOwn(FRAMEWORKS, specifier);
}

/** Whether importing this takes packages that not every tool has. */
export function isFetched(specifier: string): boolean {
  return isOwnPackage(specifier) || UNBUNDLED_LIBRARIES.some((name) => specifier === `toolcrib/${name}`);
}

function isOwnPackage(specifier: string): boolean {
  return /^(npm|jsr):/.test(specifier) || Object.hasOwn(FRAMEWORKS, specifier);
}

/** Whether a match of `IMPORT` that names no helper is likely to be an import of project code, and not prose. */
function isProjectImport({ 0: match, 2: specifier, index, input }: RegExpExecArray): boolean {
  if (/^(npm|jsr|node|data|https?):/.test(specifier) || isProvided(specifier)) return false;
  // Loading node:module takes time, so it is loaded only for a name that could be one of Node's modules.
  // deno-lint-ignore no-process-global
  if (/^[\w/]+$/.test(specifier) && process.getBuiltinModule("node:module").isBuiltin(specifier)) return false;
  const before = input.slice(Math.max(0, index - 200), index);
  if (match.startsWith("import")) return !before.endsWith(".");
  if (/\b(import|export) type\s*(\{[^}]*\}|\*( as \w+)?|\s\w+)\s*$/.test(before)) return false;
  return !match.includes("(") && /([}*]|\*\/|\b(import|as)\s+\S+)\s*$/.test(before);
}

export function isTemplateFile(path: string): boolean {
  return /\.(ya?ml|json)$/i.test(path);
}

export function readSources(toolFile: string): Sources {
  const entry = Deno.realPathSync(toolFile);
  if (basename(entry) !== basename(toolFile) && hasSecretName(entry)) {
    throw new Error(`It is a link to ${entry}, which is protected.`);
  }
  const folder = SOURCE_FOLDER.exec(entry)?.[0] ?? dirname(entry);
  const stamps = new Map([[toolFile, stampAt(toolFile)]]);
  const files = [entry];
  const hashes: string[] = [];
  const specifiers = new Set<string>();
  let nodeUse: NodeUse | undefined;
  let mayImportProject = false;
  let isMovable = true;
  for (const file of files) {
    stamps.set(file, stampAt(file));
    const info = Deno.statSync(file);
    if (!info.isFile) throw new Error(`${file} is not a regular file.`);
    if (info.size > LIMITS.toolFileBytes) throw new Error(`${file} is larger than ${LIMITS.toolFileBytes} bytes.`);
    const bytes = Deno.readFileSync(file);
    hashes.push(`${relative(folder, file)} ${sha256(bytes)}`);
    if (isTemplateFile(file)) continue;
    const text = new TextDecoder().decode(bytes);
    if (usesReplacement(text)) nodeUse = "source";
    isMovable &&= /\.(m?[tj]s|json)$/.test(file) && !OWN_PLACES.test(text);
    for (const match of text.matchAll(IMPORT)) {
      const [, , specifier] = match;
      specifiers.add(specifier);
      const path = resolve(dirname(file), specifier);
      if (/^\.\.?\//.test(specifier) && MODULE_FILE.test(specifier) && !stamps.has(path)) {
        stamps.set(path, stampAt(path));
        if (realPathOf(path) === path && path.startsWith(folder + sep) && !hasSecretName(path)) files.push(path);
      }
      mayImportProject ||= !files.includes(path) && isProjectImport(match);
    }
    if (files.length > LIMITS.helperFiles) throw new Error(`It imports more than ${LIMITS.helperFiles} helper files.`);
  }
  const fetched = [...specifiers].filter(isFetched);
  const hasOwnPackages = fetched.some(isOwnPackage);
  const libraries = UNBUNDLED_LIBRARIES.filter((name) => specifiers.has(`toolcrib/${name}`));
  const usesPackages = fetched.length > 0;
  if (hasOwnPackages) nodeUse ??= "packages";
  const hash = sha256(hashes.join("\n"));
  const imports = { usesPackages, hasOwnPackages, fetched, mayImportProject, libraries };
  return { files, hash, ...imports, nodeUse, isMovable: isMovable && !nodeUse, stamps: [...stamps] };
}

let defaultProtection: Protection | undefined;

/** Such a file is never loaded as code, since a syntax error would quote it. */
function hasSecretName(path: string): boolean {
  defaultProtection ??= new Protection(DEFAULT_RULES);
  return defaultProtection.restrictionOn(basename(path)) === "hidden";
}

/** Whether the files are surely as they were read. */
export function areUnchanged({ stamps }: Pick<Sources, "stamps">): boolean {
  return stamps.every(([path, stamp]) => stamp !== null && stamp === stampAt(path));
}

export function stampAt(path: string): string | null {
  const info = glanceAt(path);
  if (info) return info.isSettling ? null : info.stamp;
  try {
    return infoAt(path) ? null : "absent";
  } catch {
    return "unreadable";
  }
}
