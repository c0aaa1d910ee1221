import { dirname, join } from "node:path";
import { infoAt, realPathOf } from "../../core/files/disk.ts";
import { ConfigError } from "../../core/result.ts";
import { type Snapshots, tamperedMessage } from "../../sandbox/snapshots.ts";
import { stampAt } from "../../sandbox/sources.ts";
import type { Tool } from "../tool.ts";
import { type Agent, type Plugin, type Skill, WEB_RESEARCH } from "./plugin.ts";

/** The plugins in some folders, kept in step with the disk, and which of their skills are active for whom. */
export class Plugins {
  all: Plugin[] = [];
  onChange: () => void = () => {};
  #seen: string | undefined;
  #hasRead = false;
  #pending?: Promise<void>;
  readonly #active = new Map<string, Set<string>>();

  /** The skills in `always` are active for every session. */
  constructor(
    private readonly places: () => string[],
    private readonly always: readonly string[] = [],
    private readonly snapshots?: Snapshots,
  ) {}

  get skills(): Skill[] {
    return [WEB_RESEARCH, ...this.all.flatMap(({ skills }) => skills)];
  }

  get agents(): Agent[] {
    return this.all.flatMap(({ agents }) => agents);
  }

  activate(session: string, skill: string): void {
    this.#active.set(session, new Set([...this.#active.get(session) ?? [], skill]));
  }

  endSession(session: string): void {
    this.#active.delete(session);
  }

  activeSkills(session = ""): Skill[] {
    return this.skills.filter(({ name }) => this.always.includes(name) || this.#active.get(session)?.has(name));
  }

  /** `true` if an active skill offers the tool, `false` if it belongs to an inactive skill, else `undefined`. */
  offers({ manifest, file }: Tool, session?: string): boolean | undefined {
    if (this.always.length + this.#active.size + this.all.length === 0) return undefined;
    const owns = ({ toolFolder }: Skill) => toolFolder === dirname(file);
    if (this.activeSkills(session).some((skill) => skill.toolNames.includes(manifest.name) || owns(skill))) return true;
    return this.skills.some(owns) ? false : undefined;
  }

  refresh(): Promise<void> {
    return this.#pending ??= this.#reread().finally(() => {
      this.#pending = undefined;
      this.#hasRead = true;
    });
  }

  async #reread(): Promise<void> {
    const paths = this.places().flatMap(entriesOf).flatMap((path) => realPathOf(path) ?? []);
    const folders = [...new Set(paths)].filter((path) => infoAt(path)?.isDirectory);
    const files = folders.flatMap(watchedPathsOf);
    const stamps = files.map(stampAt);
    const seen = files.map((file, index) => `${file} ${stamps[index]}`).join("\n");
    if (seen === this.#seen) return;
    const found = folders.length === 0 ? [] : await (await import("./read_plugins.ts")).readPlugins(folders);
    // A plugin file that a tool's program has written is never loaded. The old plugins stay until the file is restored.
    const tampered = this.snapshots?.firstTampered([...this.places(), ...folders]);
    if (tampered !== undefined && this.#hasRead) return;
    if (tampered !== undefined) throw new ConfigError(tamperedMessage(tampered));
    const before = JSON.stringify(this.all);
    this.#seen = stamps.includes(null) ? undefined : seen;
    this.all = found;
    if (JSON.stringify(this.all) !== before) this.onChange();
  }
}

function watchedPathsOf(folder: string): string[] {
  const skills = treeOf(join(folder, "skills"), 2);
  const agents = treeOf(join(folder, "agents"), 1);
  return [folder, join(folder, "plugin.json"), ...skills, ...agents];
}

function entriesOf(folder: string): string[] {
  try {
    const names = Array.from(Deno.readDirSync(folder), ({ name }) => name);
    return names.filter((name) => !/^[._]/.test(name)).sort().map((name) => join(folder, name));
  } catch {
    return [];
  }
}

function treeOf(folder: string, depth: number): string[] {
  return depth === 0 ? [] : entriesOf(folder).flatMap((path) => [path, ...treeOf(path, depth - 1)]);
}
