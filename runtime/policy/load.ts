import type { JsonObject } from "../core/json.ts";
import { assemble, type Parts } from "./assemble.ts";
import { policyText } from "./file_text.ts";
import { type PolicyFile, readPolicy } from "./format.ts";
import { objectSource } from "./object_source.ts";
import type { Policy } from "./policy.ts";
import { DEFAULT_PRESET, PRESET_NAMES } from "./presets.ts";
import { OBJECT_LABEL } from "./source.ts";
import { spelled } from "./spelling.ts";

export { isPresetName } from "./presets.ts";

export interface PolicySources {
  /** A preset's name, an absolute path, or the policy itself. */
  named?: string | JsonObject;
  /** The absolute path of the workspace's policy, if it has one and is trusted. */
  workspaceFile?: string;
  /** The absolute path of the user's own policy, if there is one. */
  userFile?: string;
}

/** Loads the first policy that is given, or the default preset. Whatever is wrong with it is a `ConfigError`. */
export async function loadPolicy({ named, workspaceFile, userFile }: PolicySources = {}): Promise<Policy> {
  const parts = await partsOf(named ?? workspaceFile ?? userFile ?? DEFAULT_PRESET);
  if (userFile === undefined) return assemble(parts);
  const [file] = parts.files;
  const isOwn = file !== undefined && await sameFile(file, userFile);
  const files = [...new Set([...parts.files, userFile])];
  return assemble({ ...parts, files, pinned: isOwn ? undefined : await readFile(userFile) });
}

async function partsOf(chosen: string | JsonObject): Promise<Parts> {
  if (typeof chosen !== "string") return { label: OBJECT_LABEL, files: [], inForce: readPolicy(objectSource(chosen)) };
  const preset = spelled(chosen, PRESET_NAMES);
  if (preset) return { label: preset, files: [], inForce: {}, preset };
  return { label: chosen, files: [chosen], inForce: await readFile(chosen) };
}

async function readFile(file: string): Promise<PolicyFile> {
  const text = await policyText(file);
  // A start with no policy file does not pay for loading the parser.
  const { yamlSource } = await import("./yaml_source.ts");
  return readPolicy(yamlSource(text, file));
}

async function sameFile(a: string, b: string): Promise<boolean> {
  const [realA, realB] = await Promise.all([a, b].map((path) => Deno.realPath(path).catch(() => path)));
  return realA === realB;
}
