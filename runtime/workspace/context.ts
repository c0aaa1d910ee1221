import { join, resolve } from "node:path";
import { isBuiltIn } from "../catalog/describe.ts";
import type { Tool } from "../catalog/tool.ts";
import { canonicalPath } from "../core/files/canonical_path.ts";
import { Protection, type ProtectionRules } from "../core/files/protection.ts";
import { isWithin, relativeTo } from "../core/files/relative_path.ts";
import { isStartupPath, leadsToStartupPaths } from "../core/files/startup_files.ts";
import { foldPath } from "../core/files/spelling.ts";
import type { JsonObject } from "../core/json.ts";
import { LIMITS } from "../core/limits.ts";
import { bypassesFlags, runsGit, type ToolLimits } from "../core/manifest.ts";
import { idOf } from "../core/sha256.ts";
import { foldersFor, forTool, type Grantee, type Policy, type Subject } from "../policy/policy.ts";
import type { OpenedFolders } from "../policy/settings.ts";
import { fontFolders } from "../sandbox/font_folders.ts";
import { type Grants, grantsOf } from "../sandbox/grants.ts";
import type { ProcessSpec } from "../sandbox/sandbox.ts";
import type { ChangeFeed } from "../sandbox/scan/change_feed.ts";
import { type Findings, WorkspaceScan } from "../sandbox/scan/workspace_scan.ts";
import { type HomeFolders, userHome } from "../state/home.ts";
import type { Workspace } from "./workspace.ts";

/** A workspace under one policy: what is protected there, and how each tool is confined. */
export class WorkspaceContext {
  /** What is protected by its name, and what the last `refresh` found. */
  protection: Protection;
  /** Another context has taken its place, or the host has ended. */
  isClosed = false;
  readonly #rules: ProtectionRules;
  readonly #scans = new Map<string, WorkspaceScan>();
  readonly #folders = new Map<string, WorkspaceContext>();
  #feed?: Promise<ChangeFeed>;
  #disguised?: Findings["disguised"];
  /** By the remote caller's name, then by tool, and then by that caller's feature. */
  readonly #specs = new Map<string | undefined, WeakMap<Tool, Map<string | undefined, ProcessSpec>>>();

  constructor(
    readonly workspace: Workspace,
    readonly policy: Policy,
    private readonly home: HomeFolders,
    /** The absolute paths of the tools, plugins and settings that decide what runs. No tool may change them. */
    readonly ownFiles: string[],
    /** The files, relative to the workspace, that mounted servers are started from. */
    readonly serverScripts: string[],
    readonly isVault: () => boolean,
  ) {
    this.#rules = protectionRules(workspace.path, policy, home, ownFiles);
    this.protection = new Protection(this.#rules);
  }

  /** A quick scan leaves out the packages of a large workspace. `denied` holds more globs that may not be changed. */
  scan(extent: "quick" | "whole" = "quick", denied: string[] = []): WorkspaceScan {
    const key = [extent, ...denied].join("\n");
    if (!this.#scans.has(key)) {
      const protection = new Protection({ ...this.#rules, denied });
      const maxWithBulky = extent === "quick" ? LIMITS.quickScanEntries : undefined;
      const options = { maxWithBulky, scripts: this.serverScripts, sibling: key === "quick" ? undefined : this.scan() };
      this.#scans.set(key, new WorkspaceScan(this.workspace.path, protection, options));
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
    this.#specs.clear();
  }

  /**
   * Those of `paths` that make another program run code. `isLink` says where a call would leave a link. `namedPartOf`
   * gives the part of a path in which a well-known name counts.
   */
  startupFilesAmong(
    paths: Iterable<string>,
    isLink: (path: string) => boolean = () => false,
    namedPartOf = (path: string) => path,
  ): string[] {
    const disguised = (this.#disguised?.startup ?? this.serverScripts).map((path) => foldPath(path));
    return [...paths].filter((path) => {
      const folded = foldPath(path);
      const named = foldPath(namedPartOf(path));
      if (isStartupPath(named) || disguised.some((place) => isWithin(folded, place))) return true;
      const leadsToOne = (named === folded && leadsToStartupPaths(folded)) ||
        disguised.some((place) => isWithin(place, folded));
      return leadsToOne && isLink(path);
    });
  }

  changeFeed(): Promise<ChangeFeed> {
    return this.#feed ??= import("../sandbox/scan/change_feed.ts").then(({ ChangeFeed }) =>
      new ChangeFeed(this.scan())
    );
  }

  async close(): Promise<void> {
    this.isClosed = true;
    (await this.#feed)?.close();
  }

  expireScans(): void {
    for (const scan of this.#scans.values()) scan.expire();
    for (const folder of this.#folders.values()) folder.expireScans();
  }

  /** Each remote caller, named by `principal`, has a cache folder of its own. */
  specOf(tool: Tool, grantee: Grantee = {}): ProcessSpec {
    const { principal, feature } = grantee;
    if (!this.#specs.has(principal)) this.#specs.set(principal, new WeakMap());
    const byTool = this.#specs.get(principal)!;
    if (!byTool.has(tool)) byTool.set(tool, new Map());
    const specs = byTool.get(tool)!;
    if (!specs.has(feature)) specs.set(feature, this.#newSpec(tool, grantee));
    return specs.get(feature)!;
  }

  forget(principal: string): void {
    this.#specs.delete(principal);
  }

  /** The spec, with the grants that depend on the disk as it is now. Throws if one of its folders cannot be opened. */
  async specOfCall(tool: Tool, subject: Subject, grantee?: Grantee): Promise<ProcessSpec> {
    const spec = this.specOf(tool, grantee);
    if (spec.grants.folders) {
      const { checkFolders } = await import("./opened_folders.ts");
      checkFolders(tool.manifest.name, spec, this);
    }
    if (!bypassesFlags(spec.grants)) return spec;
    const grants = { ...spec.grants };
    if (grants.isReadingMode && subject.unenforced) grants.showsProtectedNames = true;
    // Git's folder is part of the grants, so that a prompt names it, and an approval covers it only if that did.
    if (grants.access !== "none" && (grants.isOffline ? runsGit(grants) : grants.run.length > 0)) {
      const { outerRepositoryOf } = await import("../changes/git/repositories.ts");
      const outer = outerRepositoryOf(this.workspace.path);
      const mayLeaveWorkspace = !grants.isOffline || subject.unenforced;
      if (outer && (mayLeaveWorkspace || outer.worktree === this.workspace.path)) grants.gitFolder = outer.commonFolder;
    }
    return { ...spec, grants };
  }

  /** The context in which a folder that the policy opens is scanned. `secrets` are more paths in it to hide. */
  ofFolder(path: string, secrets: string[]): WorkspaceContext {
    if (!this.#folders.has(path)) {
      const policy = { ...this.policy, protect: [...this.policy.protect, ...secrets] };
      const scripts = this.serverScripts.flatMap((file) => relativeTo(path, resolve(this.workspace.path, file)) ?? []);
      const folder = { name: path, path, declaredVault: false };
      this.#folders.set(path, new WorkspaceContext(folder, policy, this.home, this.ownFiles, scripts, () => false));
    }
    return this.#folders.get(path)!;
  }

  /** A path in the policy may be relative to the workspace, or start with `~`. */
  absolute(path: string): string {
    return resolve(this.workspace.path, path.replace(/^~(?=\/|$)/, () => userHome() ?? "~"));
  }

  get externalPaths(): ProcessSpec["externalPaths"] {
    return {
      hidden: [this.home.state, this.home.cache, join(userHome() ?? "/", ".ssh")].map(canonicalPath),
      readOnly: withRealPlaces([...this.ownFiles, ...this.policy.files]),
    };
  }

  configOf({ manifest }: Tool): JsonObject {
    return forTool(this.policy.config, manifest.name) ?? {};
  }

  #newSpec(tool: Tool, grantee: Grantee): ProcessSpec {
    const { manifest, code, sourceHash } = tool;
    const grants = grantsOf(manifest, this.#policyWithRealPaths(), this.#foldersOf(tool, grantee));
    const limits = limitsOf(manifest.limits, this.policy.limits, defaultLimitsOf(grants));
    const guestConfig = {
      tool: manifest.name,
      classification: manifest.classification,
      preview: manifest.preview,
      access: grants.access,
      programs: grants.run,
      native: grants.native,
      fontFolders: grants.fonts && [...grants.folders?.read ?? [], ...fontFolders()],
      folders: grants.folders,
      workspace: this.workspace.path,
      cacheDir: this.#cacheDirOf(tool, grantee.principal),
      protection: this.protection.rules,
    };
    const { externalPaths } = this;
    const fingerprint = idOf(JSON.stringify([sourceHash, code.files, grants, guestConfig, limits]));
    const stateful = manifest.annotations.stateful ?? false;
    return { code, grants, guestConfig, externalPaths, limits, stateful, isBuiltIn: isBuiltIn(tool), fingerprint };
  }

  /** A folder in the workspace adds nothing. */
  #foldersOf(tool: Tool, grantee: Grantee): OpenedFolders | undefined {
    const named = foldersFor(this.policy, tool.manifest.name, grantee);
    if (!named || whyNoFolders(tool)) return undefined;
    const outside = (paths: string[]) =>
      paths.map((path) => canonicalPath(this.absolute(path)))
        .filter((path) => relativeTo(this.workspace.path, path) === undefined);
    return { read: outside(named.read), write: outside(named.write) };
  }

  #policyWithRealPaths(): Policy {
    const { sandbox } = this.policy;
    const real = (path: string) => canonicalPath(this.absolute(path));
    const shell = { ...sandbox.shell, read: sandbox.shell.read.map(real), write: sandbox.shell.write.map(real) };
    return { ...this.policy, sandbox: { ...sandbox, shell } };
  }

  #cacheDirOf({ file, manifest }: Tool, principal: string | undefined): string {
    const owner = [file, this.workspace.path, ...principal === undefined ? [] : [principal]];
    return join(canonicalPath(this.home.cache), "tools", `${manifest.name}-${idOf(owner.join("\n"))}`);
  }
}

/** A limit in the policy is both the default and the ceiling for a tool's own. */
function limitsOf(ofTool: ToolLimits, ofPolicy: ToolLimits, defaults: Required<ToolLimits>): Required<ToolLimits> {
  const limit = (key: keyof ToolLimits) =>
    Math.min(ofTool[key] ?? ofPolicy[key] ?? defaults[key], ofPolicy[key] ?? Infinity);
  return { timeoutMs: limit("timeoutMs"), memoryMb: limit("memoryMb"), outputBytes: limit("outputBytes") };
}

/** A clause that says why the policy's `folders` opens nothing to a tool. Nothing if it can. */
export function whyNoFolders(tool: Tool): string | undefined {
  const { classification, permissions, mounted } = tool.manifest;
  if (mounted) return "a server gets its folders from its own sandbox entry";
  if (isBuiltIn(tool) && !bypassesFlags(permissions) && !permissions.fonts) {
    return "a built-in tool works in the workspace alone";
  }
  if (classification === "EXTERNAL" && !permissions.workspace) return "the tool does not declare permissions.workspace";
}

function defaultLimitsOf(grants: Grants): Required<ToolLimits> {
  if (bypassesFlags(grants)) return programLimits();
  return grants.serverSandbox ? { ...LIMITS, memoryMb: programLimits().memoryMb } : LIMITS;
}

/** The defaults for a tool that starts programs. A build starts a process for each core, so memory follows the machine. */
export function programLimits(): Required<ToolLimits> {
  const halfMb = Math.floor(Deno.systemMemoryInfo().total / 2 ** 21);
  return {
    // A command's own time-out comes first, since its error quotes what the command printed.
    timeoutMs: LIMITS.commandMs + 5_000,
    memoryMb: Math.max(LIMITS.programMemoryMb, halfMb),
    outputBytes: LIMITS.outputBytes,
  };
}

function protectionRules(root: string, policy: Policy, home: HomeFolders, ownFiles: string[]): ProtectionRules {
  const within = (paths: string[]) => {
    const places = withRealPlaces(paths).map((path) => relativeTo(root, path));
    return [...new Set(places.filter((place) => place !== undefined))].sort();
  };
  return {
    protect: policy.protect,
    unprotect: policy.unprotect,
    pinned: policy.pinnedProtect,
    hidden: within([home.state, home.cache]),
    readOnly: within([...ownFiles, ...policy.files]),
    denied: [],
  };
}

function withRealPlaces(paths: string[]): string[] {
  return [...new Set(paths.flatMap((path) => [path, canonicalPath(path)]))];
}
