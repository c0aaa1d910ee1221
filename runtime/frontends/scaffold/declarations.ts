import { ERROR_CODES } from "../../core/result.ts";
import { requiredOf } from "../../core/schema/branches.ts";
import type { ToolInfo } from "../../workspace/tool_list.ts";
import { docComment, keyOf, typeText } from "./schema_type.ts";

/** A declaration file for the globals that a script sees. */
export function declarationsOf(tools: readonly ToolInfo[]): string {
  const members = tools.map(({ name, description, inputSchema, outputSchema }) => {
    const args = `args${requiredOf(inputSchema).length > 0 ? "" : "?"}: ${typeText(inputSchema, "  ")}`;
    // A property, since a method named `new` would declare a constructor.
    return `${docComment(description, "  ")}  ${keyOf(name)}: (${args}) => Promise<${typeText(outputSchema, "  ")}>;\n`;
  });
  return `// Written by "toolcrib types". Run that again when the tools change.

/** What a failed call throws. */
interface ToolFailure extends Error {
  code:
${ERROR_CODES.map((code) => `    | "${code}"`).join("\n")};
}

/** The words after the script's name. */
declare const args: string[];

/** Each call goes through the policy. It gives the tool's data, or throws a {@link ToolFailure}. */
declare const tools: {
${members.join("")}};`;
}
