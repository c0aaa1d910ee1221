// The format of toolcrib.lock. A checkout brings that file, so nothing in it is used before it has been checked here.
import { infoAt, targetInfoAt } from "../../core/files/disk.ts";
import { decodeText } from "../../core/files/encoding.ts";
import { canonicalJson, isObject, isStringList, type JsonObject, nestsDeeperThan, own } from "../../core/json.ts";
import { LIMITS } from "../../core/limits.ts";
import type { Manifest } from "../../core/manifest.ts";
import { ConfigError, messageOf } from "../../core/result.ts";
import { didYouMean } from "../../core/wording.ts";
import { lineAt } from "../../policy/source.ts";
import { DEPENDENCY_LISTS, type PackagePins, portablePins } from "../../sandbox/package_pins.ts";
import { readManifest } from "../read_manifest.ts";
import { isToolFile } from "../tool.ts";
import { type Imports, PACKAGE_SPECIFIER } from "./imports.ts";
import { isGitRef, isGitUrl, isInnerPath, isNpmSpecifier, type Origin, SOURCE_NAME } from "./origin.ts";

const VERSION = 1;

/** In the order in which they are written, which puts first what a reviewer needs. */
const SOURCE_KEYS = ["from", "tools", "skip", "imports", "files", "packages"] as const;

/** The part of a tool's definition that decides what it may do. */
export type LockedTool =
  & { file: string }
  & Pick<Manifest, "classification">
  & Partial<Pick<Manifest, "permissions" | "preview" | "alwaysAsk">>;

export interface LockedSource {
  from: Origin;
  tools: Record<string, LockedTool>;
  /** The names of the source's tools that the user does not want. */
  skip: string[];
  imports: Imports;
  /** The SHA-256 of each tool file and helper, by its path in the source. */
  files: Record<string, string>;
  /** By tool file. */
  packages: Record<string, PackagePins>;
}

export interface Lock {
  sources: Record<string, LockedSource>;
  /** The packages of the folder's own tools, by the file's path in that folder. */
  packages: Record<string, PackagePins>;
}

export function lockedToolOf(file: string, { classification, permissions, preview, alwaysAsk }: Manifest): LockedTool {
  const declared = Object.entries(permissions).filter(([, value]) => Array.isArray(value) ? value.length > 0 : value);
  return {
    file,
    classification,
    ...declared.length > 0 && { permissions: Object.fromEntries(declared) },
    ...preview && { preview },
    ...alwaysAsk && { alwaysAsk },
  };
}

/** A manifest with no more than the lock file knows, from which its grants follow. */
export function manifestOf(name: string, { file: _file, ...definition }: LockedTool): Manifest {
  return readManifest(definition, name);
}

/** A missing file pins nothing. A folder of that name is a sandbox's placeholder for one. */
export function readLock(file: string): Lock {
  if (infoAt(file)?.isDirectory !== false) return { sources: {}, packages: {} };
  try {
    const info = targetInfoAt(file);
    if (!info?.isFile) throw new Error("It is not a regular file.");
    if (info.size > LIMITS.lockBytes) throw new Error(`It is over ${LIMITS.lockBytes} bytes.`);
    return parseLock(decodeText(Deno.readFileSync(file)));
  } catch (error) {
    throw new ConfigError(`${file} cannot be used. ${messageOf(error)}`, { cause: error });
  }
}

const REPAIR = "Restore it from version control, or delete it and add its sources again.";

export function parseLock(text: string): Lock {
  const marker = text.search(/^(<{7}|={7}|>{7})(\s|$)/m);
  if (marker >= 0) {
    throw new Error(
      `Line ${lineAt(text, marker)} is a merge conflict marker. Keep one side of each conflict, and then run ` +
        '"toolcrib add" or "toolcrib update" again for what the other side changed.',
    );
  }
  let data: unknown;
  try {
    data = JSON.parse(text);
  } catch (error) {
    throw new Error(`It is not valid JSON (${messageOf(error)}). ${REPAIR}`);
  }
  if (isObject(data) && typeof data.version === "number" && data.version > VERSION) {
    throw new Error(`It has version ${data.version}, and this toolcrib reads version ${VERSION}. Upgrade toolcrib.`);
  }
  try {
    if (nestsDeeperThan(data, LIMITS.argumentDepth)) throw new Error("It is nested too deeply.");
    const { version, sources, packages } = fieldsOf(data, "The file", ["version", "sources", "packages"]);
    expect(version === VERSION, "version", `the number ${VERSION}`);
    return {
      sources: tableOf(sources, "sources", (name) => SOURCE_NAME.test(name), sourceOf),
      packages: tableOf(packages, "packages", (path) => !path.split("/").includes(".."), pinsAt),
    };
  } catch (error) {
    throw new Error(`${messageOf(error)} ${REPAIR}`);
  }
}

/** The same pins always give the same text: keys are sorted, and empty parts are left out. */
export function lockText({ sources, packages }: Lock): string {
  const sorted = (part: object) => Object.keys(part).length > 0 ? JSON.parse(canonicalJson(part)) : undefined;
  const entries = Object.keys(sources).sort().map((name) => {
    const source = { ...sources[name], skip: sources[name].skip.toSorted() };
    return [name, Object.fromEntries(SOURCE_KEYS.map((key) => [key, sorted(source[key])]))];
  });
  const shown = entries.length > 0 ? Object.fromEntries(entries) : undefined;
  return `${JSON.stringify({ version: VERSION, sources: shown, packages: sorted(packages) }, null, 2)}\n`;
}

function sourceOf(value: unknown, at: string): LockedSource {
  const given = fieldsOf(value, at, SOURCE_KEYS);
  const files = tableOf(given.files, `${at}.files`, isInnerPath, textLike(/^[\da-f]{64}$/, "a SHA-256 hash"));
  const isListed = (path: string) => Object.hasOwn(files, path);
  const tools = tableOf(given.tools, `${at}.tools`, () => true, (value, at, name) => {
    const tool = fieldsOf(value, at, ["file", "classification", "permissions", "preview", "alwaysAsk"]);
    const { file } = tool;
    const isTool = typeof file === "string" && isListed(file) && isToolFile(file.split("/").at(-1)!);
    expect(isTool, `${at}.file`, "a tool file among the source's files");
    try {
      return lockedToolOf(file as string, manifestOf(name, tool as LockedTool));
    } catch (error) {
      throw new Error(`${at}: ${messageOf(error)}`);
    }
  });
  expect(Object.keys(tools).length > 0, `${at}.tools`, "an object with at least one tool");
  const packages = tableOf(given.packages, `${at}.packages`, isListed, pinsAt);
  const { skip = [] } = given;
  expect(isStringList(skip), `${at}.skip`, "a list of tools' names");
  const imports = tableOf(given.imports, `${at}.imports`, () => true, textLike(PACKAGE_SPECIFIER, "a package"));
  return { from: originAt(given.from, `${at}.from`), tools, skip, imports, files, packages };
}

type Rule = [test: (text: string) => boolean, wanted: string, isOptional?: true];

const PATH: Rule = [isInnerPath, "a path within the source", true];

/** The first field of each kind names it. */
const ORIGINS: Record<string, Rule>[] = [
  {
    git: [isGitUrl, "a git URL with no password"],
    ref: [isGitRef, "the name of a git ref", true],
    path: PATH,
    commit: [(text) => /^[\da-f]{40}$/.test(text), "a commit's whole id"],
  },
  {
    npm: [isNpmSpecifier, "an npm package's name, with or without a range"],
    path: PATH,
    version: [(text) => /^\d+\.\d+\.\d[\w.+-]*$/.test(text), "a version"],
    integrity: [(text) => /^(sha\d+-)?[\w+/]+=*$/.test(text), "a tarball's hash"],
  },
  { copy: [(text) => text !== "", "the name of a file or folder"] },
];

function originAt(value: unknown, at: string): Origin {
  const rules = ORIGINS.find((kind) => isObject(value) && Object.hasOwn(value, Object.keys(kind)[0]));
  expect(rules !== undefined, at, 'an object with "git", "npm" or "copy"');
  const given = fieldsOf(value, at, Object.keys(rules));
  for (const [key, [test, wanted, isOptional]] of Object.entries(rules)) {
    const text = own(given, key);
    expect(text === undefined ? isOptional === true : typeof text === "string" && test(text), `${at}.${key}`, wanted);
  }
  return given as unknown as Origin;
}

function pinsAt(value: unknown, at: string): PackagePins {
  const { specifiers, npm, jsr } = fieldsOf(value, at, ["specifiers", "npm", "jsr"]);
  const isId = (id: string) => /^(@[\w.~-]+\/)?\w[\w.~-]*@\d[\w.+@~-]*$/.test(id);
  const packageAt = (value: unknown, at: string) => {
    expect(isObject(value) && typeof value.integrity === "string", at, 'an object with "integrity"');
    for (const key of DEPENDENCY_LISTS) {
      expect(isStringList(value[key] ?? []), `${at}.${key}`, "a list of packages");
    }
    return value;
  };
  const isSpecifier = (key: string) => /^(npm|jsr):/.test(key);
  return portablePins({
    specifiers: tableOf(specifiers, `${at}.specifiers`, isSpecifier, textLike(/^\d+\.\d+\.\d/, "a version")),
    npm: tableOf(npm, `${at}.npm`, isId, packageAt),
    jsr: tableOf(jsr, `${at}.jsr`, isId, packageAt),
  });
}

function fieldsOf(value: unknown, at: string, known: readonly string[]): JsonObject {
  expect(isObject(value), at, "an object");
  const unknown = Object.keys(value).find((key) => !known.includes(key));
  if (unknown === undefined) return value;
  throw new Error(`${at} has the unknown key ${JSON.stringify(unknown.slice(0, 100))}.${didYouMean(unknown, known)}`);
}

function tableOf<T>(
  value: unknown,
  at: string,
  isKey: (key: string) => boolean,
  read: (value: unknown, at: string, key: string) => T,
): Record<string, T> {
  if (value === undefined) return {};
  expect(isObject(value), at, "an object");
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => {
      if (!isKey(key)) throw new Error(`${at} cannot have the key ${JSON.stringify(key.slice(0, 100))}.`);
      return [key, read(item, `${at}.${key}`, key)];
    }),
  );
}

function textLike(pattern: RegExp, wanted: string): (value: unknown, at: string) => string {
  return (value, at) => {
    expect(typeof value === "string" && pattern.test(value), at, wanted);
    return value;
  };
}

function expect(holds: boolean, at: string, wanted: string): asserts holds {
  if (!holds) throw new Error(`${at} must be ${wanted}.`);
}
