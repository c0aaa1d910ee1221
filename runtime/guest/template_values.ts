import { type JsonObject, own } from "../core/json.ts";
import type { ShellTemplate, ValueCheck } from "../core/manifest.ts";
import { ToolError } from "../core/result.ts";

const RULES: Record<ValueCheck["rule"], { refused: RegExp; why(program: string): string }> = {
  noDash: {
    refused: /^-/,
    why: (program) =>
      `cannot start with "-", because ${program} could read it as an option. ` +
      'Give another value, or put "--" before the placeholder in the template.',
  },
  noDashInName: {
    refused: /(^|\/)-[^/]*\/*$/,
    why: (program) => `cannot end in a name that starts with "-", because ${program} would make an option of it.`,
  },
  noEchoOption: {
    refused: /^-[neE]*$/,
    why: () => "would be read as an option by echo. Give another value, or use printf in the template.",
  },
  notEmpty: {
    refused: /^$/,
    why: (program) => `cannot be empty, because ${program} could then read what follows it as an option.`,
  },
  plainNumber: {
    refused: /\de/,
    why: (program) => `is too large or too small to be written without an exponent, which ${program} would misread.`,
  },
  noAssignment: {
    refused: /=/,
    why: (program) => `cannot hold "=", because ${program} would read it as an assignment and evaluate it.`,
  },
  noPerlOpen: {
    refused: /^\s*(\||\+?[<>])|\|\s*$/,
    why: () => 'cannot start with "|", "<" or ">", or end with "|", because perl could run it or write to it.',
  },
};

/** The text that the command gets for each parameter that has a value. Throws if a value would be more than data. */
export function shellValuesOf(
  { params, paths, checks }: ShellTemplate,
  args: JsonObject,
  defaults: JsonObject,
): Map<string, string> {
  const values = new Map<string, string>();
  for (const name of params) {
    if (own(args, name) === undefined) continue;
    const text = String(own(args, name));
    values.set(name, paths.includes(name) && text.startsWith("-") ? `./${text}` : text);
  }
  for (const { param, program, rule } of checks) {
    // A default that is an option was written by the template's author, like the rest of the command.
    const isDefault = values.has(param) && own(args, param) === own(defaults, param);
    if (isDefault && rule === "noDash") continue;
    const { refused, why } = RULES[rule];
    if (refused.test(values.get(param) ?? "")) throw new ToolError(`"${param}" ${why(program)}`, "INVALID_INPUT");
  }
  return values;
}
