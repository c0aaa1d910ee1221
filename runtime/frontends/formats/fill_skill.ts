import { own } from "../../core/json.ts";
import type { Skill } from "../../host/host.ts";

/** A copy with the skill's arguments in place of each `{{name}}`. Other braces are its author's text. */
export function filled<Json>(value: Json, skill: Skill, given: Record<string, string>): Json {
  const fill = (text: string) =>
    text.replace(
      /\{\{([\w-]+)\}\}/g,
      (whole, key) => skill.arguments.some(({ name }) => name === key) ? own(given, key) ?? "" : whole,
    );
  return JSON.parse(JSON.stringify(value), (_key, part) => typeof part === "string" ? fill(part) : part);
}
