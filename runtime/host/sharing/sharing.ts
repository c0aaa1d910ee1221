// Adds, updates and removes the sources of a lock file. A change is first proposed, so that a person can read it.
import { join } from "node:path";
import type { Catalog } from "../../catalog/catalog.ts";
import { addedSource, restore } from "../../catalog/sharing/local_copy.ts";
import { type LockedSource, lockedToolOf, readLock } from "../../catalog/sharing/lock_file.ts";
import type { Locks } from "../../catalog/sharing/locks.ts";
import {
  type Address,
  addressOf,
  defaultSourceName,
  originInWords,
  SOURCE_NAME,
} from "../../catalog/sharing/origin.ts";
import { LOCK_NAME } from "../../catalog/tool.ts";
import type { Diff } from "../../changes/diff.ts";
import { infoAt } from "../../core/files/disk.ts";
import { relativeTo } from "../../core/files/relative_path.ts";
import { canonicalJson, own } from "../../core/json.ts";
import type { Manifest } from "../../core/manifest.ts";
import { ConfigError, messageOf, ToolError } from "../../core/result.ts";
import { counted, didYouMean } from "../../core/wording.ts";
import type { Policy } from "../../policy/policy.ts";
import type { PackagePins } from "../../sandbox/package_pins.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import type { HomeFolders } from "../../state/home.ts";
import { type Candidate, Inspector } from "./inspector.ts";
import { editLock, replaceSource } from "./lock_edits.ts";
import { classOf, fileChanges, grantChanges, packageChanges, packagesInWords, reachOf } from "./review.ts";

/** Its texts hold a stranger's words, and are not yet safe for a terminal. */
export interface Proposal {
  lines: string[];
  diff?: Diff;
  /** Absent if nothing would change. */
  question?: string;
  /** Holds the proposed files, for a person who wants to read them. */
  folder?: string;
  /** Says what was done. */
  apply(): Promise<string>;
}

const DESCRIPTION_CHARS = 300;

/** The lock file in `root`. The catalog must be up to date. */
export class Sharing implements AsyncDisposable {
  readonly file: string;
  readonly #inspectors = new AsyncDisposableStack();
  readonly #locks: Locks;

  constructor(
    readonly root: string,
    private readonly parts: { home: HomeFolders; catalog: Catalog; sandbox: Sandbox; policy: Policy },
  ) {
    this.file = join(root, LOCK_NAME);
    this.#locks = parts.catalog.locks!;
  }

  /** Throws a `ConfigError` if the lock file is not valid. */
  get sourceNames(): string[] {
    return Object.keys(readLock(this.file).sources);
  }

  async add(address: Address, { name = defaultSourceName(address), skip = [] as string[] }): Promise<Proposal> {
    if (!SOURCE_NAME.test(name)) {
      throw new ConfigError(
        `${JSON.stringify(name)} cannot be a source's name. Use up to 64 of a-z, 0-9, "_" and "-".`,
      );
    }
    const existing = own(readLock(this.file).sources, name);
    if (existing) {
      throw new ConfigError(
        `${this.file} has a source named ${name}: ${originInWords(existing.from)}. Give this one another --name, or ` +
          `replace that one with "toolcrib update ${name} --from SOURCE".`,
      );
    }
    const candidate = await this.#inspect(name, address, skip);
    const { source, manifests, folder } = candidate;
    const packages = packagesInWords(Object.values(source.packages));
    const what = `${counted(manifests.length, "tool")} to ${this.file}`;
    return {
      lines: [
        `${name}: ${originInWords(source.from)}`,
        ...manifests.flatMap((manifest) => this.#toolLines(manifest, source)),
        "",
        `Files: ${Object.keys(source.files).join(", ")}`,
        ...packages ? [`Packages: ${packages}`] : [],
        ...leftOutLines(candidate),
      ],
      question: `Add ${what}`,
      folder,
      apply: async () => `Added ${what}.${await this.#replace(name, undefined, candidate)}`,
    };
  }

  /** With no `from`, a copy of local files is read again where it lies, and any other source from its address. */
  async update(name: string, { from, skip = [] }: { from?: Address; skip?: string[] }): Promise<Proposal> {
    const before = this.#named(name);
    const old = addedSource(this.parts.home, this.root, name, before);
    const address = from ?? addressOf(before.from) ?? { local: old.folder };
    const candidate = await this.#inspect(name, address, [...new Set([...before.skip, ...skip])]);
    const { source, folder } = candidate;
    if (!from && "copy" in before.from) Object.assign(source, { from: before.from, imports: before.imports });
    // The cause may be a registry that is down, which must not cost the user a tool.
    const broken = candidate.leftOut.find(({ file }) => Object.values(before.tools).some((tool) => tool.file === file));
    if (broken) throw new ToolError(`Its ${broken.file} would no longer load. ${broken.message}`);

    const apply = async () => `Updated ${name} in ${this.file}.${await this.#replace(name, before, candidate)}`;
    if (isSame({ ...source, skip: source.skip.toSorted() }, before)) {
      return { lines: [`${name} is up to date: ${originInWords(before.from)}`], folder, apply };
    }
    const unavailable = await restore(old, this.parts.home, Deno.stdin.isTerminal()).then(() => false, () => true);
    const grants = grantChanges(before.tools, source.tools, this.parts.policy);
    return {
      lines: [
        `${name}: ${originInWords(source.from)}`,
        ...isSame(before.from, source.from) ? [] : [`  was ${originInWords(before.from)}`],
        ...unavailable ? ["  The pinned version can no longer be had."] : [],
        ...section("Grants", grants.lines),
        ...section("Packages", packageChanges(Object.values(before.packages), Object.values(source.packages))),
        ...leftOutLines(candidate),
      ],
      diff: fileChanges(old, { ...source, folder }),
      question: `Update ${name}${withGrantsOf(grants.concerned)}`,
      folder,
      apply,
    };
  }

  /** The same for the packages of the folder's own tools. There is no proposal if none has any. */
  async updateOwnPackages(): Promise<Proposal | undefined> {
    const { catalog, policy, home } = this.parts;
    const before = readLock(this.file).packages;
    const inspector = this.#newInspector();
    const packages: Record<string, PackagePins> = {};
    const tools: LockedSource["tools"] = {};
    const files = this.#ownFilesWithPackages();
    for (const file of files) {
      const path = relativeTo(this.root, file)!;
      const { manifests, pins } = await inspector.describe(file, catalog.projectImports).catch((error) => {
        throw new ToolError(`${path} would not load with the newest packages. ${messageOf(error)}`);
      });
      if (Object.keys(pins).length > 0) packages[path] = pins;
      for (const manifest of manifests) tools[manifest.name] = lockedToolOf(path, manifest);
    }
    // A tool that was named with --tools in another run keeps its pins.
    for (const [path, pins] of Object.entries(before)) {
      const file = join(this.root, path);
      if (infoAt(file) && !catalog.files.includes(file)) packages[path] = pins;
    }
    if (Object.keys({ ...before, ...packages }).length === 0) return undefined;
    const subject = "the packages of your own tools";
    const apply = async () => {
      await editLock(this.root, home, (lock) => lock.packages = packages);
      return `Pinned ${subject} in ${this.file}.`;
    };
    if (isSame(before, packages)) return { lines: [`The pins of ${subject} are up to date.`], apply };
    const inUse = catalog.tools.filter(({ file }) => files.includes(file))
      .map(({ file, manifest }) => [manifest.name, lockedToolOf(file, manifest)]);
    const grants = grantChanges(Object.fromEntries(inUse), tools, policy);
    const changed = Object.keys({ ...before, ...packages }).filter((path) => !isSame(before[path], packages[path]));
    return {
      lines: [
        `Your own tools: ${changed.sort().join(", ")}`,
        ...section("Grants", grants.lines),
        ...section("Packages", packageChanges(Object.values(before), Object.values(packages))),
      ],
      question: `Pin ${subject}${withGrantsOf(grants.concerned)}`,
      apply,
    };
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#inspectors.disposeAsync();
  }

  /** A tool that does not load counts only if it has pins, since those may be the cause. */
  #ownFilesWithPackages(): string[] {
    const { tools, problems } = this.parts.catalog;
    const files = [
      ...tools.filter(({ code }) => code.packages),
      ...problems.filter(({ file }) => this.#locks.pinOf(file)?.packages),
    ].map(({ file }) => file);
    const isOwn = (file: string) => this.#locks.rootOf(file) === this.root && !this.#locks.pinOf(file)?.source;
    return [...new Set(files)].filter(isOwn);
  }

  #named(name: string): LockedSource {
    const { sources } = readLock(this.file);
    const names = Object.keys(sources);
    const hint = didYouMean(name, names) || (names.length > 0 ? ` It has ${names.join(", ")}.` : "");
    if (!names.includes(name)) throw new ConfigError(`${this.file} has no source ${JSON.stringify(name)}.${hint}`);
    return sources[name];
  }

  #newInspector(): Inspector {
    return this.#inspectors.use(new Inspector(this.parts.home, this.parts.sandbox));
  }

  /** Throws if one of its tools' names is taken. */
  async #inspect(name: string, address: Address, skip: string[]): Promise<Candidate> {
    const candidate = await this.#newInspector().inspect(address, skip, this.root);
    const owners = this.#ownersBeside(name);
    const clashes = candidate.manifests.map((manifest) => manifest.name).filter((one) => owners.has(one.toLowerCase()));
    if (clashes.length === 0) return candidate;
    const taken = clashes.map((tool) => `The name "${tool}" is taken by ${owners.get(tool.toLowerCase())}.`);
    const option = clashes.map((tool) => `--skip ${tool}`).join(" ");
    throw new ConfigError(`${taken.join(" ")} Remove what has the name, or leave the new tool out with ${option}.`);
  }

  /** What has each tool's name, in lower case, other than the source `name`. */
  #ownersBeside(name: string): Map<string, string> {
    const others = this.parts.catalog.tools.filter(({ file }) => !this.#locks.pinOf(file)?.source);
    const owners = new Map(others.map(({ manifest, file }) => [manifest.name.toLowerCase(), file]));
    // The lock file also knows the sources that could not be fetched, and those of a folder that is not trusted yet.
    const here = Object.entries(readLock(this.file).sources).filter(([other]) => other !== name);
    const elsewhere = this.#locks.sources.filter(({ root }) => root !== this.root).map((one) =>
      [one.name, one] as const
    );
    for (const [other, { tools }] of [...here, ...elsewhere]) {
      for (const tool of Object.keys(tools)) owners.set(tool.toLowerCase(), `the source ${other}`);
    }
    return owners;
  }

  #toolLines({ name, description }: Manifest, { tools }: LockedSource): string[] {
    const text = description.replace(/\s+/g, " ").trim();
    const shown = text.length > DESCRIPTION_CHARS ? `${text.slice(0, DESCRIPTION_CHARS).toWellFormed()}...` : text;
    const reach = reachOf(name, tools[name], this.parts.policy).map((phrase) => `    can ${phrase}`);
    return ["", `  ${name}: ${classOf(tools[name])}`, ...reach, ...shown ? [`    says "${shown}"`] : []];
  }

  /** Gives the sentences that the user should also read. */
  async #replace(name: string, before: LockedSource | undefined, candidate: Candidate): Promise<string> {
    const { root, parts: { home } } = this;
    const kept = await replaceSource({ root, name, before }, candidate, home);
    const { from, folder } = addedSource(home, root, name, candidate.source);
    const copy = "copy" in from ? ` Its files are in ${folder}: commit them with the lock file.` : "";
    return `${before ? "" : copy}${kept ? ` What its folder held is in ${kept}.` : ""}`;
  }
}

function isSame(a: unknown, b: unknown): boolean {
  return canonicalJson(a) === canonicalJson(b);
}

function section(title: string, lines: string[]): string[] {
  return lines.length > 0 ? ["", `${title}:`, ...lines.map((line) => `  ${line}`)] : ["", `${title}: no change`];
}

function leftOutLines({ leftOut }: Candidate): string[] {
  return leftOut.map(({ file, message }) => `Left out ${file}: ${message.split("\n")[0]}`);
}

/** A long diff may have pushed the grants off the screen, so the question names them again. */
function withGrantsOf(tools: string[]): string {
  return tools.length > 0 ? `, with the new grants of ${tools.join(", ")}` : "";
}
