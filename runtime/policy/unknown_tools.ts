import { didYouMean } from "../core/wording.ts";
import type { Policy } from "./policy.ts";
import { quote } from "./source.ts";

/**
 * A warning for each setting that names none of `tools`: a DENY for a misspelt name denies nothing. It is no error,
 * since one policy serves workspaces with different tools, and a tool may be added later.
 */
export function unknownToolWarnings(policy: Policy, tools: readonly string[]): string[] {
  const known = new Set(tools.map((name) => name.toLowerCase()));
  return policy.mentions.filter(({ tool }) => !known.has(tool.toLowerCase())).map(({ tool, place }) =>
    `${place}: No tool is named ${quote(tool)}, so this setting has no effect.${didYouMean(tool, tools)}`
  );
}
