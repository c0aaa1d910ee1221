import { parseArgs } from "node:util";
import { own } from "../../core/json.ts";
import { didYouMean } from "../../core/wording.ts";
import { type Options, UsageError, type Values } from "./command.ts";

/** Takes the first operand out of `args`. Only the options given here may have a value before it. */
export function takeOperand(args: readonly string[], options: Options): { operand?: string; rest: string[] } {
  const found = tokenize(args, options).find((token) => token.kind === "positional");
  return found ? { operand: found.value, rest: args.toSpliced(found.index, 1) } : { rest: [...args] };
}

export function parseOptions<Of extends Options>(
  args: readonly string[],
  options: Of,
): { values: Values<Of>; operands: string[] } {
  const values: Record<string, string[] | string | boolean> = {};
  const operands: string[] = [];
  for (const token of tokenize(args, options)) {
    if (token.kind === "positional") operands.push(token.value);
    if (token.kind !== "option") continue;
    const { name, rawName, value, inlineValue } = token;
    const option = own(options, name);
    if (!option) {
      // `-json` is read as four short options; the whole word is what the user meant.
      const written = rawName.startsWith("--") ? rawName : args[token.index];
      const known = Object.keys(options).map((known) => `--${known}`);
      throw new UsageError(`Unknown option "${written}".${didYouMean(written, known)}`);
    }
    if (option.value === undefined) {
      if (value !== undefined) throw new UsageError(`--${name} takes no value.`);
      values[name] = true;
    } else if (!value || (!inlineValue && /^-./.test(value))) {
      throw new UsageError(`--${name} needs a value: --${name} ${option.value}.`);
    } else if (option.multiple) values[name] = [...(values[name] ?? []) as string[], value];
    else if (name in values) throw new UsageError(`--${name} is given twice, but takes one value.`);
    else values[name] = value;
  }
  return { values: values as Values<Of>, operands };
}

// Not strict, because the checks above give better messages.
function tokenize(args: readonly string[], options: Options) {
  const entries = Object.entries(options).map(([name, { value, short }]) =>
    [name, { type: value === undefined ? "boolean" : "string", ...short && { short } }] as const
  );
  return parseArgs({ args: [...args], options: Object.fromEntries(entries), strict: false, tokens: true }).tokens;
}
