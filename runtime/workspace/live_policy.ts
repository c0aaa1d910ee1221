import { join } from "node:path";
import { infoAt } from "../core/files/disk.ts";
import { FileWatch } from "../core/files/file_watch.ts";
import type { JsonObject } from "../core/json.ts";
import { ConfigError, messageOf, ToolError } from "../core/result.ts";
import { loadPolicy } from "../policy/load.ts";
import { isPresetName, type Policy } from "../policy/policy.ts";
import { Snapshots, tamperedMessage } from "../sandbox/snapshots.ts";
import type { HomeFolders } from "../state/home.ts";
import type { Trust } from "./trust.ts";

export const POLICY_NAME = "toolcrib.yaml";

/** A reload waits this long, since an editor may empty a file before it fills it, and an empty policy is valid. */
const SAVE_MS = 25;

export interface PolicyPlaces {
  /** A preset's name, a file or the policy itself, if the user gave one. */
  named: string | JsonObject | undefined;
  workspace: string;
  home: HomeFolders;
  trust: Trust;
  notify(line: string): void;
}

/** The policy in force in one workspace, kept in step with its files. */
export class LivePolicy {
  /** The last policy that loaded. */
  known!: Policy;
  trusted = false;
  /** Counts the times that the files, or the set of trusted folders, may have changed. */
  reloads = 0;
  /** Why the files cannot be used now. */
  fault: string | undefined;
  onChange: () => void = () => {};
  readonly #watch: FileWatch;
  readonly #workspaceFile: string;
  readonly #userFile: string;
  readonly #files: string[];
  #pending?: Promise<void>;
  /** Reloading is suspended, because a tool's program has written to one of the files. */
  #isHeld = false;

  private constructor(private readonly places: PolicyPlaces) {
    const { named, workspace, home, trust } = places;
    this.#workspaceFile = join(workspace, POLICY_NAME);
    this.#userFile = join(home.config, POLICY_NAME);
    const namedFile = typeof named === "string" && !isPresetName(named) ? [named] : [];
    const ownFile = named === undefined ? [this.#workspaceFile] : [];
    this.#files = [...namedFile, ...ownFile, this.#userFile];
    this.#watch = new FileWatch([...this.#files, trust.folder]);
  }

  /** Throws a `ConfigError` if the policy is not valid. */
  static async open(places: PolicyPlaces): Promise<LivePolicy> {
    const live = new LivePolicy(places);
    live.#watch.changed();
    await live.#load();
    return live;
  }

  /** The policy as its files say now. Throws while they are not valid. */
  async current(): Promise<Policy> {
    await this.refresh();
    if (this.fault === undefined) return this.known;
    throw new ToolError(`No call runs until the policy is valid again. ${this.fault}`, "DENIED");
  }

  async refresh(): Promise<void> {
    await this.#pending;
    if (!this.#pending && !this.#isHeld && !this.#watch.changed()) return;
    await (this.#pending ??= this.#reload().finally(() => this.#pending = undefined));
  }

  async #reload(): Promise<void> {
    const before = { known: this.known, trusted: this.trusted, fault: this.fault };
    if (this.#watch.settling) await new Promise((resolve) => setTimeout(resolve, SAVE_MS));
    this.#watch.changed();
    this.reloads++;
    const fault = await this.#load().then(() => undefined, messageOf);
    if (!this.#isHeld) this.fault = fault;
    if (textOf(this.known) === textOf(before.known)) this.known = before.known;
    if (this.known !== before.known || this.trusted !== before.trusted || this.fault !== before.fault) this.onChange();
  }

  async #load(): Promise<void> {
    const { named, workspace, trust } = this.places;
    this.trusted = trust.has(workspace);
    // A file that has vanished is an error, not a reason to fall back on a policy that may allow more.
    const ifThere = (file: string) => {
      if (isThere(file)) return file;
      if (!this.known?.files.includes(file)) return undefined;
      const advice = "The user can bring it back, or start toolcrib anew to do without it.";
      throw new ConfigError(`${file} has gone, as after a switch to a branch that lacks it. ${advice}`);
    };
    if (this.#holdIfTampered()) return;
    const workspaceFile = this.trusted ? ifThere(this.#workspaceFile) : undefined;
    const loading = loadPolicy({ named, workspaceFile, userFile: ifThere(this.#userFile) });
    await loading.catch(() => {});
    if (!this.#holdIfTampered()) this.known = await loading;
  }

  /** What a program has written is never obeyed. The last policy stays in force until that call has ended. */
  #holdIfTampered(): boolean {
    const snapshots = new Snapshots(this.places.home.state);
    for (const line of snapshots.recover()) this.places.notify(line);
    const file = snapshots.firstTampered(this.#files);
    this.#isHeld = file !== undefined;
    if (this.#isHeld && !this.known) {
      throw new ConfigError(tamperedMessage(file!));
    }
    return this.#isHeld;
  }
}

function textOf(policy: Policy): string {
  return JSON.stringify(policy, (_key, value) => value instanceof Map ? [...value] : value);
}

/** A folder of that name is a sandbox's placeholder for the missing file. */
function isThere(file: string): boolean {
  return infoAt(file)?.isDirectory === false;
}
