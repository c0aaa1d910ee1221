import type {
  GetPromptResult,
  Prompt,
  PromptMessage,
  ReadResourceResult,
  Resource,
  ResourceTemplateType,
} from "@modelcontextprotocol/server";
import { isMountedUri } from "../../catalog/mounted/names.ts";
import { fillSkillArguments } from "../../catalog/plugins/plugin.ts";
import { own } from "../../core/json.ts";
import type { Skill } from "../../host/host.ts";
import { invalidParams, pageOf } from "./json_rpc.ts";
import type { Session } from "./session.ts";

export async function listPrompts(session: Session, cursor?: string): Promise<{ prompts: Prompt[] }> {
  const [skills, mounted] = await Promise.all([session.skills(), session.serverList("prompts", cursor)]);
  const own = skills.map(({ name, description, arguments: args }) => ({ name, description, arguments: args }));
  const { page, ...next } = pageOf([...own, ...mounted as Prompt[]], cursor);
  return { prompts: page, ...next };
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
  const items = fillSkillArguments([...skill.content, { type: "text", text: skill.instructions }], skill, given);
  await session.activate(name);
  return {
    description: skill.description,
    messages: items.map((content) => ({ role: "user", content: content as PromptMessage["content"] })),
  };
}

type Contents = ReadResourceResult["contents"][number];

interface Embedded {
  skill: Skill;
  contents: Contents;
  /** The URI, split so that fixed text is at the even indexes and argument names are at the odd ones. */
  parts: string[];
}

export function skillResources(skills: Skill[]): Resource[] {
  return embeddedIn(skills).filter(({ parts }) => parts.length === 1).map((one) => ({
    uri: one.contents.uri,
    ...about(one),
  }));
}

export function skillTemplates(skills: Skill[]): ResourceTemplateType[] {
  return embeddedIn(skills).filter(({ parts }) => parts.length > 1).map((one) => ({
    uriTemplate: one.parts.map((part, at) => at % 2 ? `{${part}}` : part).join(""),
    ...about(one),
  }));
}

/** Reads a resource that a skill embeds. Unlike getting the prompt, this does not activate the skill. */
export function readSkillResource(skills: Skill[], uri: string): ReadResourceResult | undefined {
  const fewestArgumentsFirst = embeddedIn(skills).sort((a, b) => a.parts.length - b.parts.length);
  for (const { skill, contents, parts } of fewestArgumentsFirst) {
    const given = argumentsIn(uri, parts);
    if (given) return { contents: [{ ...fillSkillArguments(contents, skill, given), uri }] };
  }
}

export function decoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

function embeddedIn(skills: Skill[]): Embedded[] {
  return skills.flatMap((skill) =>
    skill.content.flatMap((item) => {
      // A URI without a fixed scheme could match any resource, so it is left out.
      if (item.type !== "resource" || !/^[a-z][a-z\d+.-]*:/i.test(item.resource.uri)) return [];
      if (isMountedUri(item.resource.uri)) return [];
      return [{ skill, contents: item.resource as Contents, parts: item.resource.uri.split(/\{\{([\w-]+)\}\}/) }];
    })
  );
}

function about({ skill, contents: { uri, mimeType } }: Embedded) {
  return { name: `${skill.name}: ${uri}`, description: skill.description, mimeType };
}

/** Matches `uri` against a template. This avoids a regular expression, which a long URI could make hang. */
function argumentsIn(uri: string, parts: string[]): Record<string, string> | undefined {
  if (!uri.startsWith(parts[0])) return undefined;
  const given: [string, string][] = [];
  let from = parts[0].length;
  for (let at = 1; at < parts.length; at += 2) {
    const after = parts[at + 1];
    const isLast = at + 2 === parts.length;
    const end = isLast ? uri.length - after.length : uri.indexOf(after, from + 1);
    if (end <= from || !uri.startsWith(after, end)) return undefined;
    const value = uri.slice(from, end);
    if (value.includes("/")) return undefined;
    given.push([parts[at], decoded(value)]);
    from = end + after.length;
  }
  return from === uri.length ? Object.fromEntries(given) : undefined;
}
