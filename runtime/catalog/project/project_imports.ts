import { join } from "node:path";
import { messageOf, ToolError } from "../../core/result.ts";
import { idOf } from "../../core/sha256.ts";
import type { ProjectCode } from "../../sandbox/grants.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import { areUnchanged, isFetched, readSources, type Sources, stampAt } from "../../sandbox/sources.ts";
import type { HomeFolders } from "../../state/home.ts";
import { writePrivateFile } from "../../state/private_file.ts";
import { AcceptedCode } from "./accepted_code.ts";
import { BundleCache } from "./bundle_cache.ts";
import { type Bundle, type Dependency, type FindProject, isInstalled } from "./project.ts";

/** What a tool gets of its project. With neither `code` nor a problem, it is loaded as any other tool is. */
export interface Imported {
  code?: ProjectCode;
  problem?: string;
  /** For a problem that may pass without an edit: when to try again. */
  retryInMs?: number;
  /** What to add if the tool then cannot be loaded. */
  advice?: string;
  stamps: Sources["stamps"];
  /** Those of the files within installed packages, which are many and seldom change. */
  packageStamps: Sources["stamps"];
}

/** After the bundler has failed. A policy that is not valid gives a `ToolError`, and is cheap to look at again. */
const RETRY_MS = 30_000;

const NO_PROJECT = "Only a tool in a trusted folder can import that folder's modules and installed packages " +
  '("toolcrib trust"). Any tool can import npm:NAME@VERSION.';

/** Gives tools the code that they import from their trusted projects. */
export class ProjectImports {
  readonly accepted: AcceptedCode;
  readonly #bundles: BundleCache;
  readonly #place: string;

  constructor(home: HomeFolders, sandbox: Sandbox, private readonly findProject: FindProject) {
    this.#place = join(home.cache, "projects");
    this.accepted = new AcceptedCode(home);
    this.#bundles = new BundleCache(this.#place, sandbox);
  }

  /** It never throws. */
  async of(sources: Sources): Promise<Imported> {
    try {
      return await this.#of(sources);
    } catch (error) {
      return {
        problem: messageOf(error),
        retryInMs: error instanceof ToolError ? 0 : RETRY_MS,
        stamps: [],
        packageStamps: [],
      };
    }
  }

  async #of(sources: Sources): Promise<Imported> {
    const [toolFile] = sources.files;
    const { project, settings } = await this.findProject(toolFile);
    if (!project) return { advice: NO_PROJECT, stamps: settings, packageStamps: [] };
    const { bundle, problem, dependencies } = await this.#bundles.bundle(sources, project);
    // The bundler reads the tool's own files anew, and what it found must not be taken for a change in the project.
    if (!areUnchanged(sources) && readSources(toolFile).hash !== sources.hash) {
      throw new ToolError("It changed while it was being loaded. Try again.", "CONFLICT");
    }
    const code = bundle && this.#codeOf(bundle, sources);
    this.accepted.observe(toolFile, sources.hash, code);
    const isInPackage = ([path]: Dependency) => code && isInstalled(path) && !path.endsWith("package.json");
    const { packages = [], others = [] } = Object.groupBy(
      dependencies,
      (one) => isInPackage(one) ? "packages" : "others",
    );
    const stampsOf = (list: Dependency[]): Sources["stamps"] => list.map(([path, stamp]) => [path, stamp]);
    const stamps = [...settings, ...stampsOf(others)];
    if (bundle) stamps.push([bundle.entry, stampAt(bundle.entry)]);
    return { code, problem, stamps, packageStamps: stampsOf(packages) };
  }

  #codeOf({ externals, ...bundle }: Bundle, { files: [toolFile], hash, fetched }: Sources): ProjectCode {
    const code = { ...bundle, ownHash: hash };
    const wanted = externals.filter(isFetched);
    if (wanted.length === 0) return code;
    if (wanted.every((specifier) => fetched.includes(specifier))) return { ...code, packagesOf: toolFile };
    // Versions are pinned by the path of the importing file, so this one's stays the same after an edit.
    const packagesOf = join(this.#place, `${idOf(toolFile)}.js`);
    writePrivateFile(packagesOf, wanted.map((specifier) => `import ${JSON.stringify(specifier)};\n`).join(""));
    return { ...code, packagesOf };
  }
}
