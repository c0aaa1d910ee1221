import type { Permission } from "../policy/policy.ts";
import type { JsonSchema } from "../shared/json.ts";
import type { Classification, ToolLimits } from "../shared/manifest.ts";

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
