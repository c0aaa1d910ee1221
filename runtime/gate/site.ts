import { join, resolve } from "node:path";
import type { Tool } from "../catalog/tool.ts";
import { deniedChanges } from "../policy/decide.ts";
import { forTool, type Policy, type Subject } from "../policy/policy.ts";
import type { ChangeFeed } from "../sandbox/change_feed.ts";
import { grantsOf } from "../sandbox/grants.ts";
import type { Job } from "../sandbox/sandbox.ts";
import { WorkspaceScan } from "../sandbox/workspace_scan.ts";
import { Protection, type ProtectionRules } from "../shared/files/protection.ts";
import { realPlaceOf } from "../shared/files/real_place.ts";
import { relativeTo } from "../shared/files/relative_path.ts";
import { type HomeFolders, userHome } from "../shared/home.ts";
import type { JsonObject } from "../shared/json.ts";
import { LIMITS } from "../shared/limits.ts";
import type { ToolLimits } from "../shared/manifest.ts";
import { idOf } from "../shared/sha256.ts";
import type { Workspace } from "./workspaces.ts";

/** A workspace under one policy: what is off limits there, and how each tool is confined. */
export class Site {
  readonly protection: Protection;
  readonly #scans = new Map<string, WorkspaceScan>();
  #feed?: Promise<ChangeFeed>;
  readonly #jobs = new WeakMap<Tool, Job>();

  constructor(
    readonly workspace: Workspace,
    readonly policy: Policy,
    private readonly home: HomeFolders,
    readonly fixed: string[],
  ) {
    this.protection = new Protection(protectionRules(workspace.path, policy, home, fixed));
  }

  /** For a tool that writes by itself, what the policy's rules forbid it to change is off limits too. */
  scanFor(subject?: Subject, writesItself = false): WorkspaceScan {
    const denied = subject && writesItself ? deniedChanges(this.policy, subject) : [];
    const key = denied.join("\n");
    if (!this.#scans.has(key)) {
      this.#scans.set(
        key,
        new WorkspaceScan(this.workspace.path, new Protection({ ...this.protection.rules, denied })),
      );
    }
    return this.#scans.get(key)!;
  }

  changeFeed(): Promise<ChangeFeed> {
    return this.#feed ??= import("../sandbox/change_feed.ts").then(({ ChangeFeed }) => new ChangeFeed(this.scanFor()));
  }

  async close(): Promise<void> {
    (await this.#feed)?.close();
  }

  expireScans(): void {
    for (const scan of this.#scans.values()) scan.expire();
  }

  jobOf(tool: Tool): Job {
    if (!this.#jobs.has(tool)) this.#jobs.set(tool, this.#newJob(tool));
    return this.#jobs.get(tool)!;
  }

  configOf({ manifest }: Tool): JsonObject {
    return forTool(this.policy.config, manifest.name) ?? {};
  }

  #newJob({ manifest, code, sourceHash, file }: Tool): Job {
    const { name, classification, preview, annotations } = manifest;
    const { path } = this.workspace;
    const { sandbox, sandbox: { shell } } = this.policy;
    const places = (paths: string[]) =>
      paths.map((one) => realPlaceOf(resolve(path, one.replace(/^~(?=\/|$)/, () => userHome() ?? "~"))));
    const opened = { ...shell, read: places(shell.read), write: places(shell.write) };
    const grants = grantsOf(manifest, { ...this.policy, sandbox: { ...sandbox, shell: opened } });
    const elsewhere = {
      hidden: [this.home.state, this.home.cache, join(userHome() ?? "/", ".ssh")].map(realPlaceOf),
      frozen: withRealPlaces([...this.fixed, ...this.policy.files]),
    };
    const limit = (key: keyof ToolLimits) => {
      const [own, ceiling] = [manifest.limits[key], this.policy.limits[key]];
      return Math.min(own ?? ceiling ?? LIMITS[key], ceiling ?? Infinity);
    };
    const limits = { timeoutMs: limit("timeoutMs"), memoryMb: limit("memoryMb"), outputBytes: limit("outputBytes") };
    const cacheDir = join(realPlaceOf(this.home.cache), "tools", `${name}-${idOf(`${file}\n${path}`)}`);
    const protection = this.protection.rules;
    const setting = {
      tool: name,
      classification,
      preview,
      access: grants.access,
      programs: grants.run,
      workspace: path,
      cacheDir,
      protection,
    };
    const fingerprint = idOf(JSON.stringify([sourceHash, code.files, grants, setting, limits]));
    return { code, grants, setting, elsewhere, limits, stateful: annotations.stateful ?? false, fingerprint };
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
    frozen: within([...fixed, ...policy.files]),
    denied: [],
  };
}

function withRealPlaces(paths: string[]): string[] {
  return [...new Set(paths.flatMap((path) => [path, realPlaceOf(path)]))];
}
