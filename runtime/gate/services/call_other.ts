import type { JsonObject } from "../../shared/json.ts";
import { type CallResult, ToolError } from "../../shared/result.ts";
import { NestedCalls } from "./nested_calls.ts";
import type { Serving, Waiting } from "./serving.ts";

export async function callOther(serving: Serving, input: JsonObject, waiting: Waiting): Promise<CallResult> {
  const { caller, subject: { name }, job, site, through } = serving.call;
  if (typeof input.tool !== "string" || !job.grants.call.includes(input.tool)) {
    throw new ToolError(
      `${name} may not call ${JSON.stringify(input.tool)}: that needs permissions.call.`,
      "NOT_PERMITTED",
    );
  }
  serving.nested ??= new NestedCalls(serving.pass, caller, [...through, name], site.workspace.name);
  return await serving.nested.call(input, waiting);
}
