import { dirname } from "node:path";
import { lookUp, subjectIn } from "../catalog/look_up.ts";
import { asOneObject, portable } from "../catalog/portable_schema.ts";
import type { Tool } from "../catalog/tool.ts";
import type { JsonSchema } from "../core/json.ts";
import type { Classification, Manifest, ToolLimits } from "../core/manifest.ts";
import { propertiesOf, requiredOf } from "../core/schema/branches.ts";
import type { GateParts } from "../gate/gate.ts";
import { effectivePermission } from "../policy/decide.ts";
import type { Permission, Subject } from "../policy/policy.ts";
import { grantsInWords } from "../sandbox/grants.ts";
import { installation } from "../sandbox/installation.ts";
import { protectedPathsOf } from "./protected_paths.ts";

/** A tool, as it is listed. */
export interface ToolInfo {
  name: string;
  displayName?: string;
  description: string;
  classification: Classification;
  category?: string;
  permission: Permission;
  builtIn: boolean;
  /** Always an object schema that every model API takes: no root union, no `$schema`, references inlined. */
  inputSchema: JsonSchema;
  /** The schema of `data`. It need not describe an object. */
  outputSchema?: JsonSchema;
  annotations: { readOnly: boolean; destructive: boolean; openWorld: boolean; idempotent: boolean; stateful: boolean };
}

/** All there is to say of a tool, for `describe`. Unlike a listing, it covers denied tools too. */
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

type Parts = Pick<GateParts, "catalog" | "enabledTools" | "plugins" | "workspaces" | "sandbox">;

/** The tools that are enabled, have a workspace to work in and are not denied there, by name. */
export function listTools(parts: Parts, feature: string | undefined, session?: string): ToolInfo[] {
  return parts.catalog.tools.filter((tool) => isOffered(parts, tool, session))
    .map((tool) => toolInfo(parts, tool, feature))
    .filter(({ permission }) => permission !== "DENY")
    .sort((a, b) => a.name < b.name ? -1 : 1);
}

/** An active skill offers its tools even if they are disabled. The policy has its say afterwards. */
export function isOffered({ plugins, enabledTools }: Parts, tool: Tool, session?: string): boolean {
  return plugins.offers(tool, session) ?? enabledTools.isOn(tool);
}

export function toolInfo({ catalog, workspaces }: Parts, tool: Tool, feature: string | undefined): ToolInfo {
  const subject = subjectIn(catalog, tool);
  const suited = workspaces.suitedTo(tool.manifest);
  const open = suited
    .map(({ workspace, policy }) => ({ name: workspace.name, ...effectivePermission(policy.known, subject, feature) }))
    .filter(({ permission }) => permission !== "DENY");
  const permission = (open.find(({ permission }) => permission === "ASK_USER") ?? open.at(0))?.permission ?? "DENY";
  const choice = { names: open.map(({ name }) => name), required: suited.length > 1 && !spansWorkspaces(tool) };
  return infoOf(tool, subject, permission, workspaces.entries.length > 1 ? choice : undefined);
}

/** Such a tool is about the workspaces themselves, so its call need not name one. */
export function spansWorkspaces({ manifest }: Tool): boolean {
  return manifest.permissions.host?.includes("vaults") ?? false;
}

/** Throws `UNKNOWN_TOOL`. With several workspaces, the report is for the first that suits the tool. */
export async function toolReport(parts: Parts, name: string, feature: string | undefined): Promise<ToolReport> {
  const { catalog, workspaces, sandbox } = parts;
  const { tool, subject } = await lookUp(catalog, name, () => listTools(parts, feature).map(({ name }) => name));
  const context = await workspaces.any(tool.manifest);
  const spec = context.specOf(tool);
  const { permission, reason } = effectivePermission(context.policy, subject, feature);
  return {
    ...toolInfo(parts, tool, feature),
    permission,
    reason,
    file: tool.file,
    sourceHash: tool.sourceHash,
    sensitive: tool.manifest.sensitive,
    classes: subject.classes,
    grants: grantsInWords(spec.grants, context.workspace.path),
    flags: tool.manifest.mounted
      ? []
      : await sandbox.flags(spec, await protectedPathsOf({ context, subject, spec, caller: { feature } })),
    limits: spec.limits,
  };
}

const published = new WeakMap<Manifest, { input: JsonSchema; output?: JsonSchema }>();

interface Choice {
  names: string[];
  required: boolean;
}

/** A tool as callers see it. `workspaces` are those to choose from; with just one there is no choice to offer. */
export function infoOf(
  { manifest, file }: Tool,
  { classes }: Subject,
  permission: Permission,
  workspaces?: Choice,
): ToolInfo {
  const { name, displayName, description, classification, category, outputSchema, annotations } = manifest;
  if (!published.has(manifest)) {
    published.set(manifest, {
      input: asOneObject(portable(manifest.inputSchema)),
      output: outputSchema && portable(outputSchema),
    });
  }
  const { input: inputSchema, output } = published.get(manifest)!;
  // A script can do what any tool can.
  const isOpen = manifest.permissions.host?.includes("script") ?? false;
  const readOnly = !isOpen && classes.every((one) => one === "READ");
  return {
    name,
    ...displayName !== undefined && { displayName },
    description,
    classification,
    ...category !== undefined && { category },
    permission,
    builtIn: dirname(file) === installation().toolFolders[0],
    inputSchema: workspaces ? withWorkspace(inputSchema, workspaces) : inputSchema,
    ...output && { outputSchema: output },
    annotations: {
      readOnly,
      destructive: isOpen || classes.includes("DESTRUCTIVE") ||
        (manifest.mounted !== undefined && classification === "EXTERNAL"),
      openWorld: isOpen || classes.includes("EXTERNAL"),
      idempotent: annotations.idempotent ?? readOnly,
      stateful: annotations.stateful ?? false,
    },
  };
}

function withWorkspace(schema: JsonSchema, { names, required }: Choice): JsonSchema {
  const workspace = { type: "string", enum: names, description: "The workspace to work in" };
  return {
    ...schema,
    properties: { workspace, ...propertiesOf(schema) },
    required: [...required ? ["workspace"] : [], ...requiredOf(schema)],
  };
}
