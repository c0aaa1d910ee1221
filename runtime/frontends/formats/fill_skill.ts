import { own } from "../../core/json.ts";
import type { Skill } from "../../host/host.ts";

/** Copies `value`, replacing each `{{name}}` that is one of the skill's arguments. Other braces are left alone. */
export function fillSkillArguments<Json>(value: Json, skill: Skill, given: Record<string, string>): Json {
  const fill = (text: string) =>
    text.replace(
      /\{\{([\w-]+)\}\}/g,
      (whole, key) => skill.arguments.some(({ name }) => name === key) ? own(given, key) ?? "" : whole,
    );
  return JSON.parse(JSON.stringify(value), (_key, part) => typeof part === "string" ? fill(part) : part);
}
