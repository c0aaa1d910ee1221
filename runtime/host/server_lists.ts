// The resources and prompts of mounted servers, as one caller may see them.
import { withoutSecrets } from "../audit/secrets.ts";
import type { Caller } from "../calls/caller.ts";
import type { Catalog } from "../catalog/catalog.ts";
import type { ListKind } from "../catalog/mounted/connection.ts";
import type { Mount } from "../catalog/mounted/mounts.ts";
import { mountedPrompt, mountedUri, type ReaderKind, readerName } from "../catalog/mounted/names.ts";
import { isObject, type JsonObject } from "../core/json.ts";
import { decide, prepareToDecide } from "../policy/decide.ts";
import type { Permission } from "../policy/policy.ts";
import type { WorkspaceRegistry } from "../workspace/registry.ts";
import type { ToolList } from "../workspace/tool_list.ts";

const LONGEST_TEXT = 2_000;
const MOST_ARGUMENTS = 100;

type Viewer = Pick<Caller, "feature" | "principal">;

export class ServerLists {
  constructor(
    private readonly catalog: Catalog,
    private readonly tools: ToolList,
    private readonly workspaces: WorkspaceRegistry,
  ) {}

  /** The entries of every server, under their mounted names, without those that the policy denies. */
  async list(kind: ListKind, viewer: Viewer): Promise<JsonObject[]> {
    const lists = await Promise.all(this.catalog.mounts?.all.map((mount) => this.#listOf(mount, kind, viewer)) ?? []);
    return lists.flat();
  }

  /** What the policy would say to a read with these arguments. Nothing is asked or logged. */
  async permission(server: string, kind: ReaderKind, args: JsonObject, { feature }: Viewer): Promise<Permission> {
    const reader = this.catalog.get(readerName(server, kind));
    const subject = reader?.manifest.mounted?.reads && this.tools.subjectIfEnabled(reader);
    if (!subject) return "DENY";
    const context = await this.workspaces.any(reader.manifest).catch(() => undefined);
    if (!context) return "DENY";
    await prepareToDecide(context.policy, subject, args, feature);
    return decide(context.policy, subject, { args, paths: new Map() }, feature).permission;
  }

  async #listOf(mount: Mount, kind: ListKind, viewer: Viewer): Promise<JsonObject[]> {
    const server = mount.server.name;
    const reads = kind === "prompts" ? kind : "resources";
    const isDenied = async (args: JsonObject) => await this.permission(server, reads, args, viewer) === "DENY";
    if (await isDenied({})) return [];
    const key = ({ resources: "uri", resourceTemplates: "uriTemplate", prompts: "name" } as const)[kind];
    const entries: JsonObject[] = [];
    for (const entry of (await mount.list(kind, viewer.principal)).filter(isObject)) {
      const own = entry[key];
      if (typeof own !== "string" || own.length > LONGEST_TEXT * 4) continue;
      if (await isDenied(reads === "prompts" ? { name: own } : { uri: own })) continue;
      entries.push(reads === "prompts" ? promptOf(server, own, entry) : resourceOf(server, key, own, entry));
    }
    const secrets = this.catalog.get(readerName(server, reads))?.manifest.mounted?.secrets ?? [];
    return withoutSecrets(entries, secrets.flatMap((name) => Deno.env.get(name) || []));
  }
}

function resourceOf(server: string, key: string, uri: string, entry: JsonObject): JsonObject {
  return {
    [key]: mountedUri(server, uri),
    name: `${server}: ${textOf(entry.name) ?? uri}`,
    ...wordsOf(server, entry),
    mimeType: textOf(entry.mimeType),
    ...Number.isSafeInteger(entry.size) && { size: entry.size },
  };
}

function promptOf(server: string, name: string, entry: JsonObject): JsonObject {
  const given = Array.isArray(entry.arguments) ? entry.arguments.filter(isObject) : [];
  const args = given.filter(({ name }) => typeof name === "string").slice(0, MOST_ARGUMENTS).map((one) => ({
    name: textOf(one.name),
    description: textOf(one.description),
    required: one.required === true,
  }));
  return { name: mountedPrompt(server, name), ...wordsOf(server, entry), arguments: args };
}

/** A client shows a title in place of the name, so it names the server too. */
function wordsOf(server: string, { title, description }: JsonObject): JsonObject {
  return { title: textOf(title) && `${server}: ${textOf(title)}`, description: textOf(description) };
}

function textOf(value: unknown): string | undefined {
  return typeof value === "string" ? value.slice(0, LONGEST_TEXT).toWellFormed() : undefined;
}
