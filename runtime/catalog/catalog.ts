import { join } from "node:path";
import { Semaphore } from "../core/async.ts";
import { isMissing } from "../core/files/disk.ts";
import { LIMITS } from "../core/limits.ts";
import { messageOf } from "../core/result.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import { areUnchanged } from "../sandbox/sources.ts";
import { defaultNameOf, describeFile, type Description, isDue } from "./describe.ts";
import type { DescriptionCache } from "./description_cache.ts";
import type { ProjectImports } from "./project/project_imports.ts";
import type { Mounts } from "./mounted/mounts.ts";
import type { Locks } from "./sharing/locks.ts";
import { isToolFile, type Problem, type Tool } from "./tool.ts";

interface Entry {
  file: string;
  /** The file's name without its extension, in lower case. */
  stem: string;
  description?: Description;
  pending?: Promise<void>;
  /** Lets a description that is waiting for its turn start at once. */
  skipQueue?: () => void;
}

/** A file's claim on a name, in lower case. */
interface Claim {
  name: string;
  entry: Entry;
  tool?: Tool;
}

function claimsOf(entry: Entry): Claim[] {
  const { description, stem } = entry;
  if (!description || description.problem) return [{ name: stem, entry }];
  return (description.tools ?? []).map((tool) => ({ name: tool.manifest.name.toLowerCase(), entry, tool }));
}

/** The tools in some folders, kept in step with the disk. It runs no tool code itself: the sandbox describes. */
export class Catalog {
  onChange: () => void = () => {};
  /** It is loaded only once a tool seems to import its project's code. Without it, none can. */
  projectImports?: () => Promise<ProjectImports>;
  /** Called before a mounted server is asked for a tool, to bring `mounts` up to date. */
  beforeMiss: () => Promise<void> = () => Promise.resolve();
  /** Other servers' tools. If a name clashes with a tool file's, the file wins. */
  mounts?: Mounts;
  /** The tools that were added from elsewhere, and the pins of the others' packages. */
  locks?: Locks;
  readonly #registered: string[] = [];
  readonly #slots = new Semaphore(navigator.hardwareConcurrency + 1);
  #entries = new Map<string, Entry>();
  #folderProblems: Problem[] = [];
  #index?: { tools: Map<string, Tool>; problems: Problem[] };

  /** Where two files claim one name, the earlier of `folders` keeps it. */
  constructor(
    readonly folders: () => readonly string[],
    private readonly sandbox: Sandbox,
    private readonly cache: DescriptionCache,
  ) {}

  get tools(): Tool[] {
    return this.withReaders.filter(({ manifest }) => !manifest.mounted?.reads);
  }

  /** The tools, and the unlisted ones that read the resources and prompts of mounted servers. */
  get withReaders(): Tool[] {
    return [...this.#current().tools.values()];
  }

  get problems(): Problem[] {
    return [...this.#folderProblems, ...this.locks?.problems ?? [], ...this.#current().problems];
  }

  /** Every tool file, and the helpers of those that are described. */
  get files(): string[] {
    return [...this.#entries.values()].flatMap(({ file, description }) => {
      const sources = description?.tools?.[0].code.files ?? [];
      return [file, ...sources];
    });
  }

  /** The tool of that name, as far as is known now. */
  get(name: string): Tool | undefined {
    const tool = this.#current().tools.get(name.toLowerCase());
    return tool?.manifest.name === name ? tool : undefined;
  }

  /** The tool of that name as it is on disk at this moment. Describes no more files than it must. */
  async find(name: string): Promise<Tool | undefined> {
    const last = this.get(name);
    if (last && this.locks?.mayCover(last)) await this.locks.refresh();
    const known = this.get(name);
    if (known?.code.project) this.#expireIfPackagesChanged(this.#entries.get(known.file)!);
    if (known && !known.manifest.mounted && !this.#isStale(this.#entries.get(known.file)!)) return known;
    // A mounted tool is judged by what its server says of it now, not by the cached listing.
    if (known?.manifest.mounted) return await this.#fromServers(name);
    await this.locks?.refresh();
    this.rescan();
    const likely = [...this.#entries.values()].filter(({ stem }) => stem === name.toLowerCase());
    for (const entry of likely) this.#expireIfPackagesChanged(entry);
    await Promise.all(likely.map((entry) => this.#update(entry, true)));
    const found = this.get(name);
    if (found && likely.some(({ file }) => file === found.file)) return found;
    if (!likely.some(({ description }) => description?.problem)) await this.refresh();
    const tool = this.get(name);
    return tool && !tool.manifest.mounted ? tool : await this.#fromServers(name);
  }

  async #fromServers(name: string): Promise<Tool | undefined> {
    await this.beforeMiss();
    await Promise.all(this.mounts?.owning(name).map((mount) => mount.connection()) ?? []);
    return this.get(name);
  }

  /** Looks at every folder and file again. Resolves once all are described. */
  async refresh(): Promise<void> {
    await this.locks?.refresh();
    this.rescan();
    await Promise.all([...this.#entries.values()].map((entry) => this.#update(entry)));
    if (!this.sandbox.closed) this.cache.save();
  }

  /** Adds one file from anywhere, and gives the first of its tools. */
  async register(file: string): Promise<Tool | Problem> {
    if (!this.#registered.includes(file)) this.#registered.push(file);
    await this.refresh();
    const outcome = this.tools.find((tool) => tool.file === file) ?? this.problems.find((one) => one.file === file) ??
      { file, message: "It is neither a tool nor a template." };
    if (!("manifest" in outcome)) {
      this.#registered.splice(this.#registered.indexOf(file), 1);
      this.rescan();
    }
    return outcome;
  }

  /** Keeps what has been described for the next start. */
  save(): void {
    this.cache.save();
  }

  /** Looks at which files there are, and describes none. */
  rescan(): void {
    this.#folderProblems = [];
    const inFolders = this.folders().flatMap((folder) => this.#filesIn(folder));
    const all = [...new Set([...inFolders, ...this.#registered, ...this.locks?.toolFiles ?? []])];
    const files = all.slice(0, LIMITS.tools);
    if (all.length > files.length) {
      const message = `This file and all after it are left out: at most ${LIMITS.tools} tools are loaded.`;
      this.#folderProblems.push({ file: all[files.length], message });
    }
    if (files.length === this.#entries.size && files.every((file) => this.#entries.has(file))) return;
    const before = this.#entries;
    this.#entries = new Map(files.map((file) => [file, before.get(file) ?? this.#newEntry(file)]));
    for (const file of before.keys()) if (!this.#entries.has(file)) this.cache.set(file, undefined);
    this.changed();
  }

  #filesIn(folder: string): string[] {
    try {
      const entries = [...Deno.readDirSync(folder)].filter((entry) => !entry.isDirectory && isToolFile(entry.name));
      return entries.map(({ name }) => name).sort().map((name) => join(folder, name));
    } catch (error) {
      if (!isMissing(error)) this.#folderProblems.push({ file: folder, message: messageOf(error) });
      return [];
    }
  }

  #newEntry(file: string): Entry {
    const cached = this.cache.get(file);
    // What may be imported from a project depends on this host's policy, so that is always looked at again.
    const description = cached && !cached.sources.packageStamps && areUnchanged(cached.sources) ? cached : undefined;
    return { file, stem: defaultNameOf(file).toLowerCase(), description };
  }

  #isStale({ file, description }: Entry): boolean {
    if (!description || description.pinId !== this.locks?.pinOf(file)?.id) return true;
    return isDue(description) || !areUnchanged(description.sources);
  }

  /** A tool may import thousands of files from installed packages, so those are looked at for a call, but not in a poll. */
  #expireIfPackagesChanged(entry: Entry): void {
    const { description } = entry;
    const stamps = description?.sources.packageStamps;
    if (!stamps || areUnchanged({ stamps })) return;
    entry.description = { ...description, sources: { ...description.sources, stamps: [[entry.file, null]] } };
  }

  async #update(entry: Entry, urgent = false): Promise<void> {
    if (entry.pending) {
      if (urgent) entry.skipQueue?.();
      await entry.pending;
    }
    if (!entry.pending && !this.#isStale(entry)) return;
    await (entry.pending ??= this.#describe(entry, urgent).finally(() => entry.pending = undefined));
  }

  async #describe(entry: Entry, urgent: boolean): Promise<void> {
    const skipping = new AbortController();
    entry.skipQueue = () => skipping.abort();
    using _slot = urgent ? undefined : await this.#slots.take(skipping.signal);
    const before = entry.description;
    const earlier = before ?? this.cache.get(entry.file);
    const description = this.locks
      ? await this.locks.describe(entry.file, earlier, this.projectImports)
      : await describeFile(entry.file, this.sandbox, earlier, this.projectImports);
    if (this.sandbox.closed) return;
    entry.description = description;
    this.cache.set(entry.file, description);
    if (description.tools !== before?.tools || description.problem !== before?.problem) this.changed();
  }

  changed(): void {
    this.#index = undefined;
    this.onChange();
  }

  /** A file that is named after its tool has the first claim on that name, even while it is broken or undescribed. */
  #current(): { tools: Map<string, Tool>; problems: Problem[] } {
    if (this.#index) return this.#index;
    const index = { tools: new Map<string, Tool>(), problems: [] as Problem[] };
    const claims = [...this.#entries.values()].flatMap(claimsOf);
    const owners = new Map<string, Claim>();
    for (const claim of [...claims.filter(({ name, entry }) => name === entry.stem), ...claims]) {
      if (!owners.has(claim.name)) owners.set(claim.name, claim);
    }
    for (const claim of claims) {
      const { name, tool, entry: { file, description } } = claim;
      const owner = owners.get(name)!;
      if (description?.problem) index.problems.push({ file, message: description.problem });
      else if (index.tools.size === LIMITS.tools) {
        index.problems.push({ file, message: `"${name}" is left out: at most ${LIMITS.tools} tools are loaded.` });
      } else if (tool && owner === claim) index.tools.set(name, tool);
      else if (tool && owner.entry.description) {
        const message = `The name "${tool.manifest.name}" is taken by ${owner.entry.file}. Rename one of the two.`;
        index.problems.push({ file, message });
      }
    }
    for (const found of [...this.mounts?.found ?? [], ...this.mounts?.all.flatMap(({ readers }) => readers) ?? []]) {
      if (!("manifest" in found)) {
        index.problems.push(found);
        continue;
      }
      const name = found.manifest.name.toLowerCase();
      const message = `The name "${name}" is taken. Give the server another name.`;
      if (owners.has(name) || index.tools.has(name)) index.problems.push({ file: found.file, message });
      else index.tools.set(name, found);
    }
    return this.#index = index;
  }
}
