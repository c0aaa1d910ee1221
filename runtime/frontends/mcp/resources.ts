import {
  type CompleteRequestParams,
  type CompleteResult,
  INVALID_PARAMS,
  ProtocolError,
  type ReadResourceResult,
  type Resource,
  ResourceNotFoundError,
} from "@modelcontextprotocol/server";
import type { JsonObject } from "../../core/json.ts";
import type { CallResult, Failure, Success } from "../../core/result.ts";
import type { Session } from "./session.ts";
import { decoded } from "./skills.ts";

const ROOT = "obsidian-vault://";
const MOST_PAGES = 100;

export const NOTE_TEMPLATE = {
  uriTemplate: `${ROOT}{vault}/{+path}`,
  name: "note",
  description: "A note, by its path in the vault or by its name",
  mimeType: "text/markdown",
};

/** Calls a tool through the gate. Resources are read with tool calls, so that the policy applies to them. */
export type CallTool = (name: string, args: JsonObject) => Promise<CallResult>;

interface Vaults {
  vaults: { name: string; path: string; isAccessible: boolean }[];
}

export function resourcesOf(vaults: string[]): Resource[] {
  const mimeType = "application/json";
  return vaults.length === 0 ? [] : [
    { uri: ROOT, name: "vaults", description: "The vaults that are being served", mimeType },
    ...vaults.map((name) => ({
      uri: ROOT + encodeURIComponent(name),
      name,
      description: "A vault's path and accessibility",
      mimeType,
    })),
  ];
}

export function isVaultUri(uri: string): boolean {
  return uri.toLowerCase().startsWith(ROOT);
}

export async function readResource(uri: string, call: CallTool): Promise<ReadResourceResult> {
  const [, vault, path] = /^obsidian-vault:\/\/([^/]*)\/?(.*)$/is.exec(uri)?.map(decoded) ?? [];
  if (vault === undefined) throw new ResourceNotFoundError(uri);
  if (path !== "") {
    const text = await noteText(uri, { workspace: vault, path }, call);
    return { contents: [{ uri, mimeType: "text/markdown", text }] };
  }
  const all = succeeded(uri, await call("list_vaults", {})).data as Vaults;
  const wanted = vault === "" ? all : all.vaults.find(({ name }) => name === vault);
  if (!wanted) throw new ResourceNotFoundError(uri);
  return { contents: [{ uri, mimeType: "application/json", text: JSON.stringify(wanted) }] };
}

/** Reads a whole note by joining the pages of `read_note`, since MCP resources are not paginated. */
async function noteText(uri: string, args: JsonObject, call: CallTool): Promise<string> {
  let text = "";
  let from: JsonObject | undefined = {};
  for (let page = 0; from; page++) {
    if (page === MOST_PAGES) {
      throw new ProtocolError(INVALID_PARAMS, "LIMIT: The note is too long for a resource. Use read_note.");
    }
    const result = await call("read_note", { ...args, ...from });
    const { content, next } = succeeded(uri, result).data as { content: string; next?: JsonObject };
    text += content;
    from = next;
  }
  return text;
}

export function succeeded(uri: string, result: CallResult): Success {
  if (result.success) return result;
  throw refusal(uri, result);
}

function refusal(uri: string, { code, error }: Failure): Error {
  return code === "NOT_FOUND"
    ? new ResourceNotFoundError(uri, error)
    : new ProtocolError(INVALID_PARAMS, `${code}: ${error}`, { code });
}

/** The most completion values that the protocol allows in one reply. */
const MOST_VALUES = 100;

/** Suggests the vault and the path of a note's URI. A skill's arguments are free text, and get no suggestions. */
export async function complete(
  session: Session,
  { ref, argument: { name, value }, context }: CompleteRequestParams,
  call: CallTool,
): Promise<CompleteResult> {
  const none = { completion: { values: [] } };
  if (ref.type !== "ref/resource" || ref.uri !== NOTE_TEMPLATE.uriTemplate) return none;
  // Only tools that need no approval are used, or every key press would raise a prompt.
  const tools = await session.list();
  const needsNoApproval = (tool: string) =>
    tools.some(({ name, permission }) => name === tool && permission === "APPROVE");
  if (name === "vault" && needsNoApproval("list_vaults")) {
    const values = session.vaults.filter((vault) => vault.toLowerCase().includes(value.toLowerCase()));
    return { completion: { values: values.slice(0, MOST_VALUES), hasMore: values.length > MOST_VALUES } };
  }
  const workspace = context?.arguments?.vault ?? session.vaults[0];
  if (name !== "path" || !session.vaults.includes(workspace) || !needsNoApproval("find_files")) return none;
  const result = await call("find_files", { workspace, query: value || "*.md", limit: MOST_VALUES });
  if (!result.success) return none;
  const { paths, nextOffset } = result.data as { paths: string[]; nextOffset?: number };
  const values: string[] = [];
  for (const path of paths) {
    if (/\.md$/i.test(path) && !await session.isDeniedNote(workspace, path)) values.push(path);
  }
  return { completion: { values, hasMore: nextOffset !== undefined } };
}
