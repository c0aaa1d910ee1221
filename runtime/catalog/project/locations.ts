// A bundled module no longer lies where it was written. This gives it back its `__dirname` and `import.meta`, and
// decides what it may load by a path that it computes.
// @ts-types="esbuild-wasm/esm/browser.d.ts"
import { type Loader, transform } from "esbuild-wasm/esm/browser.js";

/**
 * Where a module believes itself to be. The tool's own files and the project's modules are at their real paths, and a
 * package is in its copy beside the bundle. A project's module may load nothing by a computed path, since that code
 * would be no part of the tool's hash.
 */
export type Location = { kind: "own" | "project"; path: string } | { kind: "package"; pathInCopy: string };

/** The start of every bundle. */
export const PRELUDE = `import * as __toolcribModule from "node:module";
import * as __toolcribPath from "node:path";
import * as __toolcribUrl from "node:url";
const { require } = __toolcribAt({ kind: "package", path: import.meta.filename });
// A function that is rebuilt from its own text still calls the helper with which esbuild keeps names.
globalThis.__name ??= (target, value) => Object.defineProperty(target, "name", { value, configurable: true });
function __toolcribAt({ kind, path, pathInCopy }) {
  const filename = path ?? __toolcribPath.join(import.meta.dirname, pathInCopy);
  const url = __toolcribUrl.pathToFileURL(filename).href;
  const requireHere = __toolcribModule.createRequire(url);
  const resolve = (name) => /^[./]/.test(name) ? new URL(name, url).href : import.meta.resolve(name);
  const notFound = (name, why) =>
    Object.assign(new Error("Cannot find module '" + name + "': " + why), { code: "MODULE_NOT_FOUND" });
  // The search for a package ends at a folder that the tool may not read, and an optional one must count as missing.
  const findable = (name, options) => {
    try {
      return requireHere.resolve(name, options);
    } catch (error) {
      if (error?.name !== "NotCapable" || /^[./]/.test(name)) throw error;
      throw notFound(name, "only the packages that are named literally are bundled with the tool.");
    }
  };
  const allowed = (name) => {
    if (kind !== "project" || __toolcribModule.isBuiltin(name)) return name;
    throw notFound(String(name), "a project's module must name its imports literally.");
  };
  return {
    meta: { url, filename, dirname: __toolcribPath.dirname(filename), main: false, resolve },
    require: Object.assign((name) => requireHere(findable(allowed(name))), requireHere, {
      resolve: Object.assign(findable, requireHere.resolve),
    }),
    import: async (name, options) => await import(resolve(String(allowed(name))), options),
  };
}`;

const MARKERS: Record<string, string> = {
  "__dirname": "__toolcrib$.meta.dirname",
  "__filename": "__toolcrib$.meta.filename",
  "import.meta": "__toolcrib$.meta",
  "require": "__toolcrib$.require",
  "__toolcribImport": "__toolcrib$.import",
};

const LITERAL = /\s*(?:\/\*[^*]*\*\/\s*)?(?:"[^"\n]*"|'[^'\n]*'|`[^`$]*`)\s*[,)]/.source;
const COMPUTED_IMPORT = new RegExp(`\\bimport(?=\\s*\\((?!${LITERAL}))`, "g");
const MAY_LOCATE = new RegExp(
  `__dirname|__filename|import\\.meta|__toolcribImport|\\brequire(\\.resolve|\\s*\\((?!${LITERAL}))`,
);
const LITERAL_REQUIRE = new RegExp(`\\(0, __toolcrib\\$\\.require\\)(?=\\(${LITERAL})`, "g");
const LOCATES = /__toolcrib\$\.(meta|import|require(\.resolve|\)\())/;

/** An ES module that makes itself a `require` gets the bundler's, so that what it requires is bundled too. */
const OWN_REQUIRE = /^(?:const|let|var) require = (?:\w+\.)?createRequire\(import\.meta\.url\);?(?=\r?$)/gm;

/** The module as JavaScript with a source map, and whether it looks for anything by its own location. */
export async function relocate(
  source: string,
  location: Location,
  options: { loader: Loader; sourcefile: string; tsconfigRaw: string },
): Promise<{ contents: string; loader: Loader; locates: boolean }> {
  const text = source.replace(OWN_REQUIRE, "");
  // esbuild replaces only a free variable, so a marker that is left was in a string, or is the name of a method.
  const marked = text.replace(COMPUTED_IMPORT, "__toolcribImport");
  if (options.tsconfigRaw === "{}" && !MAY_LOCATE.test(marked)) {
    return { contents: text, loader: options.loader, locates: false };
  }
  const { code } = await transform(marked, {
    ...options,
    define: MARKERS,
    // Deno does not compile JavaScript files, and V8 has no decorators.
    supported: { decorators: false },
    sourcemap: "inline",
    sourcesContent: false,
    logLevel: "silent",
  });
  const restored = code.replaceAll("__toolcribImport", "import").replace(LITERAL_REQUIRE, "require");
  const contents = restored.replaceAll("__toolcrib$", () => expressionFor(location));
  return { contents, loader: "js", locates: LOCATES.test(restored) };
}

export function expressionFor(location: Location): string {
  return `__toolcribAt(${JSON.stringify(location)})`;
}
