import { Buffer } from "node:buffer";
import { lstatSync, readlinkSync, statSync } from "node:fs";
import { isBuiltin } from "node:module";
import { dirname, isAbsolute } from "node:path";
import { fileURLToPath } from "node:url";
import enhancedResolve, { type BaseFileSystem, type FileSystem, type Resolver } from "enhanced-resolve";
import { realPathOf } from "../../core/files/disk.ts";
import { messageOf } from "../../core/result.ts";
import { isProvided } from "../../sandbox/sources.ts";
import { isInstalled } from "./project.ts";
import type { ProjectFiles } from "./project_files.ts";
import type { ProjectSettings } from "./settings.ts";

/** A file's real path, a specifier that is left for Deno, or a clause that says why there is neither. */
export type Resolution = { file: string } | { external: string } | { failure: string };

const SCRIPT_FIRST = {
  extensions: [".js", ".json", ".node", ".mjs", ".cjs", ".jsx", ".ts", ".tsx", ".mts", ".cts"],
  extensionAlias: { ".js": [".js", ".ts", ".tsx"], ".mjs": [".mjs", ".mts"], ".cjs": [".cjs", ".cts"] },
};

/** TypeScript means the source, even where its compiled file lies beside it. */
const SOURCE_FIRST = {
  extensions: [".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".cjs", ".json"],
  extensionAlias: {
    ".js": [".ts", ".tsx", ".js"],
    ".jsx": [".tsx", ".jsx"],
    ".mjs": [".mts", ".mjs"],
    ".cjs": [".cts", ".cjs"],
  },
};

/** Finds what an import means, by the rules of Node, TypeScript and deno.json. */
export class ImportResolver {
  readonly #resolvers = new Map<string, Resolver>();
  readonly #fileSystem: FileSystem;

  constructor(
    private readonly files: ProjectFiles,
    private readonly settings: ProjectSettings,
  ) {
    this.#fileSystem = fileSystemOf(files);
  }

  resolve(specifier: string, importer: string, condition: "import" | "require"): Resolution {
    if (isBuiltin(specifier)) return { external: specifier.replace(/^(node:)?/, "node:") };
    if (/^toolcrib(\/|$)/.test(specifier)) return { external: specifier };
    const isInProject = !isInstalled(this.files.nameOf(importer));
    const isBare = !isPath(specifier);
    const target = isBare && isInProject && this.settings.mappingOf(specifier, importer) || specifier;
    if (/^(npm|jsr|node|data):/.test(target)) return { external: target };
    if (/^https?:/.test(target)) return { failure: "is a URL; only npm: and jsr: packages are fetched" };

    const aliases = isBare && isInProject && target === specifier ? this.settings.aliasesOf(specifier, importer) : [];
    let reason = "";
    for (const request of [...aliases, target.startsWith("file:") ? fileURLToPath(target) : target]) {
      const prefersSource = isInProject && isPath(request) && /\.[cm]?tsx?$/.test(importer);
      try {
        const found = this.#resolver(condition, prefersSource).resolveSync({}, dirname(importer), request);
        // The resolver marks a "#" that is part of a name with a zero byte.
        const file = found && realPathOf(found.replaceAll("\0#", "#"));
        if (file) return { file };
      } catch (error) {
        reason = messageOf(error);
      }
    }
    if (isProvided(specifier) || specifier.startsWith("zod/")) return { external: specifier };
    if (/is not exported/.test(reason)) return { failure: "is not among the exports of that package" };
    if (!isBare || target !== specifier || specifier.startsWith("#")) return { failure: "was not found" };
    return { failure: `is not installed in ${this.files.root}, or has not been built` };
  }

  #resolver(condition: string, prefersSource: boolean): Resolver {
    const key = `${condition} ${prefersSource}`;
    if (!this.#resolvers.has(key)) {
      const resolver = enhancedResolve.ResolverFactory.createResolver({
        ...prefersSource ? SOURCE_FIRST : SCRIPT_FIRST,
        conditionNames: ["node", condition],
        fileSystem: this.#fileSystem,
        useSyncFileSystemCalls: true,
        pnpApi: null,
      });
      this.#resolvers.set(key, resolver);
    }
    return this.#resolvers.get(key)!;
  }
}

function isPath(specifier: string): boolean {
  return /^(\.\.?(\/|$)|file:)/.test(specifier) || isAbsolute(specifier);
}

/** The resolver reads only package.json files. Each answer is kept, since it asks the same many times. */
function fileSystemOf(files: ProjectFiles): FileSystem {
  const noted = <T>(look: (path: string) => T) => (path: string) => {
    files.note(path);
    return look(path);
  };
  const readFileSync = (path: string) => {
    const text = files.settingsAt(path);
    if (text === undefined) throw Object.assign(new Error(`${path} is missing.`), { code: "ENOENT" });
    return Buffer.from(text);
  };
  const calls = {
    statSync: noted((path) => statSync(path)),
    lstatSync: noted((path) => lstatSync(path)),
    readlinkSync: noted((path) => readlinkSync(path)),
    readFileSync,
  };
  return new enhancedResolve.CachedInputFileSystem(calls as unknown as BaseFileSystem, Infinity) as FileSystem;
}
