import { dirname } from "node:path";
import { asOneObject, portable } from "../catalog/portable_schema.ts";
import type { Tool } from "../catalog/tool.ts";
import type { Permission, Subject } from "../policy/policy.ts";
import { installation } from "../sandbox/installation.ts";
import type { JsonSchema } from "../shared/json.ts";
import type { Manifest } from "../shared/manifest.ts";
import { propertiesOf, requiredOf } from "../shared/schema/branches.ts";
import type { ToolInfo } from "./tool_info.ts";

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
