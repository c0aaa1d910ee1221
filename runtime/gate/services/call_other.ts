import { isObject, type JsonObject } from "../../shared/json.ts";
import { LIMITS } from "../../shared/limits.ts";
import { type CallResult, ToolError } from "../../shared/result.ts";
import { innerCaller, type Serving, type Waiting } from "./serving.ts";

export async function callOther(
  { call, pass }: Serving,
  { tool, args }: JsonObject,
  waiting: Waiting,
): Promise<CallResult> {
  const { caller, subject: { name }, job, site, through } = call;
  if (typeof tool !== "string" || !job.grants.call.includes(tool)) {
    throw new ToolError(`${name} may not call ${JSON.stringify(tool)}: that needs permissions.call.`, "NOT_PERMITTED");
  }
  if (through.length >= LIMITS.callDepth) {
    throw new ToolError(
      `Tools can call tools at most ${LIMITS.callDepth} deep: ${[...through, name].join(" > ")}.`,
      "LIMIT",
    );
  }
  if (!isObject(args)) throw new ToolError("The arguments of ctx.call must be an object.", "INVALID_INPUT");
  return await pass({
    name: tool,
    args: { ...args, workspace: site.workspace.name },
    caller: innerCaller(caller, waiting),
    through: [...through, name],
  });
}
