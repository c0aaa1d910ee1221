import { ConfigError } from "../../core/result.ts";
import { didYouMean } from "../../core/wording.ts";
import type { Skill } from "../../host/host.ts";
import { filled } from "../formats/fill_skill.ts";
import { contentText } from "./result_text.ts";

export type SkillArguments = ReadonlyMap<string, string>;

/** Reads `NAME=VALUE` words. Throws a `ConfigError` unless they are what the skills take. */
export function skillArgumentsOf(words: readonly string[], skills: Skill[]): SkillArguments {
  const known = skills.flatMap((skill) => skill.arguments.map(({ name }) => name));
  const given = new Map<string, string>();
  for (const word of words) {
    const [, name, value] = /^([^=]+)=(.*)$/s.exec(word) ?? [];
    if (!name) throw new ConfigError(`--arg takes NAME=VALUE, not ${JSON.stringify(word)}.`);
    if (!known.includes(name)) {
      throw new ConfigError(`No skill given with --skill has the argument "${name}".${didYouMean(name, known)}`);
    }
    if (given.has(name)) throw new ConfigError(`--arg gives "${name}" twice.`);
    given.set(name, value);
  }
  for (const skill of skills) {
    const missing = skill.arguments.find(({ name, required }) => required && !given.has(name));
    if (missing) throw new ConfigError(`The skill ${skill.name} needs an argument: --arg ${missing.name}=VALUE.`);
  }
  return given;
}

/** A skill as a model reads it. */
export function skillText(skill: Skill, given: SkillArguments): string {
  const text = [...skill.content.map(contentText), skill.instructions].join("\n\n");
  return filled(text, skill, Object.fromEntries(given)).trim();
}
