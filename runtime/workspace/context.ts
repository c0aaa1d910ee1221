import { join, resolve } from "node:path";
import { isBuiltIn } from "../catalog/describe.ts";
import type { Tool } from "../catalog/tool.ts";
import { Protection, type ProtectionRules } from "../core/files/protection.ts";
import { realPlaceOf } from "../core/files/real_place.ts";
import { isWithin, relativeTo } from "../core/files/relative_path.ts";
import { isStartupPath, leadsToStartupPaths } from "../core/files/startup_files.ts";
import { fold } from "../core/glob.ts";
import type { JsonObject } from "../core/json.ts";
import { LIMITS } from "../core/limits.ts";
import type { ToolLimits } from "../core/manifest.ts";
import { idOf } from "../core/sha256.ts";
import { forTool, type Policy } from "../policy/policy.ts";
import { grantsOf } from "../sandbox/grants.ts";
import type { ProcessSpec } from "../sandbox/sandbox.ts";
import type { ChangeFeed } from "../sandbox/scan/change_feed.ts";
import { type Findings, WorkspaceScan } from "../sandbox/scan/workspace_scan.ts";
import { type HomeFolders, userHome } from "../state/home.ts";
import type { Workspace } from "./workspace.ts";

/** A workspace under one policy: what is off limits there, and how each tool is confined. */
export class WorkspaceContext {
  /** By name, and by what the last `refresh` found. */
  protection: Protection;
  readonly #rules: ProtectionRules;
  readonly #scans = new Map<string, WorkspaceScan>();
  #feed?: Promise<ChangeFeed>;
  #disguised?: Findings["disguised"];
  /** By tool, and then by the remote caller's name. */
  #specs = new WeakMap<Tool, Map<string | undefined, ProcessSpec>>();

  /** `scripts` are the files, relative to the workspace, that mounted servers are started from. */
  constructor(
    readonly workspace: Workspace,
    readonly policy: Policy,
    private readonly home: HomeFolders,
    readonly fixed: string[],
    readonly scripts: string[] = [],
  ) {
    this.#rules = protectionRules(workspace.path, policy, home, fixed);
    this.protection = new Protection(this.#rules);
  }

  /** A quick scan leaves out the packages of a large workspace. `denied` holds more globs that may not be changed. */
  scan(extent: "quick" | "whole" = "quick", denied: string[] = []): WorkspaceScan {
    const key = [extent, ...denied].join("\n");
    if (!this.#scans.has(key)) {
      const protection = new Protection({ ...this.#rules, denied });
      const mostWithBulky = extent === "quick" ? LIMITS.quickScanEntries : undefined;
      this.#scans.set(
        key,
        new WorkspaceScan(this.workspace.path, protection, { mostWithBulky, scripts: this.scripts }),
      );
    }
    return this.#scans.get(key)!;
  }

  /** Learns which files are secret or run code in spite of their names, such as the target of a linked `.env`. */
  async refresh(): Promise<void> {
    const { disguised } = await this.scan().current();
    if (disguised === this.#disguised) return;
    const isSame = disguised.secrets.join("\n") === (this.#disguised?.secrets ?? []).join("\n");
    this.#disguised = disguised;
    if (isSame) return;
    this.protection = new Protection({ ...this.#rules, hidden: [...this.#rules.hidden, ...disguised.secrets] });
    this.#specs = new WeakMap();
  }

  /** Those of `paths` that make another program run code. `isLink` tells of what a call would leave at a path. */
  startupFilesAmong(paths: Iterable<string>, isLink: (path: string) => boolean = () => false): string[] {
    const disguised = (this.#disguised?.startup ?? this.scripts).map(fold);
    return [...paths].filter((path) => {
      const folded = fold(path);
      if (isStartupPath(folded) || disguised.some((place) => isWithin(folded, place))) return true;
      return isLink(path) && (leadsToStartupPaths(folded) || disguised.some((place) => isWithin(place, folded)));
    });
  }

  changeFeed(): Promise<ChangeFeed> {
    return this.#feed ??= import("../sandbox/scan/change_feed.ts").then(({ ChangeFeed }) =>
      new ChangeFeed(this.scan())
    );
  }

  async close(): Promise<void> {
    (await this.#feed)?.close();
  }

  expireScans(): void {
    for (const scan of this.#scans.values()) scan.expire();
  }

  /** Each remote caller, named by `principal`, has a cache folder of its own. */
  specOf(tool: Tool, principal?: string): ProcessSpec {
    if (!this.#specs.has(tool)) this.#specs.set(tool, new Map());
    const specs = this.#specs.get(tool)!;
    if (!specs.has(principal)) specs.set(principal, this.#newSpec(tool, principal));
    return specs.get(principal)!;
  }

  configOf({ manifest }: Tool): JsonObject {
    return forTool(this.policy.config, manifest.name) ?? {};
  }

  #newSpec(tool: Tool, principal: string | undefined): ProcessSpec {
    const { manifest, code, sourceHash, file } = tool;
    const { name, classification, preview, annotations } = manifest;
    const { path } = this.workspace;
    const { sandbox, sandbox: { shell } } = this.policy;
    const places = (paths: string[]) =>
      paths.map((one) => realPlaceOf(resolve(path, one.replace(/^~(?=\/|$)/, () => userHome() ?? "~"))));
    const opened = { ...shell, read: places(shell.read), write: places(shell.write) };
    const grants = grantsOf(manifest, { ...this.policy, sandbox: { ...sandbox, shell: opened } });
    const externalPaths = {
      hidden: [this.home.state, this.home.cache, join(userHome() ?? "/", ".ssh")].map(realPlaceOf),
      readOnly: withRealPlaces([...this.fixed, ...this.policy.files]),
    };
    const limit = (key: keyof ToolLimits) => {
      const [own, ceiling] = [manifest.limits[key], this.policy.limits[key]];
      return Math.min(own ?? ceiling ?? LIMITS[key], ceiling ?? Infinity);
    };
    const limits = { timeoutMs: limit("timeoutMs"), memoryMb: limit("memoryMb"), outputBytes: limit("outputBytes") };
    const owner = idOf([file, path, ...principal === undefined ? [] : [principal]].join("\n"));
    const cacheDir = join(realPlaceOf(this.home.cache), "tools", `${name}-${owner}`);
    const protection = this.protection.rules;
    const guestConfig = {
      tool: name,
      classification,
      preview,
      access: grants.access,
      programs: grants.run,
      workspace: path,
      cacheDir,
      protection,
    };
    const fingerprint = idOf(JSON.stringify([sourceHash, code.files, grants, guestConfig, limits]));
    const stateful = annotations.stateful ?? false;
    return { code, grants, guestConfig, externalPaths, limits, stateful, isBuiltIn: isBuiltIn(tool), fingerprint };
  }
}

/** `fixed` holds the absolute paths that decide what runs; those in the workspace cannot be changed there. */
function protectionRules(root: string, policy: Policy, home: HomeFolders, fixed: string[]): ProtectionRules {
  const within = (paths: string[]) => {
    const places = withRealPlaces(paths).map((path) => relativeTo(root, path));
    return [...new Set(places.filter((place) => place !== undefined))].sort();
  };
  return {
    protect: policy.protect,
    unprotect: policy.unprotect,
    pinned: policy.pinnedProtect,
    hidden: within([home.state, home.cache]),
    readOnly: within([...fixed, ...policy.files]),
    denied: [],
  };
}

function withRealPlaces(paths: string[]): string[] {
  return [...new Set(paths.flatMap((path) => [path, realPlaceOf(path)]))];
}
