import { cpSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { Catalog } from "../catalog/catalog.ts";
import { DescriptionCache } from "../catalog/description_cache.ts";
import { isToolFile } from "../catalog/tool.ts";
import { ConfigError } from "../core/result.ts";
import { type Installation, libraryEntry, UNBUNDLED_LIBRARIES } from "../sandbox/installation.ts";
import { fetchLibraryPackages, type Packages } from "../sandbox/packages.ts";
import { type Payload, PAYLOAD_PACKAGES, type ShippedPackages, type ShippedTool } from "../sandbox/payload.ts";
import { Sandbox } from "../sandbox/sandbox.ts";
import { readSources } from "../sandbox/sources.ts";
import { homeFolders } from "../state/home.ts";

/** Package files that only editors and readers use, and that are left out of a build. Licences are kept. */
const UNUSED = /(\.d\.[cm]?ts|\.map|\/(readme|changelog|history)[^/]*\.md)$/i;

/** Builds and fonts that no library uses. A baked tool may, so its packages keep them. */
const UNUSED_BUILDS = [
  /\/docx\/[^/]+\/dist\/.*\.(iife\.js|cjs)$/,
  /\/(pdfkit\.(standalone\.js|browser\.mjs)|pptxgen\.(bundle|min)\.js)$/,
  /\/(pdfjs-(jbig2|openjpeg)[^/]*\.mjs|bidi\.min\.m?js|numfmt\/[^/]+\/(API\.md|dist\/index\.cjs))$/,
  /\/markdown-it\/[^/]+\/dist\/browser$/,
  /\/pdf\.js-extract\/[^/]+\/(lib\/pdfjs|\.\w+)$/,
  /\/dejavu-fonts-ttf\/.*\/DejaVu(Serif|Math|SansCondensed|Sans-ExtraLight)[^/]*\.ttf$/,
];

/** Copies a folder's tools and the helpers that they import, and nothing else: the folder may hold secrets too. */
export function copyTools(from: string, to: string): void {
  Deno.mkdirSync(to, { recursive: true });
  for (const { name } of [...Deno.readDirSync(from)].filter((entry) => !entry.isDirectory && isToolFile(entry.name))) {
    const [file, ...helpers] = readSources(join(from, name)).files;
    cpSync(file, join(to, name));
    for (const helper of helpers) cpSync(helper, join(to, relative(dirname(file), helper)));
  }
}

/** Describes a payload's tools with its own guest, and copies in their packages. Throws if one is broken. */
export async function describeTools(install: Installation, scratch: string): Promise<Payload["tools"]> {
  const home = homeFolders(join(scratch, "home"));
  await using sandbox = new Sandbox(install, home, { required: () => false });
  const catalog = new Catalog(() => install.toolFolders, sandbox, new DescriptionCache(home.cache, install.buildId));
  await catalog.refresh();
  const problems = catalog.problems.map(({ file, message }) => `${basename(file)}: ${message}`);
  if (problems.length > 0) throw new ConfigError(`Nothing was built, because of these tools:\n${problems.join("\n")}`);
  const byFile = Map.groupBy(catalog.tools, ({ file }) => file);
  return Object.fromEntries(Array.from(byFile, ([file, tools]): [string, ShippedTool] => {
    const { packages, member } = tools[0].code;
    const manifest = member === undefined
      ? tools[0].manifest
      : tools.map(({ code, manifest }) => ({ member: code.member, definition: manifest }));
    const { hash, hasOwnPackages } = readSources(file);
    const copied = packages && hasOwnPackages ? copyPackages(packages, install.root, [UNUSED]) : undefined;
    return [relative(install.root, file).replaceAll("\\", "/"), { hash, manifest, packages: copied }];
  }));
}

/** Copies in the packages of the libraries that are not bundled, so that any tool can use those with no network. */
export async function shipLibraries(install: Installation, scratch: string): Promise<Payload["libraries"]> {
  const home = homeFolders(join(scratch, "home"));
  const libraries: Payload["libraries"] = {};
  for (const name of UNBUNDLED_LIBRARIES) {
    const packages = await fetchLibraryPackages(install, home, join(dirname(install.guest), libraryEntry(name)));
    libraries[name] = copyPackages(packages, install.root, [UNUSED, ...UNUSED_BUILDS]);
  }
  return libraries;
}

function copyPackages(
  { folder, lock, denoDir, paths, jsr, jsrFiles = [] }: Packages,
  root: string,
  unused: RegExp[],
): ShippedPackages {
  for (const path of [...paths, ...jsrFiles]) {
    cpSync(path, join(root, PAYLOAD_PACKAGES, relative(denoDir, path)), {
      recursive: true,
      filter: (file) => !unused.some((pattern) => pattern.test(file.replaceAll("\\", "/"))),
    });
  }
  return {
    lock: shippedLock(Deno.readTextFileSync(lock), paths.map((path) => path.replaceAll("\\", "/"))),
    npmrc: Deno.readTextFileSync(join(folder, ".npmrc")),
    paths: paths.map((path) => relative(denoDir, path).replaceAll("\\", "/")),
    jsr,
  };
}

export interface Lock {
  specifiers?: Record<string, string>;
  npm?: Record<string, { dependencies?: string[]; optionalDependencies?: string[]; os?: string[]; cpu?: string[] }>;
}

/** Which of `folders` holds the package that a lock file calls `id`. */
export function folderOf(id: string, folders: string[]): string | undefined {
  const [, name, version] = /^(.[^@]*)@([^_]+)/.exec(id) ?? [];
  return folders.find((folder) => folder.replace(/_\d+$/, "").endsWith(`/${name}/${version}`));
}

/** A dependency is listed by its bare name if the lock file has only one version of it. An alias may precede it. */
export function dependencyId(entry: string, npm: NonNullable<Lock["npm"]>): string | undefined {
  const wanted = entry.replace(/^.+@npm:/, "");
  return wanted in npm ? wanted : Object.keys(npm).find((id) => id.startsWith(`${wanted}@`));
}

/**
 * Cuts a lock file down to the packages in `folders` and what they depend on. At a dynamic import Deno wants every
 * npm package of the lock file in its cache, used or not.
 */
function shippedLock(text: string, folders: string[]): string {
  const lock: Lock = JSON.parse(text);
  const { specifiers = {}, npm = {} } = lock;
  const kept = new Set(Object.keys(npm).filter((id) => folderOf(id, folders)));
  for (const id of kept) {
    for (const entry of [...npm[id].dependencies ?? [], ...npm[id].optionalDependencies ?? []]) {
      kept.add(dependencyId(entry, npm) ?? id);
    }
  }
  const isKept = ([specifier, version]: [string, string]) =>
    !specifier.startsWith("npm:") || kept.has(`${/^npm:(.[^@]*)/.exec(specifier)?.[1]}@${version}`);
  return JSON.stringify({
    ...lock,
    specifiers: Object.fromEntries(Object.entries(specifiers).filter(isKept)),
    npm: Object.fromEntries(Object.entries(npm).filter(([id]) => kept.has(id))),
  });
}
