import { ToolError } from "../../core/result.ts";

const CHARACTER = String
  .raw`[\p{L}\p{N}\p{M}\p{Extended_Pictographic}\p{Emoji_Modifier}\p{Regional_Indicator}\u200c\u200d_/-]`;
const NAME = new RegExp(`^${CHARACTER}+`, "u");

/** The tag name that `text` starts with, if any. */
export function leadingTagName(text: string): string | undefined {
  const name = NAME.exec(text)?.[0];
  return name && /\D/.test(name) ? name : undefined;
}

export function isTagName(text: string): boolean {
  return leadingTagName(text) === text;
}

/** A tag as a person gave it, checked and without its `#`. */
export function tagName(given: string): string {
  const name = given.trim().replace(/^#/, "");
  if (isTagName(name) && !name.split("/").includes("")) return name;
  throw new ToolError(
    `${JSON.stringify(given)} is not a tag. Use letters, digits, "_" and "-", not only digits, and "/" between parts.`,
    "INVALID_INPUT",
  );
}

/** What two spellings of one tag have in common. */
export function foldTag(name: string): string {
  return name.normalize("NFC").toLowerCase().replaceAll("ς", "σ");
}

/** Whether `name` is `parent`, or is nested in it. */
export function isWithinTag(name: string, parent: string): boolean {
  return `${foldTag(name)}/`.startsWith(`${foldTag(parent)}/`);
}

/** What `name`, which is within the tag `from`, is called once that is `to`. */
export function renamedTag(name: string, from: string, to: string): string {
  return [to, ...name.split("/").slice(from.split("/").length)].join("/");
}
