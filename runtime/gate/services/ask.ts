import { isStringList, type JsonObject } from "../../shared/json.ts";
import { type CallResult, ToolError } from "../../shared/result.ts";
import { untilAborted } from "../../shared/until_aborted.ts";
import type { Serving, Waiting } from "./serving.ts";

export async function ask(
  { call: { caller, subject } }: Serving,
  input: JsonObject,
  { signal, deadline }: Waiting,
): Promise<CallResult> {
  if (!caller.ask) throw new ToolError("This client cannot put a question to the user. Ask in your own reply instead.");
  const options = isStringList(input.options) &&
    { options: input.options.slice(0, 100).map((one) => one.slice(0, 200)) };
  const question = { tool: subject.name, question: String(input.question).slice(0, 10_000), ...options, signal };
  const answer = await deadline.hold(() => untilAborted(Promise.try(caller.ask!, question), signal));
  if (typeof answer !== "string") throw new ToolError("The user gave no answer.", "DECLINED");
  return { success: true, data: answer };
}
