import type { Server } from "../../policy/policy.ts";
import type { Content } from "../../shared/result.ts";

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

/** A plugin folder, as data. One with a `problem` brings nothing. */
export interface Plugin {
  name: string;
  folder: string;
  problem?: string;
  version?: string;
  description?: string;
  commands: string[];
  hooks: HookName[];
  /** The module that exports the commands, and the one that exports the hooks. */
  modules: { commands?: string; hooks?: string };
  toolFolders: string[];
  skills: Skill[];
  agents: Agent[];
  servers: Server[];
}
