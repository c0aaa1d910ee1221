// toolcrib's own style of tool, which every other style is turned into.
import { isObject, type JsonObject } from "../../core/json.ts";
import type { ToolContext } from "../../sdk/context.ts";

export interface Definition extends JsonObject {
  execute(args: unknown, ctx: ToolContext): unknown;
}

/** A plugin's class may have a `classification` too, which is that plugin's and grants nothing here. */
export function isOwnStyle(value: unknown): value is JsonObject {
  return isObject(value) && "classification" in value && value.parameters === undefined;
}
