// This is apart from the tool list, so that the library's published types need none of the host's.
import type { JsonSchema } from "../core/json.ts";
import type { Classification } from "../core/manifest.ts";

/** A tool, as it is listed. */
export interface ToolInfo {
  name: string;
  displayName?: string;
  description: string;
  classification: Classification;
  category?: string;
  permission: "APPROVE" | "ASK_USER" | "DENY";
  builtIn: boolean;
  /** Only for a mounted server's tool: whether that server runs behind the wall. */
  confined?: boolean;
  /** Why a READ or WRITE tool with programs or native code counts as DESTRUCTIVE and EXTERNAL here, if it does. */
  unenforced?: string;
  /** Always an object schema that every model API takes: no root union, no `$schema`, references inlined. */
  inputSchema: JsonSchema;
  /** The schema of `data`. It need not describe an object. */
  outputSchema?: JsonSchema;
  annotations: { readOnly: boolean; destructive: boolean; openWorld: boolean; idempotent: boolean; stateful: boolean };
}
