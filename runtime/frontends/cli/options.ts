import { basename } from "node:path";
import { parseArgs } from "node:util";
import { own } from "../../core/json.ts";
import { didYouMean } from "../../core/wording.ts";
import type { HostOptions } from "../../host/host.ts";
import { remark } from "../terminal/output.ts";
import { userPath } from "../terminal/user_path.ts";
import { type Options, UsageError, type Values } from "./command.ts";

export const COMMON_OPTIONS = {
  workspace: {
    value: "[NAME=]DIR",
    multiple: true,
    help: "The folder that tools work in (repeatable; default: this one)",
  },
  vault: { value: "[NAME=]DIR", multiple: true, help: "A workspace that is a vault of notes (repeatable)" },
  tools: { value: "DIR", multiple: true, help: "Another folder of tools (repeatable)" },
  policy: {
    value: "PRESET|FILE",
    choices: ["read_only", "cautious", "edit_mode", "coding", "yolo"],
    help: "read_only, cautious, edit_mode, coding, yolo, or a policy file",
  },
  feature: { value: "NAME", help: "The policy's feature to call tools under" },
  skill: { value: "NAME", multiple: true, help: "A skill to activate (repeatable)" },
  help: { short: "h", help: "Show help" },
  version: { short: "V", help: "Show the version" },
} as const satisfies Options;

export function hostOptionsOf(
  { workspace = [], vault = [], tools, policy, feature, skill }: Values<typeof COMMON_OPTIONS>,
): HostOptions {
  return {
    workspace: workspacesOf([...workspace, ...vault]),
    vaults: vault.map((value) => userPath(splitNameAndFolder(value)[1])),
    tools: tools?.map(userPath),
    policy: policy?.startsWith("~") ? userPath(policy) : policy,
    feature,
    skills: skill,
    notify: remark,
  };
}

function workspacesOf(values: string[]): HostOptions["workspace"] {
  const named = new Map<string, string>();
  for (const value of values) {
    const [given, folder] = splitNameAndFolder(value);
    if (folder === "") throw new UsageError(`--workspace ${value} names no folder. Write --workspace ${value}DIR.`);
    const path = userPath(folder);
    if (given === undefined && values.length === 1) return path;
    const name = given ?? basename(path);
    if (named.has(name)) {
      throw new UsageError(`Two workspaces are named "${name}". Name each with --workspace NAME=DIR.`);
    }
    named.set(name, path);
  }
  return named.size > 0 ? Object.fromEntries(named) : undefined;
}

/** A folder with `=` in its name is written with a slash: `./a=b`. */
function splitNameAndFolder(value: string): [name: string | undefined, folder: string] {
  const [, name, folder] = /^(?:([^=/\\]+)=)?(.*)$/s.exec(value)!;
  return [name, folder];
}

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
      continue;
    }
    const isAnotherOption = !inlineValue && /^-./.test(value ?? "");
    if (!value || isAnotherOption) throw new UsageError(`--${name} needs a value: --${name} ${option.value}.`);
    if (!option.multiple && name in values) throw new UsageError(`--${name} is given twice, but takes one value.`);
    values[name] = option.multiple ? [...(values[name] ?? []) as string[], value] : value;
  }
  return { values: values as Values<Of>, operands };
}

// Not strict, because `parseOptions` gives better messages than `parseArgs` would.
function tokenize(args: readonly string[], options: Options) {
  const entries = Object.entries(options).map(([name, { value, short }]) =>
    [name, { type: value === undefined ? "boolean" : "string", ...short && { short } }] as const
  );
  return parseArgs({ args: [...args], options: Object.fromEntries(entries), strict: false, tokens: true }).tokens;
}
