// Loads a tool's definition, and checks its arguments and its result against it.
import type { HostFrame } from "../core/frames.ts";
import type { JsonObject } from "../core/json.ts";
import type { DescribedMember } from "../core/manifest.ts";
import { fitOutput, messageOf, type Success, ToolError } from "../core/result.ts";
import type { ToolContext } from "../sdk/context.ts";
import { asJson, isDescribedBy, isMcpResult, outcomeOf } from "./results.ts";
import { schemaOf } from "./schemas.ts";
import { isOwnStyle } from "./styles/own.ts";

export interface LoadedTool {
  /** The definition as JSON, for the host to check. A file with more than a default tool gives a list. */
  describe(): Promise<JsonObject | DescribedMember[]>;
  parseInput(args: JsonObject): Promise<unknown>;
  execute(args: unknown, context: ToolContext, outputBytes: number): Promise<Success>;
}

type Source = Pick<Extract<HostFrame, { type: "load" }>, "url" | "template" | "isModule" | "member">;

export async function loadTool({ url, template, isModule, member }: Source): Promise<LoadedTool> {
  if (template) return toolOf((await import("./template_tool.ts")).templateTool(...template));
  if (isModule) return toolOf((await import("./module_tool.ts")).moduleTool(url));
  const module: JsonObject = await import(url);
  if (member === undefined && isOwnStyle(module.default)) return toolOf(module.default);
  const members = (await import("./styles/members.ts")).membersOf(module, url);
  const wanted = members.get(member ?? "default");
  if (wanted && (member !== undefined || members.size === 1)) return toolOf(await wanted());
  const refuse = () => Promise.reject(new ToolError("The tool's file has changed. Call it again.", "CONFLICT"));
  return { describe: () => describeEach(members), parseInput: refuse, execute: refuse };
}

function describeEach(members: Map<string, () => Promise<JsonObject>>): Promise<DescribedMember[]> {
  return Array.fromAsync(members, async ([member, define]) => {
    try {
      return { member, definition: await toolOf(await define()).describe() };
    } catch (error) {
      throw new ToolError(`In its export ${member}: ${messageOf(error)}`);
    }
  });
}

function toolOf(definition: JsonObject): LoadedTool {
  const { execute, inputSchema, outputSchema, ...rest } = definition;
  if (typeof execute !== "function") throw new ToolError("It has no `execute` function.");
  const input = schemaOf(inputSchema, "inputSchema");
  const output = schemaOf(outputSchema, "outputSchema");
  const unwrapped = async (returned: unknown) => {
    if (!isMcpResult(returned)) return returned;
    if (output && isDescribedBy((await output.describe("output")).json, returned)) return returned;
    return (await import("../core/mcp_result.ts")).fromMcpResult(returned);
  };
  return {
    async describe() {
      const described = await input?.describe("input");
      return {
        ...rest,
        inputSchema: described?.json,
        outputSchema: (await output?.describe("output"))?.json,
        refined: described?.refined ?? false,
      };
    },
    async parseInput(args) {
      const parsed = await input?.parse(args, "input") ?? { value: args };
      if (parsed.problems) throw new ToolError(`Invalid arguments: ${parsed.problems.join(" ")}`, "INVALID_INPUT");
      return parsed.value;
    },
    async execute(args, context, outputBytes) {
      const outcome = outcomeOf(await unwrapped(await execute.call(definition, args, context)));
      const parsed = await output?.parse(outcome.data, "output") ?? { value: outcome.data };
      if (parsed.problems) {
        const problems = parsed.problems.join(" ");
        throw new ToolError(`The tool's result does not fit its outputSchema: ${problems}`, "INVALID_OUTPUT");
      }
      return fitOutput(outcome, asJson(parsed.value), outputBytes);
    },
  };
}
