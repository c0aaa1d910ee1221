import type { Content } from "../../core/result.ts";
import type { Server } from "../../policy/policy.ts";

export const HOOKS = ["beforeRun", "afterRun", "beforeCall", "afterCall"] as const;

export type HookName = typeof HOOKS[number];

export interface Skill {
  name: string;
  description: string;
  /** They may hold `{{argument}}`. */
  instructions: string;
  toolNames: string[];
  arguments: { name: string; description?: string; required: boolean }[];
  /** Images and resources that go with the instructions. */
  content: Content[];
  /** The real path of the folder with its own tools, which are offered only while it is active. */
  toolFolder?: string;
}

export interface Agent {
  name: string;
  description: string;
  prompt: string;
  tools: string[];
  model?: string;
}

/** A plugin folder, as data. One with a `problem` brings only its hooks, so that a typo lifts no veto. */
export interface Plugin {
  name: string;
  folder: string;
  problem?: string;
  version?: string;
  description?: string;
  commands: string[];
  hooks: HookName[];
  /** It is meant to have hooks, which cannot be found. That counts as a veto, as when one fails. */
  hooksLost?: boolean;
  /** The module that exports the commands, and the one that exports the hooks. */
  modules: { commands?: string; hooks?: string };
  toolFolders: string[];
  skills: Skill[];
  agents: Agent[];
  servers: Server[];
}

/** What is left of a plugin that is not loaded. */
export function notLoaded(
  { name, folder, hooks, hooksLost, modules }: Pick<Plugin, "name" | "folder" | "hooks" | "hooksLost" | "modules">,
  problem: string,
): Plugin {
  const nothing = { commands: [], toolFolders: [], skills: [], agents: [], servers: [] };
  return { name, folder, problem, hooks, hooksLost, modules: { hooks: modules.hooks }, ...nothing };
}
