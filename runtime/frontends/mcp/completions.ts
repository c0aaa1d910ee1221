import type { CompleteRequestParams, CompleteResult } from "@modelcontextprotocol/server";
import { type CallTool, NOTE_TEMPLATE } from "./resources.ts";
import type { Session } from "./session.ts";

/** The most that the protocol allows. */
const MOST_VALUES = 100;

/** Suggests the vault and the path of a note's URI. A skill's arguments are free text, and get no suggestions. */
export async function complete(
  session: Session,
  { ref, argument: { name, value }, context }: CompleteRequestParams,
  call: CallTool,
): Promise<CompleteResult> {
  const none = { completion: { values: [] } };
  if (ref.type !== "ref/resource" || ref.uri !== NOTE_TEMPLATE.uriTemplate) return none;
  // Nobody wants a question for each key that they press.
  const tools = await session.list();
  const runsUnasked = (tool: string) => tools.some(({ name, permission }) => name === tool && permission === "APPROVE");
  if (name === "vault" && runsUnasked("list_vaults")) {
    const values = session.vaults.filter((vault) => vault.toLowerCase().includes(value.toLowerCase()));
    return { completion: { values: values.slice(0, MOST_VALUES), hasMore: values.length > MOST_VALUES } };
  }
  const workspace = context?.arguments?.vault ?? session.vaults[0];
  if (name !== "path" || !session.vaults.includes(workspace) || !runsUnasked("find_files")) return none;
  const result = await call("find_files", { workspace, query: value || "*.md", limit: MOST_VALUES });
  if (!result.success) return none;
  const { paths, nextOffset } = result.data as { paths: string[]; nextOffset?: number };
  const values: string[] = [];
  for (const path of paths) if (/\.md$/i.test(path) && !await session.isDeniedNote(workspace, path)) values.push(path);
  return { completion: { values, hasMore: nextOffset !== undefined } };
}
