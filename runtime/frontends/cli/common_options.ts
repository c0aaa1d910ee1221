import { basename } from "node:path";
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
    choices: ["read_only", "cautious", "edit_mode", "yolo"],
    help: "read_only, cautious, edit_mode, yolo, or a policy file",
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
    vaults: vault.map((value) => userPath(split(value)[1])),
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
    const [given, folder] = split(value);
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
function split(value: string): [name: string | undefined, folder: string] {
  const [, name, folder] = /^(?:([^=/\\]+)=)?(.*)$/s.exec(value)!;
  return [name, folder];
}
