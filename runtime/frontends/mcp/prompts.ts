import type { GetPromptResult, Prompt, PromptMessage } from "@modelcontextprotocol/server";
import { own } from "../../core/json.ts";
import { filled } from "../formats/fill_skill.ts";
import { invalidParams } from "./rpc_codes.ts";
import type { Session } from "./session.ts";

export async function listPrompts(session: Session): Promise<{ prompts: Prompt[] }> {
  return {
    prompts: (await session.skills()).map(({ name, description, arguments: args }) => ({
      name,
      description,
      arguments: args,
    })),
  };
}

/** A skill as a prompt. Getting it activates the skill for this client. */
export async function getPrompt(
  session: Session,
  name: string,
  given: Record<string, string> = {},
): Promise<GetPromptResult> {
  const skill = (await session.skills()).find((one) => one.name === name);
  if (!skill) throw invalidParams(`There is no prompt named ${JSON.stringify(name)}.`);
  const missing = skill.arguments.find(({ name, required }) => required && own(given, name) === undefined);
  if (missing) throw invalidParams(`The prompt ${name} needs the argument "${missing.name}".`);
  const items = filled([...skill.content, { type: "text", text: skill.instructions }], skill, given);
  session.activate(name);
  return {
    description: skill.description,
    messages: items.map((content) => ({ role: "user", content: content as PromptMessage["content"] })),
  };
}
