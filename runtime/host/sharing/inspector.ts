// Learns what a source holds, in a scratch folder. Its code runs only in a sandbox with no grants, to be described.
import { basename, dirname, join, posix } from "node:path";
import { pathToFileURL } from "node:url";
import { describeFile } from "../../catalog/describe.ts";
import type { ProjectImports } from "../../catalog/project/project_imports.ts";
import { CONFIG_NAMES, configIn, declaredImports, type Imports } from "../../catalog/sharing/imports.ts";
import { download } from "../../catalog/sharing/download.ts";
import { COPIES, hashOf, stageFiles } from "../../catalog/sharing/local_copy.ts";
import { type LockedSource, lockedToolOf } from "../../catalog/sharing/lock_file.ts";
import { type Address, isInnerPath, type Origin } from "../../catalog/sharing/origin.ts";
import { Scratch } from "../../catalog/sharing/scratch.ts";
import { isToolFile, type Problem } from "../../catalog/tool.ts";
import { Semaphore } from "../../core/async.ts";
import { infoAt, realPathOf } from "../../core/files/disk.ts";
import { ancestorsOf, relativeTo } from "../../core/files/relative_path.ts";
import { isObject } from "../../core/json.ts";
import { LIMITS } from "../../core/limits.ts";
import type { Manifest } from "../../core/manifest.ts";
import { ConfigError, messageOf, ToolError } from "../../core/result.ts";
import { didYouMean } from "../../core/wording.ts";
import type { PackagePins } from "../../sandbox/package_pins.ts";
import { newestPins, usePins } from "../../sandbox/pin_packages.ts";
import { Sandbox } from "../../sandbox/sandbox.ts";
import { readSources } from "../../sandbox/sources.ts";
import type { HomeFolders } from "../../state/home.ts";

/** A source as it would be added. */
export interface Candidate {
  source: LockedSource;
  /** Holds its files until the inspector is disposed of. */
  folder: string;
  manifests: Manifest[];
  /** The files that look like tools and do not load, by their paths in the source. */
  leftOut: Problem[];
}

interface Found {
  manifests: Manifest[];
  pins: PackagePins;
}

/** A source's files. `path` is the file or folder in `folder` that was asked for. */
interface Tree {
  from: Origin;
  folder: string;
  path?: string;
}

const LOADABLE = /\.([cm]?[tj]s|[tj]sx|jsonc?|wasm|ya?ml)$/i;

export class Inspector implements AsyncDisposable {
  readonly #slots = new Semaphore(navigator.hardwareConcurrency);
  readonly #scratch: Scratch;
  readonly #home: HomeFolders;
  readonly #sandbox: Sandbox;

  /** It has a state of its own, so that trying other versions of a tool's packages does not change those in use. */
  constructor(home: HomeFolders, { install, walls }: Sandbox) {
    this.#scratch = new Scratch(home.cache);
    this.#home = { ...home, state: join(this.#scratch.path, "state") };
    this.#sandbox = new Sandbox(install, this.#home, walls);
  }

  /** A tool file's tools, with the newest packages that fit. Throws if it does not load. */
  async describe(file: string, projectImports?: () => Promise<ProjectImports>): Promise<Found> {
    using _slot = await this.#slots.take();
    if (!infoAt(file)) throw new ToolError("It is too large, or has a name that not every system allows.");
    const { install } = this.#sandbox;
    let pins: PackagePins = {};
    const { tools = [], problem } = await describeFile(
      file,
      this.#sandbox,
      undefined,
      projectImports,
      async (importer) => {
        pins = await newestPins(install, this.#home, importer);
        if (Object.keys(pins).length > 0) await usePins(install, this.#home, importer, pins);
      },
    );
    if (problem) throw new ToolError(problem);
    return { manifests: tools.map(({ manifest }) => manifest), pins };
  }

  /** `skip` names the tools to leave out. No git is taken from `workspace`. */
  async inspect(address: Address, skip: string[], workspace: string): Promise<Candidate> {
    const tree = await this.#treeOf(address, workspace);
    const entries = await toolFilesOf(tree);
    const declared = await declaredImports(foldersDownTo(dirname(join(tree.folder, entries[0])), tree));
    const source: LockedSource = { from: tree.from, tools: {}, skip, imports: {}, files: {}, packages: {} };
    const folder = join(this.#scratch.path, COPIES, "staged");
    const candidate: Candidate = { source, folder, manifests: [], leftOut: [] };
    const imports = entries.map((file) => stageFiles({ from: tree.folder, to: folder }, [file], declared));
    const outcomes = await Promise.allSettled(entries.map((file) => this.describe(join(folder, file))));
    for (const [i, outcome] of outcomes.entries()) {
      if (outcome.status === "fulfilled") addFile(candidate, entries[i], outcome.value, imports[i]);
      else candidate.leftOut.push({ file: entries[i], message: withoutFolder(messageOf(outcome.reason), folder) });
    }
    if (candidate.manifests.length > 0) return candidate;
    const reasons = candidate.leftOut.map(({ file, message }) => `\n  ${file}: ${message}`).join("");
    throw new ToolError(`It has no tool that can be added.${reasons || ` ${WHERE}`}`);
  }

  async #treeOf(address: Address, workspace: string): Promise<Tree> {
    if (!("local" in address)) {
      const wanted = [isCode, (path: string) => isCodeAt(address.path || "tools", path)];
      const mayPrompt = Deno.stdin.isTerminal();
      const fetched = await download(address, { scratch: this.#scratch, workspace, mayPrompt, wanted });
      return { ...fetched, path: address.path };
    }
    const real = realPathOf(address.local);
    if (real === undefined) {
      throw new ConfigError(`There is no file or folder ${address.local}. Write npm:NAME for a package, or a git URL.`);
    }
    const from = { copy: basename(real) };
    return infoAt(real)?.isDirectory ? { from, folder: real } : { from, folder: dirname(real), path: basename(real) };
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.#sandbox[Symbol.asyncDispose]();
    this.#scratch[Symbol.dispose]();
  }
}

const WHERE = "Name the tool file or its folder, as in URL#REF:PATH or npm:NAME/PATH.";

/** Pins a tool file with its helpers and packages, if it has a tool that is wanted. */
function addFile({ source, folder, manifests }: Candidate, file: string, found: Found, imports: Imports): void {
  const wanted = found.manifests.filter(({ name }) => !source.skip.includes(name));
  if (wanted.length === 0) return;
  for (const manifest of wanted) {
    const { name } = manifest;
    const twin = manifests.find((other) => other.name.toLowerCase() === name.toLowerCase());
    if (twin) throw new ToolError(`Its ${source.tools[twin.name].file} and ${file} both define ${name}. ${WHERE}`);
    manifests.push(manifest);
    source.tools = { ...source.tools, [name]: lockedToolOf(file, manifest) };
  }
  for (const path of readSources(join(folder, file)).files) source.files[relativeTo(folder, path)!] = hashOf(path);
  Object.assign(source.imports, imports);
  if (Object.keys(found.pins).length > 0) source.packages[file] = found.pins;
}

/** A scratch folder's name would only hide the source's own paths. */
function withoutFolder(message: string, folder: string): string {
  return message.replaceAll(`${pathToFileURL(folder).href}/`, "").replaceAll(`${folder}/`, "");
}

function isCode(path: string): boolean {
  return LOADABLE.test(path) && !path.split("/").includes("node_modules");
}

/** What is taken of a repository that is too large to take whole. */
function isCodeAt(asked: string, path: string): boolean {
  const folder = LOADABLE.test(asked) ? posix.dirname(asked) : asked;
  return isCode(path) && (CONFIG_NAMES.includes(basename(path)) || relativeTo(`/${folder}`, `/${path}`) !== undefined);
}

/** What was asked for, else the files of `tools/`, else a package's main module, else the files at the top. */
async function toolFilesOf({ from, folder, path = "" }: Tree): Promise<string[]> {
  const info = realPathOf(join(folder, path)) === join(folder, path) ? infoAt(join(folder, path)) : undefined;
  if (!info) {
    const near = toolFilesIn(folder, posix.dirname(path));
    throw new ToolError(`It has no tool file or folder ${JSON.stringify(path)}.${didYouMean(path, near)}`);
  }
  if (!info.isDirectory) {
    if (isToolFile(basename(path))) return [path];
    throw new ToolError(`${JSON.stringify(path)} is not the name of a tool file, such as weather.ts or weather.yaml.`);
  }
  const main = "npm" in from && path === "" ? await mainModuleOf(folder) : [];
  const files = [toolFilesIn(folder, posix.join(path, "tools")), main, toolFilesIn(folder, path)]
    .find((found) => found.length > 0);
  if (!files) throw new ToolError(`It has no tool file in tools/ or at its top. ${WHERE}`);
  if (files.length > LIMITS.tools) throw new ToolError(`It has over ${LIMITS.tools} tool files. ${WHERE}`, "LIMIT");
  return files;
}

/** Links are left out, since they could lead to any file of the user's. */
function toolFilesIn(root: string, path: string): string[] {
  if (!infoAt(join(root, path))?.isDirectory) return [];
  const files = [...Deno.readDirSync(join(root, path))].filter(({ name, isFile }) => isFile && isToolFile(name));
  return files.map(({ name }) => posix.join(path, name)).sort();
}

async function mainModuleOf(folder: string): Promise<string[]> {
  const { exports, module, main } = await configIn(folder, "package.json");
  const target = (entry: unknown): unknown =>
    isObject(entry) ? target(entry["."] ?? entry.deno ?? entry.import ?? entry.default) : entry;
  const paths = [target(exports), module, main].filter((path) => typeof path === "string").map(posix.normalize);
  const isTool = (path: string) =>
    isInnerPath(path) && isToolFile(basename(path)) && infoAt(join(folder, path))?.isFile;
  return paths.filter(isTool).slice(0, 1);
}

/** The folders whose package.json or deno.json counts for the files in `folder`, the nearest last. */
function foldersDownTo(folder: string, tree: Tree): string[] {
  const path = relativeTo(tree.folder, folder)!;
  // A local tool is often one level below its project's files.
  const above = "copy" in tree.from ? [dirname(tree.folder)] : [];
  return [...above, ...["", ...ancestorsOf(path), path].map((step) => join(tree.folder, step))];
}
