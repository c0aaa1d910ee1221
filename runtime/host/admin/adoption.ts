// What `init` and `trust` must know of a folder that has a life of its own, and of a user who has settings already.
import { join } from "node:path";
import { isToolFile } from "../../catalog/tool.ts";
import { infoAt, leadsToFolder, realPathOf, targetInfoAt } from "../../core/files/disk.ts";
import { isObject } from "../../core/json.ts";
import { LIMITS } from "../../core/limits.ts";
import { policyText } from "../../policy/file_text.ts";
import type { HomeFolders } from "../../state/home.ts";
import { POLICY_NAME } from "../../workspace/live_policy.ts";

/** What lies beside tools without being one: helpers, tests, notes and settings. */
const COMPANION = /^[._#]|[._]test\.|\.d\.ts$|\.md$|^(deno\.(jsonc?|lock)|import_map\.json)$/i;

/** A tool of any style states its classification, and a template its kind. */
const TOOL_TEXT = /\bclassification\b|["']toolcrib["'/]|\bkind["']?\s*:\s*["']?(shell|http)\b/;

/** The names in a folder that seem to be tools, and those that belong to something else. Nothing is run. */
export function sortOut(folder: string): { tools: string[]; others: string[] } {
  if (!leadsToFolder(folder)) return { tools: [], others: infoAt(folder) ? ["a file of that name"] : [] };
  const names = Array.from(Deno.readDirSync(folder), ({ name }) => name).filter((name) => !COMPANION.test(name)).sort();
  const tools = names.filter((name) => isToolFile(name) && seemsTool(join(folder, name)));
  return { tools, others: names.filter((name) => !tools.includes(name)) };
}

function seemsTool(file: string): boolean {
  const info = targetInfoAt(file);
  return info?.isFile === true && info.size <= LIMITS.toolFileBytes && TOOL_TEXT.test(Deno.readTextFileSync(file));
}

export function userPolicyOf({ config }: HomeFolders): string | undefined {
  return targetInfoAt(join(config, POLICY_NAME))?.isFile ? join(config, POLICY_NAME) : undefined;
}

/** A sentence on the user's own settings that a folder's policy takes the place of, if there are any. */
export async function displacedSettings(folder: string, home: HomeFolders): Promise<string | undefined> {
  const [own, ofFolder] = [userPolicyOf(home), join(folder, POLICY_NAME)];
  if (!own || !targetInfoAt(ofFolder)?.isFile || realPathOf(own) === realPathOf(ofFolder)) return undefined;
  const { parse } = await import("yaml");
  const settings = await policyText(own).then(parse).catch(() => undefined);
  const keys = Object.keys(isObject(settings) ? settings : {})
    .filter((key) => !["$schema", "version", "protect", "tests"].includes(key));
  if (keys.length === 0) return undefined;
  return `Here ${POLICY_NAME} takes the place of your own ${own}, which sets: ${keys.join(", ")}. ` +
    "Only your denials of tools, your DENY rules and your protect still apply, so copy over what else you need.";
}
