import { dirname, extname, join, parse, resolve } from "node:path";
import { pathToFileURL } from "node:url";
// @ts-types="esbuild-wasm/esm/browser.d.ts"
import {
  build,
  type Loader,
  type Message,
  type OnLoadResult,
  type OnResolveArgs,
  type Plugin,
  transform,
} from "esbuild-wasm/esm/browser.js";
import { infoAt } from "../../core/files/disk.ts";
import { canonicalJson, isObject } from "../../core/json.ts";
import { messageOf } from "../../core/result.ts";
import { idOf } from "../../core/sha256.ts";
import { isProvided, usesReplacement } from "../../sandbox/sources.ts";
import { makePrivateFolder, removeIfThere } from "../../state/private_file.ts";
import { expressionFor, type Location, PRELUDE, relocate } from "./locations.ts";
import { PackageCopies } from "./package_copies.ts";
import { type Bundle, type BundleRequest, type BundleResult, digestOf, DIGESTS_FILE, isInstalled } from "./project.ts";
import { ProjectFiles } from "./project_files.ts";
import { ImportResolver, type Resolution } from "./resolver.ts";
import { ProjectSettings } from "./settings.ts";

const LOADERS: Record<string, Loader | undefined> = {
  ...{ ".js": "js", ".mjs": "js", ".cjs": "js", ".jsx": "jsx" },
  ...{ ".ts": "ts", ".mts": "ts", ".cts": "ts", ".tsx": "tsx" },
  ".json": "json",
};

const MODULES = "project";
const FAILURES = "failure";

/** esbuild must have been initialised. It has no file system of its own, and gets every file from `ProjectFiles`. */
export async function bundleTool(request: BundleRequest): Promise<BundleResult> {
  const bundler = new Bundler(request);
  const outcome = await bundler.run().then((bundle) => ({ bundle }), (error) => ({ problem: bundler.explain(error) }));
  return { dependencies: bundler.files.dependencies, ...outcome };
}

class Bundler {
  readonly files: ProjectFiles;
  readonly #settings: ProjectSettings;
  readonly #resolver: ImportResolver;
  readonly #copies: PackageCopies;
  /** The real path of each module, by the name under which esbuild knows it. */
  readonly #modules = new Map<string, string>();
  /** The same, by the names that esbuild uses in its messages and source maps. */
  readonly #spellings = new Map<string, string>();
  /** All that decides the bundle beside the files' contents: where each import leads, and how each file is compiled. */
  readonly #choices = new Set<string>();
  readonly #externals = new Set<string>();
  #importsProject = false;

  constructor(private readonly request: BundleRequest) {
    this.files = new ProjectFiles(request.project);
    this.#settings = new ProjectSettings(this.files);
    this.#resolver = new ImportResolver(this.files, this.#settings);
    this.#copies = new PackageCopies(this.files, this.#settings);
  }

  /** Gives nothing if the tool only seemed to import from its project, as in a comment. */
  async run(): Promise<Bundle | undefined> {
    const plugin: Plugin = {
      name: MODULES,
      setup: (hooks) => {
        hooks.onResolve({ filter: /^/ }, (args) => this.#resolve(args));
        hooks.onLoad({ filter: /^/, namespace: MODULES }, (args) => this.#load(args.path, args.with.type));
        hooks.onLoad({ filter: /^/, namespace: FAILURES }, ({ path }) => ({ contents: throwing(path) }));
      },
    };
    const output = await build({
      entryPoints: ["tool"],
      outfile: "/bundle.js",
      bundle: true,
      format: "esm",
      platform: "node",
      banner: { js: PRELUDE },
      keepNames: true,
      supported: { decorators: false },
      sourcemap: "external",
      sourcesContent: false,
      write: false,
      logLevel: "silent",
      plugins: [plugin],
    });
    if (!this.#importsProject && !await this.#hasUnmarkedTypes()) return undefined;
    const textOf = (name: string) => output.outputFiles.find(({ path }) => path.endsWith(name))!.text;
    return this.#write(textOf(".js"), textOf(".map"));
  }

  explain(error: unknown): string {
    const [first] = messagesIn(error);
    if (!first) return messageOf(error);
    // A fault that `relocate` found arrives wrapped in another.
    const { text, location } = messagesIn(first.detail)[0] ?? first;
    const file = location && this.#spellings.get(location.file);
    return file ? `${text} (${this.files.nameOf(file)}:${location.line})` : text;
  }

  #resolve({ kind, path: specifier, importer: importerName }: OnResolveArgs) {
    const { ownFiles } = this.request;
    if (kind === "entry-point") return this.#moduleFor(ownFiles[0]);
    const importer = this.#modules.get(importerName)!;
    const found = this.#resolver.resolve(specifier, importer, kind === "require-call" ? "require" : "import");
    if (ownFiles.includes(importer) && !this.#worksUnbundled(specifier, importer, found)) this.#importsProject = true;

    const target = "file" in found ? this.files.nameOf(found.file) : canonicalJson(found);
    this.#choices.add(canonicalJson([this.files.nameOf(importer), specifier, kind, target]));
    if ("external" in found && (kind !== "require-call" || found.external.startsWith("node:"))) {
      if (!/^(node|data):/.test(found.external)) this.#externals.add(found.external);
      return { path: found.external, external: true };
    }
    const objection = "file" in found ? this.files.objectionTo(found.file) : undefined;
    if ("file" in found && !objection) return this.#moduleFor(found.file);

    const why = objection ?? ("failure" in found ? found.failure : "can be imported, but not required");
    const text = `Cannot import ${JSON.stringify(specifier)}: it ${why}.`;
    // Packages try for optional ones, so such an import fails only if it is reached.
    return kind === "import-statement" ? { errors: [{ text }] } : { path: text, namespace: FAILURES };
  }

  /** esbuild drops an import of types that lacks the word `type`, but Deno would look for its module. */
  async #hasUnmarkedTypes(): Promise<boolean> {
    const tsconfigRaw = { compilerOptions: { verbatimModuleSyntax: true } };
    for (const file of this.request.ownFiles) {
      const loader = LOADERS[extname(file).toLowerCase()];
      if (!loader?.startsWith("ts") || !this.#spellings.has(sourceNameOf(file))) continue;
      const { code } = await transform(this.files.text(file), { loader, tsconfigRaw, logLevel: "silent" });
      for (const [, specifier] of code.matchAll(/^import [^"]*"([^"]+)"/gm)) {
        if (!this.#worksUnbundled(specifier, file, this.#resolver.resolve(specifier, file, "import"))) return true;
      }
    }
    return false;
  }

  #worksUnbundled(specifier: string, importer: string, found: Resolution): boolean {
    if ("external" in found) return [specifier, `node:${specifier}`].includes(found.external);
    return isProvided(specifier) || this.request.ownFiles.includes(resolve(dirname(importer), specifier));
  }

  /** esbuild gives a module Node's meaning of a default import from CommonJS only if its name ends in .mjs. */
  #moduleFor(file: string): { path: string; namespace: string } {
    const isModule = /\.[jt]sx?$/.test(file) && this.#settings.isModuleScope(file);
    const name = this.files.nameOf(file) + (isModule ? "?.mjs" : "");
    this.#modules.set(name, file);
    this.#spellings.set(`${MODULES}:${name}`, file).set(sourceNameOf(file), file);
    return { path: name, namespace: MODULES };
  }

  async #load(name: string, type: string | undefined): Promise<OnLoadResult> {
    const file = this.#modules.get(name)!;
    const location = this.#locationOf(file);
    if (type === "text" || type === "bytes") {
      return { contents: this.files.read(file).bytes, loader: type === "text" ? "text" : "binary" };
    }
    if (extname(file) === ".node" && location.kind === "package") {
      this.#copies.addPackageOf(file);
      const here = expressionFor(location);
      return { contents: `module.exports = ${here}.require(${here}.meta.filename);` };
    }
    const loader = LOADERS[extname(file).toLowerCase()];
    if (!loader) return { errors: [{ text: `${this.files.nameOf(file)} is not JavaScript, TypeScript or JSON.` }] };
    const text = this.files.text(file);
    if (loader === "json") return { contents: text, loader };

    // The options bear only on classes and JSX, and a file that has some is compiled twice.
    const needsOptions = location.kind !== "package" &&
      (loader.endsWith("x") || (loader === "ts" && /\bclass\b/.test(text)));
    const options = needsOptions ? this.#settings.compilerOptionsFor(file) : {};
    const tsconfigRaw = Object.keys(options).length > 0 ? canonicalJson({ compilerOptions: options }) : "{}";
    this.#choices.add(canonicalJson([name, tsconfigRaw]));
    const sourcefile = sourceNameOf(file);
    const { locates, ...loaded } = await relocate(text, location, { loader, sourcefile, tsconfigRaw });
    if (locates && location.kind === "package") this.#copies.addPackageOf(file);
    return loaded;
  }

  #locationOf(path: string): Location {
    if (this.request.ownFiles.includes(path)) return { kind: "own", path };
    if (!isInstalled(this.files.nameOf(path))) return { kind: "project", path };
    return { kind: "package", pathInCopy: this.#copies.placeOf(path) };
  }

  #write(code: string, mapText: string): Bundle {
    const { ownFiles, place } = this.request;
    const digestsOf = (paths: string[]) =>
      Object.fromEntries(paths.sort().map((path) => [this.files.nameOf(path), this.files.read(path).digest]));
    const bundled = [...this.#modules.values(), ...this.#copies.copied];
    const hash = digestOf(JSON.stringify([digestsOf(bundled), [...this.#choices].sort()]));
    // The settings are among these, so that a prompt can name one that has sent an import elsewhere.
    const read = this.files.dependencies.filter(([, , found]) => found.startsWith("sha256:")).map(([path]) => path);
    const digests = JSON.stringify(digestsOf(read.filter((path) => !ownFiles.includes(path))));

    const map: { sources: string[] } = JSON.parse(mapText);
    map.sources = map.sources.map((name) => {
      const file = this.#spellings.get(name);
      return file ? pathToFileURL(file).href : name;
    });
    const inlineMap = new TextEncoder().encode(JSON.stringify(map)).toBase64();
    const text = `${code}//# sourceMappingURL=data:application/json;base64,${inlineMap}\n`;

    const folder = join(place, idOf([ownFiles[0], hash, digestOf(digests), digestOf(text)].join("\n")));
    // Some styles name a tool after its file.
    const entryName = `${parse(ownFiles[0]).name}.mjs`;
    const entry = join(folder, entryName);
    if (!infoAt(entry)) {
      writeFolder(folder, (draft) => {
        this.#copies.writeInto(draft);
        Deno.writeTextFileSync(join(draft, DIGESTS_FILE), digests);
        Deno.writeTextFileSync(join(draft, entryName), text);
      });
    }
    return { folder, entry, hash, externals: [...this.#externals].sort(), usesReplacement: usesReplacement(code) };
  }
}

/** The folder appears whole or not at all, since another host may be bundling the same tool. */
function writeFolder(folder: string, fill: (draft: string) => void): void {
  removeIfThere(folder);
  const draft = `${folder}.${crypto.randomUUID()}`;
  makePrivateFolder(draft);
  try {
    fill(draft);
    Deno.renameSync(draft, folder);
  } catch (error) {
    removeIfThere(draft);
    if (!infoAt(folder)) throw error;
  }
}

/** A name that passes through esbuild's handling of paths and URLs unchanged. */
function sourceNameOf(file: string): string {
  return `source-${idOf(file)}`;
}

function throwing(message: string): string {
  return `module.exports = {};
    throw Object.assign(new Error(${JSON.stringify(message)}), { code: "MODULE_NOT_FOUND" });`;
}

function messagesIn(error: unknown): Message[] {
  const errors = error instanceof Error ? Reflect.get(error, "errors") : undefined;
  return Array.isArray(errors) && errors.every(isObject) ? errors as unknown as Message[] : [];
}
