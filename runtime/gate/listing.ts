import { asOneObject, portable } from "../catalog/portable_schema.ts";
import type { Permission, Subject } from "../policy/policy.ts";
import type { JsonSchema } from "../shared/json.ts";
import type { Manifest } from "../shared/manifest.ts";
import { propertiesOf, requiredOf } from "../shared/schema/branches.ts";
import type { ToolInfo } from "./tool_info.ts";

interface Choice {
  names: string[];
  required: boolean;
}

/** A tool as callers see it. `workspaces` are those to choose from; with just one there is no choice to offer. */
export function infoOf(
  manifest: Manifest,
  { classes }: Subject,
  permission: Permission,
  workspaces?: Choice,
): ToolInfo {
  const { name, displayName, description, classification, category, outputSchema, annotations } = manifest;
  const inputSchema = asOneObject(portable(manifest.inputSchema));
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
    inputSchema: workspaces ? withWorkspace(inputSchema, workspaces) : inputSchema,
    ...outputSchema && { outputSchema: portable(outputSchema) },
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
