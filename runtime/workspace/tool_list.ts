import { dirname } from "node:path";
import type { Catalog } from "../catalog/catalog.ts";
import type { EnabledTools } from "../catalog/enabled_tools.ts";
import { lookUp, reachedBy, subjectIn } from "../catalog/look_up.ts";
import type { Plugins } from "../catalog/plugins/plugins.ts";
import { modelSchema } from "../catalog/model_schema.ts";
import { asOneObject, portable } from "../catalog/portable_schema.ts";
import type { Tool } from "../catalog/tool.ts";
import type { JsonSchema } from "../core/json.ts";
import type { Classification, Manifest, ToolLimits } from "../core/manifest.ts";
import { ToolError } from "../core/result.ts";
import { propertiesOf, requiredOf } from "../core/schema/branches.ts";
import { effectivePermission } from "../policy/decide.ts";
import type { Grantee, Permission, Subject } from "../policy/policy.ts";
import { grantsInWords } from "../sandbox/grants.ts";
import { installation } from "../sandbox/installation.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import { shellInWords } from "../sandbox/toolchain/windows_shell.ts";
import type { WorkspaceContext } from "./context.ts";
import type { Enforcement } from "./enforcement.ts";
import { protectedPathsOf } from "./protected_paths.ts";
import type { WorkspaceRegistry } from "./registry.ts";
import type { ToolInfo } from "./tool_info.ts";
import type { Workspace } from "./workspace.ts";

export type { ToolInfo };

/** A tool with how it stands, even if it is denied or disabled. */
export interface ToolEntry extends ToolInfo {
  /** Why the permission is what it is. */
  reason: string;
  enabled: boolean;
  /** The mounted server that it belongs to. */
  server?: string;
}

/** What `describe` shows of a tool. Unlike a listing, it covers denied tools too. */
export interface ToolReport extends ToolInfo {
  file: string;
  sourceHash: string;
  /** The arguments that are kept out of logs and history. */
  sensitive: string[];
  classes: readonly Classification[];
  /** Why the permission is what it is. */
  reason: string;
  /** What its process may do, in words. */
  grants: string[];
  /** The exact arguments of `deno run`. */
  flags: string[];
  limits: Required<ToolLimits>;
}

/** The catalog's tools as callers see them: which are offered, in which workspaces, and with what permission. */
export class ToolList {
  constructor(
    readonly catalog: Catalog,
    private readonly enabledTools: EnabledTools,
    private readonly plugins: Plugins,
    private readonly workspaces: WorkspaceRegistry,
    private readonly enforcement: Enforcement,
  ) {}

  /** The workspace of every call, if there is just one. */
  get onlyWorkspace(): Workspace | undefined {
    const { entries } = this.workspaces;
    return entries.length === 1 ? entries[0].workspace : undefined;
  }

  /** The tools that are enabled, have a workspace to work in and are not denied there, by name. */
  list(feature: string | undefined, session?: string): ToolInfo[] {
    return this.catalog.tools.filter((tool) => this.#isEnabled(tool, session))
      .map((tool) => this.info(tool, feature))
      .filter(({ permission }) => permission !== "DENY")
      .sort((a, b) => a.name < b.name ? -1 : 1);
  }

  /** Every tool, by name. With several workspaces, the reason is that of the first. */
  entries(feature: string | undefined): ToolEntry[] {
    return this.catalog.tools.map((tool) => {
      const [suited] = this.workspaces.suitedTo(tool.manifest);
      const reason = suited
        ? effectivePermission(suited.policy.known, this.subjectOf(tool), feature).reason
        : "it works only in a vault";
      return {
        ...this.info(tool, feature),
        reason,
        enabled: this.#isEnabled(tool),
        server: tool.manifest.mounted?.server,
      };
    }).sort((a, b) => a.name < b.name ? -1 : 1);
  }

  /** The tool as it is on disk now. Throws `UNKNOWN_TOOL`, and then suggests only tools that `feature` lists. */
  async find(name: string, feature: string | undefined): Promise<{ tool: Tool; subject: Subject }> {
    const tool = await lookUp(this.catalog, name, () => this.list(feature).map(({ name }) => name));
    await this.enforcement.review(reachedBy(this.catalog, tool));
    return { tool, subject: this.#withPeers(tool, this.subjectOf(tool)) };
  }

  /** Finds out what the wall enforces of the tools that are new. Says whether a listing may have changed. */
  reviewNew(): Promise<boolean> {
    return this.enforcement.reviewNew(this.catalog.tools.map(({ manifest }) => manifest));
  }

  subjectOf(tool: Tool): Subject {
    return subjectIn(this.catalog, tool, (manifest) => this.enforcement.whyUnenforced(manifest));
  }

  /** A tool as the policy sees it, as far as is known now. */
  subjectIfEnabled(tool: Tool): Subject | undefined {
    return this.#isEnabled(tool) ? this.#withPeers(tool, this.subjectOf(tool)) : undefined;
  }

  /** Throws `UNKNOWN_TOOL` if the tool is disabled, or belongs to a skill that the session has not activated. */
  requireEnabled(tool: Tool, session: string): void {
    this.enabledTools.refresh();
    if (this.#isEnabled(tool, session)) return;
    const { name } = tool.manifest;
    const why = this.plugins.offers(tool) === false
      ? "belongs to a skill that is not active"
      : `is disabled. The user can run "toolcrib enable ${name}"`;
    throw new ToolError(`${name} ${why}.`, "UNKNOWN_TOOL");
  }

  /** Where a call runs. `workspace` is the call's argument of that name. Throws if it names none that suits the tool. */
  contextFor(tool: Tool, workspace: unknown): Promise<WorkspaceContext> {
    if (spansWorkspaces(tool) && !workspace) return this.workspaces.any(tool.manifest);
    return this.workspaces.current(workspace, tool.manifest);
  }

  /** With several workspaces, the permission is the stricter of those that do not deny the tool. */
  info(tool: Tool, feature: string | undefined): ToolInfo {
    const subject = this.subjectOf(tool);
    const suited = this.workspaces.suitedTo(tool.manifest);
    const allowed = suited
      .map(({ workspace, policy }) => ({
        name: workspace.name,
        ...effectivePermission(policy.known, subject, feature),
      }))
      .filter(({ permission }) => permission !== "DENY");
    const strictest = allowed.find(({ permission }) => permission === "ASK_USER") ?? allowed.at(0);
    const info = infoOf(tool, subject, strictest?.permission ?? "DENY");
    if (this.onlyWorkspace) return info;
    const isRequired = suited.length > 1 && !spansWorkspaces(tool);
    const names = allowed.map(({ name }) => name);
    return { ...info, inputSchema: withWorkspaceArgument(info.inputSchema, names, isRequired) };
  }

  /** Throws `UNKNOWN_TOOL`. With several workspaces, the report is for the first that suits the tool. */
  async report(name: string, grantee: Grantee, sandbox: Sandbox): Promise<ToolReport> {
    const { feature } = grantee;
    const { tool, subject } = await this.find(name, feature);
    const context = await this.workspaces.any(tool.manifest);
    const spec = await context.specOfCall(tool, subject, grantee);
    const { permission, reason } = effectivePermission(context.policy, subject, feature);
    const flags = tool.manifest.mounted
      ? []
      : await sandbox.flags(spec, await protectedPathsOf({ context, subject, spec, caller: { feature } }));
    return {
      ...this.info(tool, feature),
      permission,
      reason,
      file: tool.file,
      sourceHash: tool.sourceHash,
      sensitive: tool.manifest.sensitive,
      classes: subject.classes,
      grants: grantsInWords(spec.grants, context.workspace.path),
      flags,
      limits: spec.limits,
    };
  }

  /** A server that lists no tools gets a stand-in, so that a rule on all of its tools still bounds its reader. */
  #withPeers({ manifest: { mounted } }: Tool, subject: Subject): Subject {
    if (!mounted?.reads) return subject;
    this.enabledTools.refresh();
    const peers = this.catalog.tools.filter(({ manifest }) => manifest.mounted?.server === mounted.server)
      .map((tool) => ({ ...this.subjectOf(tool), isDisabled: !this.#isEnabled(tool) }));
    const standIn = { ...subject, name: `${mounted.server}_*`, isDisabled: false };
    return { ...subject, peers: peers.length > 0 ? peers : [standIn] };
  }

  /** An active skill offers its tools even if they are disabled. The policy still judges each call. */
  #isEnabled(tool: Tool, session?: string): boolean {
    return this.plugins.offers(tool, session) ?? this.enabledTools.isOn(tool);
  }
}

/** Such a tool is about the workspaces themselves, so its call need not name one. */
function spansWorkspaces({ manifest }: Tool): boolean {
  return manifest.permissions.host?.includes("vaults") ?? false;
}

function infoOf({ manifest, file }: Tool, { classes, unenforced }: Subject, permission: Permission): ToolInfo {
  const { name, displayName, description, classification, category, annotations } = manifest;
  const { input, output } = publishedSchemas(manifest);
  // A script can do what any tool can.
  const runsScripts = manifest.permissions.host?.includes("script") ?? false;
  const readOnly = !runsScripts && classes.every((one) => one === "READ");
  const shellNote = name === "run_shell" && shellInWords();
  const isUnclassifiedMount = manifest.mounted !== undefined && classification === "EXTERNAL";
  return {
    name,
    ...displayName !== undefined && { displayName },
    description: shellNote ? `${shellNote} ${description}` : description,
    classification,
    ...category !== undefined && { category },
    permission,
    builtIn: dirname(file) === installation().toolFolders[0],
    ...manifest.mounted && { confined: manifest.mounted.sandbox !== undefined },
    ...unenforced !== undefined && { unenforced },
    inputSchema: input,
    ...output && { outputSchema: output },
    annotations: {
      readOnly,
      destructive: runsScripts || classes.includes("DESTRUCTIVE") || isUnclassifiedMount,
      openWorld: runsScripts || classes.includes("EXTERNAL"),
      idempotent: annotations.idempotent ?? readOnly,
      stateful: annotations.stateful ?? false,
    },
  };
}

const published = new WeakMap<Manifest, { input: JsonSchema; output?: JsonSchema }>();

function publishedSchemas(manifest: Manifest): { input: JsonSchema; output?: JsonSchema } {
  if (!published.has(manifest)) {
    const { inputSchema, outputSchema } = manifest;
    published.set(manifest, {
      input: modelSchema(asOneObject(portable(inputSchema))),
      output: outputSchema && portable(outputSchema),
    });
  }
  return published.get(manifest)!;
}

function withWorkspaceArgument(schema: JsonSchema, names: string[], isRequired: boolean): JsonSchema {
  const workspace = { type: "string", enum: names, description: "The workspace to work in" };
  return {
    ...schema,
    properties: { workspace, ...propertiesOf(schema) },
    required: [...isRequired ? ["workspace"] : [], ...requiredOf(schema)],
  };
}
